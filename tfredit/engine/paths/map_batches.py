"""The pass of a plan with `MapBatches`.

Its function is called first, in the caller's thread, with the records as the earlier operations leave them. Each chunk
then gets a plan of its own, in which `Returned` stores the results as any other would, on columns or in groups.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from tfredit import kernel
from tfredit.columns.batch import Batch
from tfredit.columns.draft import ColumnDraft
from tfredit.engine.flat import survey as surveys
from tfredit.engine.flat.batching import in_sizes
from tfredit.engine.flat.columns import Decoded
from tfredit.engine.flat.doubts import columns_beyond_doubt
from tfredit.engine.flat.survey import TableTypes, TypesTooNarrow, check_headings
from tfredit.engine.flat.to_arrow import arrow_schema, record_batch
from tfredit.engine.flat.to_numpy import to_arrays
from tfredit.engine.flat.wanted import Wanted
from tfredit.engine.paths.editing import pieces_of_chunk
from tfredit.engine.paths.stream import Cores, OnColumns, Routed, map_chunks, route
from tfredit.engine.plan import Plan
from tfredit.engine.scan import Picked
from tfredit.engine.tally import Tally
from tfredit.errors import Error, did_you_mean
from tfredit.kernel.types import Test
from tfredit.ops.interfaces import RunsOnColumns
from tfredit.ops.map.operation import MapBatches
from tfredit.ops.map.returned import Returned, check_rounding, checked_columns, joined_columns, new_floats
from tfredit.ops.operation import DELETED, UNMATCHED, Operation, Verdict
from tfredit.ops.where import Where, call
from tfredit.records.draft import Draft
from tfredit.records.frames.reader import Chunk, ShardReader
from tfredit.threads import threaded_map

# Chunks wait until they fill so many batches, since the last one is short, or take as many bytes as a survey.
_BATCHES_AT_ONCE = 4


class _Input(NamedTuple):
    plan: Plan
    batch: Batch  # as it was read
    picked: Picked
    decoded: Decoded


def routed_batches(
    plan: Plan, readers: Sequence[ShardReader], index: int, cores: Cores, on_columns: OnColumns
) -> Generator[Routed, None, None]:
    if plan.where and plan.where.functions:
        raise Error("with MapBatches, the edit's where cannot be a function", hint="Give it to MapBatches itself.")
    with ExitStack() as stack:

        def staged(function: Callable[..., Any], items: Iterable[Any], threads: int) -> Iterator[Any]:
            return stack.enter_context(closing(threaded_map(lambda item: function(*item), items, threads)))

        read = map_chunks(lambda chunk, first: (plan, Batch(chunk, first)), readers, index, cores)
        items: Iterator[tuple[Plan, Batch]] = stack.enter_context(closing(read))
        for number, operation in enumerate(plan.operations):
            if isinstance(operation, MapBatches):
                wanted = Wanted(operation.columns)
                threads = 1 if operation.where and operation.where.functions else cores.threads
                items = _called(operation, number, wanted, staged(partial(_input, number, wanted), items, threads))
        yield from staged(
            lambda own, batch: route(own, batch.chunk, batch.index, on_columns, batch), items, cores.threads
        )


def _input(number: int, wanted: Wanted, plan: Plan, batch: Batch) -> _Input:
    chunk, earlier, where = batch.chunk, plan.operations[:number], plan.operations[number].where
    passed_over = set(chunk.adapter.protected(chunk) if chunk.adapter else ())
    edited = batch
    if plan.where:
        passed_over |= _run(Plan([_Unless(plan.where)]), batch)[1]
    if earlier or where:
        frames, gone = _run(Plan([*earlier, *([_Unless(where)] if where else [])], plan.where), batch)
        passed_over |= gone
        if earlier:
            edited = Batch(_in_place_of(chunk, frames, gone), batch.index)
    records = [each for each in range(len(batch)) if each not in passed_over] if passed_over else range(len(batch))
    picked = Picked(edited, records, None if wanted.is_all else wanted.__contains__)
    return _Input(plan, batch, picked, columns_beyond_doubt(picked) if records else {})


def _run(plan: Plan, batch: Batch) -> tuple[bytes, set[int]]:
    """The frames after `plan`, and the records that it deletes."""
    plan.allowance.spend(None)
    pieces = list(pieces_of_chunk(plan, batch.chunk, batch.index, Tally(), on_columns=True))
    return b"".join(piece.frames() for piece in pieces), {record for piece in pieces for record in piece.deleted()}


def _in_place_of(chunk: Chunk, frames: bytes, gone: set[int]) -> Chunk:
    """With an empty record for each that is `gone`, so that the others keep their numbers."""
    edited = Chunk.of(frames)
    if gone:
        kept = map(edited.payload, range(edited.records))
        edited = Chunk.of(kernel.frame([b"" if each in gone else next(kept) for each in range(chunk.records)]))
    return chunk._replace(data=edited.data, offsets=edited.offsets)


class _Unless(Operation, RunsOnColumns):
    """Deletes what a condition does not pick, with none of the questions that `filter` asks."""

    edits_features = False

    def __init__(self, where: Where) -> None:
        super().__init__()
        self.where: Where = where

    def run(self, draft: Draft) -> Verdict:
        return UNMATCHED if self.where.holds(draft) else DELETED

    def run_columns(self, records: ColumnDraft) -> None:
        self.apply_columns(records.only(~self.where.holds_in(records)))

    def apply_columns(self, records: ColumnDraft) -> None:
        records.delete()

    def tests(self) -> tuple[Test, ...]:
        return ()


def _called(
    operation: MapBatches, number: int, wanted: Wanted, inputs: Iterable[_Input]
) -> Iterator[tuple[Plan, Batch]]:
    for group in _groups(operation, inputs):
        counts = [len(each.picked.records) for each in group]
        columns = _results(operation, wanted, group) if any(counts) else {}
        for each, (start, stop) in zip(group, pairwise(accumulate(counts, initial=0)), strict=True):
            records = each.picked.records
            positions = np.arange(len(records)) if isinstance(records, range) else np.array(records, np.int64)
            rows = {name: column[start:stop] for name, column in columns.items() if stop > start}
            operations = list(each.plan.operations)
            operations[number] = Returned(operation, positions + each.batch.chunk.position, rows)
            own = Plan(operations, each.plan.where, each.plan.spellings)
            own.allowance = each.plan.allowance
            yield own, each.batch


def _groups(operation: MapBatches, inputs: Iterable[_Input]) -> Iterator[list[_Input]]:
    """The first with any records is large enough to choose the types from."""
    group, count, size = list[_Input](), 0, 0
    for each in inputs:
        group.append(each)
        count, size = count + len(each.picked.records), size + len(each.batch.chunk.data)
        is_full = operation.survey and count >= _BATCHES_AT_ONCE * operation.size
        if is_full or size >= surveys.SURVEYED_BYTES or not count:
            yield group
            group, count, size = [], 0, 0
    yield group


def _results(operation: MapBatches, wanted: Wanted, group: Sequence[_Input]) -> dict[str, Any]:
    group = [each for each in group if each.picked.records]
    survey = operation.survey = operation.survey or _survey(operation, wanted, group)
    schema, results, counts = arrow_schema(survey.columns), [], list[int]()
    try:
        tables = [
            record_batch(survey.columns, schema, survey.checked(picked, decoded), len(picked.records))
            for _, _, picked, decoded in group
        ]
    except TypesTooNarrow as error:
        error.hint = "Leave it out with columns=, describe a list as in as_={name: 'int64[?]'}, or use ops.Map."
        raise
    for batch in in_sizes(tables, operation.size):
        try:
            results.append(checked_columns(call(operation.function, to_arrays(batch)), len(batch)))
        except Error as error:
            error.message += ", in the batch that starts here"
            chunk, record = [(each.batch.chunk, record) for each in group for record in each.picked.records][
                sum(counts)
            ]
            raise chunk.locate(error, record) from error.__cause__
        counts.append(len(batch))
    columns = joined_columns(results, counts)
    for name, column in columns.items():
        check_rounding(operation, name, column)
    operation.common_kinds = {**operation.common_kinds, **new_floats(operation, columns)}
    return columns


def _survey(operation: MapBatches, wanted: Wanted, group: Sequence[_Input]) -> TableTypes:
    survey = TableTypes(wanted, operation.descriptions)
    for each in group:
        survey.add(each.picked, each.decoded)
    for name in wanted.missing(survey.names()):
        similar = None if name in operation.common_kinds else did_you_mean(name, operation.common_kinds)
        hint = similar or f"Pick the records that do: where='has({name})'."
        raise Error(f"columns names {name!r}, which none of the first records has", hint=hint)
    if not survey.columns:
        raise Error("the first records have no feature that a column could hold", hint="Use ops.Map.")
    check_headings(survey.columns)
    return survey
