"""The Python part of a pass: running the plan once for each group of records that the kernel hands over."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from google.protobuf.message import EncodeError

from tfredit import kernel
from tfredit.changes.schema import schema_change
from tfredit.engine.plan import Plan
from tfredit.engine.tally import Tally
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
    payloads, firsts, weights, unusual, path, position, index = batch
    tally, failure = Tally(), None
    outcomes: list[Outcome] = []
    cases: dict[Any, int] = {}
    new_bytes = largest = 0
    has_several_steps = len(plan.steps) > 1
    try:
        for group in range(start, len(payloads)):
            if group in unusual:
                draft = open_draft(payloads[group]) if plan.needs_examples else Draft(b"")
                tally.census.update(census_keys(draft))
            else:
                draft = Draft(payloads[group])
            draft.file, draft.position, draft.index = path, position + firsts[group], index + firsts[group]
            splices, trace = plan.run(draft)
            changes, size = [], 0
            outcome: Outcome = splices or None
            if splices is DELETE:
                if plan.edits_features:
                    tally.deleted_census.update(dict.fromkeys(census_keys(draft), weights[group]))
            elif splices:
                for splice in splices:
                    changes.append(schema_change(draft, splice))
                    size += len(splice[3] or b"")
                if group in unusual:
                    outcome = wire.splice(draft.payload, splices)
            outcomes.append(outcome)
            case = trace, tuple(changes), draft.touched() if has_several_steps else ()
            cases[case] = cases.get(case, 0) + weights[group]
            largest, new_bytes = max(largest, size), new_bytes + size
            if new_bytes > MAX_NEW_BYTES:
                break
    except EncodeError:
        failure = too_large()
    except Error as error:
        failure = error
    for (trace, changes_made, touched), records in cases.items():
        tally.count(trace, changes_made, touched, records)
    tally.marks = {(number, mark) for number, step in enumerate(plan.steps) for mark in step.take_marks()}
    return Decisions(outcomes, tally, largest, failure)
