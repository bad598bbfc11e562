"""Deciding on many records with one call, for a plan that works value by value.

When every value differs, grouping saves nothing. But `x * 2` does the same to one list of a thousand values as to a
thousand records with one each. So records of one shape are stacked into a single Example, the operation edits that
like any other, and its new values are dealt back out.
"""

from __future__ import annotations

import operator
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any, NamedTuple

from tfredit import kernel
from tfredit.changes.schema import SchemaChange, schema_change
from tfredit.engine.plan import Plan
from tfredit.engine.tally import Case
from tfredit.errors import Error
from tfredit.kernel import wire
from tfredit.kernel.types import CONTEXT, Outcome, Role
from tfredit.ops.operation import Verdict
from tfredit.records.census import EVERY_RECORD
from tfredit.records.draft import Draft
from tfredit.records.messages import Feature, Message, kind_of, values_of

MIN_RECORDS = 32

_PACKED_NUMBER = {"float": re.compile(rb".{4}", re.DOTALL), "int64": re.compile(rb"[\x80-\xff]*[\x00-\x7f]")}
# What comes before one packed number in a Feature, by the field of its type and its size.
_HEADS = {field: [wire.delimited(field, wire.delimited(1, bytes(size)))[:4] for size in range(11)] for field in (2, 3)}


class Stacked(NamedTuple):
    groups: Sequence[int]
    outcomes: list[Outcome]
    cases: Counter[Case]  # how many records each happened to
    largest: int  # the most new bytes that one record gets


def decide_in_stacks(plan: Plan, payloads: list[bytes], weights: Sequence[int], path: str) -> Iterator[Stacked]:
    """The outcomes for those of `payloads` that can be stacked. The rest, and every error, are left to the caller."""
    if not plan.works_value_by_value or len(payloads) < MIN_RECORDS:
        return
    layout = _layout_of(payloads)
    if set(layout.census.values()) == {len(payloads)}:
        yield from _decide(plan, layout, range(len(payloads)), weights, path)
        return
    shapes = layout.project(bytes([Role.PLACEHOLDER]) * len(layout.keys), EVERY_RECORD, 0, 0, True)
    members: dict[int, list[int]] = {shape: [] for shape, size in enumerate(shapes.weights) if size >= MIN_RECORDS}
    for group, shape in enumerate(shapes.group_of):
        if shape in members:
            members[shape].append(group)
    for groups in members.values():
        layout = _layout_of([payloads[group] for group in groups])
        yield from _decide(plan, layout, groups, [weights[group] for group in groups], path)


def _layout_of(payloads: list[bytes]) -> kernel.Layout:
    frames = kernel.frame(payloads)
    return kernel.Layout(frames, kernel.scan(frames)[0])


def _decide(
    plan: Plan, layout: kernel.Layout, groups: Sequence[int], weights: Sequence[int], path: str
) -> Iterator[Stacked]:
    columns = layout.columns()
    if not columns or any(each.section != CONTEXT or each.lengths.count(1) != len(groups) for each in columns):
        return
    entries = (wire.entry(each.name, Feature.FromString(each.features).SerializeToString()) for each in columns)
    draft = Draft(wire.delimited(CONTEXT, b"".join(entries)))
    draft.file = path
    try:
        verdict = plan.operations[0].run_stacked(draft)
    except Error:
        return
    if verdict is None:
        return
    splices = draft.splices()
    outcomes: list[Any] = [None] * len(groups)
    differs, largest = [], 0
    for _, old, name, _ in splices:
        after = _one_feature_each(draft.features[name])
        before = [b""] * len(groups) if old is None else _one_feature_each(draft.original_entry(CONTEXT, old))
        differs.append(list(map(operator.ne, before, after)))
        outcomes = [
            (*(so_far or ()), (CONTEXT, old, name, new)) if is_new else so_far
            for so_far, new, is_new in zip(outcomes, after, differs[-1], strict=True)
        ]
        largest += max(map(len, after))
    yield Stacked(
        groups, outcomes, _cases(verdict, [schema_change(draft, each) for each in splices], differs, weights), largest
    )


def _cases(
    verdict: Verdict, changes: list[SchemaChange], differs: list[list[bool]], weights: Sequence[int]
) -> Counter[Case]:
    """`differs` says for each of `changes` in which records it changed the value."""
    patterns = list(zip(*differs, strict=True)) or [()] * len(weights)
    counts = Counter(patterns)
    for group in compress(range(len(weights)), map((1).__lt__, weights)):
        counts[patterns[group]] += weights[group] - 1
    cases: Counter[Case] = Counter()
    for pattern, records in counts.items():
        cases[((0, verdict, any(pattern)),), tuple(compress(changes, pattern)), ()] = records
    return cases


def _one_feature_each(stack: Message) -> list[bytes]:
    kind = kind_of(stack)
    if kind not in _PACKED_NUMBER:
        return [wire.delimited(1, wire.delimited(1, value)) for value in values_of(stack)]
    [holder] = wire.fields(stack.SerializeToString())
    [packed] = wire.fields(holder.body)
    heads = _HEADS[holder.number]
    return [heads[len(number)] + number for number in _PACKED_NUMBER[kind].findall(packed.body)]
