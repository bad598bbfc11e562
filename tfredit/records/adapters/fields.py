"""The fields of a message type by their paths, and how each one's values are held as a feature."""

from __future__ import annotations

import struct
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import DecodeError

from tfredit.errors import Error, did_you_mean
from tfredit.kernel.types import ColumnSplice
from tfredit.records.adapters.adapter import counting, feature
from tfredit.records.arrays.tensors import tensor_prefix
from tfredit.records.descriptions import PLAIN, Description
from tfredit.records.display import show_value
from tfredit.records.messages import Message, kind_of, values_of
from tfredit.records.values import ConversionError, Kind

MAX_DEPTH = 16  # A message that lies deeper is one bytes value.
UNKNOWN = "(unknown fields)"
COUNTS = " (counts)"  # after a path: how many of its values each message of a list holds
MAP_ENTRY = "__MapEntry"  # ends the name of a type that was the entry of a map

_TYPES = {
    getattr(FieldDescriptor, f"CPPTYPE_{name.upper()}"): name
    for name in ("int32", "int64", "uint32", "uint64", "double", "float", "bool", "enum", "string", "message")
}
_KINDS: dict[str, Kind] = {"int32": "int64", "int64": "int64", "uint32": "int64", "bool": "int64", "float": "float"}
# No list of an Example holds these, so all values of such a field make one serialised tensor.
_WIDE = {"double": ("float64", "d"), "uint64": ("uint64", "Q")}


