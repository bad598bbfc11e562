"""One feature of many records as Python values, and as columns. This needs neither NumPy nor Arrow.

A cell is None, a value or a list of values. That of a feature list is None or a list with one such cell for each step.
"""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, chain, pairwise
from typing import Any

from tfredit import kernel
from tfredit.kernel.types import CONTEXT, LISTS, STEPS, Column


def from_cells(name: str, kind: str | None, cells: Sequence[Any], section: int = CONTEXT) -> list[Column]:
    """The values fit `kind` already."""
    if section == CONTEXT:
        return [_column(section, name, kind, cells)]
    rows, offsets, steps = _flattened(cells)
    return [Column(LISTS, name, STEPS, rows, offsets, memoryview(b"")), _column(LISTS, name, kind, steps)]


def to_cells(columns: Sequence[Column], records: int) -> list[Any]:
    """Every value comes in a list. A Feature without a type is None."""
    steps = next((column for column in columns if column.kind == STEPS), None)
    cells: list[Any] = [None] * (steps.offsets[-1] if steps else records)
    for column in columns:
        if column.kind not in (None, STEPS):
            values = column.values.tolist() if column.bounds is None else kernel.split(column.values, column.bounds)
            _fill(cells, column, values)
    return _fill([None] * records, steps, cells) if steps else cells


def _fill(cells: list[Any], column: Column, values: Sequence[Any]) -> list[Any]:
    for row, (start, stop) in zip(column.rows, pairwise(column.offsets), strict=True):
        cells[row] = values[start:stop]
    return cells


def _column(section: int, name: str, kind: str | None, cells: Sequence[Any]) -> Column:
    rows, offsets, values = _flattened(cells)
    if kind == "bytes":
        data, bounds = kernel.join(list(values))
        return Column(section, name, kind, rows, offsets, memoryview(data), bounds)
    return Column(section, name, kind, rows, offsets, memoryview(array("f" if kind == "float" else "q", values)))


def _flattened(cells: Sequence[Any]) -> tuple[memoryview, memoryview, Sequence[Any]]:
    """The rows that are not empty, their offsets, and all their items."""
    if set(map(type, cells)).isdisjoint((list, type(None))):
        return _counting("i", len(cells)), _counting("q", len(cells) + 1), cells
    lists = {row: cell if type(cell) is list else [cell] for row, cell in enumerate(cells) if cell is not None}
    offsets = array("q", accumulate(map(len, lists.values()), initial=0))
    return memoryview(array("i", lists)), memoryview(offsets), list(chain.from_iterable(lists.values()))


@lru_cache(4)
def _counting(code: str, length: int) -> memoryview:
    """0, 1, 2 and so on. Making them takes as long as converting a column, so the columns of a table share them."""
    return memoryview(array(code, range(length))).toreadonly()
