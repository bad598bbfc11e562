"""A list of operations, and what follows from the features that they read and write."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

from tfredit import kernel
from tfredit.columns.batch import Batch
from tfredit.columns.sampling import census_of, first_batches
from tfredit.engine.describing import describe, first_values, overridden
from tfredit.engine.first_look import FirstLook
from tfredit.engine.pace import Allowance
from tfredit.engine.spellings import Spellings
from tfredit.errors import Error, did_you_mean
from tfredit.expr import Condition, Formula
from tfredit.kernel.types import CONTEXT, DELETE, Removal, Role, Splice
from tfredit.ops.interfaces import DependsOnPlan, Redescribes, RemovesNames, RunsOnColumns, name_after
from tfredit.ops.items.removal import ItemRemoval
from tfredit.ops.map import MapBytes
from tfredit.ops.operation import UNMATCHED, Operation, Verdict
from tfredit.ops.patch import Patch
from tfredit.ops.sequences import with_new_members
from tfredit.ops.where import Where
from tfredit.records.census import Census, common_kinds, names_in
from tfredit.records.descriptions import Description, Descriptions
from tfredit.records.draft import Draft
from tfredit.records.reader import ShardReader
from tfredit.records.values import Kind

# For each step that had something to say about a record: its number, its verdict and whether it changed the record.
Trace: TypeAlias = tuple[tuple[int, Verdict, bool], ...]

T = TypeVar("T")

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
        self.reads_features = any(each.functions for each in wheres) or reads
        self.runs_on_columns = not self.runs_python and all(isinstance(each, RunsOnColumns) for each in operations)
        self.features = None if self.runs_python else self.role  # A function needs whole records.
        self.allowance = Allowance()
        self._roles: dict[str, Role] = {}
        self._decisions: dict[str, dict[bytes, Any]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Plan, (self.operations, self.where, self.spellings)

    def for_input(
        self, types: Mapping[str, Kind], readers: Sequence[ShardReader], as_: Mapping[str, str] | None = None
    ) -> Plan:
        """This plan as an edit of these shards, unless their first records show it to be a mistake."""
        batches = self._first_batches(readers)
        census = census_of(batches)
        descriptions = describe(readers, as_, self._reads, batches)
        has_own = any(operation.as_ for operation in self.operations)
        plan = self.bound(
            types,
            _with_stated(census, batches),
            descriptions,
            first_values(batches, lambda name: True) if has_own else {},
        )
        look = FirstLook(plan.operations, plan.where, batches, census)
        look.check_constants()
        return Plan(plan.operations, plan.where, look.spellings(any(reader.shard.size is None for reader in readers)))

    def bound_to(self, readers: Sequence[ShardReader], as_: Mapping[str, str] | None) -> Plan:
        """This plan, which has no operations, for reading these shards."""
        batches = self._first_batches(readers) or list(first_batches(readers))
        return self.bound({}, census_of(batches), describe(readers, as_, self._reads, batches))

    def _first_batches(self, readers: Sequence[ShardReader]) -> list[Batch]:
        needs_sample = self.reads_features if self.maps_payloads else self.needs_examples
        batches = list(first_batches(readers)) if needs_sample else []
        if batches and (adapter := batches[0].chunk.adapter):
            from tfredit.engine.adapting import check_against

            check_against(adapter, self)
        return batches

    def bound(
        self,
        types: Mapping[str, Kind],
        sample: Census,
        descriptions: Descriptions | None = None,
        values: Mapping[str, list[bytes]] | None = None,
    ) -> Plan:
        """This plan for an input whose first records have this census, and these `first_values`."""
        known = names_in(sample)
        self.check_names(known)
        for names, writers in [
            (types, self.operations),
            *((operation.types, [operation]) for operation in self.operations),
        ]:
            _check_types(names, writers, known)
        kinds, descriptions, values = common_kinds(sample), descriptions or {}, values or {}
        where = self.where and self.where.described(descriptions)
        operations: list[Operation] = []
        for number, operation in enumerate(self.operations, 1):
            _check_described(operation, kinds)
            operation = operation.described(overridden(descriptions, operation.as_, values))
            if isinstance(operation, DependsOnPlan):
                operation = operation.among(operations, self.operations[number:], self.where is not None)
            operations.append(operation := operation.bound(types, kinds))
            _refuse_unknown(operation)
            kinds, values = _renamed(kinds, operation) | operation.types, _renamed(values, operation)
            descriptions = _descriptions_after(operation, is_for_all=not (where or operation.where))
        return Plan(operations, where)

    def descriptions(self) -> tuple[Descriptions, Descriptions]:
        """Those of the features before and after a bound plan, in a record that it changes."""
        if not self.operations:
            return {}, {}
        return self.operations[0].descriptions, _descriptions_after(self.operations[-1], is_for_all=True)

    def described_output(self) -> Descriptions:
        after = self.descriptions()[1]
        return with_new_members(after, list(after))

    def packed(self) -> Descriptions:
        """The features that bound operations make raw arrays of, reshape or widen: a record states none of it."""
        packed: dict[str, Description] = {}
        for operation in self.operations:
            packed = {name_after(operation, name): each for name, each in packed.items()}
            after = operation.descriptions_after() if isinstance(operation, Redescribes) else {}
            for name, new in after.items():
                if (old := operation.descriptions.get(name)) == new:
                    continue
                is_reshaped = old and old.source == "tfds" and new == old._replace(shape=new.shape, dtype=new.dtype)
                if new.storage in ("raw", "zlib") or is_reshaped:
                    packed[name] = new
                else:
                    packed.pop(name, None)
        return packed

    def check_names(self, known: set[str]) -> None:
        for expression in self.expressions:
            expression.check_names(known)

    @cached_property
    def selector(self) -> kernel.Selector:
        # A record that every step's tests rule out is changed by none, so each test is right about the original.
        return kernel.Selector(
            [self.where.tests] if self.where else [operation.tests() for operation in self.operations]
        )

    def role(self, name: str) -> Role:
        """How much of this feature the plan needs to see."""
        known = self._roles = self._roles if len(self._roles) < _MAX_REMEMBERED_ROLES else {}
        return known[name] if name in known else known.setdefault(name, self._role(name))

    def only_cuts(self, name: str) -> bool:
        """Whether all that it can do to this feature is to remove steps or objects."""
        others = [each for each in self.operations if not isinstance(each, ItemRemoval)]
        return not self.runs_python and not any(isinstance(each, Patch) or each.role(name) for each in others)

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

    def _reads(self, name: str) -> bool:
        return self.role(name) == Role.VALUE

    def _role(self, name: str) -> Role:
        conditions = self.where.conditions if self.where else ()
        role = Role.VALUE if self._reads_all or any(name in each.reads for each in conditions) else Role.ABSENT
        names = {name}  # a rename may apply to some records only, so the feature can go by any of these
        for operation in self.operations:
            role = max(role, *map(operation.role, names))
            names |= {name_after(operation, name) for name in names}
        return role


def _with_stated(census: Census, batches: Sequence[Batch]) -> Census:
    """A schema gives the types of the fields that the first records lack."""
    kinds = adapter.kinds if batches and (adapter := batches[0].chunk.adapter) else {}
    return census + Counter({(CONTEXT, name, kind): 1 for name, kind in kinds.items()}) if kinds else census


def _renamed(by_name: Mapping[str, T], operation: Operation) -> dict[str, T]:
    """Under the old names too, which a record that the operation passes over keeps."""
    return {**by_name, **{new: each for name, each in by_name.items() if (new := name_after(operation, name)) != name}}


def _descriptions_after(operation: Operation, is_for_all: bool) -> Descriptions:
    after = operation.descriptions_after() if isinstance(operation, Redescribes) else operation.descriptions
    if not is_for_all:
        return _renamed(after, operation)
    kept = operation.names_after(set(after)) if isinstance(operation, RemovesNames) else None
    staying = {name: each for name, each in after.items() if name_after(operation, name) == name}
    moved = {name_after(operation, name): each for name, each in after.items() if name not in staying}
    return {name: each for name, each in (staying | moved).items() if kept is None or name in kept}


def _check_described(operation: Operation, known: Collection[str]) -> None:
    for name in operation.as_:
        if name not in known and operation.role(name) == Role.ABSENT and (hint := did_you_mean(name, known, 0.8)):
            raise Error(f"`as` names {name!r}, and the first records have no such feature", hint=hint)


def _refuse_unknown(operation: Operation) -> None:
    """A function or a patch says for itself what is to be stored."""
    is_exempt = operation.calls_function or isinstance(operation, Patch)
    for name, each in operation.descriptions.items():
        if each.form == "unknown" and operation.writes(name) and not is_exempt:
            if each.tfds_class is None:
                raise Error(f"the TFDS datasets describe {name} differently", hint="Edit them one at a time.")
            raise Error(
                f"{name} is a {each.tfds_class}, a TFDS feature whose layout tfredit does not know",
                hint=f"Say what it holds, as in --as {name}=float32[4] or --as {name}=bytes.",
            )


def _check_types(names: Iterable[str], operations: Sequence[Operation], known: set[str]) -> None:
    for name in names:
        if not any(operation.writes(name) for operation in operations):
            written = [other for other in known if any(operation.writes(other) for operation in operations)]
            raise Error(f"--type names {name!r}, which the edit does not set", hint=did_you_mean(name, written))
