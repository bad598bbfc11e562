"""How one record differs from another, feature by feature."""

from __future__ import annotations

from typing import NamedTuple

from tfredit.records.display import show_entry
from tfredit.records.draft import Draft
from tfredit.records.messages import Message


class FeatureDelta(NamedTuple):
    """`old` and `new` are Feature or FeatureList messages, or None where the record lacks the name."""

    name: str
    old: Message | None
    new: Message | None

    def shown(self) -> tuple[str, str]:
        old, new = ("(absent)" if entry is None else show_entry(entry, digest=True) for entry in (self.old, self.new))
        return old, new


def feature_deltas(old: Draft, new: Draft) -> list[FeatureDelta]:
    """The features whose meaning differs, by name. Order and wire form do not count; the bits of a float do."""
    before, after = ({(name, section): entry for section, name, entry in draft.entries()} for draft in (old, new))
    return [
        FeatureDelta(key[0], before.get(key), after.get(key))
        for key in sorted(before.keys() | after.keys())
        if key not in before or key not in after or before[key].SerializeToString() != after[key].SerializeToString()
    ]
