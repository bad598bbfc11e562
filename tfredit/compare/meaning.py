"""What a record means, as bytes that are equal exactly when two records mean the same.

A meaning is the record in protobuf's deterministic serialisation. What features cannot express goes into two more
fields: the digest of a record that protobuf and TensorFlow read differently, or of one that is not an Example.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from google.protobuf import descriptor_pb2, message_factory
from xxhash import xxh3_128_digest

from tfredit.changes.delta import FeatureDelta, Tolerance
from tfredit.columns.batch import Batch
from tfredit.kernel import wire
from tfredit.kernel.types import CONTEXT, LISTS
from tfredit.records.forms import NotAnExample, examine
from tfredit.records.messages import Feature, FeatureList, Message, SequenceExample
from tfredit.records.reader import Chunk

Keep: TypeAlias = Callable[[str], bool]  # which features count

digest: Callable[[bytes], bytes] = xxh3_128_digest

_DISPUTED, _OPAQUE = 3, 4
_MAX_BATCH_BYTES = 8 * 1024 * 1024


def _describe_messages() -> list[Any]:
    field = descriptor_pb2.FieldDescriptorProto
    base = SequenceExample.DESCRIPTOR.file
    file = descriptor_pb2.FileDescriptorProto(name="meaning.proto", syntax="proto3", dependency=[base.name])
    many = {"name": "items", "number": 1, "label": field.LABEL_REPEATED}
    file.message_type.add(name="Blobs").field.add(**many, type=field.TYPE_BYTES)
    file.message_type.add(name="Batch").field.add(**many, type_name="SequenceExample")
    entry = file.message_type.add(name="Entry")
    entry.field.add(name="key", number=1, type=field.TYPE_STRING)
    entry.field.add(name="value", number=2, type=field.TYPE_BYTES)
    flat = file.message_type.add(name="Flat")
    flat.field.add(name="context", number=CONTEXT, type_name="Blobs")
    flat.field.add(name="lists", number=LISTS, type_name="Blobs")
    flat.field.add(name="disputed", number=_DISPUTED, type=field.TYPE_BYTES)
    flat.field.add(name="opaque", number=_OPAQUE, type=field.TYPE_BYTES)
    base.pool.AddSerializedFile(file.SerializeToString())
    return [message_factory.GetMessageClass(base.pool.FindMessageTypeByName(each.name)) for each in file.message_type]


# Other readings of the same wire format, each of which stops parsing at the depth where its user needs bytes.
_Blobs, _Batch, _Entry, _Flat = _describe_messages()


class Change(NamedTuple):
    """One feature on both sides, as a serialised Feature or FeatureList; None where the record lacks it."""

    name: str
    section: int
    old: bytes | None
    new: bytes | None

    def delta(self) -> FeatureDelta:
        return FeatureDelta(self.name, self._parse(self.old), self._parse(self.new))

    def _parse(self, value: bytes | None) -> Message | None:
        return None if value is None else (Feature if self.section == CONTEXT else FeatureList).FromString(value)


class Reading:
    """The records of a chunk, ready to be cut down to some of their features."""

    def __init__(self, chunk: Chunk) -> None:
        self._batch = Batch(chunk)
        self._is_large = chunk.offsets[-1] - chunk.offsets[0] > _MAX_BATCH_BYTES

    def projections(self, keep: Keep) -> list[bytes]:
        """Quicker than `meanings`. Equal ones mean the same, but others may too."""
        return self._project(keep, True, lambda payloads: payloads)

    def meanings(self, keep: Keep, of_form: bool = True) -> list[bytes]:
        """Without `of_form`, a disputed record means what protobuf reads."""
        return self._project(keep, of_form, self._deterministic)

    def names(self) -> set[str]:
        names = set[str]()
        self.projections(lambda name: bool(names.add(name)))  # type: ignore[func-returns-value]
        return names

    def _project(self, keep: Keep, of_form: bool, finish: Callable[[list[bytes]], list[bytes]]) -> list[bytes]:
        projection = self._batch.project(keep, grouped=False)
        payloads = projection.payloads
        noncanonical = {record: meaning_of(payloads[record], keep, of_form) for record in projection.noncanonical}
        for record in noncanonical:
            payloads[record] = b""
        payloads = finish(payloads)
        for record, meaning in noncanonical.items():
            payloads[record] = meaning
        return payloads

    def _deterministic(self, payloads: list[bytes]) -> list[bytes]:
        if self._is_large:
            return [SequenceExample.FromString(payload).SerializeToString(deterministic=True) for payload in payloads]
        # As one message, the records make the round trip without a Python call for each.
        batch = _Batch.FromString(_Blobs(items=payloads).SerializeToString())
        meanings: list[bytes] = _Blobs.FromString(batch.SerializeToString(deterministic=True)).items[:]
        return meanings


def meaning_of(payload: bytes, keep: Keep, of_form: bool = True) -> bytes:
    """The meaning of a record in any form."""
    try:
        form = examine(payload)
    except NotAnExample:
        return wire.delimited(_OPAQUE, digest(payload))
    record = SequenceExample.FromString(form.canonical)
    for section, entries in (("context", record.context.feature), ("feature_lists", record.feature_lists.feature_list)):
        for name in [name for name in entries if not keep(name)]:
            del entries[name]
        if not entries:
            record.ClearField(section)
    is_disputed = of_form and any([form.rejection, *map(keep, form.disputed)])
    meaning: bytes = record.SerializeToString(deterministic=True)
    return meaning + wire.delimited(_DISPUTED, digest(payload)) if is_disputed else meaning


def parts_of(meaning: bytes) -> Sequence[int]:
    """A hash of each feature with its value. The more of them two records share, the more alike they are."""
    flat = _Flat.FromString(meaning)
    return array("q", [*map(hash, flat.context.items[:] + flat.lists.items[:])])


def has_disputes(example: bytes) -> bool:
    form = examine(example)
    return bool(form.disputed or form.rejection)


def is_opaque(meaning: bytes) -> bool:
    return meaning[:1] == bytes([_OPAQUE << 3 | wire.DELIMITED])


def changes_between(old: bytes, new: bytes, tolerance: Tolerance | None = None) -> list[Change] | None:
    """How two meanings differ; None if they do not. The list is empty if no feature tells them apart."""
    if old == new:
        return None
    before, after = _Flat.FromString(old), _Flat.FromString(new)
    if before.opaque or after.opaque:
        return []
    changes = _changes_in(CONTEXT, before.context.items[:], after.context.items[:])
    if before.HasField("lists") or after.HasField("lists"):
        changes += _changes_in(LISTS, before.lists.items[:], after.lists.items[:])
    if tolerance:
        changes = [change for change in changes if not _is_tolerated(change, tolerance)]
    return changes if changes or before.disputed != after.disputed else None


def _changes_in(section: int, before: list[bytes], after: list[bytes]) -> list[Change]:
    gone = {entry.key: entry.value for entry in map(_Entry.FromString, set(before).difference(after))}
    changes = [
        Change(entry.key, section, gone.pop(entry.key, None), entry.value)
        for entry in map(_Entry.FromString, set(after).difference(before))
    ]
    return changes + [Change(name, section, value, None) for name, value in gone.items()] if gone else changes


def _is_tolerated(change: Change, tolerance: Tolerance) -> bool:
    _, old, new = change.delta()
    return old is not None and new is not None and tolerance.admits_entries(old, new)
