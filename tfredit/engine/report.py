"""What an edit did, or would do."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from tfredit.changes.delta import feature_deltas
from tfredit.records.forms import open_draft
from tfredit.records.reader import Chunk


@dataclass(frozen=True, kw_only=True)
class StepReport:
    operation: str
    matched: int
    changed: int
    deleted: int


@dataclass(frozen=True, kw_only=True)
class Sample:
    """One record that a dry run would change. `changes` gives each feature's old and new value, as text to read."""

    path: str
    record: int
    deleted: bool
    changes: dict[str, tuple[str, str]]


@dataclass(frozen=True, kw_only=True)
class Report:
    """Counts of records. A record has matched if any step matched it, and a deleted one is not among the changed."""

    read: int
    matched: int
    changed: int
    deleted: int
    written: int
    files_changed: int
    steps: list[StepReport]
    warnings: list[str]
    samples: list[Sample]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def sample_of(chunk: Chunk, record: int, new: bytes | None) -> Sample:
    deltas = [] if new is None else feature_deltas(open_draft(chunk.payload(record)), open_draft(new))
    changes = {delta.name: delta.shown() for delta in deltas}
    return Sample(path=chunk.path, record=chunk.position + record, deleted=new is None, changes=changes)
