"""Telling Examples from other records, and reading those in a noncanonical wire form.

That protobuf parses a payload proves nothing: TensorBoard events and ranking lists parse as Examples too.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tfredit import kernel
from tfredit.errors import Error
from tfredit.kernel import wire
from tfredit.kernel.types import CONTEXT, LISTS
from tfredit.kernel.wire import DELIMITED, FIXED32, VARINT, Field, Malformed
from tfredit.records.content import content_of
from tfredit.records.draft import Draft

PAYLOAD = "(record)"  # the name under which a whole record is shown as one value

_BYTES, _FLOAT, _INT64 = 1, 2, 3
_UNKNOWN_FIELD = "it holds an unknown field, for which TensorFlow rejects the record"


class NotAnExample(Error):
    """A record that is neither an Example nor a SequenceExample."""


class Form(NamedTuple):
    canonical: bytes  # the record as protobuf reads it, with each key once
    disputed: dict[str, str]  # the features that TensorFlow reads in another way, and why
    rejection: str | None  # why TensorFlow rejects the record, where no one feature is to blame


def open_draft(payload: bytes) -> Draft:
    """A Draft of any payload. Where the kernel has vouched for the form, `Draft(payload)` is much faster."""
    form = examine(payload)
    return Draft(payload, form.canonical, form.disputed)


def examine(payload: bytes) -> Form:
    try:
        return _Examination(payload).form()
    except Malformed:
        raise NotAnExample(
            f"this record is not an Example or a SequenceExample: it looks like {describe_payload(payload)}",
            hint="With --proto FILE --message NAME, a message's fields are features. Without, head, count, diff, "
            "verify, reshard, and filter or delete by index() take any records.",
        ) from None


def describe_payload(payload: bytes) -> str:
    """What a record that is not an Example seems to be."""
    if len(kernel.scan(payload)[0]) > 1:
        return "a TFRecord file"
    content = content_of(payload)
    if content not in ("binary", "text"):
        return "a serialised tensor" if content == "tensor" else f"a {content} image"
    try:
        list(wire.fields(payload))
    except Malformed:
        return "plain text" if content == "text" else "binary data that is not protobuf"
    from tfredit.records.adapters.known import recognise

    known = recognise([payload])
    return known.looks_like if known else "another kind of protobuf message"


def is_example(payload: bytes) -> bool:
    try:
        _Examination(payload)
    except Malformed:
        return False
    return True


class _Examination:
    """One walk over a payload, which raises Malformed if it is not an Example."""

    def __init__(self, payload: bytes) -> None:
        self._entries: dict[int, dict[str, bytes]] = {}
        self._disputed: dict[str, str] = {}
        self._objections: list[str] = []
        self._has_whole_entry = False
        pieces = list(wire.fields(payload))
        if any(piece.number not in (CONTEXT, LISTS) or piece.wire_type != DELIMITED for piece in pieces):
            raise Malformed
        self._is_sequence = any(piece.number == LISTS for piece in pieces)
        for piece in pieces:
            self._entries.setdefault(piece.number, {})
            for entry in self._known_fields(piece.body, 1):
                outer, self._objections = self._objections, []
                self._walk_entry(piece.number, entry)
                self._objections = outer
        if any(piece.body for piece in pieces) and not self._has_whole_entry:
            raise Malformed

    def form(self) -> Form:
        sections = (
            wire.delimited(section, b"".join(wire.entry(name, value) for name, value in entries.items()))
            for section, entries in sorted(self._entries.items())
        )
        return Form(b"".join(sections), self._disputed, next(iter(self._objections), None))

    def _walk_entry(self, section: int, entry: Field) -> None:
        parts = list(self._known_fields(entry.body, 2))
        numbers = [part.number for part in parts]
        if numbers.count(1) > 1:
            raise Malformed
        self._has_whole_entry |= 1 in numbers and 2 in numbers
        if sorted(numbers) != [1, 2]:
            self._objections.append("its entry does not have one key and one value, so TensorFlow rejects the record")
        elif numbers == [2, 1] and self._is_sequence:
            self._objections.append("its value comes before its key, for which TensorFlow rejects a SequenceExample")
        values = [part.body for part in parts if part.number == 2]
        for value in values:
            for feature in [value] if section == CONTEXT else [step.body for step in self._known_fields(value, 1)]:
                self._walk_feature(feature)
        key = b"".join(part.body for part in parts if part.number == 1)
        name = key.decode("utf-8", "backslashreplace")
        if name.encode() != key:
            self._objections.append("its key is not UTF-8, for which protobuf rejects the record")
        self._entries[section][name] = b"".join(values)
        if self._objections:
            self._disputed[name] = self._objections[0]

    def _walk_feature(self, feature: bytes) -> None:
        lists = list(self._known_fields(feature, _INT64))
        if len(lists) > 1:
            self._objections.append("it holds several lists, of which TensorFlow reads the first and protobuf the last")
        for values in lists:
            if values.number == _BYTES:
                list(self._known_fields(values.body, 1))
            else:
                self._walk_numbers(values)

    def _walk_numbers(self, numbers: Field) -> None:
        runs = list(self._known_fields(numbers.body, 1, FIXED32 if numbers.number == _FLOAT else VARINT))
        packed = [run.body for run in runs if run.wire_type == DELIMITED]
        if packed and len(runs) > 1:
            self._objections.append("its numbers come in several runs, of which TensorFlow reads only the first")
        for run in packed:
            if numbers.number == _FLOAT and len(run) % 4:
                raise Malformed
            if numbers.number == _INT64 and not wire.are_varints(run):
                raise Malformed

    def _known_fields(self, message: bytes, highest: int, unpacked: int = DELIMITED) -> Iterator[Field]:
        for field in wire.fields(message):
            if field.number > highest:
                self._objections.append(_UNKNOWN_FIELD)
            elif field.wire_type in (DELIMITED, unpacked):
                if field.raw[0] & 0x80:
                    self._objections.append("it has a tag that is not minimal, for which TensorFlow rejects the record")
                yield field
            else:
                raise Malformed
