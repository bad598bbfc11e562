"""Runs of records whose outcomes are known, as `rewrite` takes them from each path."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from tfredit import kernel
from tfredit.changes.wire_views import payload_view
from tfredit.columns.batch import Batch
from tfredit.kernel.types import DELETE, Buffer, Outcome, Projection
from tfredit.records.frames.reader import Chunk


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

    def written(self) -> bytes:
        """For each of the frames, 1 if its record is new or changed, and else 0."""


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

    def written(self) -> bytes:
        fates = [2 if outcome is DELETE else outcome is not None for outcome in self.outcomes]
        fates.append(0)  # for the records in no group
        return bytes(map(fates.__getitem__, self.projection.group_of[self.start : self.stop])).replace(b"\2", b"")

    def _changed(self) -> Iterator[tuple[int, Outcome]]:
        groups = self.projection.group_of[self.start : self.stop] if self.has_changes else ()
        for record, group in enumerate(groups, self.start):
            if group >= 0 and self.outcomes[group] is not None:
                yield record, self.outcomes[group]


class ColumnPiece(NamedTuple):
    """A whole chunk, spliced already, while it was in the cache."""

    chunk: Chunk
    spliced: Buffer
    changed: Sequence[int]  # the deleted records too
    gone: Sequence[int]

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

    def written(self) -> bytes:
        import numpy as np

        flags = np.zeros(self.chunk.records, bool)
        flags[np.asarray(self.changed)] = True
        return np.delete(flags, np.asarray(self.gone)).tobytes()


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
