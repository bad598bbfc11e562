"""The input's first records, which stand for all where something must be known before the pass."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from tfredit.columns.batch import Batch
from tfredit.records.census import Census
from tfredit.records.frames.reader import ShardReader

if TYPE_CHECKING:
    from tfredit.records.adapters.adapter import Adapter

SAMPLE_RECORDS = 1000
SAMPLE_BYTES = 16 * 1024 * 1024


def first_batches(readers: Iterable[ShardReader]) -> Iterator[Batch]:
    records = size = 0
    for reader in readers:
        for chunk in reader.preview():
            wanted = min(chunk.records, SAMPLE_RECORDS - records)
            taken = sum(size + start < SAMPLE_BYTES for start in chunk.offsets[:wanted])
            yield Batch(chunk._replace(offsets=chunk.offsets[: taken + 1]), records)
            records, size = records + taken, size + chunk.offsets[taken]
            if records == SAMPLE_RECORDS or size >= SAMPLE_BYTES:
                return


def first_adapter(readers: Iterable[ShardReader]) -> Adapter | None:
    return next((chunk.adapter for reader in readers for chunk in reader.preview()), None)


def census_of(batches: Iterable[Batch]) -> Census:
    census: Census = Counter()
    for batch in batches:
        census.update(batch.census())
    return census


def first_census(readers: Iterable[ShardReader]) -> Census:
    return census_of(first_batches(readers))
