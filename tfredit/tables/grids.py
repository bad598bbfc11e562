"""Sheets of cells, from CSV or xlsx: the columns that hold the table, and its rows."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import compress, zip_longest

from tfredit.errors import Error, plural
from tfredit.tables.batches import RowBatch
from tfredit.tables.cells import Column, Fault, Text, describe_columns
from tfredit.tables.first_row import data_above
from tfredit.tables.formulas import is_error_value, unprotect
from tfredit.tables.headers import (
    Row,
    count_named,
    counts_rows,
    fold,
    is_filled,
    row_naming,
    shown,
    text_of,
    used_positions,
    width,
)
from tfredit.tables.merged_cells import Filler, Merged

_UNNAMED = re.compile(r"(Unnamed: [0-9]+(\.[0-9]+)?)?")


class Grid:
    """Every row of a sheet, empty ones too. Each call of `read` gives them all, in runs; `sample` is the first run."""

    def __init__(
        self,
        path: str,
        read: Callable[[], Iterator[list[Row]]],
        delimiter: str | None = None,
        merged: Sequence[Merged] = (),
    ) -> None:
        self.path = path
        self.read = read
        self.delimiter = delimiter
        self.merged = merged
        self.sample = next(read(), [])


class Layout:
    """Where the table stands in its grid: under the row at index `header` (-1: from the top), at `positions`."""

    def __init__(
        self, grid: Grid, header: int, names: Sequence[str], positions: Sequence[int], index: Sequence[int] = ()
    ):
        self._grid = grid
        self._header = header
        self._positions = positions
        self._known = {*positions, *index}
        body = grid.sample[header + 1 :]
        samples = [[row[position] for row in body if position < len(row)] for position in positions]
        self.columns = describe_columns(grid.path, names, samples, grid.delimiter)

    def batches(self) -> Iterator[RowBatch]:
        seen = 0
        merged = [each for each in self._grid.merged if each.top > self._header + 1]
        filler = Filler(merged, self._positions)
        for run in self._grid.read():
            rows = run[max(0, self._header + 1 - seen) :]
            seen += len(run)
            numbers = range(seen - len(rows) + 1, seen + 1)
            if merged:
                rows = list(map(filler.fill, numbers, rows))
            if not any(rows):
                continue
            batch = self._batch(rows, numbers)
            if batch.numbers:
                yield batch

    def _batch(self, rows: list[Row], numbers: Sequence[int]) -> RowBatch:
        if self._grid.delimiter and len(self._positions) > 1 and 1 in map(len, rows):
            self._check_delimited(rows, numbers)
        end = self._positions[-1] + 1
        if max(map(len, rows)) > end:
            rows = [self._cut(row, number, end) for row, number in zip(rows, numbers, strict=True)]
        by_position = list(zip_longest(*rows, fillvalue=""))
        for position, values in enumerate(by_position):
            if position not in self._known and any(map(is_filled, values)):
                raise self._stray(position, values, numbers)
        data = [
            tidy(by_position[position], numbers, column, bool(self._grid.delimiter))
            if position < len(by_position)
            else [None] * len(rows)
            for position, column in zip(self._positions, self.columns, strict=True)
        ]
        if all(None in values for values in data):
            used = [any(value is not None for value in row) for row in zip(*data, strict=True)]
            numbers, data = list(compress(numbers, used)), [list(compress(values, used)) for values in data]
        return RowBatch(self.columns, numbers, data, typed=False)

    def _cut(self, row: Row, number: int, end: int) -> Row:
        """One long row must not make every row of its batch as long."""
        for position in compress(range(end, len(row)), row[end:]):
            if is_filled(row[position]):
                raise self._stray(position, [row[position]], [number])
        return row[:end]

    def _check_delimited(self, rows: list[Row], numbers: Sequence[int]) -> None:
        """Empty cells may be left off the end of a row, but a line with no delimiter at all is something else."""
        for number, row in zip(numbers, rows, strict=True):
            if len(row) == 1 and is_filled(row[0]):
                raise Error(
                    f"row {number} has 1 cell where the table has {len(self._positions)}: {row[0]!r:.60}",
                    hint=f"Remove the row, or separate its cells with {self._grid.delimiter!r}, empty ones too.",
                    path=self._grid.path,
                )

    def _stray(self, position: int, values: Row, numbers: Sequence[int]) -> Error:
        number, value = next(pair for pair in zip(numbers, values, strict=True) if is_filled(pair[1]))
        hint = "Name the column or empty it."
        if self._grid.delimiter:
            hint += f" Put double quotes around a value that holds {self._grid.delimiter!r}, or set --delimiter."
        names = ", ".join(repr(column.name) for column in self.columns)
        return Error(
            f"row {number}, column {position + 1}: {text_of(value)!r:.60} has no heading; the columns are {names:.200}",
            hint=hint,
            path=self._grid.path,
        )


def under_header(grid: Grid, header: int) -> Layout:
    if (above := data_above(grid.sample, header)) is not None:
        raise Error(
            f"row {above + 1} ({shown(grid.sample[above])}) looks like data, "
            f"but stands above row {header + 1} ({shown(grid.sample[header])}), which looks like the header",
            hint="If it is data, put the header in the first row. If it is a title, leave an empty row below it.",
            path=grid.path,
        )
    headings = [unprotect(text_of(value)).strip().lstrip("\ufeff") for value in grid.sample[header]]
    positions = [position for position, name in enumerate(headings) if not _UNNAMED.fullmatch(name)]
    if not positions:
        raise Error(f"row {header + 1} names no column", hint="Add a header, or give --names.", path=grid.path)
    body = grid.sample[header + 1 :]
    index = [position for position in range(positions[0]) if counts_rows(body, position)]
    return Layout(grid, header, [headings[position] for position in positions], positions, index)


def under_names(grid: Grid, names: Sequence[str]) -> Layout:
    """The layout of a table with no header. One that repeats the names is no data."""
    header = row_naming(grid.sample, names)
    if header is not None and count_named(grid.sample[header], names) == len(names) == width(grid.sample[header]):
        layout = under_header(grid, header)
        if [fold(column.name or "") for column in layout.columns] == list(map(fold, names)):
            return Layout(grid, header, names, used_positions([grid.sample[header]]))
    used = used_positions(grid.sample)
    widest = max(map(len, grid.sample), default=0)
    if used and widest < len(names):
        raise Error(
            f"the table has {plural(widest, 'column')}, not {len(names)} ({', '.join(names)})",
            hint="Check the names, or set --delimiter.",
            path=grid.path,
        )
    return Layout(grid, -1, names, used if len(used) == len(names) else range(len(names)))


def tidy(values: Row, numbers: Sequence[int], column: Column, is_text_file: bool) -> Row:
    """Blank cells become None, error values become Faults, and text loses the apostrophe that protected it."""
    # All such text sorts before "(", or starts with a space from beyond ASCII.
    with suppress(TypeError):
        if min(values) >= "(" and ("".join(values).isascii() or not any(map(str.isspace, values))):
            return values
    tidied = [value if is_filled(value) else None for value in values]
    for place, value in enumerate(values):
        if type(value) is not str or value >= "(":
            continue
        if (bare := unprotect(value)) != value:
            tidied[place] = Text(bare, numbers[place], column)
        elif is_text_file and is_error_value(value):
            hint = "Correct the cell, or leave it empty. If it is meant as text, put ' before it."
            tidied[place] = Fault(value, f"the cell holds the error {value.strip()}", hint)
    return tidied
