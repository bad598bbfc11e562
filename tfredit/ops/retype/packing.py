"""The part of `retype` that unpacks, packs and casts arrays."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tfredit.records.arrays.codec import Array, cast, from_bytes, pack, shaped, unpack
from tfredit.records.arrays.dtypes import DTYPES
from tfredit.records.arrays.elements import real_array
from tfredit.records.content import is_zlib, wav_header, wav_samples
from tfredit.records.descriptions import Description
from tfredit.records.messages import Message, float_bits, kind_of, store, store_float_bits, values_of
from tfredit.records.values import LOSSY, ConversionError, Kind


def arrays_in(feature: Message, description: Description, from_raw: str | None) -> list[Array]:
    """One for each packed value, or for each step of a list."""
    values = values_of(feature)
    if kind_of(feature) == "bytes":
        return [_unpacked(value, description, from_raw) for value in values]
    flat = from_bytes(float_bits(feature), "float32") if kind_of(feature) == "float" else np.array(values, np.int64)
    flat = flat.view(np.uint64) if description.dtype == "uint64" and flat.dtype == np.int64 else flat
    if description.sequences and description.shape is not None and values:
        return list(map(np.asarray, shaped(flat, (None, *description.shape), description.dtype)))
    return [shaped(flat, description.shape, description.dtype)] if values else []


def store_packed(feature: Message, arrays: Sequence[Array], target: Description, lossy: bool) -> bool:
    """Says whether a number changed."""
    converted = [_converted(array, str(target.dtype), lossy) for array in arrays]
    store(feature, "bytes", [pack(array, target) for array in converted])
    return any(map(_differ, arrays, converted))


def store_listed(feature: Message, arrays: Sequence[Array], kind: Kind, lossy: bool) -> bool:
    """Says whether a number changed."""
    converted = [_converted(array.ravel(), "float32" if kind == "float" else "int64", lossy) for array in arrays]
    if kind == "float":
        store_float_bits(feature, b"".join(array.tobytes() for array in converted))
    else:
        store(feature, kind, [number for array in converted for number in array.tolist()])
    return any(map(_differ, arrays, converted))


def _unpacked(value: bytes, description: Description, from_raw: str | None) -> Array:
    """Unless the user has said what the feature holds, bytes that have a header are never taken for bare numbers."""
    if description.is_packed:
        dtype, array = real_array(value, description)
        if dtype == "string" or from_raw not in (None, dtype):
            hint = None if dtype == "string" else "Leave out --from-raw."
            raise ConversionError(f"its array holds {dtype}, not {from_raw or 'numbers'}", hint=hint)
        return array
    may_guess = description.source != "user"
    if may_guess and (wav := wav_header(value)):
        if wav.dtype != from_raw:
            hint = f"Write --from-raw {wav.dtype}." if wav.dtype in DTYPES else "Decode it with an audio library."
            raise ConversionError(f"it is a WAV file of {wav.dtype} samples, not {from_raw}", hint=hint)
        value = wav_samples(value)
    elif may_guess and is_zlib(value):
        raise ConversionError("its bytes are compressed", hint=f"Replace --from-raw with --as NAME={from_raw}:zlib.")
    elif may_guess and (description.form in ("image", "mask") or value.startswith(b"\x93NUMPY")):
        hint = "To read its bytes as numbers anyway, header and all, add --as NAME=bytes."
        raise ConversionError("it is an image" if description.form != "bytes" else "it is an .npy file", hint=hint)
    return unpack(value, Description("array", "user", from_raw, storage="raw"))


def _converted(array: Array, dtype: str, lossy: bool) -> Array:
    """Without `lossy`, only a fraction may be rounded. Nothing ever wraps around or becomes infinite."""
    is_whole, to_whole = array.dtype.kind != "f", DTYPES[dtype].kind == "int64"
    with np.errstate(all="ignore"):
        if is_whole and to_whole:
            return cast(array, dtype)
        converted = cast(np.asarray(np.trunc(array) if to_whole else array.astype(float) if is_whole else array), dtype)
        if lossy or converted is array:
            return converted
        if is_whole or to_whole:
            wrong = (converted != array) | (converted.astype(array.dtype) != array)
        else:  # Past 64 bits, a number is a magnitude whose last digits nobody means.
            wide = array.astype(float)
            wrong = (abs(converted - wide) > 0.5) & (converted != np.trunc(wide)) & (abs(wide) < 2.0**64)
    if wrong.any():
        old, new = array[wrong].item(0), converted[wrong].item(0)
        raise ConversionError(f"{dtype} would turn {old} into {new:.0f}", hint=LOSSY)
    return converted


def _differ(old: Array, new: Array) -> bool:
    with np.errstate(all="ignore"):
        old, new = old.ravel(), new.ravel()
        return bool((((old != new) | (old != new.astype(old.dtype))) & (old == old)).any())
