"""The counts of a pass. Those of chunks and shards merge by addition."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Set
from typing import Self, TypeAlias

from tfredit.changes.schema import SchemaChange
from tfredit.columns.batch import Batch
from tfredit.engine.checks.spellings import Found
from tfredit.engine.plan import Trace
from tfredit.records.census import Census

# What happened to a record: its trace, its changes of schema, and the names that its operations came near.
Case: TypeAlias = tuple[Trace, tuple[SchemaChange, ...], tuple[str, ...]]

_MOST_MARKS_WAITING = 1 << 18


class Marks:
    """The numbers that each operation has ticked off. They wait in a list, since a set fills faster all at once."""

    def __init__(self) -> None:
        self._distinct: defaultdict[int, set[int]] = defaultdict(set)
        self._waiting: defaultdict[int, list[int]] = defaultdict(list)

    def of(self, operation: int) -> Set[int]:
        self._distinct[operation].update(self._waiting.pop(operation, ()))
        return self._distinct[operation]

    def add(self, operation: int, numbers: Iterable[int]) -> None:
        self._waiting[operation] += numbers
        if len(self._waiting[operation]) > _MOST_MARKS_WAITING:
            self.of(operation)

    def update(self, other: Marks) -> None:
        for operation, numbers in (*other._distinct.items(), *other._waiting.items()):
            self.add(operation, numbers)


class Tally:
    def __init__(self) -> None:
        # read, matched, changed, deleted, added, protected, and searched for spellings
        self.totals: Counter[str] = Counter()
        self.by_operation: Counter[tuple[int, str]] = Counter()  # matched, changed, deleted
        self.notes: Counter[tuple[int, Hashable]] = Counter()
        self.census: Census = Counter()  # of the input
        self.deleted_census: Census = Counter()
        self.schema_changes: Counter[SchemaChange] = Counter()
        self.touched: Counter[str] = Counter()  # what an operation may have made, even if a later removed it
        self.marks = Marks()
        self.spellings: Found = set()

    def __iadd__(self, other: Tally) -> Self:
        for name, counts in vars(other).items():
            if counts:
                vars(self)[name].update(counts)
        return self

    def count_read(self, batch: Batch) -> None:
        """The census of a noncanonical record is taken where it is decided."""
        self.totals["read"] += len(batch)
        self.census.update(batch.canonical_census)

    def count(self, trace: Trace, changes: tuple[SchemaChange, ...], touched: tuple[str, ...], records: int) -> None:
        """Add records with which the same things happened."""
        self.totals["matched"] += records * any(verdict.matched for _, verdict, _ in trace)
        self.totals["deleted"] += records * any(verdict.deleted for _, verdict, _ in trace)
        self.totals["changed"] += records * bool(changes)
        for operation, verdict, changed in trace:
            self.by_operation[operation, "matched"] += records * verdict.matched
            self.by_operation[operation, "changed"] += records * changed
            self.by_operation[operation, "deleted"] += records * verdict.deleted
            if verdict.marks:
                self.marks.add(operation, verdict.marks)
            for note in verdict.notes:
                self.notes[operation, note] += records
        for change in changes:
            self.schema_changes[change] += records
        self.touched.update(touched)

    @property
    def written(self) -> int:
        return self.totals["read"] - self.totals["deleted"] + self.totals["added"]
