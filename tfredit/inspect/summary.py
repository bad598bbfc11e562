"""The pass that `schema` and `stats` share: the picked records, a chunk at a time, as one column for each feature."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar

from tfredit import kernel
from tfredit.engine.scan import Picked, Scan
from tfredit.errors import Error
from tfredit.kernel.types import STEPS, Column
from tfredit.ops.where import WhereLike
from tfredit.storage.discovery.datasets import Shard
from tfredit.storage.progress import Progress, meter

MAX_FEATURES = 50_000

_VALUES_AT_ONCE = 1 << 16


class Batch(NamedTuple):
    records: int
    columns: list[Column]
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


def summarise(
    new_summary: Callable[[], S],
    shards: Sequence[Shard],
    where: WhereLike,
    jobs: int | None,
    progress: Progress | None,
    cluster: str | None = None,
) -> S:
    """The summary of all records that `where` picks. `new_summary` must be picklable."""
    summary = new_summary()
    with closing(
        Scan(shards, where).by_shard(_batch_of, partial(_summed, new_summary), jobs, cluster, progress)
    ) as parts:
        for part in parts:
            summary.merge(part)
    return summary


def summarise_first(
    summary: Summary, limit: int, shards: Sequence[Shard], where: WhereLike, progress: Progress | None
) -> bool:
    """Add the first `limit` picked records to `summary`. Returns whether there are more."""
    with closing(Scan(shards, where).batches(meter(progress, shards))) as batches:
        for picked in batches:
            room = limit - summary.records
            summary.add(_batch_of(picked._replace(records=picked.records[:room])))
            if len(picked.records) > room:
                return True
    return False


def _batch_of(picked: Picked) -> Batch:
    return Batch(len(picked.records), picked.columns(), picked.batch.disputed(picked.records))


def _summed(new_summary: Callable[[], S], batches: Iterator[Batch]) -> S:
    summary = new_summary()
    for batch in batches:
        summary.add(batch)
    return summary


def count_lengths(column: Column) -> Counter[int]:
    return Counter(map(operator.sub, column.offsets[1:], column.offsets))


def value_runs(column: Column) -> Iterator[list[Any]]:
    """The values of a column, so many at a time that one huge record does not become one huge list."""
    for start in range(0, column.offsets[-1] if column.kind != STEPS else 0, _VALUES_AT_ONCE):
        if column.bounds is None:
            yield column.values[start : start + _VALUES_AT_ONCE].tolist()
        else:
            yield kernel.split(column.values, column.bounds[start : start + _VALUES_AT_ONCE + 1])


def check_feature_count(count: int, hint: str) -> None:
    if count > MAX_FEATURES:
        raise Error(f"the records have more than {MAX_FEATURES:,} different features, which is the limit", hint=hint)
