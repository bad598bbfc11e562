"""Runs of rows, held column by column as plain values, for callers that cannot afford a Cell for each."""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tfredit.records.values import (
    INT64_MAX,
    INT64_MIN,
    WHOLE_FLOATS,
    ConversionError,
    Kind,
    as_list,
    changes_whole_part,
    common_kind,
    fit,
    to_float32,
    whole_part_error,
)
from tfredit.tables.cells import MISSING, Cell, Column, Fault, FaultyCell, LargeDouble, Text, is_missing

BATCH_ROWS = 4096
BATCH_BYTES = 4 << 20


def _lines_of(pattern: str) -> re.Pattern[str]:
    return re.compile(f"(?:(?:{pattern})\n)++")


_INTEGERS = _lines_of(r"-?(?:0|[1-9][0-9]{0,17})")
_FLOATS = _lines_of(r"-?(?:0|[1-9][0-9]{0,6})(?:\.[0-9]{1,25})?|-?[1-9](?:\.[0-9]+)?[eE]-[012]?[0-9]")
_LARGEST_EXACT_DOUBLE = 2.0**53


class PrecisionLoss(ConversionError):
    """A number of which a float32 would lose more than a fraction."""


class RowBatch(NamedTuple):
    """`data[column][i]` stands in row `numbers[i]`: None, str, int, float, bytes, a list of those, or a Cell.

    `typed` says that the file tells text from numbers. Where a whole column is plainly spelled, `kind` and `values`
    take a short cut to what its cells would give.
    """

    columns: Sequence[Column]
    numbers: Sequence[int]
    data: Sequence[Sequence[Any]]
    typed: bool

    def rows(self) -> Iterator[tuple[int, list[Any]]]:
        by_row = zip(*map(self.cells, range(len(self.columns))), strict=True)
        return zip(self.numbers, map(list, by_row), strict=True)

    def cells(self, column: int) -> list[Any]:
        about, text = self.columns[column], Text if self.typed else Cell
        return [
            text(value, row, about) if type(value) is str else self._cell(value, row, about)
            for row, value in zip(self.numbers, self.data[column], strict=True)
        ]

    def kind(self, column: int) -> Kind | None:
        """The type of a new feature that is to hold these cells; None if all are empty."""
        present = self.present(column)
        types = set(map(type, present))
        if types == {str}:
            if self.typed or Cell(present[0], 0, self.columns[column]).spelled_kind() == "bytes":
                return "bytes"
            lines = self._as_lines(present, column)
            if _INTEGERS.fullmatch(lines):
                return "int64"
            if _FLOATS.fullmatch(lines):
                return "float"
        elif types == {int}:
            return "int64"
        return common_kind(item for cell in self.cells(column) if cell is not None for item in as_list(cell))

    def values(self, column: int, kind: Kind, lossy: bool = False) -> list[Any]:
        """The cells as a feature of `kind` stores them; None for an empty cell, and a list for a list."""
        batch = self if kind == "bytes" else self.without_missing(column)
        data, present = batch.data[column], batch.present(column)
        fitted = self._fit_plain(present, column, kind, lossy)
        if fitted is None:
            cells = zip(self.numbers, batch.cells(column), strict=True)
            return [fit_cell(cell, kind, lossy, row, self.columns[column]) for row, cell in cells]
        if len(present) == len(data):
            return fitted
        following = iter(fitted)
        return [None if value is None else next(following) for value in data]

    def without_missing(self, column: int) -> RowBatch:
        """With NA and its kin as the empty cells that they are among numbers. The same batch if it has none."""
        values = self.data[column]
        try:
            has_missing = not MISSING.isdisjoint(values)
        except TypeError:  # It holds lists.
            has_missing = any(map(is_missing, values))
        if not has_missing:
            return self
        return self.with_column(column, [None if is_missing(value) else value for value in values])

    def with_lists(self, column: int) -> RowBatch:
        """With lists within lists as what they are, for a caller that can store them. The same batch if it has none."""
        values = self.data[column]
        if Fault not in map(type, values):
            return self
        return self.with_column(column, [(type(value) is Fault and value.lists) or value for value in values])

    def with_column(self, column: int, values: Sequence[Any]) -> RowBatch:
        return self._replace(data=[*self.data[:column], values, *self.data[column + 1 :]])

    def _cell(self, value: object, row: int, column: Column) -> object:
        if isinstance(value, str):
            return Text(value, row, column)
        if isinstance(value, int):
            return Cell(str(int(value)), row, column)
        if isinstance(value, float) and not self.typed:
            return Cell(repr(value), row, Column(column.path, column.name))
        if isinstance(value, float) and _LARGEST_EXACT_DOUBLE <= abs(value) < 1e19:
            return LargeDouble(value, row, column)
        if isinstance(value, Fault):
            return FaultyCell(value, row, column)
        if isinstance(value, list):
            return [self._cell(item, row, column) for item in value]
        return value

    def present(self, column: int) -> Sequence[Any]:
        data = self.data[column]
        return data if all(data) else [value for value in data if value is not None]

    def _fit_plain(self, present: Sequence[Any], column: int, kind: Kind, lossy: bool) -> list[Any] | None:
        types = set(map(type, present))
        if types == {int} and kind == "int64" and min(present) >= INT64_MIN and max(present) <= INT64_MAX:
            return list(present)
        if types == {float} and kind == "float" and all(-1e38 < value < 1e38 for value in present):
            is_exact = lossy or max(map(abs, present)) <= WHOLE_FLOATS or not any(map(changes_whole_part, present))
            return array("f", present).tolist() if is_exact else None
        if types != {str}:
            return None
        if kind == "bytes":
            try:
                return None if "E+" in "".join(present) else list(map(str.encode, present))
            except UnicodeEncodeError:
                return None
        lines = self._as_lines(present, column)
        if kind == "int64":
            return list(map(int, present)) if _INTEGERS.fullmatch(lines) else None
        if not _FLOATS.fullmatch(lines):
            return None
        doubles = array("d", map(float, lines.split()))
        # A double halfway between two float32s could round the wrong way a second time.
        if 0x10000000 in map((0x1FFFFFFF).__and__, array("Q", doubles.tobytes())):
            return None
        return array("f", doubles).tolist()

    def _as_lines(self, texts: Sequence[str], column: int) -> str:
        """With decimal points. Empty if a text has a line break, or a mark that is not known to start a fraction."""
        lines, decimal = "\n".join(texts) + "\n", self.columns[column].decimal
        if lines.count("\n") != len(texts) or any(mark in lines for mark in ".," if mark != decimal):
            return ""
        return lines.replace(",", ".")


def fit_cell(cell: object, kind: Kind, lossy: bool, row: int, column: Column) -> Any:
    """A cell or a list of cells as `kind` stores it.

    `lossy` says that the user chose `kind`. Only then may a float change a number's whole part, or become text.
    """
    if isinstance(cell, list):
        return [fit_cell(item, kind, lossy, row, column) for item in cell]
    if cell is None:
        return None
    if lossy and kind == "bytes" and isinstance(cell, float):
        return repr(cell).encode()
    number = _large_number(cell) if kind == "float" else None
    if number is not None and changes_whole_part(number):
        if lossy:
            return to_float32(number)
        raise PrecisionLoss(f"{column.place(row)}: {whole_part_error(number).message}", path=column.path)
    try:
        return fit(cell, kind)
    except ConversionError as error:
        raise (error if isinstance(cell, Cell) else column.error(row, error.message, error.hint)) from None


def _large_number(cell: object) -> int | float | None:
    if not isinstance(cell, Cell):
        return cell if isinstance(cell, float) else None
    if len(cell.text) < 8 and "e" not in cell.text.lower():
        return None
    try:
        return int(cell.text) if _INTEGERS.fullmatch(cell.text + "\n") else cell.as_double()
    except (ConversionError, ValueError):
        return None
