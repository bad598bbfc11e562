"""Which features a stretch of records has, and of which types."""

from __future__ import annotations

from collections import Counter
from typing import TypeAlias

from tfredit.kernel.types import CensusKey
from tfredit.records.draft import Draft
from tfredit.records.messages import kind_of_entry
from tfredit.records.values import KINDS, Kind

Census: TypeAlias = Counter[CensusKey]  # how many records have each


def census_keys(draft: Draft) -> list[CensusKey]:
    """The features of the record as it was read."""
    return [(section, name, kind_of_entry(entry)) for section, name, entry in draft.entries(original=True)]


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
