"""The arrays in a column: their elements in a row, and the shape of each."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tfredit import kernel
from tfredit.kernel.types import Column
from tfredit.records.arrays.codec import Array, cast, pack, unpack
from tfredit.records.arrays.dtypes import DTYPES
from tfredit.records.descriptions import Description, spell_array
from tfredit.records.values import ConversionError


class Arrays(NamedTuple):
    """One for each packed value, or else for each Feature."""

    elements: Array
    shapes: Array  # a row for each


def array_in(description: Description | None) -> Description | None:
    """The description of a whole Feature or packed value, if it says more than the stored type does."""
    if description is None or description.form not in ("array", "box"):
        return None
    shape = description.shape
    if description.is_packed:
        is_flat = description.storage != "tensor" and (shape is None or shape.count(None) > 1)
        return description._replace(shape=(None,)) if is_flat else description
    if description.dtype not in DTYPES or not DTYPES[description.dtype].kind:
        return None
    if shape is not None:
        shape = (None,) * len(description.sequences) + shape
    return description._replace(shape=(None,) if shape is None or shape.count(None) > 1 else shape)


def fitted(array: Description, column: Column, has_empty: bool) -> tuple[Description, bool]:
    """`array`, widened for the tensors of `column`, and whether any tensor so far is empty.

    A ConversionError says that the values could not be restored from such a column.
    """
    if not array.is_packed:
        arrays_of(array, column)
        return array, False
    for data in _packed_values(column):
        each = unpack(data, array)
        if array.storage == "tensor":
            array, has_empty = _holding(array, array.of_value(data)), has_empty or not each.size
            if array.source != "user" and pack(each, array) != data:
                raise ConversionError("its tensor is not as TensorFlow serialises one")
        if each.dtype.kind not in "biuf":
            raise ConversionError(f"a column cannot hold an array of {array.dtype}", hint="Add --as NAME=bytes.")
    if has_empty and array.source != "user" and None in (array.shape or ())[1:]:
        raise ConversionError("an empty list cannot show the sizes within it")
    return array, has_empty


def arrays_of(array: Description, column: Column) -> Arrays:
    assert array.shape is not None and array.dtype
    if array.is_wide and not array.shape:  # Each value ends with its one element.
        elements = np.asarray(column.values).reshape(len(column.rows), -1)[:, -8:].copy().view(array.dtype).ravel()
        return Arrays(elements, np.empty((len(elements), 0), np.int64))
    if array.is_packed:
        arrays, dtype = [unpack(data, array) for data in _packed_values(column)], element_type(array)
        elements = np.concatenate([np.empty(0, dtype), *(each.ravel() for each in arrays)], dtype=dtype)
        shapes = np.array([each.shape for each in arrays], np.int64)
        return Arrays(elements, shapes.reshape(len(arrays), len(array.shape)))
    if column.kind != DTYPES[array.dtype].kind:
        raise ConversionError(f"it is {column.kind}, not {spell_array(array.dtype, array.shape)}")
    elements = np.asarray(column.values)
    if column.kind == "int64":
        elements = elements.view(np.uint64) if array.dtype == "uint64" else cast(elements, array.dtype)
    return Arrays(elements, _shapes(np.diff(column.offsets), array))


def element_type(array: Description) -> str:
    """A list holds floats in 32 bits, and few readers take fewer."""
    assert array.dtype
    is_double = array.dtype == "float64" and array.is_packed
    return "float32" if DTYPES[array.dtype].kind == "float" and not is_double else array.dtype


def _packed_values(column: Column) -> list[bytes]:
    if column.bounds is None:
        raise ConversionError(f"it is {column.kind}, and holds no packed array")
    return kernel.split(column.values, column.bounds)


def _holding(array: Description, tensor: Description) -> Description:
    assert tensor.shape is not None
    known = tensor.shape if array.shape is None else array.shape
    if array.dtype not in (None, tensor.dtype) or len(known) != len(tensor.shape):
        spelled = spell_array(array.dtype, known), spell_array(tensor.dtype, tensor.shape)
        raise ConversionError(f"one column cannot hold {' and '.join(spelled)}", hint="Add --as NAME=bytes.")
    shape = tuple(size if size == each else None for size, each in zip(known, tensor.shape, strict=True))
    return array._replace(dtype=tensor.dtype, shape=shape)


def _shapes(counts: Array, array: Description) -> Array:
    assert array.shape is not None
    known = math.prod(size for size in array.shape if size is not None)
    shapes = np.empty((len(counts), len(array.shape)), np.int64)
    for axis, size in enumerate(array.shape):
        shapes[:, axis] = counts // max(known, 1) if size is None else size
    if (wrong := counts[shapes.prod(axis=1) != counts]).size:
        raise ConversionError(f"{wrong[0]:,} values do not make a {spell_array(array.dtype, array.shape)}")
    return shapes
