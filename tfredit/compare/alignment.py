"""Which records of two blocks are equal and belong together, given a mark for each."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple, TypeAlias

Pair: TypeAlias = tuple[int, int]  # the number of an old record and that of a new one
Marks: TypeAlias = Sequence[Hashable]
Same: TypeAlias = Callable[[int, int], bool]  # of an old record and a new one

# The search among duplicates is quadratic in this number. When it is reached, the search starts again from there.
_MAX_EDITS = 32
# The last edits of a search that was cut short may be luck, so they are searched again.
_TRUSTED_EDITS = 24
# So many equal records in a row are no accident.
CONVINCING_RUN = 8


class Gap(NamedTuple):
    """Records of both sides that have no partner yet. A side is open if it goes on beyond what can be seen."""

    old: range
    new: range
    old_is_open: bool = False
    new_is_open: bool = False

    @property
    def is_open(self) -> bool:
        return self.old_is_open or self.new_is_open

    def after(self, pair: Pair) -> Gap:
        return Gap(range(pair[0] + 1, self.old.stop), range(pair[1] + 1, self.new.stop), *self[2:])

    def through(self, pair: Pair) -> Gap:
        return Gap(range(self.old.start, pair[0] + 1), range(self.new.start, pair[1] + 1))

    def filled(self, pairs: Iterable[Pair], fill: Callable[[Gap], Iterable[Pair]]) -> list[Pair]:
        """`pairs`, and what `fill` finds in the gaps around them."""
        result: list[Pair] = []
        old, new = self.old.start, self.new.start
        for pair in pairs:
            if pair[0] > old and pair[1] > new:
                result += fill(Gap(range(old, pair[0]), range(new, pair[1])))
            result.append(pair)
            old, new = pair[0] + 1, pair[1] + 1
        rest = self.after((old - 1, new - 1))
        return [*result, *fill(rest)] if rest.old and rest.new else result


def anchors(old: Marks, new: Marks, whole: Gap) -> list[Pair]:
    """The records that occur once on each side, as far as they keep their order."""
    old_counts, new_counts = Counter(old), Counter(new)
    places = {mark: place for place, mark in enumerate(new) if new_counts[mark] == 1}
    unique = [(place, places[mark]) for place, mark in enumerate(old) if mark in places and old_counts[mark] == 1]
    return _without_detours(longest_chain(unique), whole)


def is_dense(chain: Sequence[Pair], gap: Gap) -> bool:
    """Whether `chain` has too many of the records on its way for that to be chance."""
    if len(chain) >= CONVINCING_RUN and gap.is_open:
        gap = gap.through(chain[-1])
    return 2 * len(chain) >= min(len(gap.old), len(gap.new))


def longest_chain(pairs: Sequence[Pair]) -> list[Pair]:
    """The longest run of `pairs`, which rise on the old side, that rises on the new side too."""
    ends: list[int] = []  # for each length, the lowest place at which a chain of that length ends
    lengths = []
    for _, place in pairs:
        length = bisect_left(ends, place)
        ends[length : length + 1] = [place]
        lengths.append(length)
    chain: list[Pair] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(chain) - 1:
            chain.append(pair)
    return chain[::-1]


def _without_detours(chain: list[Pair], whole: Gap) -> list[Pair]:
    """Leave out the runs that are too short to justify the removals and additions that it takes to reach them."""
    runs = [(shift, list(run)) for shift, run in groupby(chain, key=lambda pair: pair[0] - pair[1])]
    kept: list[Pair] = []
    before = 0
    for number, (shift, run) in enumerate(runs, 1):
        if number < len(runs):
            after = runs[number][0]
        elif whole.is_open:
            after = shift if len(run) >= CONVINCING_RUN or _reaches_an_end(run[-1], whole) else before
        else:
            after = len(whole.old) - len(whole.new)
        if abs(shift - before) + abs(after - shift) - abs(after - before) <= 2 * len(run):
            kept += run
            before = shift
    return kept


def _reaches_an_end(pair: Pair, whole: Gap) -> bool:
    return pair[0] + 1 == whole.old.stop or pair[1] + 1 == whole.new.stop


def fewest_edits(same: Same, gap: Gap, surplus: Callable[[], int]) -> list[Pair]:
    """The equal records of `gap` on a way through it with the fewest changes, removals and additions.

    Where duplicates leave that open, `surplus` decides: how many more old records than new ones are still to come.
    """
    pairs: list[Pair] = []
    stride = 0  # grows while nothing is found, so that a stretch in which all differs is searched only here and there
    while gap.old and gap.new:
        way = _search(same, gap, surplus)
        if way.matched >= min(stride, _MAX_EDITS) and way.is_convincing(same, gap):
            pairs += way.matches()
            gap, stride = gap.after((way.old - 1, way.new - 1)), 0
        else:
            stride = 4 * stride or _MAX_EDITS
            gap = gap.after((gap.old.start + stride - 1, gap.new.start + stride - 1))
    return pairs


class _Way(NamedTuple):
    """Edits and runs of equal records up to `old` and `new`. The last run has `run` records."""

    old: int
    new: int
    run: int
    earlier: _Way | None = None
    edits: int = 0
    shifts: int = 0  # the edits that remove or add
    matched: int = 0

    def matches(self) -> list[Pair]:
        run = zip(range(self.old - self.run, self.old), range(self.new - self.run, self.new), strict=True)
        return [*(self.earlier.matches() if self.earlier else ()), *run]

    def is_convincing(self, same: Same, gap: Gap) -> bool:
        """With few distinct records, shifting to and fro always makes some of them match."""
        old, new = range(gap.old.start, self.old), range(gap.new.start, self.new)
        if self.shifts > abs(len(old) - len(new)):
            unshifted_changes = min(len(old), len(new)) - sum(map(same, old, new))
            return self.matched >= 4 * self.edits and unshifted_changes > 2 * self.edits
        unavoidable = 0 if gap.is_open else abs(len(gap.old) - len(gap.new))
        is_plain = self.shifts == self.edits or self.shifts <= unavoidable
        return self.matched >= (1 if is_plain else 2 * self.edits)


def _search(same: Same, gap: Gap, surplus: Callable[[], int]) -> _Way:
    """Ukkonen's algorithm: for each number of edits, the way that gets furthest with each shift."""
    old_end, new_end = gap.old.stop, gap.new.stop

    def extend(earlier: _Way | None, at_old: int, at_new: int, edits: int, shifts: int) -> _Way:
        run, room = 0, min(old_end - at_old, new_end - at_new)
        while run < room and same(at_old + run, at_new + run):
            run += 1
        return _Way(at_old + run, at_new + run, run, earlier, edits, shifts, run + (earlier.matched if earlier else 0))

    def has_arrived(way: _Way) -> bool:
        old_ends, new_ends = way.old == old_end, way.new == new_end
        return (old_ends and (new_ends or gap.old_is_open)) or (new_ends and gap.new_is_open)

    ways = [extend(None, gap.old.start, gap.new.start, 0, 0)]
    for edits in range(1, _MAX_EDITS + 1):
        if any(map(has_arrived, ways)):
            break
        starts: dict[int, tuple[int, int, _Way]] = {}
        for way in ways:
            for at_old, at_new in ((way.old + 1, way.new + 1), (way.old + 1, way.new), (way.old, way.new + 1)):
                shift = at_old - at_new
                start = at_old, -way.shifts - (shift != way.old - way.new), way
                if at_old <= old_end and at_new <= new_end and (shift not in starts or start[:2] > starts[shift][:2]):
                    starts[shift] = start
        ways = [extend(way, at, at - shift, edits, -shifts) for shift, (at, shifts, way) in starts.items()]
    arrived = list(filter(has_arrived, ways))
    if len(arrived) > 1:
        return min(arrived, key=lambda way: (abs(way.old - way.new - surplus()), way.shifts))
    if arrived:
        return arrived[0]
    furthest = max(ways, key=lambda way: (min(way.old - gap.old.start, way.new - gap.new.start), -way.shifts))
    while furthest.earlier and furthest.edits > _TRUSTED_EDITS:
        furthest = furthest.earlier
    return furthest
