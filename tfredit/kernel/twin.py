"""The kernel in plain Python, for machines without a compiler.

It scans and frames, but neither selects nor projects: every record goes whole to Python, like a noncanonical one.
"""

from __future__ import annotations

import struct
from array import array
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import google_crc32c

from tfredit.kernel import wire
from tfredit.kernel.types import (
    DELETE,
    FRAME_OVERHEAD,
    HEADER_SIZE,
    STEPS,
    Buffer,
    CensusKey,
    Column,
    ColumnSplice,
    Joined,
    Outcome,
    Projection,
    Splice,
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


def split(data: Buffer, bounds: memoryview) -> list[bytes]:
    return [bytes(data[start:end]) for start, end in pairwise(bounds)]


def join(values: list[bytes]) -> Joined:
    return b"".join(values), memoryview(array("q", accumulate(map(len, values), initial=0)))


def encode(kind: str | None, offsets: memoryview, values: Buffer, bounds: memoryview | None = None) -> Joined:
    """A serialised Feature for each list of a Column. With STEPS, a FeatureList of the Features that are its values."""
    if bounds is not None:
        items = [wire.delimited(1, value) for value in split(values, bounds)]
    elif kind == "float":
        items = split(bytes(values), memoryview(array("q", range(0, 4 * len(values) + 1, 4))))
    else:
        items = list(map(wire.varint, values))
    lists = [b"".join(items[start:end]) for start, end in pairwise(offsets)]
    if kind is None or kind == STEPS:
        return join(lists)
    field = ("bytes", "float", "int64").index(kind) + 1
    return join([wire.delimited(field, wire.delimited(1, run) if run and kind != "bytes" else run) for run in lists])


class Lookup:
    """Single features of one payload, which must be canonical. An answer of None leaves the question to a Draft."""

    def __init__(self, payload: Buffer) -> None:
        self.payload = payload

    def __getitem__(self, name: str) -> tuple[Any, list[Any]] | None:
        """A feature's type and values, or no type and no values if there is none of that name.

        None for a feature list, a feature without a type, and one with a NaN, whose bits a cast would change.
        """
        return None

    def has(self, name: object) -> bool | None:
        return None

    def entries(self) -> dict[str, tuple[int, int]] | None:
        """Where each starts and ends, by name. It takes any payload, and answers only for a canonical Example."""
        return None


class Selector:
    """The tests of each step of a plan. A record is ruled out if every step's tests rule it out."""

    def __init__(self, steps: Sequence[Sequence[Test]]) -> None:
        self.steps = steps


class Layout:
    """The frames of a chunk, at `offsets`. With `examples=False` their payloads are not looked into.

    `keys` and `census` cover the records in the canonical wire form. `noncanonical` lists the others.
    """

    def __init__(self, data: Buffer, offsets: Sequence[int], examples: bool = True) -> None:
        self._view, self._offsets = memoryview(data), offsets
        self.keys: list[str] = []
        self.census: dict[CensusKey, int] = {}
        self.noncanonical = list(range(len(offsets) - 1))

    def select(self, selector: Selector, index: int, position: int) -> memoryview:
        """The records that `selector` does not rule out. `index` and `position` number the first record."""
        return memoryview(array("i", self.noncanonical))

    def project(
        self, roles: bytes | None, records: memoryview, grouped: bool, limit: int | None = None
    ) -> Projection | None:
        """`records`, cut down by the Role of each of `keys`, or whole if `roles` is None.

        Equal results share a group only if `grouped`. It may give None if that is more work than `limit` small groups.
        """
        group_of = [-1] * len(self.noncanonical)
        for group, record in enumerate(records):
            group_of[record] = group
        groups = range(len(records))
        return Projection(
            group_of, list(map(self._payload, records)), list(records), [1] * len(groups), frozenset(groups)
        )

    def decode(self, roles: bytes, records: memoryview, with_numbers: bool = True) -> list[Column]:
        """The features of those of `records` that are canonical. A placeholder's lists are empty."""
        return []

    def sort(self, roles: bytes | None) -> list[bytes | None]:
        """Each record, projected, with its entries in order of name; None if protobuf might write it in another way."""
        return [None] * len(self.noncanonical)

    def splice(self, projection: Projection, outcomes: list[Outcome], start: int, stop: int) -> Buffer:
        """The frames of the records from `start` to `stop`, after the outcome of each one's group.

        The outcome of a noncanonical record is never a list of splices: `wire.splice` makes it a whole payload.
        """
        parts: list[Buffer] = []
        for record in range(start, stop):
            outcome = outcomes[group] if (group := projection.group_of[record]) >= 0 else None
            if outcome is not DELETE:
                parts.append(frame([outcome]) if isinstance(outcome, bytes) else self._frame(record))
        return b"".join(parts)

    def splice_columns(self, splices: list[ColumnSplice], deleted: memoryview) -> Buffer:
        """The frames of all records but the `deleted`, after the splices that list them."""
        changes: dict[int, list[Splice]] = {record: [] for record in self.noncanonical}
        for section, old, new, records, values in splices:
            for record, value in zip(records, split(*values) if values else [None] * len(records), strict=True):
                changes[record].append((section, old, new, value))
        kept = [(self._payload(record), changes[record]) for record in sorted(changes.keys() - set(deleted))]
        return frame([wire.splice(payload, own) if own else payload for payload, own in kept])

    def _payload(self, record: int) -> bytes:
        return bytes(self._frame(record)[HEADER_SIZE : -_FOOTER.size])

    def _frame(self, record: int) -> memoryview:
        return self._view[self._offsets[record] : self._offsets[record + 1]]
