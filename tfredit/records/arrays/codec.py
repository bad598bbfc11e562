"""A feature's values as a NumPy array, and back. NumPy has no bfloat16, so float32 stands for it."""

from __future__ import annotations

import math
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tfredit.kernel import wire
from tfredit.records.arrays.dtypes import DTYPES
from tfredit.records.arrays.tensors import Tensor, tensor_header, tensor_prefix
from tfredit.records.descriptions import Description, Shape, size_of, sizes_for, spell_array
from tfredit.records.values import ConversionError, Kind

Array: TypeAlias = NDArray[Any]

# For what a few stored bytes can expand to.
MAX_ARRAY_BYTES = 1 << 30

AS_BYTES = "To treat the feature as plain bytes, add --as NAME=bytes."


def to_array(values: Sequence[Any], description: Description) -> Array:
    """All values of one Feature. The steps of a sequence, or several packed values, make a first axis."""
    if not description.is_packed:
        return _from_list(values, description)
    arrays = [unpack(value, description) for value in values]
    if len(arrays) == 1 and not description.sequences:
        return arrays[0]
    if len({(array.shape, array.dtype) for array in arrays}) > 1:
        raise ConversionError(f"its {len(arrays)} arrays differ in shape or dtype, and do not make one")
    shape = [size or 0 for size in description.shape or ()]
    return np.stack(arrays) if arrays else np.empty((0, *shape), numpy_dtype(description.dtype or "float32"))


def from_array(array: Any, description: Description) -> tuple[Kind, list[Any]]:
    """The reverse of `to_array`: the type and the values of a Feature."""
    array = np.asarray(array)
    if description.sequences and not array.ndim:
        raise ConversionError("it needs a value for each step")
    if description.is_packed:
        return "bytes", [pack(each, description) for each in (array if description.sequences else [array])]
    dtype = description.dtype or dtype_name(array)
    _check_shape(array.shape[bool(description.sequences) :], description)
    if (kind := DTYPES[dtype].kind) is None:
        raise ConversionError(f"a list cannot hold {dtype}")
    array = cast(array, dtype).ravel()
    # As in TFDS, a list holds a float64 as a float32, and a uint64 by its bits.
    stored = cast(array, "float32") if kind == "float" else array.astype(np.int64) if kind == "int64" else array
    return kind, stored.tolist()


def unpack(data: bytes, description: Description) -> Array:
    """The array in one bytes value. It may be read-only."""
    if not isinstance(data, bytes):
        raise ConversionError(f"it holds numbers, not a packed {spell_array(description.dtype, description.shape)}")
    if description.storage == "tensor":
        return _from_tensor(_stated_tensor(data, description))
    dtype, size = description.dtype or "uint8", size_of(description.shape) if description.shape is not None else None
    width = DTYPES[dtype].size
    if description.storage == "zlib":
        data = _inflate(data, MAX_ARRAY_BYTES if size is None else min(size * width, MAX_ARRAY_BYTES))
    if not width or len(data) % width:
        raise ConversionError(f"{len(data):,} bytes are not a whole number of {dtype}s")
    return shaped(from_bytes(data, dtype), description.shape, dtype)


def pack(array: Any, description: Description) -> bytes:
    """One bytes value. Where `description` has no dtype, it is the array's own."""
    array = np.asarray(array)
    dtype = description.dtype or dtype_name(array)
    _check_shape(array.shape, description)
    array = cast(array, dtype)
    if dtype == "string":
        return tensor_prefix(dtype, array.shape, 0) + b"".join(wire.delimited(8, each) for each in array.flat)
    data = to_bits(array, dtype).tobytes()
    if description.storage == "tensor":
        return tensor_prefix(dtype, array.shape, len(data)) + data
    return zlib.compress(data) if description.storage == "zlib" else data


