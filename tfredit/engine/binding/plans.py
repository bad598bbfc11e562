"""Binding a plan to an input: each operation learns the types and descriptions of the features as they reach it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import TypeVar

from tfredit.columns.batch import Batch
from tfredit.columns.sampling import census_of, first_batches
from tfredit.engine.binding.describing import describe, first_values, overridden
from tfredit.engine.binding.first_look import FirstLook
from tfredit.engine.plan import Plan
from tfredit.errors import Error, did_you_mean
from tfredit.kernel.types import CONTEXT, LISTS, Role
from tfredit.ops.interfaces import AddsFeatureLists, DependsOnPlan, Redescribes, RemovesNames, name_after
from tfredit.ops.operation import Operation
from tfredit.records.census import Census, common_kinds, names_in
from tfredit.records.descriptions import Descriptions
from tfredit.records.frames.reader import ShardReader
from tfredit.records.values import Kind

T = TypeVar("T")


def bound_for_edit(
    plan: Plan, types: Mapping[str, Kind], readers: Sequence[ShardReader], as_: Mapping[str, str] | None
) -> Plan:
    """The plan as an edit of these shards, unless their first records show it to be a mistake."""
    batches = _first_batches(plan, readers)
    census = census_of(batches)
    descriptions = describe(readers, as_, partial(_reads, plan), batches)
    has_own = any(operation.as_ for operation in plan.operations)
    values = first_values(batches, lambda name: True) if has_own else {}
    plan = _bound(plan, types, _with_stated(census, batches), descriptions, values)
    look = FirstLook(plan.operations, plan.where, batches, census)
    look.check_constants()
    return Plan(plan.operations, plan.where, look.spellings(any(reader.shard.size is None for reader in readers)))


def bound_for_scan(plan: Plan, readers: Sequence[ShardReader], as_: Mapping[str, str] | None) -> Plan:
    """The plan, which has no operations, for reading these shards."""
    batches = _first_batches(plan, readers) or list(first_batches(readers))
    return _bound(plan, {}, census_of(batches), describe(readers, as_, partial(_reads, plan), batches), {})


def _first_batches(plan: Plan, readers: Sequence[ShardReader]) -> list[Batch]:
    needs_sample = plan.reads_features if plan.maps_payloads else plan.needs_examples
    batches = list(first_batches(readers)) if needs_sample else []
    if batches and (adapter := batches[0].chunk.adapter):
        from tfredit.engine.paths.adapting import check_against

        check_against(adapter, plan)
    return batches


def _bound(
    plan: Plan, types: Mapping[str, Kind], sample: Census, descriptions: Descriptions, values: Mapping[str, list[bytes]]
) -> Plan:
    """The plan for an input whose first records have this census, and these `first_values`."""
    known = names_in(sample)
    plan.check_names(known)
    for names, writers in [
        (types, plan.operations),
        *((operation.types, [operation]) for operation in plan.operations),
    ]:
        _check_types(names, writers, known)
    kinds, lists = common_kinds(sample), {name: section for section, name, _ in sample if section == LISTS}
    where = plan.where and plan.where.described(descriptions)
    operations: list[Operation] = []
    for number, operation in enumerate(plan.operations, 1):
        _check_described(operation, kinds)
        operation = operation.described(overridden(descriptions, operation.as_, values))
        if isinstance(operation, DependsOnPlan):
            operation = operation.among(operations, plan.operations[number:], plan.where is not None)
        if isinstance(operation, AddsFeatureLists):
            operation = operation.beside(lists)
        operations.append(operation := operation.bound(types, kinds))
        _refuse_unknown(operation)
        kinds, values = {**_renamed(kinds, operation), **operation.kinds_made()}, _renamed(values, operation)
        lists = _renamed(lists, operation)
        descriptions = _descriptions_after(operation, is_for_all=not (where or operation.where))
    return Plan(operations, where)


def descriptions_around(plan: Plan) -> tuple[Descriptions, Descriptions]:
    """Those of the features before and after a bound plan, in a record that it changes."""
    if not plan.operations:
        return {}, {}
    return plan.operations[0].descriptions, _descriptions_after(plan.operations[-1], is_for_all=True)


def _reads(plan: Plan, name: str) -> bool:
    return plan.role(name) == Role.VALUE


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
    for name, each in operation.descriptions.items():
        if each.form == "unknown" and operation.writes(name) and not operation.is_opaque:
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
