"""What the bytes values of a feature hold, and in which sizes. Every value is looked at, not a sample."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from tfredit import kernel
from tfredit.kernel.types import Column
from tfredit.records.arrays.dtypes import DTYPES
from tfredit.records.arrays.tensors import tensor_header, tensor_prefix
from tfredit.records.content import as_text, content_of, has_only_text_bytes, wav_header
from tfredit.records.descriptions import Description, spell_array
from tfredit.records.display import escape, step_noun
from tfredit.records.images import pixel_size
from tfredit.records.values import ConversionError

ARRAYS = ("tensor", "raw", "zlib")

_VALUES_AT_ONCE = 1 << 16
_MAX_CLASSES_SHOWN = 5


class Form(NamedTuple):
    """What one value holds. The fields are those of `Content`."""

    kind: str
    dtype: str | None = None
    sizes: tuple[int, ...] | None = None


@dataclass(frozen=True)
class Content:
    """Values of one kind, dtype and rank, with the least and the greatest of each of their sizes.

    Those are an array's shape, an image's width, height and channels, or a WAV's channels and rate.
    """

    kind: str  # "text", "JPEG", "WAV", "binary", "empty" and so on, or how an array is stored: one of ARRAYS
    dtype: str | None
    smallest: tuple[int, ...] | None
    largest: tuple[int, ...] | None
    count: int

    def __str__(self) -> str:
        sizes = list(zip(self.smallest or (), self.largest or (), strict=True))
        spans = [str(low) if low == high else f"{low}–{high}" for low, high in sizes]
        if self.kind in ARRAYS:
            return f"{self.dtype}[{','.join(spans)}] {self.kind}"
        if self.kind == "WAV":
            return f"WAV {self.dtype} {'mono' if spans[0] == '1' else f'{spans[0]}-channel'} {spans[1]} Hz"
        return f"{self.kind} {('×' if self.smallest == self.largest else ' × ').join(spans)}".rstrip()


class ContentCounts:
    def __init__(self) -> None:
        self._found: dict[tuple[str, str | None, int], Content] = {}

    def add(self, form: Form, count: int) -> None:
        if count:
            self._add(Content(*form, form.sizes, count))

    def merge(self, other: ContentCounts) -> None:
        for content in other._found.values():
            self._add(content)

    def commonest_first(self) -> list[Content]:
        return sorted(self._found.values(), key=lambda each: (-each.count, str(each)))

    def _add(self, new: Content) -> None:
        key = new.kind, new.dtype, len(new.smallest or ())
        if old := self._found.get(key):
            smallest = new.smallest and tuple(map(min, new.smallest, old.smallest or ()))
            largest = new.largest and tuple(map(max, new.largest, old.largest or ()))
            new = Content(new.kind, new.dtype, smallest, largest, old.count + new.count)
        self._found[key] = new


def is_plain_text(column: Column, description: Description | None) -> bool:
    """A quick check of all values at once, which may miss text but is never wrong."""
    assert column.bounds is not None
    if _is_stated_array(description) or not has_only_text_bytes(bytes(column.values[:64])):
        return False
    if not has_only_text_bytes(data := bytes(column.values)):
        return False
    return data.isascii() or all(as_text(b"\n".join(values)) is not None for values in _runs(column))


def by_form(column: Column, description: Description | None) -> Iterator[tuple[Form, list[bytes]]]:
    """The values of a bytes column, sorted out. One that is not as it is described counts as what it seems to be."""
    for values in _runs(column):
        found: defaultdict[Form, list[bytes]] = defaultdict(list)
        arrays: dict[int, tuple[bytes, Form]] = {}  # One with the size and header of another need not be parsed.
        for value in values:
            if (known := arrays.get(len(value))) and value.startswith(known[0]):
                form = known[1]
            elif (form := _form_of(value, description)).dtype and (header := array_header(form, value)) is not None:
                arrays[len(value)] = header, form
            found[form].append(value)
        yield from found.items()


def array_header(form: Form, value: bytes) -> bytes | None:
    """What comes before the elements, if they lie in a row: in raw bytes, or as `tf.io.serialize_tensor` puts them."""
    if form.kind != "tensor" or form.dtype not in DTYPES or form.sizes is None:
        return b"" if form.kind == "raw" else None
    size = DTYPES[form.dtype].size * math.prod(form.sizes)
    header = tensor_prefix(form.dtype, form.sizes, size) if 0 < size < len(value) else None
    return header if header and len(value) == len(header) + size and value.startswith(header) else None


def _runs(column: Column) -> Iterator[list[bytes]]:
    """So many at a time that one huge record does not become one huge list."""
    assert column.bounds is not None
    for start in range(0, len(column.bounds) - 1, _VALUES_AT_ONCE):
        yield kernel.split(column.values, column.bounds[start : start + _VALUES_AT_ONCE + 1])


def _is_stated_array(description: Description | None) -> bool:
    return description is not None and description.storage in ("raw", "zlib") and description.is_packed


def _form_of(data: bytes, description: Description | None) -> Form:
    if description and _is_stated_array(description):
        from tfredit.records.arrays.codec import unpack

        with suppress(ConversionError):
            return Form(description.storage, description.dtype, unpack(data, description).shape)
    if not data or (description and description.form == "bytes"):
        return Form("empty" if not data else "binary" if as_text(data) is None else "text")
    if tensor := tensor_header(data):
        return Form("tensor", tensor.dtype, tensor.shape)
    kind = content_of(data)
    if kind == "WAV" and (wav := wav_header(data)):
        return Form(kind, wav.dtype, (wav.channels, wav.rate))
    size = None if kind in ("text", "binary") else pixel_size(data)
    return Form(kind, None, size and tuple(size))


def spell_contents(contents: Sequence[Content], description: Description | None, is_bytes: bool) -> str:
    """What a feature holds, in a few words. Nothing for plain numbers."""
    counted = "{}" if len(contents) == 1 else "{} ({:,})" if any(each.largest for each in contents) else "{} {:,}"
    found = ", ".join(counted.format(each, each.count) for each in contents)
    if description is None:
        return found
    if description.form == "unknown":
        return ": ".join(filter(None, [description.tfds_class, found]))
    if names := description.class_names:
        more = ", …" * (len(names) > _MAX_CLASSES_SHOWN)
        return f"{len(names):,} class{'es' * (len(names) > 1)}: {escape(', '.join(names[:_MAX_CLASSES_SHOWN]))}{more}"
    if is_bytes:
        is_depth_map = description.form == "image" and description.dtype == "float32"
        return f"mask: {found}" if description.form == "mask" else f"float32 image: {found}" if is_depth_map else found
    is_as_stored = not description.shape and description.dtype in (None, "int64", "float32")
    array = "" if is_as_stored else spell_array(description.dtype, description.shape or None)
    each = f"for each {noun}" if array and (noun := step_noun(description)) else ""
    return " ".join(filter(None, [array, "" if description.form == "array" else description.form, each]))


def as_dict(result: Any) -> dict[str, Any]:
    """A result as JSON holds it."""

    def plain(fields: list[tuple[str, Any]]) -> dict[str, Any]:
        return {name: value._asdict() if isinstance(value, Description) else value for name, value in fields}

    return asdict(result, dict_factory=plain)
