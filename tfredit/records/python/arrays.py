"""`record.array(name)`, and assigning an array to a feature that holds packed ones."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tfredit.records.arrays.codec import Array, from_bytes, pack, to_array, unpack
from tfredit.records.descriptions import Description, sizes_for
from tfredit.records.messages import FeatureList, Message, float_bits, kind_of, steps_of, values_of
from tfredit.records.python.values import as_held, with_nulls
from tfredit.records.values import ConversionError


def read_array(name: str, entry: Message, description: Description) -> Array:
    description = as_held(description, entry)
    try:
        arrays = [_of_feature(step, description) for step in steps_of(entry)]
        if len({array.shape for array in arrays}) > 1:
            raise ConversionError("its steps differ in shape")
    except ConversionError as error:
        raise error.prefixed(f"cannot read {name!r} as an array") from None
    return np.array(arrays if type(entry) is FeatureList else arrays[0])


def pack_array(
    name: str, entry: Message | None, description: Description, value: Any, has_several: bool = False
) -> list[Any] | None:
    """The values of the Feature, or of each step of a FeatureList, with the dtype and storage that they had.

    With `has_several`, a Feature's arrays come in a list even where it has only one.
    """
    description = as_held(description, entry)
    if not description.is_packed:
        return None
    steps = [values_of(step) for step in (() if entry is None else steps_of(entry))]
    old = [value for step in steps for value in step]
    if description.source == "content":  # A tensor that nobody has described may take any shape.
        description = description.of_value(old[0] if old else b"")._replace(shape=None)
    elif (description.shape or ()).count(None) > 1 and description.storage != "tensor" and len(old) == 1:
        # Flat, since its shape is stored elsewhere.
        description = description._replace(shape=unpack(old[0], description).shape)
    is_list = type(entry) is FeatureList
    has_several = has_several or any(len(step) > 1 for step in steps) or (bool(description.sequences) and not is_list)

    def packed(values: Any) -> list[bytes]:
        return [pack(_unmasked(each), description) for each in (values if has_several else [values])]

    try:
        value = with_nulls(value)
        if _has_only_bytes(value) and (description.dtype != "string" or not np.ndim(value)):
            return None  # serialised already
        if description.is_wide:
            value = _unmasked(value)
            value = value.reshape(() if value.size == 1 and not description.shape else -1)
        return list(map(packed, value)) if is_list else packed(value)
    except ConversionError as error:
        raise error.prefixed(f"cannot set {name!r}") from None
    except (ValueError, TypeError):
        raise ConversionError(f"cannot set {name!r}: {value!r:.60} is no array of its shape") from None


def _has_only_bytes(value: Any) -> bool:
    if isinstance(value, str | bytes):
        return True
    if isinstance(value, list | tuple):
        return all(map(_has_only_bytes, value))
    if not hasattr(value, "dtype"):
        return False
    array = np.asarray(value)
    return array.dtype.kind in "OS" and all(map(_has_only_bytes, array.flat))


def _unmasked(value: Any) -> Array:
    if np.ma.is_masked(array := np.ma.asarray(value)):
        raise ConversionError("some of its values are masked", hint="Fill them, with .filled().")
    return np.asarray(array)


def check_axes(name: str, feature: Message, description: Description, array: Any) -> None:
    """A list keeps no shape, so an array whose axes have changed places would be read back scrambled."""
    if description.form != "array" or description.is_packed or description.shape is None:
        return
    shape = (None, *description.shape) if description.sequences else description.shape
    old, new = sizes_for(shape, len(values_of(feature))), list(array.shape)
    if old and math.prod(old) == math.prod(new):
        before, after = ([size for size in sizes if size != 1] for sizes in (old, new))
        if len(before) == len(after) and before != after:
            raise ConversionError(
                f"cannot set {name!r}: an array of shape {new} would be read back as {old}",
                hint="Give it that shape, or add it as a new feature whose shape as_ states.",
            )


def _of_feature(feature: Message, description: Description) -> Array:
    kind = kind_of(feature)
    if kind == "bytes" and not (description.is_packed or description.dtype == "string" or description.form == "text"):
        hint = "Say what they hold, as in as_={name: 'float32[4,6]'}. An image is not decoded."
        raise ConversionError("it holds bytes", hint=hint)
    if kind == "float" and not description.dtype:
        return from_bytes(float_bits(feature), "float32")
    array = to_array(values_of(feature), description if kind == "bytes" else description._replace(storage="list"))
    return array.astype(np.int64) if kind == "int64" and not description.dtype else array
