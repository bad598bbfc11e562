"""Any record as well as it can be shown without a schema. The types are guesses, so this is for people only."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from tfredit.kernel import wire
from tfredit.kernel.wire import DELIMITED, FIXED32, FIXED64, VARINT, Field, Malformed
from tfredit.records.adapters.fields import MAX_DEPTH
from tfredit.records.arrays.tensors import tensor_prefix
from tfredit.records.content import content_of
from tfredit.records.descriptions import Description, Descriptions
from tfredit.records.forms import PAYLOAD
from tfredit.records.messages import SequenceExample, store
from tfredit.records.values import Kind, Value

# Past these, a message is shown as bytes.
_MAX_FIELDS = 200_000
_MAX_PATHS = 1000
_MAX_GUESSED_NUMBER = 20_000


def outline(payload: bytes) -> tuple[bytes, Descriptions]:
    """An Example with the fields of a message under their numbers, such as 5/1, or else with the whole record."""
    found = _Outline()
    found.add_bytes("", [payload])
    return found.example.SerializeToString(deterministic=True), found.descriptions


class _Outline:
    def __init__(self) -> None:
        self.example, self._room = SequenceExample(), _MAX_FIELDS
        self.descriptions: dict[str, Description] = {}

    def add_bytes(self, path: str, values: Sequence[bytes]) -> None:
        """All values at a path are taken for messages, or none."""
        fields = self._fields_of(values) if path.count("/") + 1 < MAX_DEPTH else []
        by_tag: dict[tuple[int, int], list[bytes]] = {}
        for field in fields:
            by_tag.setdefault(field[:2], []).append(field.body)
        has_one_type_each = len({number for number, _ in by_tag}) == len(by_tag)
        if not by_tag or not has_one_type_each or len(by_tag) + len(self.example.context.feature) > _MAX_PATHS:
            return self._add(path or PAYLOAD, "bytes", values)
        for (number, wire_type), bodies in by_tag.items():
            inner = f"{path}/{number}".lstrip("/")
            if wire_type == DELIMITED:
                self.add_bytes(inner, bodies)
            elif wire_type == VARINT:
                self._add(inner, "int64", [(wire.read_varint(each, 0)[0] + 2**63) % 2**64 - 2**63 for each in bodies])
            else:
                self._add_fixed(inner, wire_type, b"".join(bodies))
        return None

    def _fields_of(self, values: Sequence[bytes]) -> list[Field]:
        if all(_is_whole_value(value) for value in values):
            return []
        with suppress(Malformed):
            fields = list(islice((field for value in values for field in wire.fields(value)), self._room + 1))
            if len(fields) <= self._room and all(map(_is_likely, fields)):
                self._room -= len(fields)
                return fields
        return []

    def _add_fixed(self, path: str, wire_type: int, data: bytes) -> None:
        """As floats, unless those would be absurdly small, as the bits of an integer are."""
        count = len(data) // (4 if wire_type == FIXED32 else 8)
        floats = struct.unpack(f"<{count}{'f' if wire_type == FIXED32 else 'd'}", data)
        if any(0 < math.fabs(each) < (1e-37 if wire_type == FIXED32 else 1e-300) for each in floats):
            self._add(path, "int64", struct.unpack(f"<{count}{'i' if wire_type == FIXED32 else 'q'}", data))
        elif wire_type == FIXED32:
            self._add(path, "float", floats)
        else:
            self._add(path, "bytes", [tensor_prefix("float64", (count,), len(data)) + data])
            self.descriptions[path] = Description("array", "schema", "float64", (None,), "tensor")

    def _add(self, path: str, kind: Kind, values: Sequence[Value]) -> None:
        store(self.example.context.feature[path], kind, values)


def _is_whole_value(data: bytes) -> bool:
    """Whether it is an image, a tensor or plain text. Much text would parse as a message too."""
    content = content_of(data)
    if content != "text":
        return content != "binary"
    return not data.startswith(b"\n") and data.decode().translate({9: 32, 10: 32, 13: 32}).isprintable()


def _is_likely(field: Field) -> bool:
    return field.wire_type in (VARINT, FIXED64, DELIMITED, FIXED32) and field.number < _MAX_GUESSED_NUMBER
