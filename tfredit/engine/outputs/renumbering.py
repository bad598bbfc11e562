"""What a plan does to the ids of a class feature as such, found by trying it on one record of each class."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from tfredit.engine.outputs.label_maps import assigns, for_one
from tfredit.engine.plan import Plan
from tfredit.errors import Error
from tfredit.expr import Condition, Formula
from tfredit.expr.constants import is_number
from tfredit.ops.boxes.relabel import BoxesRelabel
from tfredit.ops.interfaces import name_after
from tfredit.ops.items.operation import ItemOperation
from tfredit.ops.items.setting import Setting
from tfredit.ops.operation import Operation
from tfredit.ops.relabel.operation import Relabel
from tfredit.ops.set.operation import Set
from tfredit.records.draft import Draft
from tfredit.records.messages import SequenceExample, store
from tfredit.records.values import Word
from tfredit.sidecars.watch import Foreseen


def foresee(plan: Plan, key: str, count: int, files: Sequence[str]) -> Foreseen:
    """An operation that looks at more than the id and the file cannot be tried, and is left out."""
    name, trials, is_by_number, is_open = key, [], False, False
    shared = list(plan.where.conditions) if plan.where else []
    can_be_tried = not plan.runs_python and all(_reads_only(each, key, None) for each in shared)
    for operation in plan.operations:
        operation = for_one(operation, name)
        expressions = operation.expressions()
        if operation.writes(name):
            is_tried = can_be_tried and all(_reads_only(each, name, operation) for each in expressions)
            if is_tried:
                trials.append((operation, name))
                reads_id = any(each.reads for each in [*shared, *expressions])
                is_by_number |= (reads_id or not isinstance(operation, Set | Setting)) and not _gives_names(operation)
            is_open |= (
                assigns(operation) and (not is_tried or operation.verb == "update") and not _gives_names(operation)
            )
        name = name_after(operation, name)
    pairs: set[tuple[int, int]] = set()
    for file, old in ((file, old) for file in files for old in range(count)) if trials else ():
        with suppress(Error):  # The pass tells of it, if any record has that class.
            ids = [old]
            for operation, name in trials if not plan.where or plan.where.holds(_record(key, ids, file)) else ():
                operation.run(draft := _record(name, ids, file))
                kind, ids = draft.read(name)
                ids = ids if kind == "int64" and len(ids) == 1 else []
            pairs.update((old, new) for new in ids)
    return Foreseen(pairs, is_by_number, is_open)


def _reads_only(expression: Condition | Formula, name: str, operation: Operation | None) -> bool:
    reads = map(operation.resolve, expression.reads) if isinstance(operation, ItemOperation) else expression.reads
    return set(reads) <= {name} and expression.functions.isdisjoint(("index", "record", "digest", "step", "steps"))


def _gives_names(operation: Operation) -> bool:
    given: list[object] = []
    if isinstance(operation, Relabel | BoxesRelabel):
        given = [new for _, new in operation.pairs] + [0] * (isinstance(operation, Relabel) and bool(operation.offset))
    elif isinstance(operation, Set | Setting):
        given = [value for each in operation.assignments for value in each.constant or [0]]
    return bool(given) and all(
        not is_number(each.text) if isinstance(each, Word) else isinstance(each, str | bytes) for each in given
    )


def _record(name: str, ids: list[int], file: str) -> Draft:
    message = SequenceExample()
    store(message.context.feature[name], "int64", ids)
    draft = Draft(message.SerializeToString())
    draft.file = file
    return draft
