"""Records that are no Examples, made to look like features.

`Batch` shows every command the *view* of a chunk, which has an Example for each record, and has the adapter carry the
changes to those back into the records. A chunk's own bytes are always those of the file.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from operator import itemgetter
from typing import Any, TypeAlias

from tfredit import kernel
from tfredit.errors import Error
from tfredit.kernel import wire
from tfredit.kernel.types import CONTEXT, FOOTER_SIZE, HEADER_SIZE, Buffer, ColumnSplice
from tfredit.records.descriptions import Descriptions
from tfredit.records.draft import Draft
from tfredit.records.frames.reader import Chunk
from tfredit.records.messages import Message
from tfredit.records.values import Kind

# Whether a feature is of interest. None stands for all.
Wanted: TypeAlias = Callable[[str], object] | None
# The new Feature or FeatureList under each (section, name) that an edit changed, or None where it removed one.
Changes: TypeAlias = Mapping[tuple[int, str], Message | None]
# Sees each record of a file before and after an edit, in order, and says what is to be written. None is no record.
Mender: TypeAlias = Callable[[bytes, bytes | None], bytes | None]

_MAX_REMEMBERED_SIZE = 256
_MANY_RECORDS = 1000  # in a chunk, which are then so small that a second copy costs less than a view


class Adapter:
    """One kind of record. It is picklable, and shared by threads."""

    name = "record"
    looks_like = "a record"
    has_fixed_features = False  # so that none can be renamed or retyped

    @property
    def descriptions(self) -> Descriptions:
        return {}

    @property
    def kinds(self) -> Mapping[str, Kind]:
        """Of the features whose type is known before any record is read."""
        return {}

    def check_start(self, chunk: Chunk) -> None:
        """Refuse a file whose first records show it to be of another kind."""

    def check_name(self, name: str, text: bytes | None = None) -> None:
        """Refuse a feature that no record of this kind can have, or a `text` that it cannot hold."""

    def check_paired(self, chunk: Chunk, names: frozenset[str], target: str | None) -> None:
        """Refuse records in which the values at one position of these features do not belong together.

        `target` is the feature that is computed from them, if one is.
        """

    def protected(self, chunk: Chunk) -> Sequence[int]:
        """The records that edits pass over."""
        return ()

    def mender(self, deleted_by: Collection[str]) -> Mender | None:
        """For one file, if its records depend on earlier ones. Any one value of these features may delete a record."""
        return None

    def view(self, chunk: Chunk, wanted: Wanted = None, exact: bool = False) -> Chunk:
        """With at least the `wanted` features. In an `exact` view, records that differ in those never look alike."""
        raise NotImplementedError

    def changed(self, payload: bytes, changes: Changes) -> bytes:
        raise NotImplementedError

    def view_of(self, payload: bytes, exact: bool = False) -> bytes:
        return self.view(Chunk.of(kernel.frame([payload])), exact=exact).payload(0)

    def shown(self, payload: bytes) -> bytes:
        """To compare. A record of another kind stays as it is."""
        try:
            return self.view_of(payload, exact=True)
        except Error:
            return payload

    def follow(self, payload: bytes, old_view: bytes, new_view: bytes) -> bytes:
        """The record after what has become of its view."""
        is_small = len(old_view) + len(new_view) < _MAX_REMEMBERED_SIZE
        return self.changed(payload, (_recalled_changes if is_small else _changes)(old_view, new_view))

    def frames_after(self, chunk: Chunk, view: Chunk, kept: Iterable[int], edited: Chunk) -> Buffer:
        """The frames of the `kept` records, whose views are now the records of `edited`."""
        payloads, before, new = payloads_of(chunk), payloads_of(view), []
        for record, after in zip(kept, payloads_of(edited), strict=True):
            try:
                is_same = after == before[record]
                new.append(payloads[record] if is_same else self.follow(payloads[record], before[record], after))
            except Error as error:
                raise chunk.locate(error, record) from None
        return kernel.frame(new)


def payloads_of(chunk: Chunk) -> list[bytes]:
    if chunk.records < _MANY_RECORDS:
        return list(map(chunk.payload, range(chunk.records)))
    frames = kernel.split(chunk.data, memoryview(array("q", chunk.offsets)))
    return list(map(itemgetter(slice(HEADER_SIZE, -FOOTER_SIZE)), frames))


def feature(name: str, kind: Kind, rows: Collection[int], counts: Iterable[int] | None, values: Any) -> ColumnSplice:
    """A feature for `examples`: each of the `rows` gets its count of the values, by default one.

    Bytes values may be joined already.
    """
    offsets = counting("q", len(rows) + 1) if counts is None else memoryview(array("q", accumulate(counts, initial=0)))
    if kind == "bytes":
        stored: Any = values if isinstance(values, tuple) else kernel.join(values)
    else:
        stored = [memoryview(array("q" if kind == "int64" else "f", values))]
    numbers = counting("i", len(rows)) if rows == range(len(rows)) else memoryview(array("i", rows))
    return ColumnSplice(CONTEXT, None, name, numbers, kernel.encode(kind, offsets, *stored))


def counting(code: str, count: int, step: int = 1) -> memoryview:
    """So many multiples of `step`, from 0."""
    return memoryview(_multiples(code, count.bit_length(), step))[:count]


@lru_cache(64)
def _multiples(code: str, bits: int, step: int) -> array[int]:
    return array(code, range(0, step << bits, step))


def examples(features: Iterable[ColumnSplice], records: int) -> Chunk:
    empty = kernel.frame([wire.delimited(CONTEXT, b"")])
    layout = kernel.Layout(bytearray(empty) * records, counting("q", records + 1, len(empty)))
    return Chunk.of(layout.splice_columns(list(features), memoryview(array("i"))))


def _changes(old_view: bytes, new_view: bytes) -> Changes:
    old, new = (
        {(section, name): entry for section, name, entry in Draft(each).entries()} for each in (old_view, new_view)
    )
    changes: dict[tuple[int, str], Message | None] = {key: None for key in old if key not in new}
    for key, entry in new.items():
        if key not in old or entry.SerializeToString() != old[key].SerializeToString():
            changes[key] = entry
    return changes


_recalled_changes = lru_cache(1024)(_changes)
