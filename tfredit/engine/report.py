"""What an edit did, or would do."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from tfredit.changes.lines import change_lines
from tfredit.errors import describe_place, plural
from tfredit.kernel.types import Buffer
from tfredit.records.descriptions import Descriptions
from tfredit.records.frames.reader import Chunk
from tfredit.records.lines import Line, Printable

if TYPE_CHECKING:
    from tfredit.changes.sequences import SequenceChange


@dataclass(frozen=True, kw_only=True)
class StepReport:
    operation: str
    matched: int
    changed: int
    deleted: int


@dataclass(frozen=True, kw_only=True)
class Sample:
    """One record that a dry run would change. `changes` gives each feature's old and new value, as text to read.

    `sequences` tells the same by object or by step. An `added` record would come before the one at this place.
    """

    path: str
    record: int
    deleted: bool
    added: bool
    changes: dict[str, tuple[str, str]]
    sequences: list[SequenceChange]


@dataclass(frozen=True, kw_only=True)
class Report(Printable):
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
    outcome: str = field(compare=False)  # where the records went, as a sentence

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "outcome"}

    def lines(self) -> Iterator[Line]:
        yield from self.details()
        for number, step in enumerate(self.steps if len(self.steps) > 1 else (), 1):
            yield f"step {number} ({step.operation}): {_counts(step.matched, step.changed, step.deleted)}"
        counts = _counts(self.matched, self.changed, self.deleted, self.added)
        yield [f"{plural(self.read, 'record')} read, ", (counts, "bold"), f". {self.outcome}"]

    def details(self) -> Iterator[Line]:
        """The lines above the counts."""
        for sample in self.samples:
            fate = (": added before it", "green") if sample.added else (": deleted" if sample.deleted else "", "red")
            yield [(describe_place(sample.path, sample.record), "bold"), fate]
            yield from change_lines(sample.changes, sample.sequences)


def _counts(matched: int, changed: int, deleted: int, added: int = 0) -> str:
    counts = [f"{matched:,} matched"]
    counts += [f"{changed:,} changed"] if changed or not (deleted or added) else []
    counts += [f"{added:,} added"] if added else []
    return ", ".join(counts + ([f"{deleted:,} deleted"] if deleted else []))


def sample_between(
    described: tuple[Descriptions, Descriptions], chunk: Chunk, record: int, before: Buffer | None, after: Buffer | None
) -> Sample:
    from tfredit.changes.comparison import Comparison

    old, new = (None if each is None else bytes(each) for each in (before, after))
    if adapter := chunk.adapter:
        old, new = (None if each is None else adapter.shown(each) for each in (old, new))
        described = described if any(described) else (adapter.descriptions, adapter.descriptions)
    changes, sequences = ({}, []) if new is None else Comparison(*described).show(old, new)
    return Sample(
        path=chunk.path, record=record, deleted=new is None, added=old is None, changes=changes, sequences=sequences
    )
