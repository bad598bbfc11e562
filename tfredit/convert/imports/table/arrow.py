"""Arrow's columns as the kernel's, with no Python value for any cell.

What a table's cells give is the specification. Where a value may not fit, `Fallback` leaves it to them to decide.
"""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np

from tfredit import kernel
from tfredit.convert.imports.table.fields import Field
from tfredit.errors import Fallback, require
from tfredit.kernel.types import CONTEXT, LISTS, STEPS, Column
from tfredit.records.arrays.codec import Array, pack
from tfredit.records.descriptions import Description
from tfredit.records.values import WHOLE_FLOATS, ConversionError, Kind
from tfredit.tables.arrow import is_list, pa, stored, stored_type
from tfredit.tables.profiles import ColumnProfile

_NUMBERS = {pa.from_numpy_dtype(np.dtype(code)): np.dtype(code) for code in "bhiqBHIQefd"}
_WIDE_BYTES = {pa.large_binary(), pa.large_string()}
_BYTES = {pa.binary(), pa.string(), *_WIDE_BYTES}


def kind_and_depth(type: Any) -> tuple[Kind | None, int]:
    """The type of a feature for the innermost values, if theirs decides it, and the number of lists around them."""
    type = stored_type(type)
    if is_list(type):
        kind, depth = kind_and_depth(type.value_type)
        return kind, depth + 1
    if type in _NUMBERS or pa.types.is_boolean(type):
        return "float" if pa.types.is_floating(type) else "int64", 0
    return "bytes" if type in _BYTES or pa.types.is_fixed_size_binary(type) else None, 0


def learn(profile: ColumnProfile, array: Any, kind: Kind) -> None:
    if array.null_count == len(array):
        return
    axis = 0
    while is_list(array.type):
        if axis and not pa.types.is_fixed_size_list(array.type):
            profile.learn_lengths(axis, array.value_lengths().unique().to_pylist())
        array, axis = stored(array.flatten()), axis + 1
    if array.type != pa.float64():
        profile.settle(kind)
        return
    doubles = _numbers(array.drop_null() if array.null_count else array)
    with np.errstate(all="ignore"):
        are_whole = ((doubles % 1 == 0) & (abs(doubles) < 2**53)).all()
        profile.learn_doubles(are_whole, (doubles.astype(np.float32) != doubles).any())


def columns_of(field: Field, array: Any) -> list[Column]:
    if not field.has_steps:
        return _features(field, CONTEXT, array)
    rows, lists = _present(array)
    steps = Column(LISTS, field.name, STEPS, rows.data, _offsets(lists).data, memoryview(b""))
    return [steps, *_features(field, LISTS, stored(lists.flatten()))]


def _features(field: Field, section: int, array: Any) -> list[Column]:
    if array.null_count == len(array):
        return []
    rows, array = _present(array)
    offsets, shaped = np.arange(len(rows) + 1), field.array
    packed_rank = len(shaped.shape or ()) if shaped and shaped.is_packed else 0
    for depth in range(kind_and_depth(array.type)[1] - packed_rank):
        # Only lists of a known shape are flattened, or their lengths would be lost.
        require(not depth or shaped or field.is_nested or pa.types.is_fixed_size_list(array.type))
        offsets, array = _offsets(array)[offsets], _items(array)
    if shaped and shaped.is_packed:
        values, bounds = kernel.join(_packed(array, shaped))
    elif field.kind == "bytes":
        values, bounds = _bytes(array)
    else:
        values, bounds = _fitted(_numbers(array), field).data, None
    return [Column(section, field.name, field.kind, rows.data, offsets.data, memoryview(values), bounds)]


def _packed(array: Any, description: Description) -> list[bytes]:
    """One value for each item of `array`, which is nested as deep as the description's shape."""
    count = len(array) - array.null_count
    bounds, shapes = np.arange(count + 1), np.empty((count, len(description.shape or ())), np.int64)
    for axis, known in enumerate(description.shape or ()):
        offsets, lists = _offsets(array), np.diff(bounds)
        bounds, array = offsets[bounds], _items(array)
        shapes[:, axis] = np.where(lists, np.diff(bounds) // np.maximum(lists, 1), known or 0)
        require(np.array_equal(np.diff(offsets), shapes[:, axis].repeat(lists)))
    elements, spans = _numbers(array), zip(pairwise(bounds.tolist()), shapes.tolist(), strict=True)
    try:
        return [pack(elements[start:end].reshape(shape), description) for (start, end), shape in spans]
    except ConversionError:
        raise Fallback from None


def _fitted(numbers: Array, field: Field) -> Array:
    target = np.dtype("float32" if field.kind == "float" else "int64")
    if numbers.dtype == target or (field.array and field.array.dtype == numbers.dtype == "uint64"):
        return numbers.view(target)
    with np.errstate(all="ignore"):
        converted = numbers.astype(target)
        if np.can_cast(numbers.dtype, target):
            return converted
        if numbers.dtype.kind == "f" and field.kind == "float":  # Only a fraction may be rounded.
            fits = (abs(numbers) <= WHOLE_FLOATS) | (converted == numbers) | np.isnan(numbers)
            fits |= field.is_chosen & np.isfinite(converted)
        else:
            limit = 2**53 if "f" in (numbers.dtype.kind, target.kind) else 2**63
            fits = (converted == numbers) & (numbers < limit) & (converted > -limit)
    require(fits.all())
    return converted


def _present(array: Any) -> tuple[Array, Any]:
    if not array.null_count:
        return np.arange(len(array), dtype=np.int32), array
    is_valid = array.is_valid()
    # Arrow cannot filter lists of views, and their nulls have no items anyway.
    return _numbers(is_valid).nonzero()[0].astype(np.int32), array if is_list(array.type) else array.filter(is_valid)


def _offsets(lists: Any) -> Array:
    """Of those that are not null, from 0."""
    return np.concatenate([[0], _numbers(lists.value_lengths().drop_null()).cumsum()])


def _items(lists: Any) -> Any:
    items = stored(lists.flatten())
    require(not items.null_count)
    return items


# These read the buffers, since `to_numpy` would import pandas.
def _numbers(array: Any) -> Array:
    if pa.types.is_boolean(array.type):
        return _numbers(array.cast("uint8"))
    require(array.type in _NUMBERS)
    data = array.buffers()[1] or b""
    return np.frombuffer(data, _NUMBERS[array.type], array.offset + len(array))[array.offset :]


def _bytes(array: Any) -> tuple[Any, memoryview]:
    array = array.cast(pa.large_binary()) if pa.types.is_fixed_size_binary(array.type) else array
    require(array.type in _BYTES)
    _, bounds, data = array.buffers()
    dtype = np.int64 if array.type in _WIDE_BYTES else np.int32
    bounds = np.frombuffer(bounds or bytes(8), dtype, array.offset + len(array) + 1)[array.offset :]
    return memoryview(data or b"").cast("B"), bounds.astype(np.int64).data
