"""Runs of rows, held column by column as plain values, for callers that cannot afford a Cell for each."""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tfredit.records.values import INT64_MAX, INT64_MIN, KINDS, Kind, Misfit, common_kind, fit
from tfredit.tables.cells import Cell, Column, Fault, FaultyCell, Text

BATCH_ROWS = 4096
BATCH_BYTES = 4 << 20


def _lines_of(pattern: str) -> re.Pattern[str]:
    return re.compile(f"(?:(?:{pattern})\n)*+")


_INTEGERS = _lines_of(r"-?(?:0|[1-9][0-9]{0,17})")
_FLOATS = _lines_of(r"-?(?:0|[1-9][0-9]{0,6})(?:\.[0-9]{1,25})?|-?[1-9](?:\.[0-9]+)?[eE]-[012]?[0-9]")
_LARGEST_EXACT_DOUBLE = 2.0**53


class Batch(NamedTuple):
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
        present = self._present(column)
        types = set(map(type, present))
        if types == {str}:
            if self.typed or Cell(present[0], 0, self.columns[column]).spelled_kind() == "bytes":
                return "bytes"
            if lines := self._plain_numbers(present, column):
                return "int64" if _INTEGERS.fullmatch(lines) else "float"
        elif types == {int}:
            return "int64"
        kinds = {
            common_kind(cell if isinstance(cell, list) else [cell]) for cell in self.cells(column) if cell is not None
        }
        return next((kind for kind in reversed(KINDS) if kind in kinds), None)

    def values(self, column: int, kind: Kind) -> list[Any]:
        """The cells as a feature of `kind` stores them; None for an empty cell, and a list for a list."""
        data, present = self.data[column], self._present(column)
        fitted = self._fit_plain(present, column, kind)
        if fitted is None:
            return [
                self._fit(cell, row, column, kind) for row, cell in zip(self.numbers, self.cells(column), strict=True)
            ]
        if len(present) == len(data):
            return fitted
        following = iter(fitted)
        return [None if value is None else next(following) for value in data]

    def _cell(self, value: object, row: int, column: Column) -> object:
        if isinstance(value, str):
            return Text(value, row, column)
        if isinstance(value, int):
            return Cell(str(int(value)), row, column)
        if isinstance(value, float) and not self.typed:
            return Cell(repr(value), row, Column(column.path, column.name))
        if isinstance(value, float) and _LARGEST_EXACT_DOUBLE <= abs(value) < 1e19:
            # As a float it would pass for an int64, though it may be an id that has lost its last digits.
            return Cell(f"{value:.14e}", row, column)
        if isinstance(value, Fault):
            return FaultyCell(value, row, column)
        if isinstance(value, list):
            return [self._cell(item, row, column) for item in value]
        return value

    def _present(self, column: int) -> Sequence[Any]:
        data = self.data[column]
        return [value for value in data if value is not None] if None in data else data

    def _fit(self, cell: object, row: int, column: int, kind: Kind) -> object:
        if isinstance(cell, list):
            return [self._fit(item, row, column, kind) for item in cell]
        if cell is None or isinstance(cell, Cell):
            return cell and cell.as_kind(kind)
        try:
            return fit(cell, kind)
        except Misfit as error:
            raise Cell("", row, self.columns[column]).misfit(error.message, error.hint) from None

    def _fit_plain(self, present: Sequence[Any], column: int, kind: Kind) -> list[Any] | None:
        types = set(map(type, present))
        if types == {int} and kind == "int64" and min(present) >= INT64_MIN and max(present) <= INT64_MAX:
            return list(present)
        if types == {float} and kind == "float" and all(-1e38 < value < 1e38 for value in present):
            return array("f", present).tolist()
        if types != {str}:
            return None
        if kind == "bytes":
            try:
                return None if "E+" in "".join(present) else list(map(str.encode, present))
            except UnicodeEncodeError:
                return None
        lines = self._plain_numbers(present, column)
        if not lines:
            return None
        if kind == "int64":
            return list(map(int, present)) if _INTEGERS.fullmatch(lines) else None
        if not _FLOATS.fullmatch(lines):
            return None
        doubles = array("d", map(float, lines.split()))
        # A double halfway between two float32s could round the wrong way a second time.
        if any(bits & 0x1FFFFFFF == 0x10000000 for bits in array("Q", doubles.tobytes())):
            return None
        return array("f", doubles).tolist()

    def _plain_numbers(self, texts: Sequence[str], column: int) -> str | None:
        """The texts as lines with decimal points, if every one is a number that needs no further thought."""
        lines, decimal = "\n".join(texts) + "\n", self.columns[column].decimal
        if lines.count("\n") != len(texts) or any(mark in lines for mark in ".," if mark != decimal):
            return None
        lines = lines.replace(",", ".")
        return lines if _INTEGERS.fullmatch(lines) or _FLOATS.fullmatch(lines) else None
