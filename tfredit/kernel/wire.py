"""Protobuf's wire format in plain Python: walking any form of a record, and splicing changes into it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tfredit.kernel.types import CONTEXT, LISTS, Splice

VARINT, FIXED64, DELIMITED, GROUP_START, GROUP_END, FIXED32 = range(6)
_MAX_GROUP_DEPTH = 64
_CONTINUES = bytes(byte >> 7 for byte in range(256))


class Malformed(ValueError):
    """Bytes that are not a protobuf message."""


class Field(NamedTuple):
    number: int
    wire_type: int
    body: bytes  # without the tag and the length
    raw: bytes


def read_varint(data: bytes, at: int, max_size: int = 10) -> tuple[int, int]:
    """The number at `at`, and where it ends."""
    number = 0
    for size, byte in enumerate(data[at : at + max_size]):
        number |= (byte & 0x7F) << 7 * size
        if byte < 0x80:
            return number, at + size + 1
    raise Malformed


def are_varints(packed: bytes) -> bool:
    continues = packed.translate(_CONTINUES)
    return not continues.endswith(b"\1") and b"\1" * 10 not in continues


def fields(data: bytes) -> Iterator[Field]:
    at = 0
    while at < len(data):
        number, wire_type, body, end = _read_field(data, at, 0)
        if wire_type == GROUP_END:
            raise Malformed
        yield Field(number, wire_type, data[body:end], data[at:end])
        at = end


def _read_field(data: bytes, at: int, depth: int) -> tuple[int, int, int, int]:
    tag, body = (data[at], at + 1) if at < len(data) and data[at] < 0x80 else read_varint(data, at, 5)
    number, wire_type = tag >> 3, tag & 7
    if wire_type == DELIMITED:
        size, body = read_varint(data, body, 5)
        end = body + size
    elif wire_type == VARINT:
        end = read_varint(data, body)[1]
    elif wire_type in (FIXED32, FIXED64):
        end = body + (4 if wire_type == FIXED32 else 8)
    elif wire_type == GROUP_END:
        end = body
    elif wire_type == GROUP_START and depth < _MAX_GROUP_DEPTH:
        inner_number, inner_type, end = 0, VARINT, body
        while inner_type != GROUP_END:
            inner_number, inner_type, _, end = _read_field(data, end, depth + 1)
        if inner_number != number:
            raise Malformed
    else:
        raise Malformed
    if not 0 < number < 2**29 or end > len(data):
        raise Malformed
    return number, wire_type, body, end


def varint(number: int) -> bytes:
    digits, number = bytearray(), number % 2**64
    while number >= 0x80:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*digits, number])


def delimited(number: int, body: bytes) -> bytes:
    """A length-delimited field with a one-byte tag and a minimal length."""
    head, size = bytearray([number << 3 | DELIMITED]), len(body)
    while size >= 0x80:
        head.append(size & 0x7F | 0x80)
        size >>= 7
    return b"".join((head, bytes([size]), body))


def entry(key: str, value: bytes) -> bytes:
    """A map entry in the canonical form."""
    return delimited(1, delimited(1, key.encode()) + delimited(2, value))


def key_and_value(entry: Field) -> tuple[bytes, bytes]:
    """The key of a map entry, and its serialised value. Either is empty if it is absent."""
    parts = list(fields(entry.body))
    key = b"".join(part.body for part in parts if part.number == 1)
    return key, b"".join(part.body for part in parts if part.number == 2)


def splice(payload: bytes, splices: Sequence[Splice]) -> bytes:
    """`payload` with these changes. All else keeps its bytes and its order, but for duplicates of a changed key."""
    pieces = list(fields(payload))
    for section in (CONTEXT, LISTS):
        changes = [change for change in splices if change[0] == section]
        if changes and not any(piece.number == section for piece in pieces):
            pieces.insert(0 if section == CONTEXT else len(pieces), Field(section, DELIMITED, b"", b""))
        if changes:
            _splice_section(pieces, section, changes)
    return b"".join(piece.raw for piece in pieces)


def _splice_section(pieces: list[Field], section: int, splices: Sequence[Splice]) -> None:
    changes = {old.encode(): (new, value) for _, old, new, value in splices if old is not None}
    additions = [entry(new, value or b"") for _, old, new, value in splices if old is None and new is not None]
    done = set()
    # Backwards, because the last entry with a key is the one that counts.
    for place in reversed([place for place, piece in enumerate(pieces) if piece.number == section]):
        parts = []
        for field in reversed(list(fields(pieces[place].body))):
            key, old_value = key_and_value(field) if field.number == 1 else (None, b"")
            if key is None or key not in changes:
                parts.append(field.raw)
                continue
            new, value = changes[key]
            if new is not None and key not in done:
                parts.append(entry(new, old_value if value is None else value))
            done.add(key)
        body = b"".join([*reversed(parts), *additions])
        additions = []
        if body != pieces[place].body:
            pieces[place] = Field(section, DELIMITED, body, delimited(section, body))
