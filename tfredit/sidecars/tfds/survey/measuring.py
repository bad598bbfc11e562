"""Surveying a batch of records, on columns."""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tfredit import kernel
from tfredit.columns.batch import Batch
from tfredit.kernel.types import CONTEXT, Column
from tfredit.records.arrays.dtypes import DTYPES
from tfredit.records.arrays.tensors import tensor_header
from tfredit.records.descriptions import Description, Descriptions
from tfredit.records.images.headers import header_of, image_format, pixel_size
from tfredit.sidecars.tfds.lists import list_size
from tfredit.sidecars.tfds.survey.findings import (
    Extreme,
    Flaw,
    ImageHeader,
    Listed,
    Location,
    PackedSize,
    Survey,
    Trait,
    Uneven,
)

Array = NDArray[Any]

_ENDINGS = {"PNG": b"IEND\xaeB`\x82", "JPEG": b"\xff\xd9"}
_INFLATED_AT_ONCE = 1024 * 1024


class KeyColumns(NamedTuple):
    """One key in some records. `columns` has one for each type."""

    columns: list[Column]
    lengths: Array

    def of_kind(self, kind: str) -> Column | None:
        return next((column for column in self.columns if column.kind == kind), None)

    def integers(self) -> Array:
        column = self.of_kind("int64")
        return np.asarray(column.values) if column else np.empty(0, np.int64)

    def classes(self) -> list[Any]:
        """The ids, or else the texts."""
        texts = None if self.of_kind("int64") else self.of_kind("bytes")
        if texts and texts.bounds is not None:
            return list(kernel.split(texts.values, texts.bounds))
        return list(self.integers().tolist())


def read_keys(batch: Batch, records: Sequence[int] | None, keys: Collection[str]) -> dict[str, KeyColumns]:
    found = {key: KeyColumns([], np.zeros(len(batch if records is None else records), np.int64)) for key in keys}
    for column in batch.columns(found.__contains__, records):
        if column.section == CONTEXT and column.kind:
            found[column.name].columns.append(column)
            found[column.name].lengths[np.asarray(column.rows)] = np.diff(column.offsets)
    return found


def measure(
    batch: Batch,
    records: Sequence[int],
    descriptions: Descriptions,
    keys: Collection[str],
    place: Callable[[int], Location] = lambda record: (record, 0),
) -> Survey:
    """The survey of these keys. Others are read only as far as they have to agree with them."""
    stems = set(map(_stem, keys))
    keys = {*keys, *(key for key in descriptions if _stem(key) in stems)}
    lists = read_keys(batch, records, keys | _witnesses(descriptions, keys))
    survey = Survey()
    for key in sorted(keys):
        survey.records[key], traits = len(records), survey.traits.setdefault(key, {})
        for trait, row in _traits(key, lists, descriptions):
            if trait not in traits:
                traits[trait] = place(records[row])
    in_steps = sorted(key for key in lists if key not in descriptions or len(descriptions[key].sequences) == 1)
    if len(records) and any(key in descriptions for key in in_steps):
        table, rows = np.unique(np.stack([lists[key].lengths for key in in_steps], 1), return_index=True, axis=0)
        for lengths, row in zip(table.tolist(), rows, strict=True):
            survey.profiles[frozenset(zip(in_steps, lengths, strict=True))] = place(records[row])
    return survey


def _stem(key: str) -> str:
    """What the keys of one feature of TFDS's have in common."""
    return re.sub(r"(/shape|/value)?(/ragged_\w+)?$", "", key)


def _witnesses(descriptions: Descriptions, keys: Collection[str]) -> set[str]:
    """For each sequence that `keys` may lie in, another member that tells its steps. A list of numbers costs least."""
    has_new = any(key not in descriptions for key in keys)
    concerned = {descriptions[key].sequences[:1] for key in keys if key in descriptions}
    members = [
        (each.dtype != "string" and each.storage == "list" and each.form not in ("image", "mask"), key, each.sequences)
        for key, each in descriptions.items()
        if key not in keys and len(each.sequences) == 1 and each.form != "unknown"
    ]
    return set({sequence: key for _, key, sequence in sorted(members) if has_new or sequence in concerned}.values())


def _traits(key: str, lists: Mapping[str, KeyColumns], descriptions: Descriptions) -> Iterator[tuple[Trait, int]]:
    """With the row that has each."""
    own, description = lists[key], descriptions.get(key)
    is_missing = np.ones(len(own.lengths), bool)
    for column in own.columns:
        rows = np.asarray(column.rows)
        is_missing[rows] = False
        for length, at in zip(*np.unique(own.lengths[rows], return_index=True), strict=True):
            yield Listed(column.kind, int(length)), rows[at]
        if column.kind == "int64" and len(values := np.asarray(column.values)):
            for at in (values.argmin(), values.argmax()):
                yield Extreme(int(values[at])), _row_of(column, at)
        elif column.kind == "bytes" and description:
            for trait, at in _contents(key, column, description, lists).items():
                yield trait, _row_of(column, at)
    if is_missing.any():
        yield Listed(None, 0), int(is_missing.argmax())
    if description and len(description.sequences) > 1:
        yield from _check_rows(key, description, lists)