def cast(array: Array, dtype: str) -> Array:
    """`array` in another dtype. Only a fraction may be rounded, and only to a float."""
    target = numpy_dtype(dtype)
    if array.dtype.kind in "OSU":
        return _cast_objects(array, dtype)
    if dtype == "string" or (array.dtype.kind == "c" and target.kind != "c"):
        raise ConversionError(f"{array.dtype.name} does not fit {dtype}")
    if array.dtype == target and dtype != "bfloat16":
        return array
    with np.errstate(all="ignore"):
        result = _round_to_bfloat16(array) if dtype == "bfloat16" else array.astype(target)
        if array.dtype.kind in "fc" and target.kind in "fc":
            wrong = np.False_ if np.isfinite(result).all() else np.isinf(result) & ~np.isinf(array)
        else:
            wrong = (result != array) | (result.astype(array.dtype) != array)
    if wrong.any():
        raise _does_not_fit(array[wrong].flat[0].item(), dtype)
    return result


def shaped(flat: Array, shape: Shape | None, dtype: str | None) -> Array:
    """With several sizes unknown, it stays flat."""
    if shape is None or shape.count(None) > 1:
        return flat
    if (sizes := sizes_for(shape, len(flat))) is None:
        raise ConversionError(f"{len(flat):,} values do not make a {spell_array(dtype, shape)}")
    return flat.reshape(sizes)


def numpy_dtype(dtype: str) -> np.dtype[Any]:
    if dtype not in DTYPES:
        raise ConversionError(f"tfredit cannot read or write the elements of a {dtype} tensor", hint=AS_BYTES)
    return np.dtype({"bfloat16": "float32", "string": "object"}.get(dtype, dtype))


def dtype_name(array: Array) -> str:
    name = "string" if array.dtype.kind in "OSU" else array.dtype.name
    numpy_dtype(name)
    return name


def from_bytes(data: Any, dtype: str) -> Array:
    """The little-endian elements in a buffer."""
    if dtype == "bfloat16":
        return (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32)
    if dtype == "bool":
        is_set: Array = np.frombuffer(data, np.uint8) != 0
        return is_set
    return np.frombuffer(data, numpy_dtype(dtype))


def to_bits(array: Array, dtype: str) -> Array:
    """An array that `cast` gave, with elements whose bytes are the stored ones."""
    return np.asarray(array.view(np.uint32) >> 16, "<u2") if dtype == "bfloat16" else array


def _from_list(values: Sequence[Any], description: Description) -> Array:
    kind = {int: "int64", float: "float32", bytes: "string"}[type(values[0])] if len(values) else None
    stored = np.array(values, numpy_dtype(kind or description.dtype or "float32"))
    shape = description.shape
    if description.form in ("image", "mask", "bytes", "unknown") or (kind == "string" and description.form == "audio"):
        return stored
    if description.dtype and kind:
        is_bits = description.dtype == "uint64" and kind == "int64"
        stored = stored.view(np.uint64) if is_bits else cast(stored, description.dtype)
    if description.sequences and shape is not None:
        shape = None if None in shape else (None, *shape)
    return shaped(stored, shape, description.dtype)


def _check_shape(shape: tuple[int, ...], description: Description) -> None:
    if not _has_shape(shape, description.shape):
        raise ConversionError(
            f"an array of shape {list(shape)} does not fit {spell_array(description.dtype, description.shape)}"
        )


def _has_shape(shape: tuple[int, ...], wanted: Shape | None) -> bool:
    return wanted is None or (
        len(shape) == len(wanted) and all(each in (None, size) for size, each in zip(shape, wanted, strict=True))
    )


def _stated_tensor(data: bytes, description: Description) -> Tensor:
    tensor = tensor_header(data)
    if tensor is None:
        raise ConversionError("its bytes are not a serialised tensor", hint=AS_BYTES)
    # What the first records showed binds no later one.
    is_as_stated = description.dtype in (None, tensor.dtype) and _has_shape(tensor.shape, description.shape)
    if not is_as_stated and description.source != "content":
        raise ConversionError(
            f"it is a {spell_array(tensor.dtype, tensor.shape)} tensor, "
            f"not {spell_array(description.dtype, description.shape)}",
            hint="A tensor states its own dtype and shape, and needs no --as.",
        )
    return tensor


