"""The pass that `schema` and `stats` share: each chunk is summarised on its own, and the summaries are merged."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from contextlib import closing
from functools import partial
from typing import Protocol, Self, TypeVar

from tfredit.engine.scan import Picked, Scan
from tfredit.errors import Error, did_you_mean
from tfredit.records.names import Pattern
from tfredit.storage.progress import Progress, meter

MAX_FEATURES = 50_000


class Summary(Protocol):
    """Chunks merge into their shard, and shards into the whole, always in order. So `jobs` never changes a result."""

    records: int

    def add(self, picked: Picked) -> None:
        """Called once, on a new summary."""

    def merge(self, other: Self) -> None: ...

    def compact(self) -> None:
        """Called before a shard's summary leaves its process."""


S = TypeVar("S", bound=Summary)


def summarise(
    new_summary: Callable[[], S], scan: Scan, jobs: int | None, progress: Progress | None, cluster: str | None = None
) -> S:
    """The summary of all records that `scan` picks. `new_summary` must be picklable."""
    visit, gather = partial(_of_chunk, new_summary), partial(_merged, new_summary)
    with closing(scan.by_shard(visit, gather, jobs, cluster, progress)) as shards:
        return gather(shards)


def summarise_first(new_summary: Callable[[], S], scan: Scan, limit: int, progress: Progress | None) -> tuple[S, bool]:
    """The summary of the first `limit` picked records, and whether there are more."""
    summary = new_summary()
    with closing(scan.batches(meter(progress, scan.shards))) as batches:
        for picked in batches:
            room = limit - summary.records
            summary.merge(_of_chunk(new_summary, picked._replace(records=picked.records[:room])))
            if len(picked.records) > room:
                return summary, True
    return summary, False


def _of_chunk(new_summary: Callable[[], S], picked: Picked) -> S:
    summary = new_summary()
    if len(picked.records):
        summary.add(picked)
    return summary


def _merged(new_summary: Callable[[], S], parts: Iterable[S]) -> S:
    summary = new_summary()
    for part in parts:
        summary.merge(part)
    summary.compact()
    return summary


def check_feature_count(count: int, hint: str) -> None:
    if count > MAX_FEATURES:
        raise Error(f"the records have more than {MAX_FEATURES:,} different features, which is the limit", hint=hint)


def check_chosen(patterns: Iterable[Pattern], seen: Collection[str], others: Collection[str], nobody: str) -> None:
    """Refuse a name that the user chose and that was never `seen`."""
    for pattern in patterns:
        if all(pattern.match(name) is None for name in seen):
            hint = did_you_mean(pattern.text, others) or "`tfredit schema` lists the features."
            raise Error(f"{nobody} has a feature {pattern.text!r}", hint=hint)
