"""Running totals of numbers, in bounded memory. Two of them merge."""

from __future__ import annotations

import math
import sys
from collections import Counter
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from tfredit.columns.lists import Array
from tfredit.inspect.stats.counts import Counts, Distribution, Frequent

# Past this many different values, floats are measurements rather than classes, and counting them would only cost time.
MAX_DISTINCT_FLOATS = 1000
ARRAY_OVERHEAD = 200  # bytes

# Fewer values than this wait for more, since NumPy takes about as long for a few.
_WORTH_COUNTING = 1 << 15
_VALUES_AT_ONCE = 1 << 18
_MAX_WAITING_BYTES = 1 << 20


class Room(NamedTuple):
    """For how many different values: in `Frequent`, and in `Distribution`."""

    frequent: int
    distribution: int


class Moments(NamedTuple):
    """The range, mean and spread of finite numbers."""

    size: int = 0
    lowest: float = math.inf
    highest: float = -math.inf
    total: Fraction = Fraction(0)
    deviation: float = 0.0

    @classmethod
    def of(cls, counts: Counts) -> Moments:
        values, times = counts
        size, lowest, highest = int(times.sum()), values[0].item(), values[-1].item()
        if values.dtype.kind == "f":  # Scaled, so that no square overflows.
            origin, exponent = 0, math.frexp(max(-lowest, highest))[1]
            scaled = np.ldexp(values, -exponent)
        else:  # From the lowest, so that large integers that lie close together stay apart.
            origin, exponent = lowest, 0
            scaled = (values - values[0]).view(np.uint64).astype(np.float64)
        total = float((scaled * times).sum())
        deviation = math.sqrt(((scaled - total / size) ** 2 * times).sum() / size) if lowest < highest else 0.0
        total_of_all = origin * size + Fraction(total) * Fraction(2) ** exponent
        return cls(size, lowest, highest, total_of_all, math.ldexp(deviation, exponent))

    @property
    def mean(self) -> float:
        return float(min(max(self.total / self.size, Fraction(self.lowest)), Fraction(self.highest)))

    def merged(self, other: Moments) -> Moments:
        if not self.size or not other.size:
            return self if self.size else other
        size, lowest, highest = self.size + other.size, min(self.lowest, other.lowest), max(self.highest, other.highest)
        own, others = math.sqrt(self.size / size), math.sqrt(other.size / size)
        gap = float((self.total / self.size - other.total / other.size) * Fraction(own * others))
        deviation = math.hypot(own * self.deviation, others * other.deviation, gap) if lowest < highest else 0.0
        return Moments(size, lowest, highest, self.total + other.total, deviation)


class Numbers:
    """`frequent` is None for floats with too many different values. The totals are whole only after `settle`."""

    __slots__ = ("_waiting", "distribution", "frequent", "moments", "not_finite", "waiting_bytes")

    def __init__(self) -> None:
        self.moments, self.distribution = Moments(), Distribution()
        self.frequent: Frequent | None = Frequent()
        self.not_finite: dict[str, int] = {}  # "nan", "inf", "-inf"
        self._waiting: list[Array] = []
        self.waiting_bytes = 0

    def add(self, values: Array, room: Room) -> None:
        """`values` have one dimension, and always one dtype."""
        if len(values) >= _WORTH_COUNTING:
            self._count(values, room)
        elif len(values):
            self._waiting.append(values.copy())  # A view would keep all columns of its chunk alive.
            self.waiting_bytes += values.nbytes + ARRAY_OVERHEAD
            if self.waiting_bytes > _MAX_WAITING_BYTES:
                self.settle(room)

    def merge(self, other: Numbers, room: Room) -> None:
        self._waiting += other._waiting
        self.waiting_bytes += other.waiting_bytes
        if other.moments.size or other.not_finite:
            self._merge(other.moments, other.frequent, other.distribution, other.not_finite, room)

    def settle(self, room: Room) -> None:
        waiting, self._waiting, self.waiting_bytes = self._waiting, [], 0
        if waiting:
            self._count(np.concatenate(waiting), room)
        self.trim(room)

    def _count(self, values: Array, room: Room) -> None:
        for start in range(0, len(values), _VALUES_AT_ONCE):
            self._count_some(values[start : start + _VALUES_AT_ONCE], room)

    def _count_some(self, values: Array, room: Room) -> None:
        counts = Counts.of(values.astype(np.float32) if values.dtype == np.float16 else values)
        not_finite = {}
        if values.dtype.kind == "f":
            with np.errstate(invalid="ignore"):  # for a signalling NaN
                counts = Counts(np.add(counts.values, 0.0, dtype=np.float64), counts.times)  # -0.0 becomes 0.0
            start, stop, nans = counts.values.searchsorted([-sys.float_info.max, math.inf, math.nan])
            parts = {"-inf": slice(start), "inf": slice(stop, nans), "nan": slice(nans, None)}
            not_finite = {name: count for name, part in parts.items() if (count := int(counts.times[part].sum()))}
            counts = counts.only(slice(start, stop))
        elif values.dtype != np.uint64:
            counts = Counts(counts.values.astype(np.int64, copy=False), counts.times)
        moments = Moments.of(counts) if len(counts.values) else Moments()
        self._merge(moments, Frequent(counts), Distribution(counts), not_finite, room)

    def _merge(
        self,
        moments: Moments,
        frequent: Frequent | None,
        distribution: Distribution,
        not_finite: dict[str, int],
        room: Room,
    ) -> None:
        if not_finite:
            self.not_finite = Counter(self.not_finite) + Counter(not_finite)
        if moments.size:
            self.moments = self.moments.merged(moments)
            self.frequent = self.frequent and frequent and self.frequent.merged(frequent)
            self.distribution = self.distribution.merged(distribution)
            self.trim(room)

    def trim(self, room: Room) -> None:
        self.distribution = self.distribution.trimmed(room.distribution)
        if self.frequent and self.frequent.counts.values.dtype.kind != "f":
            self.frequent = self.frequent.trimmed(room.frequent)
        elif self.frequent and len(self.frequent.counts.values) > min(room.frequent, MAX_DISTINCT_FLOATS):
            self.frequent = None
