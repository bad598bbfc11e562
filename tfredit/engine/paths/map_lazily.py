"""A plan that is one `Map`, whose records are deserialised only if the function needs that."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tfredit.engine.paths.stream import Groups
from tfredit.engine.plan import Plan, Trace
from tfredit.kernel import Lookup
from tfredit.kernel.types import CONTEXT, DELETE, Removal, Splice
from tfredit.ops.map.operation import Map
from tfredit.ops.operation import MATCHED
from tfredit.ops.where import call
from tfredit.records.draft import Draft
from tfredit.records.python.lazy import LazyRecord, serialised_feature

_UNCHANGED = None, (((0, MATCHED, False),), (), ()), (), 0
_CHANGED = ((0, MATCHED, True),)


def is_worth_it(plan: Plan, groups: Groups) -> bool:
    is_one_map = [type(each) for each in plan.operations] == [Map] and not (plan.where or plan.operations[0].where)
    return is_one_map and not groups.noncanonical


def lazy_decider(
    operation: Any, groups: Groups, decision: Callable[[int, Draft, list[Splice] | Removal, Trace], Any]
) -> Callable[[int], Any]:
    """Gives what `decision` would make of the plan's run on a group's draft."""
    function, kinds, descriptions = operation.function, operation.kinds, operation.descriptions
    payloads, firsts, _, _, path, position, index = groups
    looking_up = LazyRecord.looking_up

    def decide_on(group: int) -> Any:
        first = firsts[group]
        record = looking_up(Lookup(payloads[group]), (path, position + first, index + first), kinds, descriptions)
        result = call(function, record)
        if result is not record or record.written is None:
            verdict, draft = operation.settle(record, result), record._draft
            splices = DELETE if verdict.deleted else draft.splices()
            return decision(group, draft, splices, ((0, verdict, not verdict.deleted and bool(splices)),))
        outcome, changes, size = [], (), 0
        for name, (kind, values) in record.written.items():
            old_kind, old_values = record.stored[name]  # type: ignore[misc]
            value, old = serialised_feature(kind, values), old_kind and name
            # Only their bytes tell 0.0 from -0.0.
            if old is None or values != old_values or value != serialised_feature(kind, old_values):
                outcome.append((CONTEXT, old, name, value))
                changes += ((CONTEXT, old, old_kind, name, kind),)  # type: ignore[assignment]
                size += len(value)
        return (outcome, (_CHANGED, changes, ()), (), size) if outcome else _UNCHANGED

    return decide_on
