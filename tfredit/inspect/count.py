"""count: how many records there are, or how many a condition picks."""

from __future__ import annotations

from contextlib import closing
from typing import NamedTuple

from tfredit.engine.checks import check_names
from tfredit.engine.executors.executor import Executor
from tfredit.engine.plan import Plan
from tfredit.engine.selection import picking_plan
from tfredit.engine.stream import Cores, pieces
from tfredit.engine.tally import Tally
from tfredit.ops.where import WhereLike
from tfredit.records.reader import ShardReader
from tfredit.storage.discovery.datasets import Inputs, find_dataset
from tfredit.storage.progress import Advance, Progress, meter


class _Task(NamedTuple):
    reader: ShardReader
    first_index: int = 0


def count(
    inputs: Inputs,
    *,
    where: WhereLike = None,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> int:
    """The number of records that `where` picks, with every checksum checked."""
    return sum(count_per_file(inputs, where=where, jobs=jobs, cluster=cluster, progress=progress).values())


def count_per_file(
    inputs: Inputs,
    *,
    where: WhereLike = None,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> dict[str, int]:
    """Like `count`, by the path of each shard."""
    shards = find_dataset(inputs).shards
    readers = [ShardReader(shard) for shard in shards]
    plan = picking_plan(where, readers)
    tasks, advance = [_Task(reader) for reader in readers], meter(progress, shards)
    tallies = Executor(jobs, cluster, plan).map_numbered(_count, plan, tasks, shards, advance, lambda tally: tally)
    total, counts = Tally(), {}
    with closing(tallies):
        for tally, shard in zip(tallies, shards, strict=True):
            total += tally
            counts[shard.path] = tally.totals["matched" if plan else "read"]
    if plan:
        check_names(plan, total)
    return counts


def _count(plan: Plan | None, task: _Task, cores: Cores, advance: Advance) -> Tally:
    (reader, index), tally = task, Tally()
    if plan:
        for _ in pieces(plan, [reader], index, cores, tally, advance):
            pass
    else:
        for chunk in reader.chunks():
            tally.totals["read"] += chunk.records
            advance(chunk.stored_size)
    return tally
