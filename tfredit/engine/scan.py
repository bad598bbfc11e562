"""The pass of every command that only reads: the records that a condition picks, a chunk at a time."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar, overload

from tfredit.columns.batch import Batch, Features
from tfredit.engine.binding.describing import describe, stated_descriptions
from tfredit.engine.binding.plans import bound_for_scan
from tfredit.engine.checks.approval import check_names
from tfredit.engine.executors.executor import Executor
from tfredit.engine.paths.stream import Cores, Groups, Routed, map_chunks, run_plan
from tfredit.engine.plan import Plan
from tfredit.engine.tally import Tally
from tfredit.errors import Error
from tfredit.kernel.types import Column
from tfredit.ops.where import Where, WhereLike
from tfredit.records.census import census_keys
from tfredit.records.descriptions import Descriptions
from tfredit.records.draft import Draft
from tfredit.records.frames.reader import ShardReader
from tfredit.records.python.record import Record
from tfredit.storage.discovery.datasets import Inputs, find_dataset
from tfredit.storage.progress import Advance, Progress, meter
from tfredit.storage.store import Shard
from tfredit.threads import threaded_map

if TYPE_CHECKING:
    from tfredit.columns.sheet import Sheet

T = TypeVar("T")
R = TypeVar("R")


class Picked(NamedTuple):
    """The picked records of one chunk, with at least the features that the scan is for."""

    batch: Batch
    records: Sequence[int]  # by their number in the chunk
    features: Features

    def drafts(self) -> Iterator[Draft]:
        return self.batch.drafts(self.features, self.records)

    def columns(self) -> list[Column]:
        return self.batch.columns(self.features, self.records)

    def removable(self) -> Picked:
        """Without the records that an edit always keeps, such as the header of a TensorBoard log."""
        chunk = self.batch.chunk
        protected = set(chunk.adapter.protected(chunk) if chunk.adapter else ())
        return self._replace(records=[each for each in self.records if each not in protected]) if protected else self


class Scan:
    """A feature that `where` reads and no record has is an error, at the end of a pass."""

    def __init__(
        self,
        shards: Iterable[Shard | ShardReader],
        where: WhereLike = None,
        features: Features = None,
        as_: Mapping[str, str] | None = None,
    ) -> None:
        self.readers = [each if isinstance(each, ShardReader) else ShardReader(each) for each in shards]
        self.shards, self._features = [reader.shard for reader in self.readers], features
        self._plan, self._as = Plan([], Where.of(where)), as_
        if self._plan.needs_examples or as_:
            self._plan = bound_for_scan(self._plan, self.readers, as_)

    @cached_property
    def descriptions(self) -> Descriptions:
        """Of the features that the scan is for. Ask before the pass, which uses up a pipe."""
        return describe(self.readers, self._as, self._features, check_names=False)

    def batches(self, advance: Advance = lambda size: None) -> Generator[Picked, None, None]:
        """In order, and only as far as they are asked for."""
        return self.map(lambda picked: picked, 1, advance)

    def map(self, visit: Callable[[Picked], T], jobs: int | None, advance: Advance) -> Generator[T, None, None]:
        """What `visit` makes of each batch, in order. It runs ahead, on threads of this process."""
        tally, cores = Tally(), Executor(jobs, None, self._plan).cores
        yield from _visit(self._plan, self._features, visit, self.readers, 0, cores, tally, advance)
        check_names(self._plan, tally)

    def by_shard(
        self,
        visit: Callable[[Picked], T],
        gather: Callable[[Iterator[T]], R],
        jobs: int | None = None,
        cluster: str | None = None,
        progress: Progress | None = None,
    ) -> Generator[R, None, None]:
        """What `gather` makes of each shard's results of `map`, in order. Both may run in other processes."""
        tasks, total = [_Task(reader) for reader in self.readers], Tally()
        shared, advance = (self._plan, self._features, visit, gather), meter(progress, self.shards)
        executor = Executor(jobs, cluster, self._plan)
        with closing(
            executor.map_numbered(_gather, shared, tasks, self.shards, advance, lambda each: each[0])
        ) as parts:
            for tally, result in parts:
                total += tally
                yield result
        check_names(self._plan, total)


