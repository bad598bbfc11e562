"""The Python part of a pass: running the plan once for each group of records that the kernel hands over."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from google.protobuf.message import EncodeError

from tfredit import kernel
from tfredit.changes.schema import SchemaChange, schema_change
from tfredit.engine.plan import Plan
from tfredit.engine.stacking import decide_in_stacks
from tfredit.engine.tally import Case, Tally
from tfredit.errors import Error
from tfredit.kernel import wire
from tfredit.kernel.types import DELETE, Outcome, Projection
from tfredit.records.census import census_keys
from tfredit.records.draft import Draft
from tfredit.records.forms import open_draft
from tfredit.records.reader import Chunk
from tfredit.records.sink import too_large

# An edit can make small records large, so the new values of a chunk are held only this many bytes at a time.
MAX_NEW_BYTES = 16 * 1024 * 1024

# A few small slim records, such as ten labels, come up in every chunk, and are decided on once for a shard.
_MAX_REMEMBERED = 256
_MAX_REMEMBERED_SIZE = 1024


class Batch(NamedTuple):
    """What is needed to decide on the groups of one chunk, in any process."""

    payloads: list[bytes]
    firsts: Sequence[int]
    weights: Sequence[int]
    unusual: frozenset[int]
    path: str
    position: int
    first_index: int


class Projected(NamedTuple):
    chunk: Chunk
    first_index: int
    layout: kernel.Layout
    projection: Projection

    def batch(self) -> Batch:
        _, payloads, firsts, weights, unusual = self.projection
        return Batch(payloads, firsts, weights, unusual, self.chunk.path, self.chunk.position, self.first_index)


class Decisions(NamedTuple):
    """The outcomes of a run of groups. The group after them raised `failure`, or is still to be decided."""

    outcomes: list[Outcome]
    tally: Tally
    largest: int  # the most new bytes that one record gets
    failure: Error | None


def project(plan: Plan, chunk: Chunk, index: int) -> Projected:
    layout = kernel.Layout(chunk.data, chunk.offsets, plan.needs_examples)
    projection = layout.project(plan.roles(layout.keys), plan.selector, index, chunk.position, not plan.places)
    return Projected(chunk, index, layout, projection)


def decide(plan: Plan, batch: Batch, start: int = 0) -> Decisions:
    """The outcomes of the groups from `start` on."""
    payloads, firsts, weights, unusual, path, position, index = batch
    tally, failure, stop = Tally(), None, len(payloads)
    outcomes: list[Outcome] = [None] * len(payloads)
    cases: Counter[Case] = Counter()
    remaining: Sequence[int] = range(start, stop)
    room: float = MAX_NEW_BYTES
    largest = 0
    for stack in decide_in_stacks(plan, payloads, weights, path) if start == 0 else ():
        if len(stack.groups) == len(payloads):
            outcomes, remaining = stack.outcomes, ()
        else:
            for group, outcome in zip(stack.groups, stack.outcomes, strict=True):
                outcomes[group] = outcome
            remaining = sorted(set(remaining).difference(stack.groups))
        cases += stack.cases
        largest, room = max(largest, stack.largest), math.inf  # its later groups are counted, so it cannot stop early
    remembers = not plan.places and not plan.runs_python and len(payloads) <= _MAX_REMEMBERED
    remembered = plan.decisions_in(path)
    if len(remembered) > _MAX_REMEMBERED:
        remembered.clear()
    try:
        for group in remaining:
            payload = payloads[group]
            may_recur = remembers and len(payload) <= _MAX_REMEMBERED_SIZE and group not in unusual
            decision = remembered.get(payload) if may_recur else None
            if decision is None:
                if group in unusual:
                    draft = open_draft(payload) if plan.needs_examples else Draft(b"")
                    tally.census.update(census_keys(draft))
                else:
                    draft = Draft(payload)
                draft.file, draft.position, draft.index = path, position + firsts[group], index + firsts[group]
                decision = _decide_on(plan, draft, group in unusual)
                if may_recur and decision[3] <= _MAX_REMEMBERED_SIZE:
                    remembered[payload] = decision
            outcomes[group], case, deleted_features, size = decision
            cases[case] += weights[group]
            for feature in deleted_features:
                tally.deleted_census[feature] += weights[group]
            if size > largest:
                largest = size
            if (room := room - size) < 0:
                stop = group + 1
                break
    except (EncodeError, Error) as error:
        failure, stop = error if isinstance(error, Error) else too_large(), group
    for case, records in cases.items():
        tally.count(*case, records)
    tally.marks = {number: set(marks) for number, step in enumerate(plan.steps) if (marks := step.take_marks())}
    return Decisions(outcomes[start:stop], tally, largest, failure)


def _decide_on(plan: Plan, draft: Draft, is_unusual: bool) -> tuple[Outcome, Case, Sequence[Any], int]:
    """The outcome, what to count, the census of the record if it is deleted, and the size of its new values."""
    splices, trace = plan.run(draft)
    touched = draft.touched() if len(plan.steps) > 1 else ()
    if splices is DELETE:
        return DELETE, (trace, (), touched), census_keys(draft) if plan.edits_features else (), 0
    changes: tuple[SchemaChange, ...] = ()
    size = 0
    for splice in splices:
        changes += (schema_change(draft, splice),)
        size += len(splice[3] or b"")
    outcome = wire.splice(draft.payload, splices) if splices and is_unusual else splices or None
    return outcome, (trace, changes, touched), (), size
