"""Merged cells, whose value a workbook stores only in the first of them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tfredit.tables.headers import Row, width


class Merged(NamedTuple):
    """Rows and columns count from 1, and both ends belong to the range."""

    left: int
    top: int
    right: int
    bottom: int


class Filler:
    """Gives each cell of the `ranges` its value, as far as they are in the columns at `positions`."""

    def __init__(self, ranges: Iterable[Merged], positions: Sequence[int]) -> None:
        self._waiting = sorted(ranges, key=lambda merged: merged.top, reverse=True)
        self._positions = positions
        self._held: dict[int, tuple[object, int]] = {}  # by position: the value, and the last row that has it

    def fill(self, number: int, row: Row) -> Row:
        """Rows must come in order. One with no value of its own stays empty: it only makes the row above taller."""
        while self._waiting and self._waiting[-1].top <= number:
            left, _, right, bottom = self._waiting.pop()
            value = row[left - 1] if left <= len(row) else ""
            self._held.update((at, (value, bottom)) for at in self._positions if left <= at + 1 <= right)
        if not self._held or not width(row):
            return row
        filled = [*row, *[""] * (self._positions[-1] + 1 - len(row))]
        for at, (value, bottom) in self._held.items():
            if number <= bottom:
                filled[at] = value
        return filled
