"""A record as a patch sees it: its entries in their order, each in the one usual encoding.

Protobuf does the walking. A map is a repeated field number 1 on the wire, so a BytesList can split and join one.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import xxhash
from google.protobuf.message import DecodeError

from tfredit.kernel import wire
from tfredit.kernel.types import CONTEXT, LISTS
from tfredit.records.forms import NotAnExample, examine
from tfredit.records.messages import Feature, FeatureList, Message, SequenceExample

# The serialised map entries of each section that the record has.
Sections: TypeAlias = dict[int, list[bytes]]

_BytesList = type(Feature().bytes_list)


class Contents(NamedTuple):
    payload: bytes
    sections: Sections | None  # None if the record is not an Example
    is_plain: bool  # whether the sections encode to the payload
    disputed: Mapping[str, str] = {}

    @classmethod
    def of(cls, payload: bytes) -> Contents:
        try:
            sections, usual = _split(payload), _usual_entries(payload)
            is_usual = all(
                sorted(entries) == sorted(usual.get(section, [b""])) for section, entries in sections.items()
            )
            if is_usual and encode(sections) == payload:
                return cls(payload, sections, True)
        except (wire.Malformed, DecodeError, UnicodeDecodeError):
            pass
        try:
            form = examine(payload)
        except NotAnExample:
            return cls(payload, None, False)
        sections = {
            section: [_usual_entries(encode({section: [entry]}))[section][0] for entry in entries]
            for section, entries in _split(form.usual).items()
        }
        return cls(payload, sections, False, form.disputed)

    def digest(self) -> str:
        """What identifies the record, whatever the order and the wire form of its features."""
        return digest_of_bytes(self.payload) if self.sections is None else digest_of(self.sections)


def encode(sections: Sections) -> bytes:
    return b"".join(
        [
            wire.delimited(section, _BytesList(value=sections[section]).SerializeToString())
            for section in (CONTEXT, LISTS)
            if section in sections
        ]
    )


def digest_of(sections: Sections) -> str:
    return digest_of_bytes(encode({section: sorted(entries) for section, entries in sections.items() if entries}))


def digest_of_bytes(data: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(data)


def key_of(name: str) -> bytes:
    """The bytes with which every entry of this name starts."""
    return wire.delimited(1, name.encode())


def join_entry(name: str, value: bytes) -> bytes:
    return key_of(name) + wire.delimited(2, value)


def split_entry(entry: bytes) -> tuple[str, bytes]:
    size, start = wire.read_varint(entry, 1)
    return entry[start : start + size].decode(), entry[wire.read_varint(entry, start + size + 1)[1] :]


def parse_value(section: int, value: bytes) -> Message:
    return (Feature if section == CONTEXT else FeatureList).FromString(value)


def _split(payload: bytes) -> Sections:
    return {piece.number: _BytesList.FromString(piece.body).value[:] for piece in wire.fields(payload)}


def _usual_entries(payload: bytes) -> Sections:
    message = SequenceExample.FromString(payload)
    message.DiscardUnknownFields()
    lists = _entries_of(message.feature_lists) if message.HasField("feature_lists") else []
    return {CONTEXT: _entries_of(message.context), LISTS: lists}


def _entries_of(section: Message) -> list[bytes]:
    entries: list[bytes] = _BytesList.FromString(section.SerializeToString()).value[:]
    return entries
