"""count: how many records there are, or how many a condition picks."""

from __future__ import annotations

from contextlib import closing

from tfredit.engine.checks import check_names
from tfredit.engine.executors import Executor
from tfredit.engine.plan import Plan
from tfredit.engine.selection import picking_plan
from tfredit.engine.stream import Cores, pieces
from tfredit.engine.tally import Tally
from tfredit.kernel.types import Place
from tfredit.ops.where import WhereLike
from tfredit.records.reader import ShardReader
from tfredit.storage.datasets import Inputs, find_dataset
from tfredit.storage.progress import Advance, Progress, meter


def count(inputs: Inputs, *, where: WhereLike = None, jobs: int | None = None, progress: Progress | None = None) -> int:
    """The number of records that `where` picks, with every checksum checked."""
    return sum(count_per_file(inputs, where=where, jobs=jobs, progress=progress).values())


def count_per_file(
    inputs: Inputs, *, where: WhereLike = None, jobs: int | None = None, progress: Progress | None = None
) -> dict[str, int]:
    """Like `count`, by the path of each shard."""
    shards = find_dataset(inputs).shards
    readers = [ShardReader(shard) for shard in shards]
    plan = picking_plan(where, readers)
    executor, advance = Executor(jobs, bool(plan and plan.runs_python)), meter(progress, shards)
    total, counts = Tally(), {}
    if plan and (Place.INDEX in plan.places or (plan.runs_python and jobs is None)):
        tallies = (_count(plan, (reader, total.totals["read"]), executor.cores, advance) for reader in readers)
    else:
        tallies = executor.map(_count, plan, [(reader, 0) for reader in readers], shards, advance)
    with closing(tallies):
        for tally, shard in zip(tallies, shards, strict=True):
            total += tally
            counts[shard.path] = tally.totals["matched" if plan else "read"]
    if plan:
        check_names(plan, total)
    return counts


def _count(plan: Plan | None, task: tuple[ShardReader, int], cores: Cores, advance: Advance) -> Tally:
    (reader, index), tally = task, Tally()
    if plan:
        for _ in pieces(plan, [reader], index, cores, tally, advance):
            pass
    else:
        for chunk in reader.chunks():
            tally.totals["read"] += chunk.records
            advance(chunk.stored_size)
    return tally
