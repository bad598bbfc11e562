"""How far apart two floats may be and still count as the same."""

from __future__ import annotations

import math
from typing import NamedTuple

from tfredit.changes.features import Change
from tfredit.records.messages import Message, kind_of, steps_of, values_of


class Tolerance(NamedTuple):
    absolute: float
    relative: float

    def __call__(self, change: Change) -> bool:
        """Whether the feature differs only by floats that are close."""
        old, new = change.entries()
        if old is None or new is None:
            return False
        before, after = steps_of(old), steps_of(new)
        return len(before) == len(after) and all(map(self._admits_features, before, after))

    def admits(self, old: float, new: float) -> bool:
        if math.isfinite(old) and math.isfinite(new):
            return abs(old - new) <= self.absolute + self.relative * max(abs(old), abs(new))
        return old == new or (math.isnan(old) and math.isnan(new))

    def _admits_features(self, old: Message, new: Message) -> bool:
        if not kind_of(old) == kind_of(new) == "float":
            return bool(old.SerializeToString() == new.SerializeToString())
        before, after = values_of(old), values_of(new)
        return len(before) == len(after) and all(map(self.admits, before, after))
