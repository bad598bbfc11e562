"""Which features a stretch of records has, and of which types."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from tfredit import kernel
from tfredit.errors import Error
from tfredit.kernel.types import NEVER, CensusKey
from tfredit.records.draft import Draft
from tfredit.records.forms import open_draft
from tfredit.records.messages import kind_of_entry
from tfredit.records.reader import Chunk, ShardReader
from tfredit.records.values import KINDS, Kind

Census: TypeAlias = Counter[CensusKey]  # how many records have each

SAMPLE_RECORDS = 1000
SAMPLE_BYTES = 16 * 1024 * 1024

EVERY_RECORD = kernel.Selector([[]])
NO_RECORD = kernel.Selector([[NEVER]])


def census_keys(draft: Draft) -> list[CensusKey]:
    """The features of the record as it was read."""
    return [(section, name, kind_of_entry(entry)) for section, name, entry in draft.entries(original=True)]


def take_census(chunk: Chunk) -> Census:
    layout = kernel.Layout(chunk.data, chunk.offsets)
    census: Census = Counter(layout.census)
    left_over = layout.project(None, NO_RECORD, 0, 0, False)
    for group in sorted(left_over.noncanonical):
        try:
            census.update(census_keys(open_draft(left_over.payloads[group])))
        except Error as error:
            raise chunk.locate(error, left_over.firsts[group]) from None
    return census


def placed_draft(chunk: Chunk, record: int, index: int, payload: bytes, noncanonical: bool) -> Draft:
    try:
        draft = open_draft(payload) if noncanonical else Draft(payload)
    except Error as error:
        raise chunk.locate(error, record) from None
    draft.file, draft.position, draft.index = chunk.path, chunk.position + record, index + record
    return draft


def sample(readers: Iterable[ShardReader]) -> Census:
    """The census of the input's first records."""
    return sum(map(take_census, first_chunks(readers)), Counter())


def first_chunks(readers: Iterable[ShardReader]) -> Iterator[Chunk]:
    """The input's first records, which stand for all where something must be known before the pass."""
    records = size = 0
    for reader in readers:
        for chunk in reader.preview():
            wanted = min(chunk.records, SAMPLE_RECORDS - records)
            taken = sum(size + start < SAMPLE_BYTES for start in chunk.offsets[:wanted])
            yield chunk._replace(offsets=chunk.offsets[: taken + 1])
            records, size = records + taken, size + chunk.offsets[taken]
            if records == SAMPLE_RECORDS or size >= SAMPLE_BYTES:
                return


def names_in(census: Census) -> set[str]:
    return {name for _, name, _ in census}


def kinds_by_name(census: Census) -> dict[str, Counter[str]]:
    """For each feature that has a type anywhere, how many records give it each."""
    kinds: dict[str, Counter[str]] = {}
    for (_, name, kind), count in census.items():
        if kind is not None and count > 0:
            kinds.setdefault(name, Counter())[kind] += count
    return kinds


def common_kinds(census: Census) -> dict[str, Kind]:
    """The most common type of each feature."""
    return {name: max(KINDS, key=counts.__getitem__) for name, counts in kinds_by_name(census).items()}
