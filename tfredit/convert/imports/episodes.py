"""Records from nested dicts of arrays and images, stored so that TFDS gives back their dtypes, shapes and values."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np

from tfredit.convert.imports.nested import STEPS, Keys, Leaf, Value, leaves_of
from tfredit.convert.imports.request import Findings, Incoming, Request
from tfredit.errors import Error, import_extra, located
from tfredit.kernel import wire
from tfredit.kernel.types import CONTEXT
from tfredit.records.arrays.codec import Array, cast, dtype_name, from_array
from tfredit.records.arrays.dtypes import DTYPES
from tfredit.records.content import as_text
from tfredit.records.descriptions import Description, Descriptions, Shape
from tfredit.records.images import image_format
from tfredit.records.messages import Feature, store
from tfredit.records.values import Kind
from tfredit.sidecars.tfds.inference import common_image, common_shape, describe_image
from tfredit.sidecars.tfds.metadata import spell
from tfredit.threads import threaded_map

_ONLY_RAW = ("float64", "uint64", "complex64", "complex128")  # A list would not keep their values.
_NEVER_RAW = ("string", "uint32")  # TensorFlow cannot decode them from bytes.
_NARROW = ("uint8", "int8", "uint16", "int16")
_PNG_LEVEL = 3


def import_episodes(
    episodes: Iterable[object], request: Request, findings: Findings, declared: Descriptions
) -> Incoming:
    """The first episode sets the features, unless the dataset has `declared` them already."""
    request.allow_only("nested dicts", "type")
    for name, kind in request.type.items():
        if kind != "bytes":
            raise Error(f"{name!r} has the dtype of its arrays, so its type cannot be {kind}", hint="Use .astype().")
    return Incoming.of_payloads(_Encoder(request, findings, declared).payloads(episodes))


class _Encoder:
    def __init__(self, request: Request, findings: Findings, declared: Descriptions) -> None:
        self._request, self._findings, self._threads = request, findings, request.threads
        self._features = dict(declared)

    def payloads(self, episodes: Iterable[object]) -> Iterator[bytes]:
        for number, episode in enumerate(episodes):
            try:
                yield self._payload(leaves_of(episode))
            except Error as error:
                raise error.at(record=number) from None
        self._request.check_types(self._features)

    def _payload(self, leaves: dict[Keys, Leaf]) -> bytes:
        _check_steps(leaves)
        is_first, entries = not self._features, dict[str, bytes]()
        for keys, leaf in leaves.items():
            name = "/".join(keys)
            with located(repr(name)):
                if is_first:
                    self._features[name] = _describe(leaf, wants_raw=name in self._request.type)
                entries |= self._entries(name, leaf)
            if name in self._features:
                self._findings.features[keys] = self._features[name]
        if missing := [name for name in self._features if name not in entries]:
            raise Error(f"{missing[0]!r} is missing", hint="TFDS needs the same features in every record.")
        if not entries:
            raise Error("the dict is empty", hint="TFDS needs at least one feature.")
        return wire.delimited(CONTEXT, b"".join(entries.values()))

    def _entries(self, name: str, leaf: Leaf) -> dict[str, bytes]:
        members = {key: each for key, each in self._features.items() if each.sequences == (name,)}
        if not leaf.values and members:
            return {key: self._entry(key, _kind_of(each), []) for key, each in members.items()}
        old = self._features.get(name)
        if old is None or old.sequences != ((leaf.sequence,) if leaf.sequence else ()):
            raise Error("earlier records have no such feature", hint="TFDS needs the same features in every record.")
        if old.form == "unknown" or (old.form in ("image", "mask") and old.dtype == "float32"):
            raise Error(f"tfredit cannot write {spell(old)} of this dataset", hint="Add the split with TFDS itself.")
        values = leaf.values if leaf.values or leaf.sequence else [Value(np.empty(0), False)]
        if old.form in ("image", "mask"):
            stored = self._images(name, old, [value.array for value in values])
        else:
            stored = self._arrays(name, old, [_in_dtype(value, old) for value in values])
        return {name: self._entry(name, _kind_of(old), stored)}

    def _entry(self, name: str, kind: Kind, values: Sequence[Any]) -> bytes:
        self._findings.types[name] = kind
        feature = Feature()
        store(feature, kind, values)
        return wire.entry(name, feature.SerializeToString())

    def _images(self, name: str, old: Description, arrays: list[Array]) -> list[bytes]:
        images = list(threaded_map(lambda array: _image(array, old), arrays, self._threads))
        _check_stackable(old, [description.shape or () for _, description in images])
        self._features[name] = reduce(common_image, (description for _, description in images), old)
        return [data for data, _ in images]

    def _arrays(self, name: str, old: Description, arrays: list[Array]) -> list[Any]:
        _check_stackable(old, shapes := [array.shape for array in arrays])
        shape = _shape_of([old.shape or (), *set(shapes)])
        may_vary = old.form == "array" and (old.is_packed or not old.sequences)
        if shape != old.shape and shape.count(None) > may_vary:
            could_be_raw = old.form == "array" and shape.count(None) == 1 and old.dtype not in _NEVER_RAW
            way = f"If one size varies, add types={{{name!r}: 'bytes'}}." if could_be_raw else "Pad it to one shape."
            odd = next(each for each in shapes if _shape_of([old.shape or (), each]) != old.shape)
            raise Error(f"an array of shape {list(odd)} cannot join {spell(old)}", hint=way)
        self._features[name] = new = old._replace(shape=shape)
        if new.is_packed:
            self._findings.dtypes[name] = str(new.dtype)
        if new.sequences and len(set(shapes)) == 1:
            return from_array(np.stack(arrays), new)[1]
        each = new._replace(sequences=())
        return [value for array in arrays for value in from_array(array, each)[1]]


def _describe(leaf: Leaf, wants_raw: bool) -> Description:
    if not leaf.values:
        raise Error(
            "an empty list does not show what it holds",
            hint="Begin with a record in which it has values, or give an empty NumPy array.",
        )
    typed = [value.array for value in leaf.values if value.has_dtype]
    first, sequences = (typed or [leaf.values[0].array])[0], (leaf.sequence,) if leaf.sequence else ()
    dtype = dtype_name(first) if typed else np.result_type(*{value.array.dtype for value in leaf.values}).name
    shape = _shape_of([value.array.shape for value in leaf.values])
    if not wants_raw and _is_encoded_image(first):
        return describe_image(first.item())._replace(sequences=sequences)
    if not wants_raw and dtype == "uint8" and first.size and first.ndim == 3 and shape[2] in (1, 3, 4):
        return Description("image", "content", dtype, shape, sequences=sequences)
    if dtype == "string" and not shape and as_text(cast(first, dtype).item()) is not None:
        return Description("text", "content", dtype, shape, sequences=sequences)
    varies_by_step = bool(sequences) and None in shape
    is_raw = wants_raw or varies_by_step or dtype in _ONLY_RAW or (dtype in _NARROW and len(shape) > 1)
    if shape.count(None) > 1 or (varies_by_step and dtype in _NEVER_RAW):
        raise Error("its arrays differ too much in shape for TFDS", hint="Pad them to one shape.")
    storage: Any = "raw" if is_raw and dtype not in _NEVER_RAW else "list"
    return Description("array", "content", dtype, shape, storage, sequences=sequences)


def _in_dtype(value: Value, description: Description) -> Array:
    """Python's numbers take any dtype that keeps their values."""
    array, dtype = value.array, description.dtype or "string"
    if dtype not in ("string", "bfloat16") and array.dtype == dtype:
        return array
    if value.has_dtype and dtype_name(array) != dtype:
        raise Error(f"it is {dtype_name(array)} here, but {dtype} before", hint="Give one dtype throughout.")
    hint = "Give NumPy values of one dtype throughout, as in np.float32(0.1)."
    try:
        result = cast(array, dtype) if array.size else array
    except Error as error:
        raise Error(error.message, hint=hint) from None
    if not value.has_dtype and not np.array_equal(result, array, equal_nan=array.dtype.kind == "f"):
        raise Error(f"{array.tolist()!r:.60} would be rounded as {dtype}", hint=hint)
    return result


