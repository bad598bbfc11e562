"""Pairing the records that have no equal, by the features that they still share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate
from operator import sub

from tfredit.changes.features import changes_between, feature_hashes
from tfredit.changes.tolerance import Tolerance
from tfredit.compare.alignment import CONVINCING_RUN, Gap, Pair, is_dense, longest_chain
from tfredit.compare.cursor import Block

_MAX_VALUES_COUNTED = 150_000
_SAMPLED_PAIRS = 200


class Likeness:
    def __init__(self, old: Block, new: Block, tolerance: Tolerance | None) -> None:
        self._old, self._new, self._tolerance = old, new, tolerance
        self._old_parts = cache(lambda record: feature_hashes(old.normal_form(record)))
        self._new_parts = cache(lambda record: feature_hashes(new.normal_form(record)))
        self._kindred: dict[Gap, list[Pair]] = {}

    def kindred(self, gap: Gap) -> list[Pair]:
        """The records that share a value which no other has, such as a file name; none if that may be chance."""
        if gap not in self._kindred:
            chain = longest_chain(self._votes(gap))
            self._kindred[gap] = chain if is_dense(chain, gap) else []
        return self._kindred[gap]

    def pairs(self, gap: Gap) -> list[Pair]:
        """The records of `gap` in their order, unless it is better to follow the kindred ones."""
        plain = self._in_order(gap)
        if len(gap.old) == len(gap.new) <= 2 and not gap.is_open:
            return plain
        kindred = self.kindred(gap)
        if set(kindred) <= set(plain):
            return plain
        followed = gap.filled(kindred, self._in_order)
        if len(kindred) < CONVINCING_RUN:
            return max(plain, followed, key=lambda pairs: self._worth(pairs, gap))
        # An id that was renumbered also makes kindred records, but less alike ones.
        disputed = sorted(set(kindred) - set(plain))
        rivals = [pair for pair in plain if pair[0] <= disputed[-1][0] and pair[1] <= disputed[-1][1]] or plain
        rivals = sorted(set(rivals) - set(kindred)) or rivals
        return followed if self._mean_likeness(disputed) > self._mean_likeness(rivals) else plain

    def _in_order(self, gap: Gap) -> list[Pair]:
        """What the longer side has too many is taken to be one run, at the place that leaves the rest most alike."""
        from_start = list(zip(gap.old, gap.new, strict=False))
        if gap.is_open or len(gap.old) == len(gap.new):
            return from_start
        from_end = list(zip(gap.old[-len(from_start) :], gap.new[-len(from_start) :], strict=True))
        gains = [0, *accumulate(map(sub, map(self._likeness, from_start), map(self._likeness, from_end)))]
        cut = max(reversed(range(len(gains))), key=gains.__getitem__)
        return from_start[:cut] + from_end[cut:]

    def _votes(self, gap: Gap) -> list[Pair]:
        """The records that share with each other the most values that occur once on each side."""
        rare = _single_values(gap.old, self._old_parts) & _single_values(gap.new, self._new_parts)
        if not rare:
            return []
        owners = {part: record for record in reversed(gap.new) for part in rare.intersection(self._new_parts(record))}
        claims = []
        for record in gap.old:
            if partners := sorted(map(owners.__getitem__, rare.intersection(self._old_parts(record)))):
                partner = _most_common(partners)
                claims.append((partners.count(partner), partner, record))
        winners = {partner: record for _, partner, record in sorted(claims)}
        return sorted((record, partner) for partner, record in winners.items())

    def _likeness(self, pair: Pair) -> float:
        """From 0 to 1."""
        old, new = self._old_parts(pair[0]), self._new_parts(pair[1])
        features = max(len(old), len(new), 1)
        if self._tolerance and old and new:
            changes = changes_between(self._old.normal_form(pair[0]), self._new.normal_form(pair[1]), self._tolerance)
            return max(0, 1 - len(changes or ()) / features)
        return len(set(old).intersection(new)) / features

    def _mean_likeness(self, pairs: list[Pair]) -> float:
        sample = pairs[:: 1 + len(pairs) // _SAMPLED_PAIRS]
        return round(sum(map(self._likeness, sample)) / len(sample), 9)

    def _worth(self, pairs: list[Pair], gap: Gap) -> float:
        rest = gap.after(pairs[-1]) if gap.is_open else Gap(range(0), range(0))
        unpaired = len(gap.old) - len(rest.old) + len(gap.new) - len(rest.new) - 2 * len(pairs)
        return sum(map(self._likeness, pairs)) - unpaired / 2


def _single_values(records: range, parts: Callable[[int], Sequence[int]]) -> set[int]:
    counts: Counter[int] = Counter()
    for record in records:
        counts.update(parts(record))
        if len(counts) > _MAX_VALUES_COUNTED:
            break
    return {part for part, count in counts.items() if count == 1}


def _most_common(ordered: list[int]) -> int:
    middle = ordered[len(ordered) // 2]
    return middle if 2 * ordered.count(middle) > len(ordered) else Counter(ordered).most_common(1)[0][0]
