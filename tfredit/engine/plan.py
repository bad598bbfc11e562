"""A list of operations, and what follows from the features that they read and write."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

from tfredit import kernel
from tfredit.engine.first_look import FirstLook
from tfredit.engine.spellings import Spellings
from tfredit.errors import Error, did_you_mean
from tfredit.expr import Condition, Formula
from tfredit.kernel.types import DELETE, Removal, Role, Splice
from tfredit.ops.operation import Operation, Verdict
from tfredit.ops.where import Where
from tfredit.records.census import Census, first_chunks, names_in, take_census, usual_kinds
from tfredit.records.draft import Draft
from tfredit.records.reader import ShardReader
from tfredit.records.values import Kind

# For each step that had something to say about a record: its number, its verdict and whether it changed the record.
Trace: TypeAlias = tuple[tuple[int, Verdict, bool], ...]

_MAX_REMEMBERED_ROLES = 100_000


class Plan:
    """`steps` run in order on each record that `where` picks."""

    def __init__(
        self, steps: Sequence[Operation], where: Where | None = None, spellings: Spellings | None = None
    ) -> None:
        self.steps, self.where, self.spellings = list(steps), where, spellings
        self.expressions: list[Condition | Formula] = [*(where.conditions if where else ())]
        self.expressions += [expression for step in steps for expression in step.expressions()]
        self.places = {place for expression in self.expressions for place in expression.places}
        self.runs_python = bool(where and where.functions) or any(step.runs_python() for step in steps)
        self.edits_features = any(step.edits_features for step in steps)
        self.needs_examples = self.edits_features or self.runs_python or any(each.reads for each in self.expressions)
        self.works_value_by_value = where is None and len(steps) == 1 and steps[0].works_value_by_value()
        self._roles: dict[str, Role] = {}
        self._decisions: dict[str, dict[bytes, Any]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Plan, (self.steps, self.where, self.spellings)

    def for_input(self, types: Mapping[str, Kind], readers: Sequence[ShardReader]) -> Plan:
        """This plan as an edit of these shards, unless their first records show it to be a mistake."""
        chunks = list(first_chunks(readers)) if self.needs_examples else []
        census: Census = sum(map(take_census, chunks), Counter())
        steps = self.bound(types, census).steps
        look = FirstLook(steps, self.where, chunks, census)
        look.check_constants()
        return Plan(steps, self.where, look.spellings(any(reader.shard.size is None for reader in readers)))

    def bound(self, types: Mapping[str, Kind], sample: Census) -> Plan:
        """This plan for an input whose first records have this census."""
        known = names_in(sample)
        self.check_names(known)
        for names, steps_of_names in [(types, self.steps), *((step.types, [step]) for step in self.steps)]:
            _check_types(names, steps_of_names, known)
        kinds = usual_kinds(sample)
        steps: list[Operation] = []
        for number, step in enumerate(self.steps, 1):
            steps.append(step.among(steps, self.steps[number:], self.where is not None).bound(types, kinds))
            moved = {step.new_name(name): kind for name, kind in kinds.items() if step.new_name(name) != name}
            if moved or steps[-1].types:
                kinds = kinds | moved | steps[-1].types
        return Plan(steps, self.where)

    def check_names(self, known: set[str]) -> None:
        for expression in self.expressions:
            expression.check_names(known)

    @cached_property
    def selector(self) -> kernel.Selector:
        # A record that every step's tests rule out is changed by none, so each test is right about the original.
        return kernel.Selector([self.where.tests] if self.where else [step.tests() for step in self.steps])

    def roles(self, names: Iterable[str]) -> bytes | None:
        """How much of each feature the plan needs to see; None if it needs whole records."""
        if self.runs_python:
            return None
        known = self._roles = self._roles if len(self._roles) < _MAX_REMEMBERED_ROLES else {}
        return bytes(known[name] if name in known else known.setdefault(name, self._role(name)) for name in names)

    def decisions_in(self, path: str) -> dict[bytes, Any]:
        """A place to remember what became of slim records, for as long as this shard is the one at hand."""
        if path not in self._decisions:
            self._decisions = {path: {}}
        return self._decisions[path]

    def forget_decisions(self) -> None:
        """A remembered decision does not run the steps, so a task that is repeated would miss what they mark."""
        self._decisions = {}

    def run(self, draft: Draft) -> tuple[list[Splice] | Removal, Trace]:
        splices: list[Splice] = []
        trace: Trace = ()
        if self.where is None or self.where.holds(draft):
            for number, step in enumerate(self.steps):
                verdict = step.run(draft)
                if verdict.deleted:
                    if self.where and self.where.may_pick_for_lack:
                        notes = self.where.removed_for_lack(draft.unedited(), True)
                        verdict = verdict._replace(notes=verdict.notes + notes)
                    return DELETE, (*trace, (number, verdict, False))
                if verdict.matched or verdict.notes or draft.is_copied():
                    before, splices = splices, draft.splices()
                    if verdict.matched or verdict.notes or splices != before:
                        trace += ((number, verdict, splices != before),)
        return splices, trace

    def _role(self, name: str) -> Role:
        conditions = self.where.conditions if self.where else ()
        role = Role.VALUE if any(name in condition.reads for condition in conditions) else Role.ABSENT
        names = {name}  # a rename may apply to some records only, so the feature can go by any of these
        for step in self.steps:
            role = max(role, *map(step.role, names))
            names |= set(map(step.new_name, names))
        return role


def _check_types(names: Iterable[str], steps: Sequence[Operation], known: set[str]) -> None:
    for name in names:
        if not any(step.writes(name) for step in steps):
            written = [other for other in known if any(step.writes(other) for step in steps)]
            raise Error(f"--type names {name!r}, which the edit does not set", hint=did_you_mean(name, written))
