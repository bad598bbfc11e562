"""What an edit did to the names and types of features."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple, TypeAlias

from tfredit.kernel.types import CONTEXT, Buffer, Splice
from tfredit.records.census import Census
from tfredit.records.draft import Draft
from tfredit.records.messages import FeatureList, kind_of_entry

# (section, old name, old type, new name, new type). An added feature has no old name, and a dropped one no new name.
SchemaChange: TypeAlias = tuple[int, str | None, str | None, str | None, str | None]

_KIND_OF_TAG = {b"": None, b"\x0a": "bytes", b"\x12": "float", b"\x1a": "int64"}


class ShardChanges(NamedTuple):
    """What an edit made of one shard."""

    has_changed: bool
    records: int
    size: int  # before compression
    compression: str
    census: Census  # of the records that are left, before the edit; exact for the features that the plan writes
    schema: Counter[SchemaChange]


def schema_change(draft: Draft, splice: Splice) -> SchemaChange:
    section, old, new, value = splice
    old_kind = None if old is None else kind_of_entry(draft.original_entry(section, old))
    if value is None:
        return section, old, old_kind, new, None if new is None else old_kind
    return section, old, old_kind, new, kind_of_value(section, value)


def kind_of_value(section: int, value: Buffer | None) -> str | None:
    """The type of a serialised Feature or FeatureList in the canonical encoding."""
    if value is None:
        return None
    return _KIND_OF_TAG[bytes(value[:1])] if section == CONTEXT else kind_of_entry(FeatureList.FromString(value))


def census_after(before: Census, changes: Counter[SchemaChange], deleted: Census) -> Census:
    """The census of the output. Exact for the features that the plan writes; the rest may be counted too often."""
    after = before - deleted
    for (section, old, old_kind, new, new_kind), count in changes.items():
        if old is not None:
            after[section, old, old_kind] -= count
        if new is not None:
            after[section, new, new_kind] += count
    return +after
