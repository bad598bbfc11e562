"""The elements of packed arrays as one flat list, which is how expressions and `set` see them, and the way back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tfredit.records.arrays.codec import AS_BYTES, Array, cast, pack, shaped, unpack
from tfredit.records.descriptions import Description, flat_position, spell_array
from tfredit.records.values import MAX_ELEMENTS, ConversionError


def read_elements(
    values: Sequence[bytes], description: Description, item: int | Sequence[int] | None = None
) -> tuple[set[str], list[Any]]:
    """The dtypes, and all elements or else that one of each array. An empty value has none."""
    dtypes, elements = set[str](), list[Any]()
    for value in filter(None, values):
        dtype, array = real_array(value, description)
        dtypes.add(dtype)
        if item is None:
            elements += _listed(array, len(elements))
        elif (position := flat_position(item, array.shape, array.size)) is not None:
            elements.append(array.item(position))
    if "string" in dtypes and len(dtypes) > 1:
        raise ConversionError("it has tensors of both text and numbers")
    return dtypes, elements


def real_array(value: bytes, description: Description) -> tuple[str, Array]:
    array = unpack(value, description)
    if array.dtype.kind == "c":
        hint = f"In Python, record.array() reads them. {AS_BYTES}"
        raise ConversionError("it holds complex numbers, which no expression or list can", hint=hint)
    return description.of_value(value).dtype or "uint8", array.view(np.uint8) if array.dtype == bool else array


def _listed(array: Array, others: int) -> list[Any]:
    if array.size + others > MAX_ELEMENTS:
        hint = "In Python, record.array() reads it, and ops.Map can change it."
        raise ConversionError(f"it has more numbers than the limit of {MAX_ELEMENTS:,}", hint=hint)
    elements: list[Any] = array.ravel().tolist()
    return elements


def as_array(elements: list[Any]) -> Array:
    """Without the rounding that NumPy allows itself for a large integer."""
    return np.array(elements, float if set(map(type, elements)) == {float} else object)


def repack(old: bytes, elements: Array, description: Description) -> bytes:
    """The value that holds these elements in place of `old`, which may be empty, and is stored as that was."""
    own = description.of_value(old)
    if own.dtype is None:
        raise ConversionError("nothing says which dtype its tensor should have", hint="Add --as NAME=float32:tensor.")
    elements, before = cast(elements, own.dtype), unpack(old, description) if old else None
    if before is not None and before.size == elements.size:
        elements = keeping_nans(elements.reshape(before.shape), before)
        is_same = (
            elements.tolist() == before.tolist() if before.dtype == object else elements.tobytes() == before.tobytes()
        )
        # An array of several unknown sizes is read flat, and its shape is kept in another feature.
        return old if is_same else pack(elements, own._replace(shape=before.shape))
    # Only a stated shape binds. The length of any other vector may change, as that of a list may.
    shape = description.shape if description.source != "content" else None
    if shape and shape.count(None) > 1:
        raise ConversionError("its number of values must stay, since its shape is stored elsewhere")
    if shape is None and len(own.shape or ()) > 1 and before is not None:
        raise ConversionError(f"{elements.size:,} values do not make a {spell_array(own.dtype, own.shape)}")
    if shape is None and before is None:
        shape = own.shape
    return pack(shaped(elements, shape, own.dtype), own._replace(shape=shape))


def keeping_nans(new: Array, old: Array) -> Array:
    """As in a list, a NaN that stays a NaN keeps its bits."""
    if new.dtype.kind != "f" or not new.size or not np.isnan(new.min()):
        return new
    return np.where(np.isnan(new) & np.isnan(old), old, new)
