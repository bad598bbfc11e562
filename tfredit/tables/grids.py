"""Sheets of cells, from CSV or xlsx: finding the header, and the columns that hold the table."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, zip_longest
from typing import Any, TypeAlias

from tfredit.errors import Error, plural
from tfredit.tables.batches import Batch
from tfredit.tables.cells import Column, Fault, Text, describe_columns, is_number
from tfredit.tables.formulas import unprotect

Row: TypeAlias = Sequence[Any]

TITLE_ROWS = 50

_BLANK_OR_PROTECTED = re.compile(r"\n(?:'|[^\S\n]*\n)")
_UNNAMED = re.compile(r"(Unnamed: [0-9]+(\.[0-9]+)?)?")


class Grid:
    """Every row of a sheet, empty ones too. Each call of `read` gives them all, in runs; `sample` is the first run."""

    def __init__(self, path: str, read: Callable[[], Iterator[list[Row]]], delimiter: str | None = None) -> None:
        self.path = path
        self.read = read
        self.delimiter = delimiter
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

    def batches(self) -> Iterator[Batch]:
        seen = 0
        for run in self._grid.read():
            rows = run[max(0, self._header + 1 - seen) :]
            seen += len(run)
            batch = self._batch(rows, range(seen - len(rows) + 1, seen + 1))
            if batch.numbers:
                yield batch

    def _batch(self, rows: list[Row], numbers: Sequence[int]) -> Batch:
        by_position = list(zip_longest(*rows, fillvalue=""))
        for position, values in enumerate(by_position):
            if position not in self._known and any(map(is_filled, values)):
                raise self._stray(position, values, numbers)
        data = [
            _tidy(by_position[position], numbers, column) if position < len(by_position) else [None] * len(rows)
            for position, column in zip(self._positions, self.columns, strict=True)
        ]
        if all(None in values for values in data):
            used = [any(value is not None for value in row) for row in zip(*data, strict=True)]
            numbers, data = list(compress(numbers, used)), [list(compress(values, used)) for values in data]
        return Batch(self.columns, numbers, data, typed=False)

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
    headings = [unprotect(text_of(value)).strip().lstrip("\ufeff") for value in grid.sample[header]]
    positions = [position for position, name in enumerate(headings) if not _UNNAMED.fullmatch(name)]
    if not positions:
        raise Error(f"row {header + 1} names no column", hint="Add a header, or give --names.", path=grid.path)
    body = grid.sample[header + 1 :]
    index = [position for position in range(positions[0]) if _counts_rows(body, position)]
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


def find_header(rows: Sequence[Row], expect: Sequence[str] = ()) -> int | None:
    """The index of the header row; None if all rows are empty."""
    named = row_naming(rows, expect)
    if named is not None:
        return named
    filled = [index for index, row in enumerate(rows[: 4 * TITLE_ROWS]) if width(row)]
    if not filled:
        return next((index for index, row in enumerate(rows) if width(row)), None)
    usual = max(Counter(width(rows[index]) for index in filled).items(), key=lambda pair: pair[::-1])[0]
    for place, index in enumerate(filled[:TITLE_ROWS]):
        above = filled[:place]
        if not above:
            if (stands_over_numbers(rows, index) and width(rows[index]) >= usual) or _heads_index(rows, index):
                return index
        elif _heads_index(rows, index) or (_reads_as_names(rows[index]) and width(rows[index]) >= max(usual, 2)):
            if _are_titles(rows, above, index):
                return index
    return filled[0]


def _are_titles(rows: Sequence[Row], above: Sequence[int], index: int) -> bool:
    """A row of several cells is passed over only on good evidence: it could be the header of ragged rows."""
    widest = max(width(rows[title]) for title in above)
    narrower, apart = widest < width(rows[index]), above[-1] < index - 1
    if widest == 1 or all(text_of(rows[title][0]).startswith("# ") for title in above):
        return True
    if len(above) > 5 and not narrower:
        return False
    return narrower + apart + (stands_over_numbers(rows, index) or _heads_index(rows, index)) >= 2


def _heads_index(rows: Sequence[Row], index: int) -> bool:
    """Whether this is a header as pandas writes it, with no name over the row numbers."""
    body = rows[index + 1 : index + 1 + TITLE_ROWS]
    used, named = used_positions(body), used_positions([rows[index]])
    return bool(used) and used[0] < named[0] and {*used[1:]} <= {*named} and _counts_rows(body, used[0])


def _counts_rows(rows: Sequence[Row], position: int) -> bool:
    return all(
        text_of(row[position]).strip().isdecimal() for row in rows if position < len(row) and is_filled(row[position])
    )


def _reads_as_names(row: Row) -> bool:
    names = [text_of(value) for value in row if is_filled(value)]
    return not is_number(names[0]) and sum(map(is_number, names)) in (0, *range(3, len(names)))


def stands_over_numbers(rows: Sequence[Row], index: int) -> bool:
    """Whether the row holds only words, and one of them has only numbers below it."""
    if any(map(is_number, rows[index])):
        return False
    body = rows[index + 1 : index + 1 + TITLE_ROWS]
    for position in used_positions([rows[index]]):
        below = [row[position] for row in body if position < len(row) and is_filled(row[position])]
        if below and all(map(is_number, below)):
            return True
    return False


def row_naming(rows: Sequence[Row], expect: Sequence[str]) -> int | None:
    """The index of the first row near the top that holds the most of the names in `expect`, if any holds one."""
    counts = [count_named(row, expect) for row in rows[:TITLE_ROWS]] if expect else []
    return counts.index(max(counts)) if any(counts) else None


def count_named(row: Row, expect: Sequence[str]) -> int:
    return len({fold(value) for value in row if isinstance(value, str) and len(value) < 1000} & set(map(fold, expect)))


def fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().replace("\ufeff", "").split())


def used_positions(rows: Sequence[Row]) -> list[int]:
    return sorted({position for row in rows for position, value in enumerate(row) if is_filled(value)})


def width(row: Row) -> int:
    return sum(map(is_filled, row))


def is_filled(value: object) -> bool:
    return not isinstance(value, str) or not (value == "" or value.isspace())


def text_of(value: object) -> str:
    return value.text if isinstance(value, Fault) else str(value)


def _tidy(values: Row, numbers: Sequence[int], column: Column) -> Row:
    """Blank cells become None, and text loses the apostrophe that protected it."""
    if set(map(type, values)) == {str} and not _BLANK_OR_PROTECTED.search("\n".join(("", *values, ""))):
        return values
    tidied = [value if is_filled(value) else None for value in values]
    for place, value in enumerate(values):
        if type(value) is str and value.startswith("'") and (bare := unprotect(value)) != value:
            tidied[place] = Text(bare, numbers[place], column)
    return tidied
