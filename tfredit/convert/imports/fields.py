"""The columns of a table as features: one type for each, chosen over all rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tfredit.records.values import ConversionError, Kind
from tfredit.tables.batches import PrecisionLoss, RowBatch
from tfredit.tables.cells import Fault, split_list
from tfredit.tables.profiles import ColumnProfile
from tfredit.tables.table import Table


class Field(NamedTuple):
    name: str
    column: int
    kind: Kind
    has_lists: bool = False  # written as text, such as [1, 2]
    is_chosen: bool = False  # the type, by the user
    hint: str | None = None  # for a cell that does not fit


class Rows(NamedTuple):
    """A run of rows: for each field, its cells as None, a value or a list of values."""

    numbers: Sequence[int]
    cells: list[list[Any]]


def profile_columns(table: Table, columns: set[int]) -> tuple[dict[int, ColumnProfile], int]:
    """Also the number of rows."""
    profiles, rows = {column: ColumnProfile(column) for column in sorted(columns)}, 0
    for batch in table.batches():
        rows += len(batch.numbers)
        for profile in profiles.values():
            profile.learn(batch)
    return profiles, rows


def read_rows(table: Table, fields: Sequence[Field], type_hint: bool = True) -> Iterator[Rows]:
    for batch in table.batches():
        yield Rows(batch.numbers, [_cells(batch, field, type_hint) for field in fields])


def _cells(batch: RowBatch, field: Field, type_hint: bool) -> list[Any]:
    if field.has_lists:
        batch = batch if field.kind == "bytes" else batch.without_missing(field.column)
        cells = batch.cells(field.column)
        batch = batch.with_column(
            field.column, [cell if (items := split_list(cell)) is None else items for cell in cells]
        )
    try:
        return batch.values(field.column, field.kind, lossy=field.is_chosen)
    except ConversionError as error:
        if any(isinstance(value, Fault) for value in batch.data[field.column]):
            raise  # No other type would help.
        if field.hint:
            error.hint = field.hint
        elif type_hint and field.kind != "bytes":
            hint = PrecisionLoss.hint_for(field.name) if isinstance(error, PrecisionLoss) else error.hint
            error.hint = f"{hint or ''} To keep the column as text, add --type {field.name}=bytes.".lstrip()
        raise
