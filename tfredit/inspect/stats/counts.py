"""How often each value occurs: exactly while there is room, and with a known error after that."""

from __future__ import annotations

import math
from bisect import bisect_left
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tfredit.columns.lists import Array


class Counts(NamedTuple):
    values: Array  # rising
    times: Array

    @classmethod
    def of(cls, values: Array) -> Counts:
        """NaN comes last, once for each time that it occurs."""
        if values.dtype.kind == "i" or (values.itemsize < 8 and values.dtype.kind != "f"):
            low = int(values.min())
            if int(values.max()) - low < 4 * len(values):
                times = np.bincount(np.subtract(values, low, dtype=np.int64) if low else values)
                found = times.nonzero()[0]
                return cls(found + low, times[found])
        values = np.sort(values)
        starts = _run_starts(values)
        return cls(values.take(starts), np.append(starts[1:], len(values)) - starts)

    def only(self, places: Array | slice) -> Counts:
        return Counts(self.values[places], self.times[places])

    def merged(self, other: Counts) -> Counts:
        if not len(self.values) or not len(other.values):
            return self if len(self.values) else other
        if np.array_equal(self.values, other.values):
            return Counts(self.values, self.times + other.times)
        both = Counts(*map(np.concatenate, zip(self, other, strict=True)))
        return both.only(both.values.argsort(kind="stable")).united()

    def united(self) -> Counts:
        """With equal neighbours as one."""
        starts = _run_starts(self.values)
        return Counts(self.values[starts], np.add.reduceat(self.times, starts)) if len(starts) else self


NOTHING = Counts(np.empty(0, np.int64), np.empty(0, np.int64))


class Frequent(NamedTuple):
    """A Misra-Gries summary: each count is too low by at most `undercount`."""

    counts: Counts = NOTHING
    undercount: int = 0

    def merged(self, other: Frequent) -> Frequent:
        return Frequent(self.counts.merged(other.counts), self.undercount + other.undercount)

    def trimmed(self, capacity: int) -> Frequent:
        values, times = self.counts
        if len(values) <= capacity:
            return self
        cut = int(_nth_greatest(times, capacity // 2))
        return Frequent(Counts(values, times - cut).only(times > cut), self.undercount + cut)

    def standing_out(self) -> Counts:
        """A count within the margin of error says nothing about which values are the common ones."""
        return self.counts.only(self.counts.times > self.undercount)


class Distribution(NamedTuple):
    """Counts of finite numbers, each as a float64 without its last `dropped` bits: as few as the room allows.

    With none dropped, the numbers are as they came. It never depends on their order.
    """

    counts: Counts = NOTHING
    dropped: int = 0

    def merged(self, other: Distribution) -> Distribution:
        dropped = max(self.dropped, other.dropped)
        return Distribution(self._without(dropped).merged(other._without(dropped)), dropped)

    def trimmed(self, capacity: int) -> Distribution:
        if len(self.counts.values) <= capacity:
            return self
        bits = self.counts.values.astype(np.float64, copy=False).view(np.uint64)
        dropped = max(1, int(_nth_greatest(bits[1:] ^ bits[:-1], capacity - 1)).bit_length())
        return Distribution(self._without(dropped), dropped)

    def quantile_bounds(self, percents: tuple[int, ...]) -> list[tuple[float, float]]:
        """Between which numbers the least value lies that so many percent of all do not exceed."""
        ranks = self.counts.times.cumsum()
        places = ranks.searchsorted([-(-int(ranks[-1]) * percent // 100) for percent in percents])
        inner = self.counts.values[places]
        if not self.dropped:
            return [(value, value) for value in inner.tolist()]
        outer = (inner.view(np.uint64) | np.uint64(2**self.dropped - 1)).view(np.float64)
        pairs = zip(inner.tolist(), np.nan_to_num(outer, nan=np.inf).tolist(), strict=True)
        # Both signs of zero are counted as one.
        spans = [(near, math.copysign(far, near)) if near else (-far, far) for near, far in pairs]
        return [(min(span), max(span)) for span in spans]

    def between(self, edges: list[float]) -> list[int]:
        """How many numbers lie below the first edge, from each to the next, and from the last on."""
        values, ranks = self.counts.values.tolist(), [0, *self.counts.times.cumsum().tolist()]
        below = [0, *(ranks[bisect_left(values, edge)] for edge in edges), ranks[-1]]
        return [high - low for low, high in pairwise(below)]

    def _without(self, dropped: int) -> Counts:
        if dropped == self.dropped:
            return self.counts
        bits = self.counts.values.astype(np.float64, copy=False).view(np.uint64)
        return Counts((bits & np.uint64(2**64 - 2**dropped)).view(np.float64), self.counts.times).united()


def _run_starts(values: Array) -> Array:
    is_start = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=is_start[1:])
    return is_start.nonzero()[0]


def _nth_greatest(numbers: Array, n: int) -> np.integer:
    """From 0."""
    found: np.integer = np.partition(numbers, ~n)[~n]
    return found
