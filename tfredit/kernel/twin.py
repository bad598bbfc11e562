"""The kernel in plain Python, for machines without a compiler.

It scans and frames, but neither selects nor projects: every record goes whole to Python, like a noncanonical one.
"""

from __future__ import annotations

import struct
from array import array
from collections.abc import Sequence
from itertools import pairwise

import google_crc32c

from tfredit.kernel.types import (
    DELETE,
    FRAME_OVERHEAD,
    HEADER_SIZE,
    Buffer,
    CensusKey,
    Column,
    Outcome,
    Projection,
    Stop,
    Test,
)

_HEADER = struct.Struct("<QI")
_FOOTER = struct.Struct("<I")

allocate = bytearray


def checksum(data: Buffer) -> int:
    """The masked CRC32C that a frame stores."""
    crc: int = google_crc32c.value(bytes(data))
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def scan(data: Buffer) -> tuple[Sequence[int], Stop]:
    """Where each intact frame at the start of `data` begins and the last one ends, and why the scan stopped there."""
    view = memoryview(data)
    offsets = array("q", [0])
    while len(view) - (start := offsets[-1]) >= HEADER_SIZE:
        length, length_checksum = _HEADER.unpack_from(view, start)
        if checksum(view[start : start + 8]) != length_checksum:
            return offsets, Stop.BAD_HEADER
        if length > len(view) - start - FRAME_OVERHEAD:
            break
        footer = start + HEADER_SIZE + length
        if checksum(view[start + HEADER_SIZE : footer]) != _FOOTER.unpack_from(view, footer)[0]:
            return offsets, Stop.BAD_DATA
        offsets.append(footer + _FOOTER.size)
    return offsets, Stop.NEEDS_DATA


def frame(payloads: Sequence[bytes]) -> Buffer:
    parts = []
    for payload in payloads:
        length = struct.pack("<Q", len(payload))
        parts += [length, _FOOTER.pack(checksum(length)), payload, _FOOTER.pack(checksum(payload))]
    return b"".join(parts)


def index_lines(offsets: Sequence[int], start: int) -> Buffer:
    """`offset length` for each frame that `scan` found in data which begins at `start` in its file."""
    return b"".join(b"%d %d\n" % (start + begin, end - begin) for begin, end in pairwise(offsets))


class Selector:
    """The tests of each step of a plan. A record is ruled out if every step's tests rule it out."""

    def __init__(self, steps: Sequence[Sequence[Test]]) -> None:
        self.steps = steps


class Layout:
    """The frames of a chunk, at `offsets`. With `examples=False` their payloads are not looked into.

    `keys` and `census` cover the records in the canonical wire form.
    """

    def __init__(self, data: Buffer, offsets: Sequence[int], examples: bool = True) -> None:
        self._view, self._offsets = memoryview(data), offsets
        self.keys: list[str] = []
        self.census: dict[CensusKey, int] = {}

    def project(self, roles: bytes | None, selector: Selector, index: int, position: int, grouped: bool) -> Projection:
        """The records that `selector` admits, cut down by the Role of each of `keys`, or whole if `roles` is None.

        `index` and `position` number the first record. Equal results share a group only if `grouped`.
        """
        records = range(len(self._offsets) - 1)
        payloads = [bytes(self._frame(record)[HEADER_SIZE : -_FOOTER.size]) for record in records]
        return Projection(records, payloads, records, [1] * len(records), frozenset(records))

    def columns(self) -> list[Column]:
        """The features of the records in the canonical wire form, by key and type."""
        return []

    def splice(self, projection: Projection, outcomes: list[Outcome], start: int, stop: int) -> Buffer:
        """The frames of the records from `start` to `stop`, after the outcome of each one's group.

        The outcome of a noncanonical record is never a list of splices: `wire.splice` makes it a whole payload.
        """
        parts: list[Buffer] = []
        for record in range(start, stop):
            outcome = outcomes[record]
            if outcome is not DELETE:
                parts.append(frame([outcome]) if isinstance(outcome, bytes) else self._frame(record))
        return b"".join(parts)

    def _frame(self, record: int) -> memoryview:
        return self._view[self._offsets[record] : self._offsets[record + 1]]
