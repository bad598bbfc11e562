"""TensorBoard's event logs."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2
from google.protobuf.message_factory import GetMessageClass
from google.protobuf.unknown_fields import UnknownFieldSet

from tfredit.errors import Error
from tfredit.records.adapters.adapter import Mender
from tfredit.records.adapters.messages import MessageAdapter
from tfredit.records.frames.reader import Chunk
from tfredit.records.messages import Message

# Each field as "number type name". A * marks a repeated one, and a | those of which a message has only one.
_MESSAGES = {
    "Event": "1 double wall_time, 2 int64 step, 3 string |file_version, 4 bytes |graph_def, 5 Summary |summary, "
    "6 LogMessage |log_message, 7 SessionLog |session_log, 8 TaggedRunMetadata |tagged_run_metadata, "
    "9 bytes |meta_graph_def, 10 SourceMetadata source_metadata",
    "Summary": "1 Value *value",
    "Value": "1 string tag, 2 float |simple_value, 3 bytes |obsolete_old_style_histogram, 4 Image |image, "
    "5 Histogram |histo, 6 Audio |audio, 8 bytes |tensor, 7 string node_name, 9 Metadata metadata",
    "Metadata": "1 PluginData plugin_data, 2 string display_name, 3 string summary_description, 4 DataClass data_class",
    "PluginData": "1 string plugin_name, 2 bytes content",
    "Image": "1 int32 height, 2 int32 width, 3 int32 colorspace, 4 bytes encoded_image_string",
    "Histogram": "1 double min, 2 double max, 3 double num, 4 double sum, 5 double sum_squares, "
    "6 double *bucket_limit, 7 double *bucket",
    "Audio": "1 float sample_rate, 2 int64 num_channels, 3 int64 length_frames, 4 bytes encoded_audio_string, "
    "5 string content_type",
    "LogMessage": "1 Level level, 2 string message",
    "SessionLog": "1 Status status, 2 string checkpoint_path, 3 string msg",
    "TaggedRunMetadata": "1 string tag, 2 bytes run_metadata",
    "SourceMetadata": "1 string writer",
    # Messages in a row parse as one, whose repeated fields are then their columns.
    "Events": "1 double *wall_time, 2 int64 *step, 5 bytes *summary",
    "Summaries": "1 bytes *value",
    "Values": "1 string *tag, 2 float *simple_value, 8 bytes *tensor",
}
_ENUMS = {
    "DataClass": {
        "DATA_CLASS_UNKNOWN": 0,
        "DATA_CLASS_SCALAR": 1,
        "DATA_CLASS_TENSOR": 2,
        "DATA_CLASS_BLOB_SEQUENCE": 3,
    },
    "Level": {"UNKNOWN": 0, "DEBUGGING": 10, "INFO": 20, "WARN": 30, "ERROR": 40, "FATAL": 50},
    "Status": {"STATUS_UNSPECIFIED": 0, "START": 1, "STOP": 2, "CHECKPOINT": 3},
}
_TAG = "summary/value/tag"
_VERSION = b"brain.Event:"


class EventLog(MessageAdapter):
    looks_like = "a TensorBoard event"
    always = ("wall_time", "step", _TAG)

    def protected(self, chunk: Chunk) -> Sequence[int]:
        """The version records, without which TensorBoard discards steps that are out of order."""
        if _VERSION not in chunk.data:
            return ()
        return [record for record, event in enumerate(self.parse_each(chunk)) if event.HasField("file_version")]

    def mender(self, deleted_by: Collection[str]) -> Mender:
        return _FirstMetadata(self, _TAG in deleted_by).carry

    def columns(self, type_name: str, payloads: Iterable[bytes]) -> Message:
        message_type = self.message_class.DESCRIPTOR.file.message_types_by_name[type_name]
        return GetMessageClass(message_type).FromString(b"".join(payloads))

    def recognises(self, payloads: Sequence[bytes]) -> bool:
        """All have only an event's fields, and one has a version or a tagged summary."""
        with suppress(Error):
            events = list(map(self.parse, payloads))
            return not any(len(UnknownFieldSet(event)) for event in events) and any(map(_is_telling, events))
        return False


def _is_telling(event: Message) -> bool:
    values = event.summary.value
    has_summary = event.wall_time and values and all(each.tag and each.WhichOneof("what") for each in values)
    return bool(has_summary) or str(event.file_version).startswith(_VERSION.decode())


@cache
def event_log() -> EventLog:
    types: Any = descriptor_pb2.FieldDescriptorProto
    files = descriptor_pb2.FileDescriptorSet()
    file = files.file.add(name="event.proto", package="tensorflow")
    for name, values in _ENUMS.items():
        file.enum_type.add(name=name, value=[{"name": word, "number": number} for word, number in values.items()])
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name, oneof_decl=[{"name": "what"}] * ("|" in fields))
        for number, type_, marked in map(str.split, fields.split(",")):
            field = message.field.add(name=marked.lstrip("*|"), number=int(number))
            field.label = types.LABEL_REPEATED if "*" in marked else types.LABEL_OPTIONAL
            if "|" in marked:
                field.oneof_index = 0
            if type_.islower():
                field.type = getattr(types, f"TYPE_{type_.upper()}")
                field.options.packed = "*" in marked and type_ == "double"
            else:
                field.type_name = type_
    return EventLog(files.SerializeToString(), "tensorflow.Event")


class _FirstMetadata:
    """TensorBoard takes what a tag shows from its first event, and some writers leave that out of the others."""

    def __init__(self, log: EventLog, deletes_by_tag: bool) -> None:
        self._parse, self._deletes_by_tag = log.parse, deletes_by_tag
        self._read: dict[str, bytes] = {}
        self._written: set[str] = set()

    def carry(self, old: bytes, new: bytes | None) -> bytes | None:
        """A Mender, which gives the metadata to the event that has become the first of its tag."""
        event = self._parse(old)
        before = after = event.summary.value[:]
        for value in before:
            if value.tag not in self._read and value.HasField("metadata"):
                self._read[value.tag] = value.metadata.SerializeToString()
        if new is None:
            if self._deletes_by_tag and len(tags := sorted({repr(value.tag) for value in before})) > 1:
                raise Error(
                    f"the event of step {event.step} has several tags, and all would go: {', '.join(tags):.200}",
                    hint=f"To delete such events whole, write any({_TAG} = ...). ops.MapMessage can remove a value.",
                )
            return None
        if new != old:
            event = self._parse(new)
            after = event.summary.value[:]
        for at, value in enumerate(after):
            if value.tag not in self._written:
                self._written.add(value.tag)
                source = before[at] if len(before) == len(after) else value
                is_lacking = not value.HasField("metadata") and not source.HasField("metadata")
                if is_lacking and source.tag in self._read:
                    value.metadata.MergeFromString(self._read[source.tag])
                    new = event.SerializeToString()
        return new
