"""The Python part of a pass: running the plan once for each group of records that the kernel hands over."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias, cast

from google.protobuf.message import EncodeError

from tfredit import kernel
from tfredit.changes.schema import SchemaChange, schema_change
from tfredit.engine.plan import Plan
from tfredit.engine.spellings import Searched
from tfredit.engine.stacking import decide_in_stacks
from tfredit.engine.tally import Case, Tally
from tfredit.errors import Error
from tfredit.kernel import wire
from tfredit.kernel.types import DELETE, CensusKey, Outcome, Projection
from tfredit.records.census import census_keys
from tfredit.records.draft import Draft
from tfredit.records.forms import open_draft
from tfredit.records.reader import Chunk
from tfredit.records.sink import too_large

# An edit can make small records large, so the new values of a chunk are held only this many bytes at a time.
MAX_NEW_BYTES = 16 * 1024 * 1024

# A few small projected records, such as ten labels, come up in every chunk, and are decided on once for a shard.
_MAX_REMEMBERED = 256
_MAX_REMEMBERED_SIZE = 1024

# The outcome, what to count, the census of the record if it is deleted, and the size of its new values. One is made for
# each record, and a named tuple would cost more.
_Decision: TypeAlias = tuple[Outcome, Case, Sequence[CensusKey], int]


class Batch(NamedTuple):
    """What is needed to decide on the groups of one chunk, in any process."""

    payloads: list[bytes]
    firsts: Sequence[int]
    weights: Sequence[int]
    noncanonical: frozenset[int]
    path: str
    position: int
    first_index: int
    searched: Searched


class Projected(NamedTuple):
    chunk: Chunk
    first_index: int
    layout: kernel.Layout
    projection: Projection
    searched: Searched

    def batch(self) -> Batch:
        _, payloads, firsts, weights, noncanonical = self.projection
        return Batch(
            payloads,
            firsts,
            weights,
            noncanonical,
            self.chunk.path,
            self.chunk.position,
            self.first_index,
            self.searched,
        )


class Decisions(NamedTuple):
    """The outcomes of a run of groups. The group after them raised `failure`, or is still to be decided."""

    outcomes: list[Outcome]
    tally: Tally
    largest: int  # the most new bytes that one record gets
    failure: Error | None


def project(plan: Plan, chunk: Chunk, index: int) -> Projected:
    layout = kernel.Layout(chunk.data, chunk.offsets, plan.needs_examples)
    projection = layout.project(plan.roles(layout.keys), plan.selector, index, chunk.position, not plan.places)
    searched = plan.spellings.search(chunk, layout, projection) if plan.spellings else Searched()
    return Projected(chunk, index, layout, projection, searched)


def decide(plan: Plan, batch: Batch, start: int = 0) -> Decisions:
    """The outcomes of the groups from `start` on."""
    decider = _Decider(plan, batch)
    stop, failure = decider.one_by_one(range(start, len(batch.payloads)) if start else decider.in_stacks())
    tally = decider.counted()
    if not start:
        tally.spellings.update(batch.searched.found)
        tally.totals["searched"] += batch.searched.records
    return Decisions(decider.outcomes[start:stop], tally, decider.largest, failure)


class _Decider:
    def __init__(self, plan: Plan, batch: Batch) -> None:
        self._plan, self._batch = plan, batch
        self._tally = Tally()
        self._cases: Counter[Case] = Counter()
        self._room: float = MAX_NEW_BYTES
        self.outcomes: list[Outcome] = [None] * len(batch.payloads)
        self.largest = 0

    def in_stacks(self) -> Sequence[int]:
        """Returns the groups that could not be stacked."""
        batch = self._batch
        left: Sequence[int] = range(len(batch.payloads))
        for stack in decide_in_stacks(self._plan, batch.payloads, batch.weights, batch.path):
            if len(stack.groups) == len(batch.payloads):
                self.outcomes, left = stack.outcomes, ()
            else:
                for group, outcome in zip(stack.groups, stack.outcomes, strict=True):
                    self.outcomes[group] = outcome
                left = sorted(set(left).difference(stack.groups))
            self._cases += stack.cases
            self.largest = max(self.largest, stack.largest)
            self._room = math.inf  # Groups to the end of the batch are counted now, so it cannot stop early.
        return left

    def one_by_one(self, groups: Sequence[int]) -> tuple[int, Error | None]:
        """Returns the group at which it stopped, for lack of room or with an error."""
        plan, weights, cases, room = self._plan, self._batch.weights, self._cases, self._room
        may_recur = not plan.places and not plan.runs_python and len(weights) <= _MAX_REMEMBERED
        decide_on = self._recall if may_recur else self._run_plan
        for group in groups:
            try:
                self.outcomes[group], case, deleted_features, size = decide_on(group)
            except (EncodeError, Error) as error:
                return group, error if isinstance(error, Error) else too_large()
            cases[case] += weights[group]
            for feature in deleted_features:
                self._tally.deleted_census[feature] += weights[group]
            if size > self.largest:
                self.largest = size
            if (room := room - size) < 0:
                return group + 1, None
        return len(weights), None

    def counted(self) -> Tally:
        for case, records in self._cases.items():
            self._tally.count(*case, records)
        for number, operation in enumerate(self._plan.operations):
            self._tally.marks.add(number, operation.take_marks())
        return self._tally

    def _recall(self, group: int) -> _Decision:
        payload = self._batch.payloads[group]
        if len(payload) > _MAX_REMEMBERED_SIZE or group in self._batch.noncanonical:
            return self._run_plan(group)
        remembered = self._plan.decisions_in(self._batch.path)
        if payload in remembered:
            return cast(_Decision, remembered[payload])
        if len(remembered) > 2 * _MAX_REMEMBERED:
            remembered.clear()
        *_, size = decision = self._run_plan(group)
        if size <= _MAX_REMEMBERED_SIZE:
            remembered[payload] = decision
        return decision

    def _run_plan(self, group: int) -> _Decision:
        plan, (payloads, firsts, _, noncanonical, path, position, index, _) = self._plan, self._batch
        if group in noncanonical:
            draft = open_draft(payloads[group]) if plan.needs_examples else Draft(b"")
            self._tally.census.update(census_keys(draft))
        else:
            draft = Draft(payloads[group])
        draft.file, draft.position, draft.index = path, position + firsts[group], index + firsts[group]
        splices, trace = plan.run(draft)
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
