"""The pass that `schema` and `stats` share: the picked records, a chunk at a time, as one column for each feature."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple, Self, TypeVar

from tfredit import kernel
from tfredit.engine.checks import check_names
from tfredit.engine.executors.executor import Executor
from tfredit.engine.plan import Plan
from tfredit.engine.selection import picking_plan, select
from tfredit.engine.stream import Cores, pieces
from tfredit.engine.tally import Tally
from tfredit.errors import Error
from tfredit.kernel.types import LISTS, STEPS, Column
from tfredit.ops.where import WhereLike
from tfredit.records.census import NO_RECORD, placed_draft
from tfredit.records.messages import Feature, kind_of, steps_of, values_of
from tfredit.records.reader import Chunk, ShardReader
from tfredit.storage.discovery.datasets import Shard
from tfredit.storage.progress import Advance, Progress, meter
from tfredit.threads import threaded_map

MAX_FEATURES = 50_000

_VALUES_AT_ONCE = 1 << 16
_MAX_THREADS = 2  # summing up is the slower part, so more would only hold more chunks


class Batch(NamedTuple):
    records: int
    columns: list[Column]  # a key and type may have several
    disputed: dict[str, str]  # as in records.forms


class Summary:
    """What a survey has seen so far. Those of shards merge, in order, so `jobs` never changes the result."""

    def __init__(self) -> None:
        self.records = 0

    def add(self, batch: Batch) -> None:
        self.records += batch.records

    def merge(self, other: Self) -> None:
        self.records += other.records


S = TypeVar("S", bound=Summary)


class _Task(NamedTuple):
    reader: ShardReader
    first_index: int = 0


def summarise(
    new_summary: Callable[[], S],
    shards: Sequence[Shard],
    where: WhereLike,
    jobs: int | None,
    progress: Progress | None,
    cluster: str | None = None,
) -> S:
    """The summary of all records that `where` picks. `new_summary` must be picklable."""
    readers = [ShardReader(shard) for shard in shards]
    plan = picking_plan(where, readers)
    tasks, advance = [_Task(reader) for reader in readers], meter(progress, shards)
    executor = Executor(jobs, cluster, plan)
    parts = executor.map_numbered(_summarise, (plan, new_summary), tasks, shards, advance, lambda part: part[0])
    total, summary = Tally(), new_summary()
    with closing(parts):
        for tally, part in parts:
            total += tally
            summary.merge(part)
    if plan:
        check_names(plan, total)
    return summary


def summarise_first(
    summary: Summary, limit: int, shards: Sequence[Shard], where: WhereLike, progress: Progress | None
) -> bool:
    """Add the first `limit` picked records to `summary`. Returns whether there are more."""
    with closing(select([ShardReader(shard) for shard in shards], where, Cores(), meter(progress, shards))) as stream:
        for chunk, _, records in stream:
            room = limit - summary.records
            summary.add(batch_of(chunk, records[:room]))
            if len(records) > room:
                return True
    return False


def _summarise(
    shared: tuple[Plan | None, Callable[[], S]], task: _Task, cores: Cores, advance: Advance
) -> tuple[Tally, S]:
    (plan, new_summary), tally = shared, Tally()
    summary = new_summary()
    with (
        closing(_picks(plan, task, cores, tally, advance)) as picks,
        closing(threaded_map(lambda pick: batch_of(*pick), picks, min(cores.threads, _MAX_THREADS))) as batches,
    ):
        for batch in batches:
            summary.add(batch)
    return tally, summary


def _picks(
    plan: Plan | None, task: _Task, cores: Cores, tally: Tally, advance: Advance
) -> Generator[tuple[Chunk, Sequence[int]], None, None]:
    if plan:
        with closing(pieces(plan, [task.reader], task.first_index, cores, tally, advance)) as stream:
            yield from ((piece.chunk, [record for record, _ in piece.changed()]) for piece in stream)
        return
    for chunk in task.reader.chunks():
        yield chunk, range(chunk.records)
        advance(chunk.stored_size)


def batch_of(chunk: Chunk, records: Sequence[int]) -> Batch:
    """The columns of these `records` of the chunk."""
    data, offsets = chunk.data, chunk.offsets
    if len(records) < chunk.records:
        data = bytearray().join([chunk.frames(record, record + 1) for record in records])
        offsets = kernel.scan(data)[0]
    layout = kernel.Layout(data, offsets)
    left_over = layout.project(None, NO_RECORD, 0, 0, False)
    columns: dict[tuple[int, str, str | None], tuple[list[int], bytearray]] = {}
    disputed: dict[str, str] = {}
    for group in sorted(left_over.noncanonical):
        draft = placed_draft(chunk, records[left_over.firsts[group]], 0, left_over.payloads[group], noncanonical=True)
        disputed |= draft.disputed
        for section, name, entry in draft.entries():
            if section == LISTS:
                columns.setdefault((section, name, STEPS), ([], bytearray()))[0].append(len(entry.feature))
            for feature in steps_of(entry):
                lengths, features = columns.setdefault((section, name, kind_of(feature)), ([], bytearray()))
                lengths.append(len(values_of(feature)))
                features += feature.SerializeToString()
    return Batch(len(records), [*layout.columns(), *(Column(*key, *parts) for key, parts in columns.items())], disputed)


def count_lengths(column: Column) -> Counter[int]:
    lengths = column.lengths
    # Equal to itself shifted by one, so all are the same: much quicker than counting.
    return Counter({lengths[0]: len(lengths)}) if lengths[1:] == lengths[:-1] else Counter(lengths)


def value_runs(column: Column) -> Iterator[list[Any]]:
    """The values of a column, so many at a time that one huge record does not become one huge list."""
    feature = Feature.FromString(column.features)
    values = getattr(feature, field).value if (field := feature.WhichOneof("kind")) else ()
    return (list(values[start : start + _VALUES_AT_ONCE]) for start in range(0, len(values), _VALUES_AT_ONCE))


def check_feature_count(count: int, hint: str) -> None:
    if count > MAX_FEATURES:
        raise Error(f"the records have more than {MAX_FEATURES:,} different features, which is the limit", hint=hint)
