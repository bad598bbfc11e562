"""A plan that is one `Map`, on small records: each feature that its function asks for is decoded once a chunk."""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from tfredit import kernel
from tfredit.columns.batch import Batch
from tfredit.columns.cells import to_cells
from tfredit.engine.paths.stream import Groups
from tfredit.engine.plan import Plan, Trace
from tfredit.kernel.types import CONTEXT, DELETE, Removal, Splice
from tfredit.ops.map.operation import Map
from tfredit.ops.operation import MATCHED
from tfredit.ops.where import call
from tfredit.records.descriptions import PLAIN
from tfredit.records.draft import Draft
from tfredit.records.messages import has_nan
from tfredit.records.python.lazy import ABSENT, LazyRecord, serialised_feature
from tfredit.records.values import KINDS, Kind

_MAX_RECORD_SIZE = 4096  # on average. Protobuf is quick with large values, and columns would only copy them again.
_MAX_NAMES = 100  # Each takes a pass over the records.

_UNCHANGED = None, (((0, MATCHED, False),), (), ()), (), 0
_CHANGED = ((0, MATCHED, True),)


def is_worth_it(plan: Plan, groups: Groups) -> bool:
    is_one_map = [type(each) for each in plan.operations] == [Map] and not (plan.where or plan.operations[0].where)
    return (
        is_one_map
        and not groups.noncanonical
        and sum(map(len, groups.payloads)) < _MAX_RECORD_SIZE * len(groups.payloads)
    )


def lazy_decider(
    operation: Any, groups: Groups, decision: Callable[[int, Draft, list[Splice] | Removal, Trace], Any]
) -> Callable[[int], Any]:
    """Gives what `decision` would make of the plan's run on a group's draft."""
    cells, function, new = _Cells(operation, groups), operation.function, object.__new__

    def decide_on(group: int) -> Any:
        record = new(LazyRecord)
        record._cells, record._row, record._lent, record.written = cells, group, {}, {}
        result = call(function, record)
        if result is not record or record.written is None:
            verdict, draft = operation.settle(record, result), record._draft
            splices = DELETE if verdict.deleted else draft.splices()
            return decision(group, draft, splices, ((0, verdict, not verdict.deleted and bool(splices)),))
        outcome, changes, size = [], (), 0
        for name, (kind, values) in record.written.items():
            old_kind, column = cells[name]
            value, old = serialised_feature(kind, values), old_kind and name
            # Only their bytes tell 0.0 from -0.0.
            if old is None or values != [*column[group]] or value != serialised_feature(kind, column[group]):
                outcome.append((CONTEXT, old, name, value))
                changes += ((CONTEXT, old, old_kind, name, kind),)  # type: ignore[assignment]
                size += len(value)
        return (outcome, (_CHANGED, changes, ()), (), size) if outcome else _UNCHANGED

    return decide_on


class _Cells(dict[str, tuple[Kind | None, list[Any]]]):
    def __init__(self, operation: Map, groups: Groups) -> None:
        self.kinds, self.descriptions = operation.kinds, operation.descriptions
        self.draft: Callable[[int], Draft] = partial(groups.draft, needs_examples=True)
        self._batch = Batch.of_frames(kernel.frame(groups.payloads))
        self._forms = Counter(name for _, name, _ in self._batch.canonical_census)
        self._not_plain = None, [None] * len(self._batch)

    def __missing__(self, name: str) -> tuple[Kind | None, list[Any]]:
        if not isinstance(name, str) or len(self) > _MAX_NAMES or self.descriptions.get(name, PLAIN).is_packed:
            return self._not_plain
        return self.setdefault(name, self._decoded(name))

    def _decoded(self, name: str) -> tuple[Kind | None, list[Any]]:
        if name not in self._forms:
            return None, [ABSENT] * len(self._batch)
        column = self._batch.columns(name.__eq__)[0]
        if self._forms[name] > 1 or column.section != CONTEXT or column.kind not in KINDS:
            return self._not_plain
        count, is_single = len(self._batch), column.offsets == memoryview(array("q", range(len(self._batch) + 1)))
        is_quick = is_single and column.bounds is None  # Tuples also spare the garbage collector.
        cells: list[Any] = list(zip(column.values)) if is_quick else to_cells([column], count)
        if column.kind == "float" and has_nan(column.values):
            cells = [None if values and has_nan(values) else values for values in cells]
        return column.kind, cells
