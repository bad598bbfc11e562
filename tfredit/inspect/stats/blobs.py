"""Running totals of bytes values, in bounded memory. They are counted by a hash of 64 bits."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from tfredit import kernel
from tfredit.columns.lists import Array
from tfredit.inspect.stats.counts import Counts, Frequent
from tfredit.inspect.stats.numbers import ARRAY_OVERHEAD, Numbers, Room
from tfredit.kernel.types import Buffer
from tfredit.records.display import MAX_TEXT, show_value

# Up to this size, hashing all values at once in NumPy is quicker than a call for each.
_SHORT = 48
_MASKS = np.array([2 ** (8 * size) - 1 for size in range(9)], np.uint64)
_ODD, _OTHER_ODD, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93), np.uint64(32)


class _Joined:
    """Many small values, without an object for each."""

    def __init__(self, values: Buffer, bounds: memoryview) -> None:
        self.data, self.bounds = b"".join([values, bytes(8)]), np.array(bounds, np.int64)

    def __getitem__(self, number: int) -> bytes:
        return self.data[self.bounds[number] : self.bounds[number + 1]]


class _Waiting(NamedTuple):
    hashes: Array
    values: _Joined | list[bytes]


class Blobs:
    """`examples` has the value of each hash that stands out, or how it is shown if it is too long to keep."""

    __slots__ = ("_own_bytes", "_waiting", "examples", "frequent", "sizes")

    def __init__(self) -> None:
        self.sizes, self.frequent = Numbers(), Frequent()
        self.sizes.frequent = None
        self.examples: dict[int, bytes | str] = {}
        self._waiting: list[_Waiting] = []
        self._own_bytes = 0

    @property
    def waiting_bytes(self) -> int:
        return self._own_bytes + self.sizes.waiting_bytes

    def add(self, values: Buffer, bounds: memoryview, room: Room) -> None:
        joined = _Joined(values, bounds)
        if len(sizes := np.diff(joined.bounds)):
            self._add(_Waiting(_hashes(joined.data, joined.bounds[:-1], sizes), joined), sizes, room)

    def add_each(self, values: list[bytes], room: Room) -> None:
        """Long values are not worth copying."""
        sizes = np.fromiter(map(len, values), np.int64, len(values))
        if sizes.min() <= _SHORT:
            self.add(*kernel.join(values), room)
        else:
            self._add(_Waiting(np.fromiter(map(xxh3_64_intdigest, values), np.uint64), values), sizes, room)

    def _add(self, new: _Waiting, sizes: Array, room: Room) -> None:
        self.sizes.add(sizes, room)
        self._waiting.append(new)
        self._own_bytes += int(sizes.sum()) + 2 * sizes.nbytes + 3 * ARRAY_OVERHEAD

    def merge(self, other: Blobs, room: Room) -> None:
        self.sizes.merge(other.sizes, room)
        self._waiting += other._waiting
        self._own_bytes += other._own_bytes
        if other.examples or other.frequent.undercount:
            self.examples |= other.examples
            self._count(other.frequent, [], room)

    def settle(self, room: Room) -> None:
        self.sizes.settle(room)
        waiting, self._waiting, self._own_bytes = self._waiting, [], 0
        new = Frequent(Counts.of(np.concatenate([each.hashes for each in waiting]))) if waiting else Frequent()
        self._count(new, waiting, room)

    def trim(self, room: Room) -> None:
        self.sizes.trim(room)
        if len(self.frequent.counts.values) > room.frequent:
            self._count(Frequent(), [], room)

    def _count(self, new: Frequent, waiting: list[_Waiting], room: Room) -> None:
        """A hash can only come to stand out when its value is seen, so the others need no example."""
        self.frequent = self.frequent.merged(new).trimmed(room.frequent)
        wanted, examples = self.frequent.standing_out().values, self.examples
        known = np.fromiter(examples, np.uint64, len(examples))
        for gone in known[~_among(known, wanted)].tolist():
            del examples[gone]
        lacking = wanted[~_among(wanted, np.sort(known))]
        for hashes, values in waiting:
            if len(examples) == len(wanted):
                break
            places = _among(hashes, lacking).nonzero()[0]
            for hashed, place in zip(hashes[places].tolist(), places.tolist(), strict=True):
                if hashed not in examples:
                    value = values[place]
                    examples[hashed] = value if len(value) <= MAX_TEXT else show_value(value)
            lacking = lacking[~_among(lacking, np.sort(hashes[places]))]


def _among(numbers: Array, rising: Array) -> Array:
    if not len(rising):
        return np.zeros(len(numbers), bool)
    is_there: Array = rising.take(rising.searchsorted(numbers), mode="clip") == numbers
    return is_there


def _hashes(data: bytes, starts: Array, sizes: Array) -> Array:
    """`data` goes on for 8 bytes after the last value."""
    longest = int(sizes.max())
    if longest > _SHORT:
        hashes, is_long, view = np.empty(len(sizes), np.uint64), sizes > _SHORT, memoryview(data)
        spans = zip(starts[is_long].tolist(), (starts + sizes)[is_long].tolist(), strict=True)
        hashes[is_long] = np.array([xxh3_64_intdigest(view[start:end]) for start, end in spans], np.uint64)
        if not is_long.all():
            hashes[~is_long] = _hashes(data, starts[~is_long], sizes[~is_long])
        return hashes
    words: Array = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))  # one at every byte
    hashes = sizes.view(np.uint64) * _ODD
    for at in range(0, longest, 8):
        rows = (sizes > at).nonzero()[0] if at else slice(None)
        mixed = hashes[rows] ^ (words[starts[rows] + at] & _MASKS.take(sizes[rows] - at, mode="clip"))
        for factor in (_OTHER_ODD, _ODD):
            mixed *= factor
            mixed ^= mixed >> _HALF
        hashes[rows] = mixed
    return hashes
