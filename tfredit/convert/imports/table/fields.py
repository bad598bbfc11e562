"""The columns of a table as features: one type for each, chosen over all rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from tfredit.columns.cells import from_cells, to_cells
from tfredit.errors import Fallback
from tfredit.kernel.types import CONTEXT, LISTS, Column
from tfredit.records.descriptions import Description
from tfredit.records.values import ConversionError, Kind, as_list, how_to_round
from tfredit.tables.batches import PrecisionLoss, RowBatch
from tfredit.tables.cells import Fault, split_list
from tfredit.tables.nested import flattened, padded
from tfredit.tables.profiles import ColumnProfile
from tfredit.tables.table import Table


class Field(NamedTuple):
    name: str
    column: int
    kind: Kind
    has_lists: bool = False  # written as text, such as [1, 2]
    is_chosen: bool = False  # the type, by the user
    hint: str | None = None  # for a cell that does not fit
    has_steps: bool = False
    array: Description | None = None  # by which nested lists become stored values
    has_arrays: bool = False  # several in a Feature
    is_nested: bool = False  # Its cells may hold lists within lists, and no Arrow type vouches for their shape.


class Rows(NamedTuple):
    """A run of rows: for each field, its cells as None, a value or a list of values."""

    numbers: Sequence[int]
    cells: list[list[Any]]


def profile_columns(table: Table, columns: set[int]) -> tuple[dict[int, ColumnProfile], int]:
    """Also the number of rows."""
    profiles, rows = {column: ColumnProfile(column) for column in sorted(columns)}, 0
    for batch in table.batches(columns):
        rows += len(batch.numbers)
        for profile in profiles.values():
            if not profile.is_settled:
                _learn(profile, batch)
        if table.arrow and all(profile.is_settled for profile in profiles.values()):
            return profiles, table.arrow.rows
    return profiles, rows


def read_rows(table: Table, fields: Sequence[Field], type_hint: bool = True) -> Iterator[Rows]:
    def cells(batch: RowBatch, field: Field) -> list[Any]:
        if field.has_steps or field.array or _is_nested(batch, field.column):
            return to_cells(columns_in(batch, field, type_hint), len(batch.numbers))
        return _cells(batch, field, type_hint)

    for batch in table.batches({field.column for field in fields}):
        yield Rows(batch.numbers, [cells(batch, field) for field in fields])


def columns_in(batch: RowBatch, field: Field, type_hint: bool = True) -> list[Column]:
    if (array := _arrow_array(batch, field.column)) is not None:
        from tfredit.convert.imports.table.arrow import columns_of

        with suppress(Fallback):
            return columns_of(field, array)
        for at, number in enumerate(batch.numbers) if (field.has_steps or field.array) and not field.is_nested else ():
            try:
                columns_of(field, array.slice(at, 1))
            except Fallback:
                what = "array" if field.array else "feature list"
                raise batch.columns[field.column].error(
                    number,
                    f"it has a null among its values, or they do not fit the {what} that the export describes",
                    "Correct the cell, or leave out the column with --columns.",
                ) from None
    return from_cells(field.name, field.kind, _cells(batch, field, type_hint), LISTS if field.has_steps else CONTEXT)


def _arrow_array(batch: RowBatch, column: int) -> Any:
    return getattr(batch.data[column], "array", None)


def _is_nested(batch: RowBatch, column: int) -> bool:
    return (array := _arrow_array(batch, column)) is not None and array.type.num_fields > 0


def _learn(profile: ColumnProfile, batch: RowBatch) -> None:
    if (array := _arrow_array(batch, profile.column)) is not None:
        from tfredit.convert.imports.table.arrow import kind_and_depth, learn

        if kind := kind_and_depth(array.type)[0]:
            return learn(profile, array, kind)
    return profile.learn(batch)


def _unnested(batch: RowBatch, field: Field) -> RowBatch:
    """With a flat list for each Feature. Arrays become their stored values."""
    about, cells = batch.columns[field.column], list[Any]()
    for number, cell in zip(batch.numbers, batch.with_lists(field.column).data[field.column], strict=True):
        if isinstance(cell, Fault):
            raise about.error(number, cell.problem, cell.hint)
        try:
            if field.has_steps and cell is not None:
                cells.append([_feature(step, field) for step in as_list(cell)])
            else:
                cells.append(_feature(cell, field))
        except ConversionError as error:
            hint = "Correct the cell, or forget how the column was stored with frame.attrs.clear()."
            raise about.error(number, error.message, hint if field.array else error.hint) from None
    return batch.with_column(field.column, cells)


def _feature(cell: Any, field: Field) -> list[Any] | None:
    if cell is None or field.array is None:
        return None if cell is None else flattened(cell)[1]
    from tfredit.records.arrays.codec import from_array
    from tfredit.records.arrays.elements import as_array

    known, values = field.array.shape or (), []
    for shape, elements in map(flattened, as_list(cell) if field.has_arrays else [cell]):
        values += from_array(as_array(elements).reshape(padded(shape, known)), field.array)[1]
    return values


def _cells(batch: RowBatch, field: Field, type_hint: bool) -> list[Any]:
    if field.is_nested:
        batch = _unnested(batch, field)
        if field.array:
            return list(batch.data[field.column])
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
            hint = how_to_round(field.name) if isinstance(error, PrecisionLoss) else error.hint
            error.hint = f"{hint or ''} To keep the column as text, add --type {field.name}=bytes.".lstrip()
        raise
