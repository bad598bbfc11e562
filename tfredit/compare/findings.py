"""Where every way of pairing records hands in what it finds, in the order of the old dataset.

Counting needs only meanings. Whole records are reported as well while `wants_records`: for the first few, or a patch.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal, Protocol

from tfredit.changes.delta import Tolerance
from tfredit.compare.by_feature import FeatureCounts
from tfredit.compare.cursor import Block, Found
from tfredit.compare.meaning import Change, Keep, changes_between, digest, is_opaque, meaning_of
from tfredit.compare.result import Diff, Difference, Location
from tfredit.kernel.types import LISTS
from tfredit.records.display import show_value
from tfredit.records.forms import examine


class Patch(Protocol):
    def change(self, old: Found, new: Found, changes: Sequence[Change]) -> None: ...

    def remove(self, old: Found) -> None: ...

    def add(self, new: Found, before: Found | None) -> None: ...


class Findings:
    """`on_listed` sees the records of each of the first `limit` differences."""

    def __init__(self, keep: Keep, tolerance: Tolerance | None, keys: Sequence[str], limit: int) -> None:
        self.tolerance = tolerance
        self.patch: Patch | None = None
        self.on_listed: Callable[[Found | None, Found | None], object] | None = None
        self.unchanged = self.changed = self.added = self.removed = 0
        self._keep, self._keys, self._limit = keep, keys, limit
        self._features = FeatureCounts()
        self._listed: list[Difference] = []

    @property
    def wants_records(self) -> bool:
        return self.patch is not None or len(self._listed) < self._limit

    def wanted(self, records: int) -> int:
        """How many of the next `records` differences are to be reported."""
        return records if self.patch else min(records, self._limit - len(self._listed))

    def count_pair(self, old: bytes, new: bytes, records: int = 1) -> list[Change] | None:
        changes = changes_between(old, new, self.tolerance)
        if changes is None:
            self.unchanged += records
        else:
            self.changed += records
            self._features.add(changes, records)
        return changes

    def compare_many(self, meanings: list[tuple[bytes, bytes]], old: Block, new: Block) -> None:
        """The first records of two blocks, side by side. Each distinct pair of meanings is compared once."""
        if not self.wants_records:
            for pair, records in Counter(meanings).items():
                self.count_pair(*pair, records)
            return
        verdicts = {pair: self.count_pair(*pair, records) for pair, records in Counter(meanings).items()}
        for record, changes in enumerate(map(verdicts.__getitem__, meanings)):
            if changes is not None and self.wants_records:
                self.report_changed(old.found(record), new.found(record), changes)

    def report_changed(self, old: Found, new: Found, changes: list[Change]) -> None:
        self._list("changed", old, new, changes)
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
            transitions=self._features.transitions(),
            differences=self._listed,
        )

    def _list(
        self,
        kind: Literal["changed", "added", "removed"],
        old: Found | None,
        new: Found | None,
        changes: list[Change] | None = None,
    ) -> None:
        if len(self._listed) >= self._limit:
            return
        if changes is None:
            before, after = (meaning_of(each.payload, self._keep) if each else b"" for each in (old, new))
            changes = changes_between(before, after)
        places = [each and Location(path=each.path, record=each.position) for each in (old, new)]
        shown = self._shown(changes) if changes else _shown_whole(old, new, self._keep)
        key = self._shown_key(old or new)
        self._listed.append(Difference(kind=kind, old=places[0], new=places[1], key=key, changes=shown))
        if self.on_listed:
            self.on_listed(old, new)

    def _shown(self, changes: list[Change]) -> dict[str, tuple[str, str]]:
        shown: dict[str, tuple[str, str]] = {}
        for change in sorted(changes, key=lambda change: change[:2]):
            name = f"{change.name} (steps)" if change.section == LISTS and change.name in shown else change.name
            shown[name] = change.delta().shown(self.tolerance)
        return shown

    def _shown_key(self, record: Found | None) -> str | None:
        if not (self._keys and record):
            return None
        values = self._shown(changes_between(b"", meaning_of(record.payload, set(self._keys).__contains__)) or [])
        return ", ".join(f"{name}={values[name][1] if name in values else '(absent)'}" for name in self._keys)


def _shown_whole(old: Found | None, new: Found | None, keep: Keep) -> dict[str, tuple[str, str]]:
    """What tells two records apart where no feature does."""
    if not any(each and is_opaque(meaning_of(each.payload, keep)) for each in (old, new)):
        return {"(wire form)": (_shown_form(old), _shown_form(new))} if old and new else {}
    before, after = (show_value(each.payload, digest=True) if each else "(absent)" for each in (old, new))
    if old and new and before == after:
        before, after = f"{before} #{digest(old.payload).hex()}", f"{after} #{digest(new.payload).hex()}"
    return {"(record)": (before, after)}


def _shown_form(record: Found) -> str:
    form = examine(record.payload)
    reasons = [*(f"{name}: {reason}" for name, reason in form.disputed.items()), form.rejection or "usual"]
    return f"<{reasons[0]}, #{digest(record.payload).hex()[:16]}>"