@overload
def read(
    inputs: Inputs, *, where: WhereLike = ..., as_: Mapping[str, str] | None = ..., raw: Literal[False] = ...
) -> Generator[Record, None, None]: ...
@overload
def read(
    inputs: Inputs, *, where: WhereLike = ..., as_: Mapping[str, str] | None = ..., raw: Literal[True]
) -> Generator[bytes, None, None]: ...
def read(
    inputs: Inputs, *, where: WhereLike = None, as_: Mapping[str, str] | None = None, raw: bool = False
) -> Generator[Record | bytes, None, None]:
    """The records of `inputs` that `where` picks, in order, with every checksum checked. `raw` ones are their bytes."""
    scan = Scan(find_dataset(inputs).shards, where, as_=as_)
    if raw:
        return (picked.batch.chunk.payload(record) for picked in scan.batches() for record in picked.records)
    return _records(scan, as_)


def _records(scan: Scan, as_: Mapping[str, str] | None) -> Generator[Record, None, None]:
    descriptions = stated_descriptions(scan.readers, as_)
    with closing(scan.batches()) as batches:
        yield from (Record._of(draft, {}, descriptions) for picked in batches for draft in picked.drafts())


class _Task(NamedTuple):
    reader: ShardReader
    first_index: int = 0


def _gather(
    shared: tuple[Plan, Features, Callable[[Picked], T], Callable[[Iterator[T]], R]],
    task: _Task,
    cores: Cores,
    advance: Advance,
) -> tuple[Tally, R]:
    (plan, features, visit, gather), tally = shared, Tally()
    with closing(_visit(plan, features, visit, [task.reader], task.first_index, cores, tally, advance)) as visited:
        return tally, gather(visited)


def _visit(
    plan: Plan,
    features: Features,
    visit: Callable[[Picked], T],
    readers: Sequence[ShardReader],
    index: int,
    cores: Cores,
    tally: Tally,
    advance: Advance,
) -> Generator[T, None, None]:
    def visited(batch: Batch, records: Sequence[int]) -> tuple[int, int, T]:
        return len(batch), batch.chunk.stored_size, visit(Picked(batch, records, features))

    cores = cores.for_readers(readers)
    with ExitStack() as stack:
        if plan.where:
            picks = stack.enter_context(closing(_picks(plan, features, readers, index, cores, tally)))
            results = threaded_map(lambda each: visited(*each), picks, cores.threads)
        else:
            results = map_chunks(
                lambda chunk, first: visited(Batch(chunk, first, features=features), range(chunk.records)),
                readers,
                index,
                cores,
            )
        for records, size, result in stack.enter_context(closing(results)):
            tally.totals["read"] += records
            yield result
            advance(size)


def _picks(
    plan: Plan, features: Features, readers: Sequence[ShardReader], index: int, cores: Cores, tally: Tally
) -> Generator[tuple[Batch, Sequence[int]], None, None]:
    def on_columns(plan: Plan, sheet: Sheet) -> Sequence[int]:
        from tfredit.engine.paths.on_columns import pick_on_columns

        return pick_on_columns(plan, sheet)

    with closing(run_plan(plan, readers, index, cores, on_columns, _ask)) as decided:
        for routed, answers in decided:
            tally.census.update(routed.batch.canonical_census)
            batch = routed.batch
            if batch.chunk.adapter or not plan.needs_examples:  # The condition has seen less than the visitor will.
                batch = Batch(batch.chunk, batch.index, features=features)
            yield batch, _members(routed, answers, tally) if answers else routed.computed


class _Answers(NamedTuple):
    """For a run of groups. The one after them raised `failure`."""

    holds: list[bool]
    tally: Tally
    failure: Error | None


def _ask(plan: Plan, groups: Groups) -> _Answers:
    assert plan.where
    holds, tally = [], Tally()
    try:
        for group in range(len(groups.payloads)):
            draft = groups.draft(group, plan.needs_examples)
            if group in groups.noncanonical:
                tally.census.update(census_keys(draft))
            holds.append(plan.where.holds(draft))
    except Error as error:
        return _Answers(holds, tally, error)
    return _Answers(holds, tally, None)


def _members(routed: Routed, answers: _Answers, tally: Tally) -> Sequence[int]:
    assert routed.projection
    if answers.failure:
        raise routed.batch.chunk.locate(answers.failure, routed.projection.firsts[len(answers.holds)])
    tally += answers.tally
    if all(answers.holds):
        return routed.admitted
    groups = map(routed.projection.group_of.__getitem__, routed.admitted)
    return list(compress(routed.admitted, map(answers.holds.__getitem__, groups)))
