"""What an edit did, or would do."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from tfredit.kernel.types import Buffer


@dataclass(frozen=True, kw_only=True)
class StepReport:
    operation: str
    matched: int
    changed: int
    deleted: int


@dataclass(frozen=True, kw_only=True)
class Sample:
    """One record that a dry run would change. `changes` gives each feature's old and new value, as text to read.

    An `added` record would come before the one at this place.
    """

    path: str
    record: int
    deleted: bool
    added: bool
    changes: dict[str, tuple[str, str]]


@dataclass(frozen=True, kw_only=True)
class Report:
    """Counts of records. A record has matched if any step matched it, and a deleted one is not among the changed."""

    read: int
    matched: int
    changed: int
    deleted: int
    added: int
    written: int
    files_changed: int
    steps: list[StepReport]
    warnings: list[str]
    samples: list[Sample]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def sample_between(path: str, record: int, before: Buffer | None, after: Buffer | None) -> Sample:
    from tfredit.changes.display import show_changes

    old, new = (None if each is None else bytes(each) for each in (before, after))
    changes = {} if new is None else show_changes(old, new)
    return Sample(path=path, record=record, deleted=new is None, added=old is None, changes=changes)
