"""Counting changes by feature: in how many records, from which type to which, from which label to which."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable

from tfredit.changes.features import FeatureChange
from tfredit.changes.packed import Described
from tfredit.changes.schema import kind_of_value
from tfredit.compare.result import Transition, TypeChange
from tfredit.kernel.types import CONTEXT
from tfredit.records.content import as_text
from tfredit.records.descriptions import Descriptions
from tfredit.records.display import show_value
from tfredit.records.messages import Feature, values_of
from tfredit.records.values import Value

OTHER_FEATURES = "(other features)"

_MAX_FEATURES = 100_000
# A feature with more old → new pairs than this, or with longer values, holds something other than labels.
_MAX_TRANSITIONS = 10_000
_MAX_LABELS_SIZE = 2000
_MAX_LABEL_SIZE = 100
_MAX_ALL_TRANSITIONS = 100_000
_MAX_PENDING = 4096

_BYTES, _INT64 = b"\x0a", b"\x1a"


class FeatureCounts:
    """Its memory is bounded, whatever differs."""

    def __init__(self) -> None:
        self._records: dict[str, int] = {}
        self._types: Counter[tuple[str, str, str]] = Counter()
        self._labels: defaultdict[str, Counter[tuple[Value, Value]]] = defaultdict(Counter)
        self._not_labels = {OTHER_FEATURES}
        self._pending: defaultdict[FeatureChange, int] = defaultdict(int)  # so that a frequent change is parsed once

    def add(self, changes: Iterable[FeatureChange], records: int) -> None:
        counted = set()
        for change in changes:
            name, section, old, new = change
            if name not in self._records and len(self._records) >= _MAX_FEATURES:
                name = OTHER_FEATURES
            if name not in counted:
                self._records[name] = self._records.get(name, 0) + records
                counted.add(name)
            if section != CONTEXT or not old or not new or old[0] != new[0]:
                types = _type_of(section, old), _type_of(section, new)
                if types[0] != types[1]:
                    self._types[name, *types] += records
            if name not in self._not_labels and section == CONTEXT and old and new:
                self._add_labels(change, old, new, records)

    def records(self) -> dict[str, int]:
        return dict(sorted(self._records.items(), key=lambda item: (-item[1], item[0])))

    def schema(self) -> list[TypeChange]:
        return [
            TypeChange(feature=name, old=old, new=new, records=records)
            for (name, old, new), records in sorted(self._types.items())
        ]

    def transitions(self, old: Descriptions, new: Descriptions) -> dict[str, list[Transition]]:
        """The most frequent first."""
        self._settle()
        return {
            name: _listed(counts, (old.get(name), new.get(name)))
            for name, counts in sorted(self._labels.items())
            if counts
        }

    def _add_labels(self, change: FeatureChange, old: bytes, new: bytes, records: int) -> None:
        if all(value[:1] in (_BYTES, _INT64) and len(value) <= _MAX_LABELS_SIZE for value in (old, new)):
            self._pending[change] += records
            if len(self._pending) > _MAX_PENDING:
                self._settle()
        else:
            self._give_up(change.name)

    def _settle(self) -> None:
        for (name, _, old, new), records in self._pending.items():
            before, after = values_of(Feature.FromString(old)), values_of(Feature.FromString(new))
            if not all(map(_is_label, before + after)):
                self._give_up(name)
            if name not in self._not_labels and len(before) == len(after):
                for pair in zip(before, after, strict=True):
                    if pair[0] != pair[1]:
                        self._labels[name][pair] += records
                if len(self._labels[name]) > _MAX_TRANSITIONS:
                    self._give_up(name)
        self._pending.clear()
        total = sum(map(len, self._labels.values()))
        if total <= _MAX_ALL_TRANSITIONS:
            return
        for name in sorted(self._labels, key=lambda name: -len(self._labels[name])):
            if total > _MAX_ALL_TRANSITIONS:
                total -= len(self._labels[name])
                self._give_up(name)

    def _give_up(self, name: str) -> None:
        self._not_labels.add(name)
        self._labels.pop(name, None)


def _type_of(section: int, value: bytes | None) -> str:
    if value is None:
        return "absent"
    return "steps of " * (section != CONTEXT) + (kind_of_value(section, value) or "no type")


def _is_label(value: Value) -> bool:
    return not isinstance(value, bytes) or (len(value) <= _MAX_LABEL_SIZE and as_text(value) is not None)


def _listed(counts: Counter[tuple[Value, Value]], described: Described) -> list[Transition]:
    ordered = sorted(counts, key=lambda pair: (-counts[pair], [(isinstance(value, bytes), value) for value in pair]))
    before, after = (each if each and each.form == "class" else None for each in described)
    return [
        Transition(old=show_value(old, False, before), new=show_value(new, False, after), count=counts[old, new])
        for old, new in ordered
    ]