def _row_of(column: Column, value: Any) -> int:
    return column.rows[int(np.searchsorted(column.offsets, value, "right")) - 1]


def _check_rows(key: str, description: Description, lists: Mapping[str, KeyColumns]) -> Iterator[tuple[Trait, int]]:
    """A ragged part has as many elements as the row lengths above it add up to."""
    above = f"{key.rpartition('/')[0]}/ragged_row_lengths_{len(description.sequences) - 2}"
    if above in lists and len(rows := lists[above].integers()) == (counts := lists[above].lengths).sum():
        totals = np.diff(np.concatenate(([0], rows.cumsum()))[np.concatenate(([0], counts.cumsum()))])
        for row in np.flatnonzero(totals * list_size(description) != lists[key].lengths)[:1]:
            yield Flaw(f"another number of values than {above!r} asks for"), row


def _contents(key: str, column: Column, description: Description, lists: Mapping[str, KeyColumns]) -> dict[Trait, int]:
    """With the number of the first value that has each."""
    assert column.bounds is not None
    values = (column.values[start:end] for start, end in pairwise(column.bounds))
    found: dict[Trait, int] = {}
    if description.form in ("image", "mask"):
        pictures = list(_pictures(values))
        for at, trait in enumerate(pictures):
            found.setdefault(trait, at)
        sizes = np.array([hash(each[1:3]) for each in pictures] if len(found) > 1 and description.sequences else [])
        if not any((description.shape or ())[:-1]):  # Sizes that may be anything need not be kept.
            found = {_without_size(trait): at for trait, at in reversed(found.items())}
    elif description.storage in ("raw", "zlib"):
        is_raw = description.storage == "raw"
        sizes = np.diff(column.bounds) if is_raw else np.fromiter(map(_inflated_size, values), int)
        if (sizes < 0).any():
            return {Flaw("bytes that are not compressed with zlib"): int(sizes.argmin())}
        if len(sizes) and tensor_header(bytes(column.values[: column.bounds[1]])):
            return {Flaw("a serialised tensor, whose header TFDS would read as values"): 0}
        if (description.shape or ()).count(None) > 1:
            found = _check_shapes(key, sizes, description, lists)
        else:
            found = {PackedSize(int(size)): at for size, at in zip(*np.unique(sizes, return_index=True), strict=True)}
    else:
        return {}
    if not description.sequences or not len(differ := np.flatnonzero(sizes[1:] != sizes[:-1]) + 1):
        return found
    starts = np.asarray(column.offsets)
    return found | {Uneven(): at for at in differ[starts[starts.searchsorted(differ)] != differ][:1]}


def _without_size(trait: Trait) -> Trait:
    return trait._replace(height=None, width=None) if isinstance(trait, ImageHeader) else trait


def _check_shapes(
    key: str, sizes: Array, description: Description, lists: Mapping[str, KeyColumns]
) -> dict[Trait, int]:
    """An array with several unknown dimensions has its shape in another key."""
    assert description.shape and description.dtype
    other, rank = re.sub(r"value((/ragged_flat_values)?)$", r"shape\1", key), len(description.shape)
    shapes = lists[other].integers() if other in lists else ()
    if len(shapes) != rank * len(sizes):
        return {}  # The lengths of the lists tell of that.
    shapes, stated = np.reshape(shapes, (-1, rank)), np.array([size or 0 for size in description.shape])
    wrong = (shapes < 0).any(1) | ((shapes != stated) & (stated > 0)).any(1)
    wrong |= shapes.prod(1) * DTYPES[description.dtype].size != sizes
    return {Flaw(f"an array that does not have the shape in {other!r}"): at for at in np.flatnonzero(wrong)[:1]}


def _inflated_size(data: memoryview) -> int:
    """Negative for what is no whole zlib stream."""
    stream = zlib.decompressobj()
    try:
        size = len(stream.decompress(data, _INFLATED_AT_ONCE))
        while not stream.eof and (more := len(stream.decompress(stream.unconsumed_tail, _INFLATED_AT_ONCE))):
            size += more
    except zlib.error:
        return -1
    return size if stream.eof else -1


def _pictures(values: Iterator[memoryview]) -> Iterator[Trait]:
    """The frames of a dataset mostly begin alike, so a header is parsed only if it differs from the last."""
    head, ending = b"", b""
    trait: Trait | None = None
    for value in values:
        if trait and head and value[: len(head)] == head and value[-len(ending) :] == ending:
            yield trait
            continue
        data = bytes(value)
        name, size, head = image_format(data), pixel_size(data), header_of(data)
        width, height, channels = size or (None, None, None)
        ending = _ENDINGS.get(name or "", b"")
        if not name:
            trait = Flaw("bytes that are no image")
        elif ending and not (size and data.find(ending, len(head)) >= 0):
            head, trait = b"", Flaw(f"a {name} image that is damaged or cut short")
        else:
            trait = ImageHeader(name, height, width, channels)
        yield trait
