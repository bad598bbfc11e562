"""count: how many records there are, or how many a condition picks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from tfredit.engine.scan import Picked, Scan
from tfredit.ops.where import WhereLike
from tfredit.storage.discovery.datasets import Inputs, find_dataset
from tfredit.storage.progress import Progress


def count(
    inputs: Inputs,
    *,
    where: WhereLike = None,
    as_: Mapping[str, str] | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> int:
    """The number of records that `where` picks, with every checksum checked."""
    return sum(count_per_file(inputs, where=where, as_=as_, jobs=jobs, cluster=cluster, progress=progress).values())


def count_per_file(
    inputs: Inputs,
    *,
    where: WhereLike = None,
    as_: Mapping[str, str] | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> dict[str, int]:
    """Like `count`, by the path of each shard."""
    scan = Scan(find_dataset(inputs).shards, where, as_=as_)
    counts = list(scan.by_shard(_count, _total, jobs, cluster, progress))
    return dict(zip((shard.path for shard in scan.shards), counts, strict=True))


def _count(picked: Picked) -> int:
    return len(picked.records)


def _total(counts: Iterator[int]) -> int:
    return sum(counts)
