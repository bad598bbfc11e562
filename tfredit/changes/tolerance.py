"""How far apart two floats may be and still count as the same."""

from __future__ import annotations

import math
from dataclasses import dataclass

from tfredit.changes.features import FeatureChange
from tfredit.changes.packed import Described, unpacked
from tfredit.records.descriptions import Descriptions
from tfredit.records.messages import Message, kind_of, steps_of, values_of


@dataclass(frozen=True)
class Tolerance:
    """The descriptions of the `old` and the `new` side say which bytes hold floats."""

    absolute: float
    relative: float
    old: Descriptions
    new: Descriptions

    def __call__(self, change: FeatureChange) -> bool:
        """Whether the feature differs only by floats that are close."""
        old, new = change.entries()
        if old is None or new is None:
            return False
        before, after = steps_of(old), steps_of(new)
        described = self.old.get(change.name), self.new.get(change.name)
        return len(before) == len(after) and all(
            self.admits_features(*pair, described) for pair in zip(before, after, strict=True)
        )

    def admits(self, old: float, new: float) -> bool:
        if math.isfinite(old) and math.isfinite(new):
            return abs(old - new) <= self.absolute + self.relative * max(abs(old), abs(new))
        return old == new or (math.isnan(old) and math.isnan(new))

    def admits_features(self, old: Message, new: Message, described: Described) -> bool:
        before, after = values_of(old), values_of(new)
        if kind_of(old) != kind_of(new) or len(before) != len(after):
            return False
        if kind_of(old) == "float":
            return all(map(self.admits, before, after))
        return all(self._admits_values(*pair, described) for pair in zip(before, after, strict=True))

    def _admits_values(self, old: object, new: object, described: Described) -> bool:
        if old == new:
            return True
        before, after = unpacked(old, described[0]), unpacked(new, described[1])
        if not (before and after and before.spelling == after.spelling and before.has_floats):
            return False
        return not before.differs_from(after, self.absolute, self.relative).any()