def _image(array: Array, description: Description) -> tuple[bytes, Description]:
    """A file stays as it is. Pixels become a PNG, which loses nothing."""
    if _is_encoded_image(array):
        return array.item(), describe_image(array.item())
    channels = (description.shape or (None,))[-1]
    is_pixels = array.dtype.name == "uint8" == description.dtype and array.size and array.ndim == 3
    if not is_pixels or array.shape[2] not in ([channels] if channels else [1, 3, 4]):
        raise Error(
            f"{dtype_name(array)} of shape {list(array.shape)} cannot join {spell(description)}",
            hint="Give uint8 pixels with the same channels throughout, or the bytes of a JPEG or a PNG.",
        )
    file = io.BytesIO()
    image = import_extra("PIL.Image", "images").fromarray(array[..., 0] if array.shape[2] == 1 else array)
    image.save(file, "PNG", compress_level=_PNG_LEVEL)
    return file.getvalue(), description._replace(shape=array.shape)


def _is_encoded_image(array: Array) -> bool:
    return not array.ndim and isinstance(data := array.item(), bytes) and image_format(data) in ("JPEG", "PNG")


def _shape_of(shapes: Sequence[Shape]) -> Shape:
    """TensorFlow cannot parse a fixed size of 0, so that counts as one that varies."""
    if len(ranks := sorted(set(map(len, shapes)))) > 1:
        raise Error(f"its arrays have both {ranks[0]} and {ranks[1]} dimensions", hint="Give them one shape.")
    return tuple(size or None for size in reduce(common_shape, shapes))


def _kind_of(description: Description) -> Kind:
    is_bytes = description.is_packed or description.form in ("image", "mask")
    return "bytes" if is_bytes else DTYPES[description.dtype or "string"].kind or "bytes"


def _check_stackable(description: Description, shapes: Sequence[Shape]) -> None:
    if description.sequences not in ((), (STEPS,)) and len(set(shapes)) > 1:
        raise Error("its shapes differ within one record, which TFDS allows only in steps", hint="Pad it to one shape.")


def _check_steps(leaves: dict[Keys, Leaf]) -> None:
    counts = {len(leaf.values): "/".join(keys) for keys, leaf in leaves.items() if keys[0] == STEPS}
    if len(counts) > 1:
        listed = ", ".join(f"{count:,} in {name!r}" for count, name in counts.items())
        raise Error(
            f"the features differ in their number of steps: {listed:.300}", hint="Give each one for every step."
        )
    if 0 in counts:
        raise Error("the episode has no steps", hint="Leave it out.")
