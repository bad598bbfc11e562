"""What the function of a `MapBatches` returns, and the operation that stores it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from tfredit.columns.draft import ColumnDraft
from tfredit.columns.lists import Array, Lists, Mask, array_of, changing_whole_parts
from tfredit.errors import Error, located, plural, require
from tfredit.expr import Condition, Formula
from tfredit.ops.interfaces import RunsOnColumns
from tfredit.ops.map.operation import MapBatches
from tfredit.ops.operation import MATCHED, UNMATCHED, Operation, Verdict
from tfredit.ops.set.new_features import Inferred, kind_for
from tfredit.records.arrays.codec import cast
from tfredit.records.arrays.dtypes import SHORT_FLOATS
from tfredit.records.descriptions import PLAIN, check_last_axes
from tfredit.records.draft import Draft
from tfredit.records.python.record import Record
from tfredit.records.python.values import from_torch, with_nulls
from tfredit.records.values import KINDS, ConversionError, Kind, check_digits, encode_text

_POSITION = Formula("record()")
_KIND_OF_TYPE = {int: "int64", float: "double", bytes: "bytes", str: "bytes"}


def checked_columns(result: object, count: int) -> dict[str, Array]:
    """Copies, with a row for each of `count` records. A row that is None leaves its record alone."""
    if not isinstance(result, Mapping) or not all(isinstance(name, str) for name in result):
        hint = "Return a dict of the columns that it changes or adds, such as {'label': labels}."
        raise Error(f"the function returned {result!r:.60}", hint=hint)
    return {name: _column(name, values, count) for name, values in result.items()}


def joined_columns(results: Sequence[Mapping[str, Array]], counts: Sequence[int]) -> dict[str, Array]:
    joined = {}
    for name in dict.fromkeys(chain(*results)):
        parts = [each[name] if name in each else np.full(n, None) for each, n in zip(results, counts, strict=True)]
        is_uniform = len({(part.dtype, part.shape[1:]) for part in parts}) == 1
        joined[name] = np.concatenate(parts) if is_uniform else _objects([*chain(*parts)])
    return joined


@np.errstate(all="ignore")
def check_rounding(operation: MapBatches, name: str, column: Array) -> None:
    described = operation.descriptions.get(name, PLAIN)
    is_float = (
        described.dtype in SHORT_FLOATS if described.is_packed else operation.common_kinds.get(name, "float") == "float"
    )
    if name not in operation.types and is_float and len(changing_whole_parts(numbers := _doubles_in(column))):
        with located(f"cannot set {name!r}"):
            check_digits(name, np.unique(numbers).tolist())


def new_floats(operation: MapBatches, columns: Mapping[str, Array]) -> dict[str, Kind]:
    """One double in a column makes a new feature float for all rows, also those that have integers."""
    new = columns.keys() - {*operation.common_kinds, *operation.descriptions}
    return {name: "float" for name in new if len(_doubles_in(columns[name]))}


class Returned(Operation, RunsOnColumns):
    """Stands in for a bound `MapBatches` in one chunk, whose records at these `positions` its function has seen."""

    def __init__(self, original: MapBatches, positions: Array, columns: Mapping[str, Array]) -> None:
        super().__init__()
        self.types, self.common_kinds, self.descriptions = original.types, original.common_kinds, original.descriptions
        self._positions, self._columns = positions, columns
        seen = original.survey.columns if original.survey else ()
        shown_single = {each.name for each in seen if not (each.holds_lists or each.array)}
        self._most_values = {name: n for name, n in original.most_values.items() if n == 1 or name not in shown_single}
        self._array_lists = {each.name for each in seen if each.array and each.holds_lists and not each.is_wide}

    def apply(self, draft: Draft) -> Verdict:
        if (row := self._rows.get(draft.position)) is None:
            return UNMATCHED
        record, notes = Record._of(draft, self.common_kinds, self.descriptions), []
        for name, column in self._columns.items():
            if (cell := column[row]) is not None:
                self._check_shape(name, (len(cell),) if isinstance(cell, list | tuple) else getattr(cell, "shape", ()))
                is_typed = name in self.types or (name in record and record.type(name))
                if name in self._array_lists and name not in self.types:
                    cell = record._packed(name, cell, has_several=True) or cell
                try:
                    record.set(name, self._in_dtype(name, cell), self.types.get(name))
                except ConversionError as error:
                    if "record.set" in (error.hint or ""):
                        error.hint = f"To change the type, give MapBatches types={{{name!r}: ...}}."
                    raise
                if not is_typed and (kind := record.type(name)) in KINDS:
                    notes.append(Inferred(name, kind))
        return Verdict(True, notes=tuple(notes)) if notes else MATCHED

    def apply_columns(self, records: ColumnDraft) -> None:
        if len(records) > len(self._positions):
            records = records.only(np.isin(records.position, self._positions))
        records.match()
        for name, column in self._columns.items():
            require(not self.descriptions.get(name, PLAIN).is_packed)
            is_given, lists = self._lists(name, column)
            if len(targets := records.only(is_given)):
                kind = kind_for(self, targets, name, lists.kind if lists.kind in KINDS else "float")
                targets.write(name, lists.fit(kind))

    def expressions(self) -> list[Condition | Formula]:
        return [_POSITION]

    def writes(self, name: str) -> bool:
        return name in self._columns

    @cached_property
    def _rows(self) -> dict[int, int]:
        return {position: row for row, position in enumerate(self._positions.tolist())}

    def _lists(self, name: str, column: Array) -> tuple[Mask, Lists]:
        if column.dtype != object or column.ndim > 1:
            self._check_shape(name, column.shape[1:])
        is_given = np.ones(len(column), bool)
        values, lengths = column.ravel(), np.full(len(column), column[:1].size)
        if column.dtype == object and column.ndim == 1:
            is_given = array_of("bool", [cell is not None for cell in column])
            values, lengths = column[is_given], lengths[is_given]
            if len(values) and all(isinstance(cell, np.ndarray | np.number) for cell in values):
                require(len({cell.dtype for cell in values}) == 1)
                for shape in {cell.shape for cell in values}:
                    self._check_shape(name, shape)
                values, lengths = np.concatenate(list(values), None), array_of("int64", [cell.size for cell in values])
            else:
                require(self._most_values.get(name, 0) < 2)
        if values.dtype == object:
            types = set(map(type, items := values.tolist()))
            require(len(types) == 1 and (kind := _KIND_OF_TYPE.get(*types)))
            values = array_of(kind, list(map(encode_text, items)) if str in types else items)
            if kind == "bytes":
                return is_given, Lists(kind, values, lengths)
        require(values.dtype.kind in "biuf")
        values = self._in_dtype(name, values)
        if values.dtype.kind == "f":
            return is_given, Lists("float", values if values.dtype == np.float32 else values.astype(float), lengths)
        return is_given, Lists("int64", cast(values, "int64"), lengths)

    def _check_shape(self, name: str, shape: tuple[int, ...]) -> None:
        described, most = self.descriptions.get(name, PLAIN), self._most_values.get(name, 0)
        if most > 1 and not shape:
            raise ConversionError(
                f"{name} has lists of up to {most:,} values, and the function returned a single one for a record",
                hint="Give it another name. To leave just this value, return a list of one, as keepdims=True does.",
            )
        if most == 1 and math.prod(shape) > 1:
            raise ConversionError(
                f"{name} has one value in each record, and the function returned {math.prod(shape):,} for each",
                hint=f"Reduce them, as argmax(axis=1) does. To store lists, add types={{{name!r}: "
                f"{self.common_kinds[name]!r}}}.",
            )
        if len(shape) > 1 and described.source != "content":
            check_last_axes(repr(name), shape, described)

    def _in_dtype(self, name: str, values: Any) -> Any:
        """A list that is described with a dtype holds only what that can, and a uint64 by its bits."""
        described = self.descriptions.get(name, PLAIN)
        if not (dtype := described.narrow_dtype) or described.is_packed or name in self.types:
            return values
        try:
            values = cast(np.asarray(values), dtype)
        except ConversionError as error:
            error.prefixed(f"cannot set {name!r}")
            raise
        return values.view(np.int64) if dtype == "uint64" else values


def _column(name: str, values: Any, count: int) -> Array:
    if isinstance(values, list | tuple):
        column = _objects(_with_one_dtype(list(map(from_torch, values))))
    elif np.ma.isMaskedArray(values) and np.ma.is_masked(values) and values.ndim:
        hidden: Any = np.ma.getmaskarray(values).reshape(len(values), -1).any(axis=1)
        column = _objects([values[row] if hidden[row] else cell for row, cell in enumerate(values.data.copy())])
    else:
        _check_order(name, values)
        column = np.asarray(from_torch(values)).copy()
        may_have_nulls = column.dtype == object or (column.dtype.kind == "f" and np.isnan(column).any())
        if may_have_nulls and (cells := with_nulls(values)) is not values:
            column = _objects(cells)
    if column.dtype == object and any(issubclass(each, np.ma.MaskedArray) for each in set(map(type, column.flat))):
        column = _objects([_unmasked(name, cell) for cell in column.flat]).reshape(column.shape)
    if not column.ndim or len(column) != count:
        found = plural(len(column), "row") if column.ndim else f"{values!r:.40}"
        hint = "Give one row for each record, in order. Records are removed by ops.Filter."
        raise Error(f"the function returned {found} as {name!r}, for {plural(count, 'record')}", hint=hint)
    if column.dtype.kind not in "biufSUO":
        raise Error(f"the function returned {name!r} as {column.dtype}, which no feature can hold")
    return column.astype(object) if column.dtype.kind in "SU" else column


def _with_one_dtype(cells: list[Any]) -> list[Any]:
    """`np.array([])` holds doubles, whatever was meant."""
    dtype = next((cell.dtype for cell in cells if type(cell) is np.ndarray and cell.size), None)
    if dtype is None:
        return cells
    return [cell.astype(dtype) if type(cell) is np.ndarray and not cell.size else cell for cell in cells]


def _check_order(name: str, values: Any) -> None:
    """pandas would put the rows of a sorted series back by their numbers, but an index of ids can look the same."""
    if hasattr(values, "iloc") and (index := values.index.get_level_values(-1)).name is None:
        is_numbering = index.dtype.kind == "i" and np.array_equal(np.sort(index), np.arange(len(index)))
        if is_numbering and not index.is_monotonic_increasing:
            level = "level=-1" if values.index.nlevels > 1 else ""
            hint = (
                "If you looked its values up, add .to_numpy(). "
                f"If you sorted or grouped the batch, add .sort_index({level}) to restore its order."
            )
            raise Error(f"the function returned {name!r} with an index whose rows have changed places", hint=hint)


def _unmasked(name: str, cell: Any) -> Any:
    if not np.ma.isMaskedArray(cell):
        return cell
    if not np.ma.is_masked(cell):
        return cell.data
    if not cell.mask.all():
        raise Error(f"the function returned {name!r} with gaps within a list", hint="Fill them, with .filled().")
    return None


def _doubles_in(column: Array) -> Array:
    if column.dtype != object:
        return column.ravel() if column.dtype == float else np.empty(0)
    cells, kinds = column.ravel().tolist(), set(map(type, column.flat))
    parts = [_doubles_in(cell) for cell in cells if isinstance(cell, np.ndarray)] if np.ndarray in kinds else []
    if kinds & {list, tuple}:
        parts.append(_doubles_in(_objects([*chain(*(cell for cell in cells if isinstance(cell, list | tuple)))])))
    single = [cell for cell in cells if isinstance(cell, float)] if kinds & {float, np.float64} else []
    return np.concatenate([single, *parts])


def _objects(cells: Sequence[Any]) -> Array:
    """NumPy's own guess would round large integers among floats, and cut the zeros off bytes."""
    return np.fromiter(cells, object, len(cells))
