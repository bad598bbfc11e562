"""Runs of records whose outcomes are known, as `rewrite` takes them from each path."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from tfredit import kernel
from tfredit.changes.wire_views import payload_view
from tfredit.columns.batch import Batch
from tfredit.kernel import wire
from tfredit.kernel.types import DELETE, Buffer, Outcome, Projection
from tfredit.records.reader import Chunk

if TYPE_CHECKING:
    from tfredit.changes.values import ValueChanges


class Rewrite(NamedTuple):
    """One record's payload before and after; None where there is no record."""

    position: int
    old: bytes | memoryview | None
    new: bytes | memoryview | None


class Piece(Protocol):
    """The records of a chunk from where the last piece stopped, up to `stop`."""

    @property
    def chunk(self) -> Chunk: ...

    @property
    def stop(self) -> int: ...

    @property
    def has_changes(self) -> bool: ...

    def frames(self) -> Buffer:
        """What is to be written."""

    def deleted(self) -> Sequence[int]:
        """By their number in the chunk."""

    def rewrites(self, frames: Buffer) -> Iterator[Rewrite]:
        """The records that differ in `frames`."""

    def show_to(self, values: ValueChanges) -> None: ...


class GroupPiece(NamedTuple):
    """With the outcome of each record's group."""

    batch: Batch
    projection: Projection
    outcomes: list[Outcome]
    start: int
    stop: int
    has_changes: bool

    @property
    def chunk(self) -> Chunk:
        return self.batch.chunk

    def frames(self) -> Buffer:
        if not self.has_changes:
            return self.chunk.frames(self.start, self.stop)
        return self.batch.splice(self.projection, self.outcomes, self.start, self.stop)

    def deleted(self) -> Sequence[int]:
        return [record for record, outcome in self._changed() if outcome is DELETE]

    def rewrites(self, frames: Buffer) -> Iterator[Rewrite]:
        changed = [record for record, _ in self._changed()]
        return _rewrites(self.chunk, self.start, changed, self.deleted(), frames)

    def show_to(self, values: ValueChanges) -> None:
        values.observe(self.projection, self.outcomes, range(self.start, self.stop), self._new_payload)

    def _changed(self) -> Iterator[tuple[int, Outcome]]:
        groups = self.projection.group_of[self.start : self.stop] if self.has_changes else ()
        for record, group in enumerate(groups, self.start):
            if group >= 0 and self.outcomes[group] is not None:
                yield record, self.outcomes[group]

    def _new_payload(self, record: int, outcome: Outcome) -> bytes | None:
        if outcome is DELETE:
            return None
        return outcome if isinstance(outcome, bytes) else wire.splice(self.chunk.payload(record), outcome or ())


class ColumnPiece(NamedTuple):
    """A whole chunk, spliced already, while it was in the cache."""

    chunk: Chunk
    spliced: Buffer
    changed: Sequence[int]  # the deleted records too
    gone: Sequence[int]
    values: ValueChanges | None

    @property
    def stop(self) -> int:
        return self.chunk.records

    @property
    def has_changes(self) -> bool:
        return len(self.changed) > 0

    def frames(self) -> Buffer:
        return self.spliced

    def deleted(self) -> Sequence[int]:
        return self.gone

    def rewrites(self, frames: Buffer) -> Iterator[Rewrite]:
        return _rewrites(self.chunk, 0, self.changed, self.gone, frames)

    def show_to(self, values: ValueChanges) -> None:
        assert self.values
        values += self.values


def _rewrites(
    chunk: Chunk, start: int, changed: Sequence[int], deleted: Sequence[int], frames: Buffer
) -> Iterator[Rewrite]:
    """The new payloads come from the very frames that are written, so no patch or preview can tell another story."""
    offsets, view, gone = kernel.scan(frames)[0] if changed else (), memoryview(frames), set(deleted)
    for record in changed:
        new, at = None, record - start
        if record in gone:
            start += 1
        else:
            new = payload_view(view[offsets[at] : offsets[at + 1]])
        yield Rewrite(chunk.position + record, payload_view(chunk.frames(record, record + 1)), new)
