"""Records that protobuf and TensorFlow read differently, which no column can show."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tfredit.engine.scan import Picked
from tfredit.errors import Error
from tfredit.kernel.types import Column
from tfredit.records.draft import Draft
from tfredit.records.forms import examine


def columns_beyond_doubt(picked: Picked) -> dict[tuple[str, int], list[Column]]:
    """The columns of each feature, by its name and section."""
    if picked.batch.noncanonical:
        for draft, doubt in with_doubts(picked, sorted(set(picked.batch.noncanonical).intersection(picked.records))):
            if doubt:
                raise in_doubt(draft, doubt)
    found: dict[tuple[str, int], list[Column]] = {}
    for column in picked.columns():
        found.setdefault((column.name, column.section), []).append(column)
    return found


def with_doubts(picked: Picked, records: Sequence[int]) -> Iterator[tuple[Draft, str | None]]:
    """Whole records, each with the reason, if any, why protobuf and TensorFlow read it differently."""

    def doubt(draft: Draft) -> str | None:
        names = filter(picked.features, draft.disputed) if picked.features else draft.disputed
        return next((f"in {name!r}, {draft.disputed[name]}" for name in names), examine(draft.payload).rejection)

    noncanonical = set(picked.batch.noncanonical)
    for record, draft in zip(records, picked.batch.drafts(records=records), strict=True):
        yield draft, doubt(draft) if record in noncanonical else None


def in_doubt(draft: Draft, doubt: str) -> Error:
    return Error(
        f"protobuf and TensorFlow read this record differently: {doubt}",
        hint="A column would have to pick one reading. Export whole records to .jsonl, or leave it out with --where.",
    ).at(draft.file, draft.position)
