"""Which features differ between two records, given their normal forms."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from google.protobuf import descriptor_pb2, message_factory

from tfredit.kernel.types import CONTEXT, LISTS
from tfredit.records.messages import Feature, FeatureList, Message, SequenceExample
from tfredit.records.normal_form import DISPUTED, OPAQUE

Keep: TypeAlias = Callable[[str], bool]  # which features count


def _describe_messages() -> list[Any]:
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="normal_form.proto", syntax="proto3")
    section = file.message_type.add(name="Section")
    section.field.add(name="entries", number=1, label=field.LABEL_REPEATED, type=field.TYPE_BYTES)
    entry = file.message_type.add(name="Entry")
    entry.field.add(name="key", number=1, type=field.TYPE_STRING)
    entry.field.add(name="value", number=2, type=field.TYPE_BYTES)
    form = file.message_type.add(name="NormalForm")
    form.field.add(name="context", number=CONTEXT, type_name="Section")
    form.field.add(name="lists", number=LISTS, type_name="Section")
    form.field.add(name="disputed", number=DISPUTED, type=field.TYPE_BYTES)
    form.field.add(name="opaque", number=OPAQUE, type=field.TYPE_BYTES)
    pool = SequenceExample.DESCRIPTOR.file.pool
    pool.AddSerializedFile(file.SerializeToString())
    return [message_factory.GetMessageClass(pool.FindMessageTypeByName(each.name)) for each in (entry, form)]


# Other readings of the same wire format, which stop parsing where bytes can be compared.
_Entry, _NormalForm = _describe_messages()


class FeatureChange(NamedTuple):
    """One feature on both sides, as a serialised Feature or FeatureList; None where the record lacks it."""

    name: str
    section: int
    old: bytes | None
    new: bytes | None

    def entries(self) -> tuple[Message | None, Message | None]:
        parse = (Feature if self.section == CONTEXT else FeatureList).FromString
        return None if self.old is None else parse(self.old), None if self.new is None else parse(self.new)


def changes_between(
    old: bytes, new: bytes, excuses: Callable[[FeatureChange], bool] | None = None
) -> list[FeatureChange] | None:
    """How two normal forms differ; None if they do not. The list is empty if no feature tells them apart."""
    if old == new:
        return None
    before, after = _NormalForm.FromString(old), _NormalForm.FromString(new)
    if before.opaque or after.opaque:
        return []
    changes = _changes_in(CONTEXT, before.context.entries[:], after.context.entries[:])
    if before.HasField("lists") or after.HasField("lists"):
        changes += _changes_in(LISTS, before.lists.entries[:], after.lists.entries[:])
    if excuses:
        changes = [change for change in changes if not excuses(change)]
    return changes if changes or before.disputed != after.disputed else None


def feature_hashes(form: bytes) -> Sequence[int]:
    """A hash of each feature with its value. The more of them two records share, the more alike they are."""
    record = _NormalForm.FromString(form)
    return array("q", [*map(hash, record.context.entries[:] + record.lists.entries[:])])


def _changes_in(section: int, before: list[bytes], after: list[bytes]) -> list[FeatureChange]:
    gone = {entry.key: entry.value for entry in map(_Entry.FromString, set(before).difference(after))}
    changes = [
        FeatureChange(entry.key, section, gone.pop(entry.key, None), entry.value)
        for entry in map(_Entry.FromString, set(after).difference(before))
    ]
    return changes + [FeatureChange(name, section, value, None) for name, value in gone.items()] if gone else changes
