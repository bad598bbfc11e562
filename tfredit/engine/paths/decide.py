"""The Python part of a pass: running the plan once for each group of records that the kernel hands over."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias, cast

from google.protobuf.message import EncodeError

from tfredit.changes.schema import SchemaChange, schema_change
from tfredit.engine.paths.stream import Groups
from tfredit.engine.plan import Plan, Trace
from tfredit.engine.tally import Case, Tally
from tfredit.errors import Error
from tfredit.kernel import wire
from tfredit.kernel.types import DELETE, MAX_NEW_BYTES, CensusKey, Outcome, Removal, Splice
from tfredit.records.census import census_keys
from tfredit.records.draft import Draft
from tfredit.records.frames.sink import too_large

# A few small projected records, such as ten labels, come up in every chunk, and are decided on once for a shard.
_MAX_REMEMBERED = 256
_MAX_REMEMBERED_SIZE = 1024

# The outcome, what to count, the census of the record if it is deleted, and the size of its new values. One is made for
# each record, and a named tuple would cost more.
_Decision: TypeAlias = tuple[Outcome, Case, Sequence[CensusKey], int]


class Decisions(NamedTuple):
    """The outcomes of a run of groups. The group after them raised `failure`, or is still to be decided."""

    outcomes: list[Outcome]
    tally: Tally
    largest: int  # the most new bytes that one record gets
    failure: Error | None


def decide(plan: Plan, groups: Groups, start: int = 0) -> Decisions:
    """The outcomes of the groups from `start` on."""
    decider = _Decider(plan, groups)
    failure = decider.decide_from(start)
    return Decisions(decider.outcomes, decider.counted(), decider.largest, failure)


class _Decider:
    def __init__(self, plan: Plan, groups: Groups) -> None:
        self._plan, self._groups = plan, groups
        self._tally = Tally()
        self._cases: dict[Case, list[int]] = {}
        self.outcomes: list[Outcome] = []
        self.largest = 0

    def decide_from(self, start: int) -> Error | None:
        """Up to the last group, the first error, or the end of the room for new values."""
        plan, weights, cases, room = self._plan, self._groups.weights, self._cases, MAX_NEW_BYTES
        may_recur = not plan.places and not plan.runs_python and len(weights) <= _MAX_REMEMBERED
        decide_on: Callable[[int], _Decision] = self._recall if may_recur else self._run_plan
        if plan.runs_python:
            from tfredit.engine.paths.map_lazily import is_worth_it, lazy_decider

            if is_worth_it(plan, self._groups):
                decide_on = lazy_decider(plan.operations[0], self._groups, self._decision)
        last_case, count = None, [0]
        for group in range(start, len(weights)):
            try:
                outcome, case, deleted_features, size = decide_on(group)
            except (EncodeError, Error) as error:
                return error if isinstance(error, Error) else too_large()
            self.outcomes.append(outcome)
            if case != last_case:  # Comparing is quicker than hashing.
                last_case, count = case, cases.setdefault(case, [0])
            count[0] += weights[group]
            for feature in deleted_features:
                self._tally.deleted_census[feature] += weights[group]
            if size > self.largest:
                self.largest = size
            if (room := room - size) < 0:
                break
        return None

    def counted(self) -> Tally:
        for case, [records] in self._cases.items():
            self._tally.count(*case, records)
        return self._tally

    def _recall(self, group: int) -> _Decision:
        payload = self._groups.payloads[group]
        if len(payload) > _MAX_REMEMBERED_SIZE or group in self._groups.noncanonical:
            return self._run_plan(group)
        remembered = self._plan.decisions_in(self._groups.path)
        if payload in remembered:
            return cast(_Decision, remembered[payload])
        if len(remembered) > 2 * _MAX_REMEMBERED:
            remembered.clear()
        *_, size = decision = self._run_plan(group)
        if size <= _MAX_REMEMBERED_SIZE:
            remembered[payload] = decision
        return decision

    def _run_plan(self, group: int) -> _Decision:
        draft = self._groups.draft(group, self._plan.needs_examples)
        if group in self._groups.noncanonical:
            self._tally.census.update(census_keys(draft))
        return self._decision(group, draft, *self._plan.run(draft))

    def _decision(self, group: int, draft: Draft, splices: list[Splice] | Removal, trace: Trace) -> _Decision:
        plan, noncanonical = self._plan, self._groups.noncanonical
        touched = draft.touched() if len(plan.operations) > 1 else ()
        if splices is DELETE:
            return DELETE, (trace, (), touched), census_keys(draft) if plan.edits_features else (), 0
        changes: list[SchemaChange] = []
        size = 0
        for splice in splices:
            changes.append(schema_change(draft, splice))
            size += len(splice[3] or b"")
        outcome = wire.splice(draft.payload, splices) if splices and group in noncanonical else splices or None
        return outcome, (trace, tuple(changes), touched), (), size
