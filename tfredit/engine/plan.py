"""A list of operations, and what follows from the features that they read and write."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeAlias

from tfredit import kernel
from tfredit.engine.checks.spellings import Spellings
from tfredit.engine.paths.pace import Allowance
from tfredit.expr import Condition, Formula
from tfredit.kernel.types import DELETE, Removal, Role, Splice
from tfredit.ops.interfaces import RunsOnColumns, name_after
from tfredit.ops.map.operation import MapBatches, MapBytes
from tfredit.ops.operation import UNMATCHED, Operation, Verdict
from tfredit.ops.where import Where
from tfredit.records.draft import Draft

# For each operation that had a say about a record: its number, its verdict and whether it changed the record.
Trace: TypeAlias = tuple[tuple[int, Verdict, bool], ...]

_MAX_REMEMBERED_ROLES = 100_000


class Plan:
    """`operations` run in order on each record that `where` picks."""

    def __init__(
        self, operations: Sequence[Operation], where: Where | None = None, spellings: Spellings | None = None
    ) -> None:
        self.operations, self.where, self.spellings = list(operations), where, spellings
        self.expressions: list[Condition | Formula] = [*(where.conditions if where else ())]
        self.expressions += [expression for operation in operations for expression in operation.expressions()]
        self.places = {place for expression in self.expressions for place in expression.places}
        wheres = list(filter(None, [where, *(each.where for each in operations)]))
        self.runs_python = any(each.functions for each in wheres) or any(each.calls_function for each in operations)
        self.edits_features = any(operation.edits_features for operation in operations)
        self._reads_all = any(each.reads_all for each in self.expressions)
        reads = self._reads_all or any(each.reads for each in self.expressions)
        self.needs_examples = self.edits_features or self.runs_python or reads
        self.maps_payloads = any(isinstance(each, MapBytes) for each in operations)
        self.maps_batches = any(isinstance(each, MapBatches) for each in operations)
        self.reads_features = any(each.functions for each in wheres) or reads
        self.runs_on_columns = not self.runs_python and all(isinstance(each, RunsOnColumns) for each in operations)
        self.features = None if self.runs_python else self.role  # A function needs whole records.
        self.allowance = Allowance()
        self._roles: dict[str, Role] = {}
        self._decisions: dict[str, dict[bytes, Any]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Plan, (self.operations, self.where, self.spellings)

    def check_names(self, known: set[str]) -> None:
        for expression in self.expressions:
            expression.check_names(known)

    @cached_property
    def selector(self) -> kernel.Selector:
        # A record that every operation's tests rule out is changed by none, so each test is right about the original.
        return kernel.Selector(
            [self.where.tests] if self.where else [operation.tests() for operation in self.operations]
        )

    def role(self, name: str) -> Role:
        """How much of this feature the plan needs to see."""
        known = self._roles = self._roles if len(self._roles) < _MAX_REMEMBERED_ROLES else {}
        return known[name] if name in known else known.setdefault(name, self._role(name))

    def decisions_in(self, path: str) -> dict[bytes, Any]:
        """A place to remember what became of projected records, for as long as this shard is the one at hand."""
        if path not in self._decisions:
            self._decisions = {path: {}}
        return self._decisions[path]

    def run(self, draft: Draft) -> tuple[list[Splice] | Removal, Trace]:
        splices: list[Splice] = []
        trace: Trace = ()
        draft.role = self.features
        if self.where is None or self.where.holds(draft):
            for number, operation in enumerate(self.operations):
                verdict = operation.run(draft)
                if verdict.deleted:
                    if self.where and self.where.may_pick_for_lack:
                        notes = self.where.removed_for_lack(draft.unedited(), True)
                        verdict = verdict._replace(notes=verdict.notes + notes)
                    return DELETE, (*trace, (number, verdict, False))
                if verdict != UNMATCHED or draft.is_copied():
                    before, splices = splices, draft.splices()
                    if verdict != UNMATCHED or splices != before:
                        trace += ((number, verdict, splices != before),)
        return splices, trace

    def _role(self, name: str) -> Role:
        conditions = self.where.conditions if self.where else ()
        role = Role.VALUE if self._reads_all or any(name in each.reads for each in conditions) else Role.ABSENT
        names = {name}  # a rename may apply to some records only, so the feature can go by any of these
        for operation in self.operations:
            role = max(role, *map(operation.role, names))
            names |= {name_after(operation, name) for name in names}
        return role
