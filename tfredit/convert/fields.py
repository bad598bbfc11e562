"""The columns of a table as features: one type for each, chosen over all rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tfredit.convert.request import COARSE_FLOATS, Findings
from tfredit.records.values import KINDS, Kind, Misfit, common_kind
from tfredit.tables.batches import Batch
from tfredit.tables.cells import Cell, Text, is_number
from tfredit.tables.table import Table, split_list


class Field(NamedTuple):
    name: str
    column: int
    kind: Kind
    has_lists: bool = False  # written as text, such as [1, 2]


class Rows(NamedTuple):
    """A run of rows: for each field, its cells as None, a value or a list of values."""

    numbers: Sequence[int]
    cells: list[list[Any]]


class ColumnProfile:
    """What the cells of one column hold. It has lists only if no other cell is text, among which `[1]` is text too."""

    def __init__(self, column: int) -> None:
        self._column = column
        self._kinds: set[Kind | None] = set()
        self._item_kinds: set[Kind | None] = set()
        self.odd_cell: Cell | None = None  # the first text in a column that seems meant for numbers

    def learn(self, batch: Batch) -> None:
        if "bytes" in self._kinds:
            return
        kind = batch.kind(self._column)
        if kind != "bytes" or batch.typed:
            self._kinds.add(kind)
            return
        cells = [cell for cell in batch.cells(self._column) if cell is not None]
        for cell in cells:
            if (items := split_list(cell)) is not None:
                self._item_kinds.add(common_kind(items))
            elif (kind := cell.spelled_kind()) != "bytes":
                self._kinds.add(kind)
            else:
                numbers = sum(type(each) is Cell and is_number(each.text) for each in cells)
                had_numbers = not self._kinds.isdisjoint(("int64", "float"))
                is_meant = isinstance(cell, Text) or cell.text.isdecimal()  # as 007 is
                if not is_meant and (had_numbers or 2 * numbers > len(cells)):
                    self.odd_cell = cell
                self._kinds.add(kind)
                return

    def field(self, name: str, kind: Kind | None) -> Field | None:
        """With `kind` if one is given. None if there is neither that nor a value."""
        is_text = "bytes" in self._kinds or (kind == "bytes" and "bytes" not in self._item_kinds)
        kind = kind or next((each for each in reversed(KINDS) if each in self._kinds | self._item_kinds), None)
        has_lists = bool(self._item_kinds) and not (is_text and kind == "bytes")
        return Field(name, self._column, kind, has_lists) if kind else None


def profile_columns(table: Table, columns: set[int]) -> tuple[dict[int, ColumnProfile], int]:
    """Also the number of rows."""
    profiles, rows = {column: ColumnProfile(column) for column in sorted(columns)}, 0
    for batch in table.batches():
        rows += len(batch.numbers)
        for profile in profiles.values():
            profile.learn(batch)
    return profiles, rows


def read_rows(table: Table, fields: Sequence[Field], findings: Findings, type_hint: bool = True) -> Iterator[Rows]:
    for batch in table.batches():
        yield Rows(batch.numbers, [_cells(batch, field, findings, type_hint) for field in fields])


def _cells(batch: Batch, field: Field, findings: Findings, type_hint: bool) -> list[Any]:
    if field.has_lists:
        data = list(batch.data)
        data[field.column] = [
            cell if (items := split_list(cell)) is None else items for cell in batch.cells(field.column)
        ]
        batch = batch._replace(data=data)
    try:
        cells = batch.values(field.column, field.kind)
    except Misfit as error:
        if type_hint and field.kind != "bytes":
            error.hint = f"{error.hint or ''} To keep the column as text, add --type {field.name}=bytes.".lstrip()
        raise
    if field.kind == "float" and field.name not in findings.rounded:
        stored = _flat(cells)
        if any(map(COARSE_FLOATS.__le__, map(abs, stored))):
            given = map(_as_given, _flat(batch.cells(field.column)))
            findings.note_rounding(field.name, zip(given, stored, strict=True))
    return cells


def _flat(cells: list[Any]) -> list[Any]:
    if set(map(type, cells)) == {float}:
        return cells
    return [value for cell in cells if cell is not None for value in (cell if isinstance(cell, list) else [cell])]


def _as_given(value: Cell | float) -> float:
    return value.as_double() if isinstance(value, Cell) else value
