"""A record as a patch sees it: its entries in their order, each in the one canonical encoding.

Protobuf walks a small record: a map is a repeated field number 1 on the wire, so a BytesList can split and join one.
The entries of a large record are views.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple, TypeAlias

import xxhash
from google.protobuf.message import DecodeError

from tfredit.changes.wire_views import LARGE, Data, canonical_fields, check_canonical, field_head, read_length, repeated
from tfredit.kernel import wire
from tfredit.kernel.types import CONTEXT, LISTS
from tfredit.records.forms import NotAnExample, examine
from tfredit.records.messages import Feature, FeatureList, Message, SequenceExample

# The serialised map entries of each section that the record has.
Sections: TypeAlias = dict[int, list[Data]]

_BytesList = type(Feature().bytes_list)


class Contents(NamedTuple):
    payload: Data
    sections: Sections | None  # None if the record is not an Example
    is_plain: bool  # whether the sections encode to the payload
    disputed: Mapping[str, str] = {}

    @classmethod
    def of(cls, payload: Data) -> Contents:
        payload = bytes(payload) if len(payload) < LARGE else memoryview(payload)
        with suppress(wire.Malformed, DecodeError, UnicodeDecodeError):
            return cls(payload, _copied(payload) if isinstance(payload, bytes) else _viewed(payload), True)
        try:
            form = examine(bytes(payload))
        except NotAnExample:
            return cls(payload, None, False)
        sections: Sections = {
            section: [_canonical_entries(encode({section: [entry]}))[section][0] for entry in entries]
            for section, entries in _split(form.canonical).items()
        }
        return cls(payload, sections, False, form.disputed)

    def digest(self) -> str:
        """What identifies the record, whatever the order and the wire form of its features."""
        return digest_of_bytes(self.payload) if self.sections is None else digest_of(self.sections)


def encode(sections: Sections) -> bytes:
    return b"".join(_encoded_parts(sections))


def digest_of(sections: Sections) -> str:
    digest = xxhash.xxh3_64()
    for part in _encoded_parts({section: entries for section, entries in sections.items() if entries}, sort=True):
        digest.update(part)
    return digest.hexdigest()


def digest_of_bytes(data: Data) -> str:
    return xxhash.xxh3_64_hexdigest(data)


def key_of(name: str) -> bytes:
    """The bytes with which every entry of this name starts."""
    return wire.delimited(1, name.encode())


def join_entry(name: str, value: Data) -> Data:
    entry = b"".join((key_of(name), field_head(2, len(value)), value))
    return entry if len(entry) < LARGE else memoryview(entry)


def split_entry(entry: Data) -> tuple[str, Data]:
    size, start = read_length(entry, 1)
    return str(entry[start : start + size], "utf-8"), entry[read_length(entry, start + size + 1)[1] :]


def parse_value(section: int, value: Data) -> Message:
    return (Feature if section == CONTEXT else FeatureList).FromString(value)


def _encoded_parts(sections: Sections, sort: bool = False) -> Iterator[Data]:
    for section, entries in sorted(sections.items()):
        if sum(map(len, entries)) < LARGE:
            small = sorted(map(bytes, entries)) if sort else list(map(bytes, entries))
            yield _encode_section(section, small)
            continue
        # Names are unique, so the keys decide the order.
        entries = sorted(entries, key=lambda entry: key_of(split_entry(entry)[0])) if sort else entries
        parts = [part for entry in entries for part in (field_head(1, len(entry)), entry)]
        yield field_head(section, sum(map(len, parts)))
        yield from parts


def _encode_section(section: int, entries: Sequence[Data]) -> bytes:
    return wire.delimited(section, _BytesList(value=entries).SerializeToString())


def _copied(payload: bytes) -> Sections:
    """Raises Malformed unless the payload is in the canonical encoding."""
    sections, canonical = _split(payload), _canonical_entries(payload)
    for section, entries in sections.items():
        if (
            section not in canonical
            or set(entries) != set(canonical[section])
            or len(entries) != len(canonical[section])
        ):
            raise wire.Malformed
    if b"".join(_encode_section(*each) for each in sorted(sections.items())) != payload:
        raise wire.Malformed
    return sections


def _viewed(payload: memoryview) -> Sections:
    """Raises Malformed unless the payload is in the canonical encoding."""
    sections: Sections = {}
    for section, body in canonical_fields(payload):
        if not max(sections, default=0) < section <= LISTS:
            raise wire.Malformed
        sections[section], names = [], set()
        for entry in repeated(body):
            match list(islice(canonical_fields(entry), 3)):
                case [(1, key), (2, value)] if (name := str(key, "utf-8")) not in names:
                    check_canonical(section, value)
                    names.add(name)
                    sections[section].append(entry)
                case _:
                    raise wire.Malformed
    return sections


def _split(payload: bytes) -> Sections:
    return {piece.number: _BytesList.FromString(piece.body).value[:] for piece in wire.fields(payload)}


def _canonical_entries(payload: bytes) -> dict[int, list[bytes]]:
    message = SequenceExample.FromString(payload)
    message.DiscardUnknownFields()
    lists = _entries_of(message.feature_lists) if message.HasField("feature_lists") else []
    return {CONTEXT: _entries_of(message.context), LISTS: lists}


def _entries_of(section: Message) -> list[bytes]:
    entries: list[bytes] = _BytesList.FromString(section.SerializeToString()).value[:]
    return entries
