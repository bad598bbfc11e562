"""Walking a large record without copying it. Protobuf would copy it several times, and unpack its numbers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TypeAlias

import xxhash

from tfredit.kernel import wire
from tfredit.kernel.types import CONTEXT, FOOTER_SIZE, HEADER_SIZE

# A record of this size or more, and every part of it, is a view. A smaller one and its parts are bytes.
LARGE = 256 * 1024

Data: TypeAlias = bytes | memoryview

BYTES_LIST, FLOAT_LIST, INT64_LIST = 1, 2, 3
_NONCANONICAL_VARINT = re.compile(rb"[\x80-\xff](?:\0|[\x80-\xff]{8}[^\1]|\Z)")


def payload_view(frame: memoryview) -> memoryview:
    return frame[HEADER_SIZE:-FOOTER_SIZE]


def read_length(data: Data, at: int) -> tuple[int, int]:
    """The length at `at`, and where it ends."""
    if at < len(data) and data[at] < 0x80:
        return data[at], at + 1
    length, size = wire.read_varint(bytes(data[at : at + 5]), 0)
    return length, at + size


def canonical_fields(message: memoryview) -> Iterator[tuple[int, memoryview]]:
    """The number and the body of each field. Raises Malformed unless it is length-delimited, in the shortest way."""
    at = 0
    while at < len(message):
        tag = message[at]
        size, start = read_length(message, at + 1)
        is_padded = start > at + 2 and not message[start - 1]
        if tag & 0x87 != wire.DELIMITED or is_padded or start + size > len(message):
            raise wire.Malformed
        at = start + size
        yield tag >> 3, message[start:at]


def repeated(message: memoryview) -> Iterator[memoryview]:
    """The entries of a section, the steps of a FeatureList, or the values of a BytesList."""
    for number, body in canonical_fields(message):
        if number != 1:
            raise wire.Malformed
        yield body


def check_canonical(section: int, value: memoryview) -> None:
    """Raise Malformed unless protobuf would write this Feature or FeatureList in the same way."""
    for feature in [value] if section == CONTEXT else repeated(value):
        for count, (kind, values) in enumerate(canonical_fields(feature)):
            if count or kind not in (BYTES_LIST, FLOAT_LIST, INT64_LIST):
                raise wire.Malformed
            for run, body in enumerate(repeated(values)):
                if kind != BYTES_LIST and (run or not _is_canonical_run(kind, body)):
                    raise wire.Malformed


def field_head(number: int, size: int) -> bytes:
    """The tag and the length before a body of `size` bytes."""
    return bytes([number << 3 | wire.DELIMITED]) + wire.varint(size)


def fingerprint(data: Data) -> bytes:
    """A key for a set or a dict, which a view cannot be."""
    return bytes(data) if len(data) < LARGE else xxhash.xxh3_128_digest(data)


def _is_canonical_run(kind: int, packed: memoryview) -> bool:
    return bool(packed) and not (len(packed) % 4 if kind == FLOAT_LIST else _NONCANONICAL_VARINT.search(packed))