class Field:
    """A place in a message. The root stands for the message itself, and has no `descriptor`.

    The fields in `always` read as their default where they are not set, as those without presence do.
    """

    def __init__(self, descriptor: Any, parent: Field | None, message_type: Any, always: Collection[str] = ()) -> None:
        self.descriptor, self.parent, self.message_type, self._always = descriptor, parent, message_type, always
        self.name: str = descriptor.name if parent else ""
        self.path: str = parent.prefix + self.name if parent else ""
        self.prefix: str = f"{self.path}/" if parent else ""
        self.ancestors: tuple[Field, ...] = (*parent.ancestors, parent) if parent else ()
        self.is_repeated = bool(parent) and isinstance(descriptor.default_value, list)
        self.is_list: bool = self.is_repeated or bool(parent and parent.is_list)
        self.is_map = self.is_repeated and bool(message_type) and message_type.name.endswith(MAP_ENTRY)
        self.has_presence = bool(parent and descriptor.has_presence and not parent.is_map and self.path not in always)
        self.type = _TYPES[descriptor.cpp_type] if parent else "message"
        if parent and descriptor.type == FieldDescriptor.TYPE_BYTES:
            self.type = "bytes"
        elif parent and message_type and (len(self.ancestors) >= MAX_DEPTH or message_type.name == "TensorProto"):
            self.type = "serialised"
        self.kind = _KINDS.get(self.type, "bytes")
        is_in_list = bool(parent and parent.is_list)
        # Whether the messages of a list may each hold another number of its values. Proto3's `optional` is a oneof.
        self.is_uneven = is_in_list and (self.is_repeated or descriptor.containing_oneof is not None)
        # Otherwise it reads as its default in those that lack it, if any has it, so that the lists line up.
        self.is_padded = is_in_list and self.has_presence and not self.is_uneven

    @cached_property
    def children(self) -> dict[str, Field]:
        fields = self.message_type.fields if self.type == "message" else ()
        return {each.name: Field(each, self, each.message_type, self._always) for each in fields}

    @property
    def description(self) -> Description | None:
        if self.is_list and self.type != "message":
            return (self._of_values() or PLAIN)._replace(is_list_field=True)
        return self._of_values()

    def _of_values(self) -> Description | None:
        shape = (None,) if self.is_list else ()
        if self.type in _WIDE:
            return Description("array", "schema", _WIDE[self.type][0], shape, "tensor")
        if self.type == "bool" or (self.is_list and self.kind != "bytes"):
            return Description("array", "schema", "float32" if self.type == "float" else self.type, shape)
        return Description("text", "schema", shape=shape or None) if self.type in ("string", "enum") else None

    def inside(self, holders: Sequence[Message]) -> list[Any]:
        """What this field holds in all of these."""
        return [each for holder in holders for each in self.held_by(holder)]

    def held_by(self, holder: Message) -> Sequence[Any]:
        if self.is_map:  # Writers put the entries in any order.
            return [entry for _, entry in sorted({entry.key: entry for entry in getattr(holder, self.name)}.items())]
        if self.is_repeated:
            return getattr(holder, self.name)  # type: ignore[no-any-return]
        return () if self.has_presence and not holder.HasField(self.name) else (getattr(holder, self.name),)

    def feature(self, rows: Collection[int], counts: Collection[int], values: list[Any]) -> ColumnSplice:
        if self.type in _WIDE:
            return wide_feature(self.path, self.type, rows, counts if self.is_list else None, values)
        if self.type == "enum":
            values = [self._enum_names.get(value) or b"%d" % value for value in values]
        elif self.type == "string":  # In proto2, one that is not UTF-8 comes as bytes.
            values = [value.encode() if value.__class__ is str else value for value in values]
        elif self.type == "serialised":
            values = [value.SerializePartialToString() for value in values]
        return feature(self.path, self.kind, rows, counts if self.is_list else None, values)

    def values_from(self, entry: Message) -> list[Any]:
        """What a Feature stands for in this field. Protobuf itself checks the range of a number."""
        values = values_of(entry)
        if values and kind_of(entry) != self.kind:
            raise ConversionError(f"{self.path} is a field of type {self.type}, and cannot become {kind_of(entry)}")
        return [each for value in values for each in self._from_stored(value)]

    def misfit(self, value: Any) -> ConversionError:
        return ConversionError(f"{show_value(value)} does not fit {self.path}, a field of type {self.type}")

    def enum_number(self, text: bytes) -> int:
        name, values = text.decode(errors="replace"), self.descriptor.enum_type.values_by_name
        if name in values:
            return int(values[name].number)
        if name.removeprefix("-").isdecimal() and len(name) < 12:
            return int(name)
        hint = did_you_mean(name, values) or f"Its values are {', '.join(values):.400}."
        raise ConversionError(f"the enum {self.path} has no value {show_value(text)}", hint=hint)

    def check_text(self, text: bytes) -> None:
        """Refuse a number or an alias for a value of an enum that goes by another name."""
        if self.type == "enum" and (name := self._enum_names.get(self.enum_number(text), text)) != text:
            raise Error(f"the enum {self.path} goes by its names", hint=f"Write {name.decode()} for {text.decode()}.")

    @cached_property
    def _enum_names(self) -> dict[int, bytes]:
        return {each.number: each.name.encode() for each in reversed(self.descriptor.enum_type.values)}

    def _from_stored(self, value: Any) -> Iterator[Any]:
        try:
            if self.type in _WIDE:
                from tfredit.records.arrays.codec import unpack

                any_shape = Description("array", "schema", _WIDE[self.type][0], None, "tensor")
                yield from unpack(value, any_shape).ravel().tolist()
            elif self.type == "bool":
                yield {0: False, 1: True}[value]
            elif self.type == "serialised":
                from google.protobuf.message_factory import GetMessageClass

                yield GetMessageClass(self.message_type).FromString(value)
            else:
                yield self.enum_number(value) if self.type == "enum" else value
        except (KeyError, DecodeError):
            raise self.misfit(value) from None


def wide_feature(
    name: str, type_: str, rows: Collection[int], counts: Collection[int] | None, values: list[Any]
) -> ColumnSplice:
    """Of doubles or uint64s: a vector for each count, or else a scalar for each row."""
    dtype, code = _WIDE[type_]
    data = struct.pack(f"<{len(values)}{code}", *values)
    if counts is None:
        template = tensor_prefix(dtype, (), 8) + bytes(8)
        scalars, size = bytearray(template) * len(rows), len(template)
        for byte in range(8):
            scalars[size - 8 + byte :: size] = data[byte::8]
        return feature(name, "bytes", rows, None, (scalars, counting("q", len(rows) + 1, size)))
    spans = pairwise(accumulate(counts, initial=0))
    vectors = [tensor_prefix(dtype, (end - at,), 8 * (end - at)) + data[8 * at : 8 * end] for at, end in spans]
    return feature(name, "bytes", rows, None, vectors)
