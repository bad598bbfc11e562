"""Running totals of one feature's values, in bounded memory. Two of them merge."""

from __future__ import annotations

import math
from collections import Counter
from typing import Any, NamedTuple

from tfredit.records.display import MAX_TEXT, show_value

# Past this many different values, floats are measurements rather than classes, and counting them would only cost time.
_MAX_DISTINCT_FLOATS = 1000


class Moments:
    """The range, mean and spread of finite numbers."""

    __slots__ = ("count", "highest", "lowest", "squares", "total")

    def __init__(self) -> None:
        self.count = 0
        self.lowest, self.highest = math.inf, -math.inf
        self.total: float = 0  # stays an exact int for ints
        self.squares = 0.0  # of the distances from the mean

    @classmethod
    def of(cls, numbers: list[Any]) -> Moments:
        moments = cls()
        if numbers:
            moments.count, moments.total = len(numbers), sum(numbers)
            moments.lowest, moments.highest = min(numbers), max(numbers)
            moments.squares = math.dist(numbers, (moments.mean,) * len(numbers)) ** 2
        return moments

    @property
    def mean(self) -> float:
        return self.total / self.count

    @property
    def deviation(self) -> float:
        return math.sqrt(self.squares / self.count) if self.lowest < self.highest else 0.0

    def merge(self, other: Moments) -> None:
        if self.count and other.count:
            self.squares += (self.mean - other.mean) ** 2 * self.count * other.count / (self.count + other.count)
        self.count += other.count
        self.total += other.total
        self.squares += other.squares
        self.lowest, self.highest = min(self.lowest, other.lowest), max(self.highest, other.highest)


class LongValue(NamedTuple):
    """Stands for a bytes value that is too long to keep."""

    shown: str
    digest: bytes


class Totals:
    """`counts` is a Misra-Gries summary: once trimmed, each count is too low by at most `undercount`.

    It is None for floats with too many different values. `moments` measures numbers, and the sizes of bytes values.
    """

    __slots__ = ("counts", "kind", "moments", "not_finite", "undercount")

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.moments = Moments()
        self.not_finite: Counter[str] = Counter()  # "nan", "inf", "-inf"
        self.counts: Counter[Any] | None = Counter()
        self.undercount = 0

    def add(self, values: list[Any]) -> None:
        if self.kind == "float" and not math.isfinite(sum(values)):
            self.not_finite.update(repr(value) for value in values if not math.isfinite(value))
            values = list(filter(math.isfinite, values))
        moments = Moments.of(list(map(len, values)) if self.kind == "bytes" else values)
        self.moments.merge(moments)
        if self.kind == "bytes" and moments.highest > MAX_TEXT:
            values = [value if len(value) <= MAX_TEXT else _stand_in(value) for value in values]
        if self.counts is not None:
            self.counts.update(values)

    def merge(self, other: Totals) -> None:
        self.moments.merge(other.moments)
        self.not_finite.update(other.not_finite)
        self.undercount += other.undercount
        if self.counts is None or other.counts is None:
            self.counts = None
        else:
            self.counts.update(other.counts)

    def trim(self, capacity: int) -> None:
        """Keep at most `capacity` different values."""
        if self.counts is None:
            return
        if self.kind == "float":
            self.counts = self.counts if len(self.counts) <= min(capacity, _MAX_DISTINCT_FLOATS) else None
        elif len(self.counts) > capacity:
            cut = sorted(self.counts.values(), reverse=True)[capacity // 2]
            self.counts = Counter({value: count - cut for value, count in self.counts.items() if count > cut})
            self.undercount += cut


def _stand_in(value: bytes) -> LongValue:
    from xxhash import xxh3_128_digest

    return LongValue(show_value(value), xxh3_128_digest(value))
