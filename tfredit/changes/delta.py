"""How one record differs from another, feature by feature."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tfredit.errors import plural
from tfredit.records.display import MAX_STEPS, MAX_VALUES, show_entry, show_value
from tfredit.records.draft import Draft
from tfredit.records.messages import FeatureList, Message, float_bits, kind_of, steps_of, values_of

_MAX_POSITIONS = 6
_PLAIN_NAN = 0x7FC00000


class Tolerance(NamedTuple):
    """How far apart two floats may be and still count as the same."""

    absolute: float
    relative: float

    def admits(self, old: float, new: float) -> bool:
        if math.isfinite(old) and math.isfinite(new):
            return abs(old - new) <= self.absolute + self.relative * max(abs(old), abs(new))
        return old == new or (math.isnan(old) and math.isnan(new))

    def admits_entries(self, old: Message, new: Message) -> bool:
        """Whether two Features, or two FeatureLists, differ only by floats that are close."""
        before, after = steps_of(old), steps_of(new)
        return len(before) == len(after) and all(
            self._admits_features(*pair) for pair in zip(before, after, strict=True)
        )

    def _admits_features(self, old: Message, new: Message) -> bool:
        if not kind_of(old) == kind_of(new) == "float":
            return bool(old.SerializeToString() == new.SerializeToString())
        before, after = values_of(old), values_of(new)
        return len(before) == len(after) and all(map(self.admits, before, after))


class FeatureDelta(NamedTuple):
    """`old` and `new` are Feature or FeatureList messages, or None where the record lacks the name."""

    name: str
    old: Message | None
    new: Message | None

    def shown(self, tolerance: Tolerance | None = None) -> tuple[str, str]:
        """The two values as text that never looks the same. Of a long list, that is the positions that differ."""
        if self.old is None or self.new is None:
            return _show_whole(self.old), _show_whole(self.new)
        old, new = _show_whole(self.old), _show_whole(self.new)
        if old == new or (_is_abridged(self.old) and _is_abridged(self.new)):
            old, new = _show_positions(self.old, self.new, tolerance)
        if _look_alike(old, new):
            old, new = (text.encode("ascii", "backslashreplace").decode() for text in (old, new))
        if old == new:
            return f"{old} {_fingerprint(self.old)}", f"{new} {_fingerprint(self.new)}"
        return old, new


def feature_deltas(old: Draft, new: Draft) -> list[FeatureDelta]:
    """The features whose meaning differs, by name. Order and wire form do not count; the bits of a float do."""
    before, after = ({(name, section): entry for section, name, entry in draft.entries()} for draft in (old, new))
    return [
        FeatureDelta(key[0], before.get(key), after.get(key))
        for key in sorted(before.keys() | after.keys())
        if key not in before or key not in after or before[key].SerializeToString() != after[key].SerializeToString()
    ]


def _show_whole(entry: Message | None) -> str:
    return "(absent)" if entry is None else show_entry(entry, digest=True)


def _is_abridged(entry: Message) -> bool:
    steps = steps_of(entry)
    return len(steps) > MAX_STEPS or any(len(values_of(step)) > MAX_VALUES for step in steps)


class _Cells:
    """The values of a Feature. Floats are held as their bits, which tell one NaN from another."""

    def __init__(self, feature: Message) -> None:
        self.kind, self.values = kind_of(feature), values_of(feature)
        self.exact: Sequence[Any] = memoryview(float_bits(feature)).cast("I") if self.kind == "float" else self.values

    def show(self, position: int) -> str:
        if position >= len(self.values):
            return "(absent)"
        value, exact = self.values[position], self.exact[position]
        return f"nan({exact:#x})" if value != value and exact != _PLAIN_NAN else show_value(value, digest=True)

    def positions_unlike(self, other: _Cells, tolerance: Tolerance | None) -> Iterator[int]:
        shared = min(len(self.values), len(other.values)) if self.kind == other.kind else 0
        tolerance = tolerance if self.kind == "float" else None
        for at in range(shared):
            if self.exact[at] != other.exact[at] and not (
                tolerance and tolerance.admits(self.values[at], other.values[at])
            ):
                yield at
        yield from range(shared, max(len(self.values), len(other.values)))


def _show_positions(old: Message, new: Message, tolerance: Tolerance | None) -> tuple[str, str]:
    rows: list[tuple[str, str, str]] = []  # (position, old, new)
    count, is_list = 0, type(old) is FeatureList
    before, after = steps_of(old), steps_of(new)
    for step in range(max(len(before), len(after))):
        place = f"[{step}]" if is_list else ""
        pair = [steps[step] if step < len(steps) else None for steps in (before, after)]
        if pair[0] is None or pair[1] is None or (is_list and kind_of(pair[0]) != kind_of(pair[1])):
            count += 1
            rows += [(place, _show_whole(pair[0]), _show_whole(pair[1]))] if count <= _MAX_POSITIONS else []
            continue
        old_cells, new_cells = _Cells(pair[0]), _Cells(pair[1])
        if not is_list and len(old_cells.values) == len(new_cells.values) == 1:
            return old_cells.show(0), new_cells.show(0)
        for at in old_cells.positions_unlike(new_cells, tolerance):
            count += 1
            rows += [(f"{place}[{at}]", old_cells.show(at), new_cells.show(at))] if count <= _MAX_POSITIONS else []
    more = f", and {count - len(rows):,} more" if count > len(rows) else ""
    return (
        f"{', '.join(f'{place}={value}' for place, value, _ in rows)}{more} ({_size(old)})",
        f"{', '.join(f'{place}={value}' for place, _, value in rows)}{more} ({_size(new)})",
    )


def _size(entry: Message) -> str:
    is_list = type(entry) is FeatureList
    return f"of {plural(len(entry.feature), 'step') if is_list else plural(len(values_of(entry)), 'value')}"


def _look_alike(old: str, new: str) -> bool:
    if old.isascii() and new.isascii():
        return False
    import unicodedata

    return unicodedata.normalize("NFKC", old) == unicodedata.normalize("NFKC", new)


def _fingerprint(entry: Message) -> str:
    import hashlib

    return f"#{hashlib.sha256(entry.SerializeToString()).hexdigest()}"
