"""Pairing the records that have no equal, by the features that they still share."""

from __future__ import annotations

from collections import Counter
from functools import cache
from itertools import accumulate, chain
from operator import sub

from tfredit.changes.delta import Tolerance
from tfredit.compare.alignment import Gap, Pair, longest_chain
from tfredit.compare.cursor import Block
from tfredit.compare.meaning import changes_between, parts_of


class Likeness:
    def __init__(self, old: Block, new: Block, tolerance: Tolerance | None) -> None:
        self._old, self._new, self._tolerance = old, new, tolerance
        self._old_parts = cache(lambda record: parts_of(old.meaning(record)))
        self._new_parts = cache(lambda record: parts_of(new.meaning(record)))

    def pairs(self, gap: Gap) -> list[Pair]:
        """The records of `gap` in their order, unless it is clearly better to follow values such as file names."""
        plain = self._in_order(gap)
        if len(gap.old) == len(gap.new) <= 2 and not gap.is_open:
            return plain
        kindred = longest_chain(self._kindred(gap))
        if set(kindred) <= set(plain):
            return plain
        return max(plain, gap.filled(kindred, self._in_order), key=lambda pairs: self._worth(pairs, gap))

    def _in_order(self, gap: Gap) -> list[Pair]:
        """What the longer side has too many is taken to be one run, at the place that leaves the rest most alike."""
        from_start = list(zip(gap.old, gap.new, strict=False))
        if gap.is_open or len(gap.old) == len(gap.new):
            return from_start
        from_end = list(zip(gap.old[-len(from_start) :], gap.new[-len(from_start) :], strict=True))
        gains = [0, *accumulate(map(sub, map(self._likeness, from_start), map(self._likeness, from_end)))]
        cut = max(reversed(range(len(gains))), key=gains.__getitem__)
        return from_start[:cut] + from_end[cut:]

    def _kindred(self, gap: Gap) -> list[Pair]:
        """For each old record, the new one with which it shares the most values that no other record has."""
        old_counts = Counter(chain.from_iterable(map(self._old_parts, gap.old)))
        new_counts = Counter(chain.from_iterable(map(self._new_parts, gap.new)))
        rare = {part for part, count in old_counts.items() if count == 1 == new_counts.get(part)}
        owners = {part: record for record in gap.new for part in self._new_parts(record) & rare}
        votes = ((record, sorted(map(owners.__getitem__, self._old_parts(record) & rare))) for record in gap.old)
        return [(record, _most_common(partners)) for record, partners in votes if partners]

    def _likeness(self, pair: Pair) -> float:
        """From 0 to 1."""
        old, new = self._old_parts(pair[0]), self._new_parts(pair[1])
        features = max(len(old), len(new), 1)
        if self._tolerance and old and new:
            changes = changes_between(self._old.meaning(pair[0]), self._new.meaning(pair[1]), self._tolerance)
            return max(0, 1 - len(changes or ()) / features)
        return len(old & new) / features

    def _worth(self, pairs: list[Pair], gap: Gap) -> float:
        rest = gap.after(pairs[-1]) if gap.is_open else Gap(range(0), range(0))
        unpaired = len(gap.old) - len(rest.old) + len(gap.new) - len(rest.new) - 2 * len(pairs)
        return sum(map(self._likeness, pairs)) - unpaired / 2


def _most_common(ordered: list[int]) -> int:
    return ordered[0] if ordered[0] == ordered[-1] else Counter(ordered).most_common(1)[0][0]
