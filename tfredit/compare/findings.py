"""Where every way of pairing records hands in what it finds, in the order of the old dataset.

Counting needs only normal forms. Whole records are reported too while `wants_records`: the first few, or a patch.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal, Protocol

from tfredit.changes.comparison import Comparison
from tfredit.changes.features import FeatureChange, changes_between
from tfredit.compare.by_feature import FeatureCounts
from tfredit.compare.cursor import Block, Found
from tfredit.compare.result import Diff, Difference, Location
from tfredit.records.descriptions import Descriptions


class Patch(Protocol):
    def change(self, old: Found, new: Found, changes: Sequence[FeatureChange]) -> None: ...

    def remove(self, old: Found) -> None: ...

    def add(self, new: Found, before: Found | None) -> None: ...


class Findings:
    """`on_listed` sees the records of each of the first `limit` differences."""

    def __init__(self, comparison: Comparison, keys: Sequence[str], limit: int) -> None:
        self.keep, self.tolerance = comparison.keep, comparison.tolerance
        self.patch: Patch | None = None
        self.on_listed: Callable[[Difference, Found | None, Found | None], object] | None = None
        self.unchanged = self.changed = self.added = self.removed = 0
        self.comparison, self._keys, self._limit = comparison, keys, limit
        self._features = FeatureCounts()
        self._listed: list[Difference] = []

    @property
    def wants_records(self) -> bool:
        return self.patch is not None or len(self._listed) < self._limit

    def wanted(self, records: int) -> int:
        """How many of the next `records` differences are to be reported."""
        return records if self.patch else min(records, self._limit - len(self._listed))

    def count_pair(self, old: bytes, new: bytes, records: int = 1) -> list[FeatureChange] | None:
        changes = changes_between(old, new, self.tolerance)
        if changes is None:
            self.unchanged += records
        else:
            self.changed += records
            self._features.add(changes, records)
        return changes

    def compare_many(self, forms: list[tuple[bytes, bytes]], old: Block, new: Block) -> None:
        """The first records of two blocks, side by side. Each distinct pair of normal forms is compared once."""
        verdicts = {pair: self.count_pair(*pair, records) for pair, records in Counter(forms).items()}
        for record, pair in enumerate(forms):
            if not self.wants_records:
                break
            if (changes := verdicts[pair]) is not None:
                self.report_changed(old.found(record), new.found(record), changes)

    def report_changed(self, old: Found, new: Found, changes: list[FeatureChange]) -> None:
        self._list("changed", old, new)
        if self.patch:
            self.patch.change(old, new, changes)

    def report_removed(self, old: Found) -> None:
        self._list("removed", old, None)
        if self.patch:
            self.patch.remove(old)

    def report_added(self, new: Found, before: Found | None = None) -> None:
        """It goes before a record of the old dataset, or else at its end."""
        self._list("added", None, new)
        if self.patch:
            self.patch.add(new, before)

    def result(self) -> Diff:
        return Diff(
            unchanged=self.unchanged,
            changed=self.changed,
            added=self.added,
            removed=self.removed,
            features=self._features.records(),
            schema=self._features.schema(),
            transitions=self._features.transitions(self.comparison.old, self.comparison.new),
            differences=self._listed,
        )

    def _list(self, kind: Literal["changed", "added", "removed"], old: Found | None, new: Found | None) -> None:
        if len(self._listed) >= self._limit:
            return
        places = [each and Location(path=each.path, record=each.position) for each in (old, new)]
        changes, sequences = self.comparison.show(old.shown if old else None, new.shown if new else None)
        key = self._shown_key(old or new, self.comparison.old if old else self.comparison.new)
        self._listed.append(
            Difference(kind=kind, old=places[0], new=places[1], key=key, changes=changes, sequences=sequences)
        )
        if self.on_listed:
            self.on_listed(self._listed[-1], old, new)

    def _shown_key(self, record: Found | None, descriptions: Descriptions) -> str | None:
        if not (self._keys and record):
            return None
        values, _ = Comparison({}, descriptions, set(self._keys).__contains__).show(None, record.shown)
        return ", ".join(f"{name}={values[name][1] if name in values else '(absent)'}" for name in self._keys)
