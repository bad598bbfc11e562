"""Messages of any protobuf type, whose fields are features named by their paths."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property, lru_cache
from itertools import combinations, islice
from operator import length_hint
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError, EncodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from tfredit.errors import Error, did_you_mean
from tfredit.kernel.types import CONTEXT
from tfredit.kernel.wire import VARINT
from tfredit.records.adapters import writing
from tfredit.records.adapters.adapter import Adapter, Changes, Wanted, examples, payloads_of
from tfredit.records.adapters.fields import COUNTS, MAP_ENTRY, UNKNOWN, Field
from tfredit.records.adapters.reading import Reading, is_wanted
from tfredit.records.descriptions import Descriptions
from tfredit.records.draft import Draft
from tfredit.records.frames.reader import Chunk
from tfredit.records.frames.sink import too_large
from tfredit.records.messages import Message
from tfredit.records.values import Kind

MAX_PATHS = 10_000  # in the records of one chunk

_MAX_LISTED_FIELDS = 2000
_RECORDS_CHECKED = 8
_MESSAGES_CHECKED = 1000
_CHECK_MESSAGE = "Check --message. Without it, `tfredit head` shows the fields by number."


class MessageAdapter(Adapter):
    """For the type of this full `name` in `files`, a serialised FileDescriptorSet with each file after its imports."""

    has_fixed_features = True
    always: Collection[str] = ()  # see Field

    def __init__(self, files: bytes, name: str) -> None:
        self._files, self.name = files, name
        message_type = _pool(files).FindMessageTypeByName(name)
        self.message_class: Any = message_factory.GetMessageClass(message_type)
        self._root = Field(None, None, message_type, self.always)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._files, self.name)

    @cached_property
    def descriptions(self) -> Descriptions:
        return {field.path: found for field in self._listed if (found := field.description)}

    @cached_property
    def kinds(self) -> Mapping[str, Kind]:
        return {field.path: field.kind for field in self._listed if field.type != "message"}

    def check_start(self, chunk: Chunk) -> None:
        """Protobuf parses nearly any message as any other, and sets aside what does not fit."""
        first = chunk._replace(offsets=chunk.offsets[: _RECORDS_CHECKED + 1])
        messages = list(self.parse_each(first))
        for record, message in enumerate(messages):
            for field, inner in islice(_messages_in(self._root, message), _MESSAGES_CHECKED):
                if misfit := _misfit(field, inner):
                    cause = f"this record is not a {self.name}: its field {field.prefix}{misfit} is of another type"
                    raise chunk.locate(Error(cause, hint=_CHECK_MESSAGE), record)
        if not any(each.ListFields() for each in messages) and all(len(UnknownFieldSet(each)) for each in messages):
            cause = f"this record is not a {self.name}: it has none of that message's fields"
            raise chunk.locate(Error(cause, hint=_CHECK_MESSAGE), 0)

    def check_name(self, name: str, text: bytes | None = None) -> None:
        field = self._field(name.removesuffix(COUNTS).removesuffix(UNKNOWN).removesuffix("/"))
        if field.path == name and field.children:
            inner = next((path for path in self.kinds if path.startswith(field.prefix)), f"{name}/FIELD")
            raise Error(
                f"{name} is a message, and its fields are the features",
                hint=f"Name one, such as {inner}. To drop or keep them all, write '{name}/*'.",
            )
        if text is not None:
            field.check_text(text)

    def check_paired(self, chunk: Chunk, names: frozenset[str], target: str | None) -> None:
        for pair in combinations(map(self._field, sorted(self.kinds.keys() & {*names, target or ""})), 2):
            one, other = ({*field.ancestors, field} for field in pair)
            uneven = [[each.path + COUNTS for each in own if each.is_uneven] for own in (one - other, other - one)]
            if not any(uneven) or not any(each.is_list for each in one & other):
                continue
            view = self.view(chunk, {*uneven[0], *uneven[1], *(field.path for field in pair)}.__contains__)
            for record, draft in enumerate(map(Draft, payloads_of(view))):
                counts = [sorted(draft.read(name)[1] for name in side if name in draft) for side in uneven]
                if counts[0] != counts[1] and all(field.path in draft for field in pair):
                    cause = f"{pair[0].path} and {pair[1].path} cannot be paired value by value: "
                    cause += "the messages of this record hold different numbers of them"
                    raise chunk.locate(Error(cause, hint="Test each on its own, or use ops.MapMessage."), record)

    def parse(self, payload: bytes) -> Message:
        try:
            return self.message_class.FromString(payload)
        except (DecodeError, UnicodeDecodeError):
            raise self._unparsable() from None

    def parse_each(self, chunk: Chunk) -> Iterator[Message]:
        payloads = iter(payloads_of(chunk))
        try:
            yield from map(self.message_class.FromString, payloads)
        except (DecodeError, UnicodeDecodeError):
            raise chunk.locate(self._unparsable(), chunk.records - length_hint(payloads) - 1) from None

    def view(self, chunk: Chunk, wanted: Wanted = None, exact: bool = False) -> Chunk:
        reading = Reading(wanted or (lambda name: True), self._skipped(wanted), exact)
        found = reading.features(self._root, list(self.parse_each(chunk)), range(chunk.records))
        features = list(islice(found, MAX_PATHS + 1))
        if len(features) > MAX_PATHS:
            cause = f"the records from here on have fields at more than {MAX_PATHS:,} paths, which is the limit"
            raise chunk.locate(
                Error(cause, hint="Read them with tfredit.read(raw=True), or edit with ops.MapBytes."), 0
            )
        return examples(features, chunk.records)

    def changed(self, payload: bytes, changes: Changes) -> bytes:
        message = self.parse(payload)
        removed, unknown_in, assigned = [], [], []
        for (section, name), entry in changes.items():
            if name.endswith(COUNTS) and entry is None:  # They follow from the values.
                continue
            if name.endswith(UNKNOWN) and entry is None:
                unknown_in.append(self._field(name.removesuffix(UNKNOWN).removesuffix("/")))
                continue
            field = self._field(name)
            if entry is not None and (section != CONTEXT or field.type == "message"):
                raise Error(
                    f"{name} cannot be set to that", hint="Set a field that holds numbers or text to a flat list."
                )
            if values := entry is not None and field.values_from(entry):
                assigned.append((field, values))
            else:
                removed.append(field)
        before, was_whole = message.SerializePartialToString(), message.IsInitialized()
        if removed or unknown_in:
            writing.remove(message, removed, unknown_in)
        for field, values in sorted(assigned, key=lambda each: each[0].name == "key"):  # Keys order a map's values.
            writing.assign(message, field, values)
        if was_whole and not message.IsInitialized():
            raise Error(f"the record would lack its required field {message.FindInitializationErrors()[0]}")
        try:
            after: bytes = message.SerializePartialToString()
        except EncodeError:
            raise too_large() from None
        return payload if after == before else after

    def _unparsable(self) -> Error:
        cause = "it is damaged, of another type, or nested more than 100 deep"
        return Error(f"this record is not a {self.name}: {cause}", hint=_CHECK_MESSAGE)

    def _field(self, path: str) -> Field:
        field = self._root
        for name in path.split("/") if path else ():
            if name not in field.children:
                known = [*self.kinds, *(each.path for each in field.children.values())]
                hint = did_you_mean(path, known) or f"Its fields are {', '.join(self.kinds):.400}."
                raise Error(f"a {self.name} has no field {path!r}", hint=hint)
            field = field.children[name]
        return field

    @cached_property
    def _listed(self) -> list[Field]:
        """The fields from the top down, as far as a schema that may be recursive is worth listing."""
        fields = [self._root]
        for field in fields:
            recurrences = sum(each.message_type == field.message_type for each in field.ancestors)
            if recurrences < 3 and len(fields) < _MAX_LISTED_FIELDS:
                fields += field.children.values()
        return fields

    def _skipped(self, wanted: Wanted) -> set[Field]:
        """The fields in which nothing is wanted."""
        skipped: set[Field] = set()
        for field in reversed(self._listed) if wanted else ():
            assert wanted
            if not is_wanted(field, wanted) and skipped.issuperset(field.children.values()):
                skipped.add(field)
        return skipped


def _messages_in(field: Field, message: Message) -> Iterator[tuple[Field, Message]]:
    yield field, message
    for child in field.children.values():
        for inner in child.held_by(message)[:2] if child.type == "message" else ():
            yield from _messages_in(child, inner)


def _misfit(field: Field, message: Message) -> str | None:
    """The name of a field whose number was set aside. So is a value that a closed enum lacks, which is fine."""
    unknown: Any = UnknownFieldSet(message)
    for each in unknown:
        known = field.message_type.fields_by_number.get(each.field_number)
        if known and not (known.enum_type and each.wire_type == VARINT):
            return str(known.name)
    return None


@lru_cache(16)
def _pool(files: bytes) -> Any:
    """In which a map is a plain list of entries, so that it keeps its order, and an extension is an unknown field."""
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(files).file:
        types = list(file.message_type)
        file.ClearField("extension")
        for message in types:
            message.ClearField("extension")
            types += message.nested_type
            for entry in (each for each in message.nested_type if each.options.map_entry):
                for field in message.field:
                    if field.type_name.endswith(f".{message.name}.{entry.name}"):
                        field.type_name += MAP_ENTRY
                entry.name += MAP_ENTRY
                entry.ClearField("options")
        pool.AddSerializedFile(file.SerializeToString())
    return pool