def _from_tensor(tensor: Tensor) -> Array:
    dtype, shape, message = tensor
    target, count = numpy_dtype(dtype), math.prod(shape)
    if len(shape) > 32 or math.prod(size or 1 for size in shape) >= 2**56:
        raise ConversionError(f"its tensor has an impossible shape, {list(shape)!s:.60}")
    if content := message.tensor_content:
        if dtype == "string":
            raise ConversionError("tfredit cannot read a string tensor in this form", hint=AS_BYTES)
        if len(content) != count * DTYPES[dtype].size:
            raise ConversionError(f"its {spell_array(dtype, shape)} tensor has {len(content):,} bytes of elements")
        return from_bytes(content, dtype).reshape(shape)
    listed = getattr(message, DTYPES[dtype].field)[:]
    if DTYPES[dtype].field == "half_val":
        flat = from_bytes(np.array(listed, np.int64).astype("<u2"), dtype)
    elif target.kind == "c":
        flat = np.array(listed[: len(listed) // 2 * 2], f"<f{target.itemsize // 2}").view(target)
    else:
        flat = np.array(listed, object if dtype == "string" else np.int64 if target.kind == "i" else None)
        flat = np.array(listed, target) if dtype == "uint64" else flat.astype(target)
    if len(flat) < count:  # TensorFlow leaves out a run of equal values at the end, and all of them if they are zero.
        if count * target.itemsize > MAX_ARRAY_BYTES:
            raise _too_large()
        last = flat[-1:] if len(flat) else np.array([b"" if dtype == "string" else 0], target)
        flat = np.concatenate([flat, last.repeat(count - len(flat))])
    return flat[:count].reshape(shape)


def _inflate(data: bytes, limit: int) -> bytes:
    stream = zlib.decompressobj()
    try:
        inflated = stream.decompress(data, limit + 1)
    except zlib.error:
        raise ConversionError("its bytes are not a zlib stream") from None
    if len(inflated) > limit:
        raise _too_large() if limit == MAX_ARRAY_BYTES else ConversionError("it holds more values than its shape")
    if not stream.eof:
        raise ConversionError("its zlib stream is cut short")
    return inflated


def _round_to_bfloat16(array: Array) -> Array:
    """To the nearest number with 8 significant bits, in one step, since rounding twice can go the wrong way."""
    wide = array.astype(np.float64)
    step = np.ldexp(1.0, np.maximum(np.frexp(wide)[1], -125) - 8)
    rounded = np.asarray(np.rint(wide / step) * step, np.float32)
    # A NaN stays one only if a bit of its first half says so.
    keeps_bits = np.isnan(array) & (array.view(np.uint32) << 16 == 0) if array.dtype == np.float32 else False
    return np.where(keeps_bits, array, rounded) if np.any(keeps_bits) else rounded


def _cast_objects(array: Array, dtype: str) -> Array:
    """For texts, and for Python's numbers, which may be too large for any dtype."""
    items = array.ravel().tolist()
    if dtype != "string" and set(map(type, items)) == {int}:
        with suppress(OverflowError):
            return cast(array.astype(np.int64), dtype)
    for item in items:
        if not isinstance(item, bytes | str if dtype == "string" else int | float):
            raise _does_not_fit(item, dtype)
    if dtype == "string":
        return np.array([each.encode() if isinstance(each, str) else each for each in items], object).reshape(
            array.shape
        )
    is_whole = numpy_dtype(dtype).kind in "iub"
    for item in items:
        if isinstance(item, int) and not is_whole:
            fits = item.bit_length() < 1024 and cast(np.array(float(item)), dtype).item() == item
        else:
            low = 0 if dtype == "uint64" else -(2**63)
            fits = not is_whole or (low <= item < low + 2**64 and item == int(item))
        if not fits:
            raise _does_not_fit(item, dtype)
    wide = np.array(items, np.float64 if not is_whole else np.uint64 if dtype == "uint64" else np.int64)
    return cast(wide.reshape(array.shape), dtype)


def _does_not_fit(value: object, dtype: str) -> ConversionError:
    shown = f"an integer of {value.bit_length()} bits" if isinstance(value, int) and abs(value) > 1e60 else repr(value)
    return ConversionError(f"{shown:.60} does not fit {dtype}")


def _too_large() -> ConversionError:
    return ConversionError(f"its array would take more than the limit of {MAX_ARRAY_BYTES >> 30} GiB", hint=AS_BYTES)
