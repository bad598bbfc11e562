"""Which objects, or steps, of two versions of a record are the same ones."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Hashable, Sequence
from itertools import compress, count
from operator import ne
from typing import TypeAlias

Row: TypeAlias = tuple[Hashable, ...]  # an item's values, feature by feature
Box: TypeAlias = Sequence[float]  # two corners
Pairs: TypeAlias = dict[int, int]  # from the numbers of old items to those of new ones

_LEAST_OVERLAP = 0.3
_MAX_BOX_PAIRS = 250_000


def common_start(old: Sequence[object], new: Sequence[object]) -> int:
    return next(compress(count(), map(ne, old, new)), min(len(old), len(new)))


def match_in_order(old: Sequence[Row], new: Sequence[Row]) -> Pairs:
    """The shorter side is what is left of the longer one. The most telling features say which items those are."""
    if len(old) < len(new):
        return {before: after for after, before in match_in_order(new, old).items()}
    start = common_start(old, new)
    end = common_start(old[start:][::-1], new[start:][::-1])
    longer, shorter = old[start : len(old) - end], new[start : len(new) - end]
    places: Sequence[int] = range(len(shorter))
    trusted: list[int] = []
    features = range(len(shorter[0])) if 0 < len(shorter) < len(longer) else ()
    for feature in sorted(features, key=lambda feature: -len({row[feature] for row in longer})):
        if found := _subsequence(shorter, longer, [*trusted, feature]):
            places, trusted = found, [*trusted, feature]
    kept = [*range(start), *(start + place for place in places), *range(len(old) - end, len(old))]
    return {before: after for after, before in enumerate(kept)}


def match_objects(old: Sequence[Row], new: Sequence[Row], old_boxes: Sequence[Box], new_boxes: Sequence[Box]) -> Pairs:
    """In any order: equal ones first, then those whose boxes overlap most. A side may have no boxes."""
    waiting: defaultdict[Row, deque[int]] = defaultdict(deque)
    for number, row in enumerate(new):
        waiting[row].append(number)
    same = {at: at for at, (before, after) in enumerate(zip(old, new, strict=False)) if before == after}
    if len(old) == len(new):  # Among equal objects, those that stayed in place come first.
        waiting = defaultdict(deque, {row: deque(at for at in ats if at not in same) for row, ats in waiting.items()})
    pairs = same if len(old) == len(new) else {}
    pairs |= {at: waiting[row].popleft() for at, row in enumerate(old) if at not in pairs and waiting[row]}
    gone, come = sorted(set(range(len(old))) - pairs.keys()), sorted(set(range(len(new))) - set(pairs.values()))
    near = _overlapping(gone, come, old_boxes, new_boxes)
    if len(near) < len(gone) and gone == come:  # The boxes were flipped or scaled, or there are none.
        return pairs | {at: at for at in gone}
    return pairs | near or match_in_order(old, new)


def _subsequence(shorter: Sequence[Row], longer: Sequence[Row], features: Sequence[int]) -> list[int] | None:
    """The first places in `longer` that agree with `shorter` in these features."""
    places, rest = [], iter(enumerate(longer))
    for row in shorter:
        place = next((at for at, other in rest if all(row[each] == other[each] for each in features)), None)
        if place is None:
            return None
        places.append(place)
    return places


def _overlapping(old: Sequence[int], new: Sequence[int], old_boxes: Sequence[Box], new_boxes: Sequence[Box]) -> Pairs:
    if not (old_boxes and new_boxes) or len(old) * len(new) > _MAX_BOX_PAIRS:
        return {}
    overlaps = ((_overlap(old_boxes[before], new_boxes[after]), before, after) for before in old for after in new)
    candidates = [(-overlap, before, after) for overlap, before, after in overlaps if overlap >= _LEAST_OVERLAP]
    pairs: Pairs = {}
    taken = set()
    for _, before, after in sorted(candidates):
        if before not in pairs and after not in taken:
            pairs[before] = after
            taken.add(after)
    return pairs


def _overlap(one: Box, other: Box) -> float:
    """Intersection over union."""
    height, width = (max(min(one[at + 2], other[at + 2]) - max(one[at], other[at]), 0) for at in (0, 1))
    union = sum((box[2] - box[0]) * (box[3] - box[1]) for box in (one, other)) - height * width
    return height * width / union if union > 0 else float(one == other)
