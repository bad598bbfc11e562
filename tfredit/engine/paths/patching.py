"""The pass of a plan that starts with a patch. It stands in for `editing.pieces`, so other plans pay nothing for it.

Later operations see the records that the patch touches one by one, and each stretch between them as a chunk.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

from tfredit import kernel
from tfredit.columns.batch import Batch
from tfredit.engine.paths.editing import pieces_of_chunk
from tfredit.engine.paths.pieces import Piece, Rewrite
from tfredit.engine.paths.stream import Cores, map_chunks
from tfredit.engine.plan import Plan, Trace
from tfredit.engine.tally import Tally
from tfredit.errors import Error
from tfredit.kernel import wire
from tfredit.kernel.types import DELETE, Buffer
from tfredit.ops.operation import DELETED, MATCHED
from tfredit.ops.patch import Patch
from tfredit.patches.contents import Contents
from tfredit.patches.features import schema_changes
from tfredit.patches.lines import Edit
from tfredit.patches.walk import Picks, edits_by_chunk
from tfredit.records.census import Census
from tfredit.records.draft import Draft
from tfredit.records.forms import NotAnExample, open_draft
from tfredit.records.frames.reader import Chunk, ShardReader
from tfredit.storage.progress import Advance

if TYPE_CHECKING:
    from tfredit.records.adapters.adapter import Adapter

_MAX_PIECE_BYTES = 1024 * 1024
_BYTES_PER_EDIT = 500  # about what its objects take


class PatchedPiece(NamedTuple):
    """The records of a chunk from `start` to `stop`, with their edits."""

    chunk: Chunk
    start: int
    stop: int
    edits: list[Edit]

    @property
    def has_changes(self) -> bool:
        return bool(self.edits)

    def frames(self) -> Buffer:
        parts: list[Buffer] = []
        done = self.start
        for position, old, new in self.edits:
            record = position - self.chunk.position
            parts += [self.chunk.frames(done, record), kernel.frame([bytes(new.payload)]) if new else b""]
            done = record + 1 if old else record
        rest = self.chunk.frames(done, self.stop)
        return b"".join([*parts, rest]) if parts else rest

    def deleted(self) -> Sequence[int]:
        return [position - self.chunk.position for position, old, new in self.edits if old and not new]

    def rewrites(self, frames: Buffer) -> Iterator[Rewrite]:
        return (Rewrite(at, old.payload if old else None, new.payload if new else None) for at, old, new in self.edits)

    def written(self) -> bytes:
        flags, done = bytearray(), self.start
        for position, old, new in self.edits:
            record = position - self.chunk.position
            flags += bytes(record - done) + (b"\1" if new else b"")
            done = record + 1 if old else record
        return bytes(flags) + bytes(self.stop - done)


def patched_pieces(
    plan: Plan, readers: Sequence[ShardReader], shard: int, index: int, cores: Cores, tally: Tally, advance: Advance
) -> Generator[Piece, None, None]:
    """Like `editing.pieces`. `shard` is the number of the first of `readers`."""
    operation = plan.operations[0]
    assert isinstance(operation, Patch)
    for number, reader in enumerate(readers, shard):
        path = reader.shard.path
        patching = _Patching(plan, path, index + tally.totals["read"], tally)
        with (
            closing(_counted_chunks(reader, cores, tally, advance)) as chunks,
            closing(
                edits_by_chunk(operation.patch, number, path, chunks, operation.reverse, patching.picks())
            ) as edited,
        ):
            for chunk, edits in edited:
                yield from patching.pieces(chunk, edits)


def _counted_chunks(reader: ShardReader, cores: Cores, tally: Tally, advance: Advance) -> Generator[Chunk, None, None]:
    with closing(map_chunks(_with_census, [reader], 0, cores)) as counted:
        for chunk, census in counted:
            tally.totals["read"] += chunk.records
            tally.census.update(census)
            yield chunk
            advance(chunk.stored_size)


def _with_census(chunk: Chunk, index: int) -> tuple[Chunk, Census]:
    try:
        return chunk, Counter() if chunk.adapter else Batch(chunk).census()
    except NotAnExample:
        return chunk, Counter()


class _Patching:
    """One shard, whose first record has `index`."""

    def __init__(self, plan: Plan, path: str, index: int, tally: Tally) -> None:
        self._plan, self._path, self._index, self._tally = plan, path, index, tally
        self._wheres = [where for where in (plan.where, plan.operations[0].where) if where]
        self._adapter: Adapter | None = None
        self._later_operations = Plan(plan.operations) if len(plan.operations) > 1 else None

    def picks(self) -> Picks | None:
        return self._is_picked if self._wheres else None

    def pieces(self, chunk: Chunk, edits: Iterator[Edit]) -> Iterator[Piece]:
        start = stop = size = 0
        self._adapter = chunk.adapter
        if self._adapter and self._later_operations:
            raise Error("only a patch of Examples can share an edit with other steps", hint="Make it two edits.")
        held: list[Edit] = []
        for edit in edits:
            record = edit.position - chunk.position
            if size > _MAX_PIECE_BYTES or (self._later_operations and record > stop):
                yield PatchedPiece(chunk, start, stop, held)
                held, size = [], 0
                start = record if self._later_operations else stop
                yield from self._untouched(chunk, stop, start)
            stop = record + 1 if edit.old else record
            if final := self._finished(edit):
                held.append(final)
                size += _BYTES_PER_EDIT + (len(final.new.payload) if final.new else 0)
        stop = stop if self._later_operations else chunk.records
        yield PatchedPiece(chunk, start, stop, held)
        yield from self._untouched(chunk, stop, chunk.records)

    def _untouched(self, chunk: Chunk, start: int, stop: int) -> Iterator[Piece]:
        if start < stop:
            stretch = chunk._replace(offsets=chunk.offsets[start : stop + 1], position=chunk.position + start)
            yield from pieces_of_chunk(self._plan, stretch, self._index + stretch.position, self._tally)

    def _is_picked(self, position: int, payload: bytes) -> bool:
        try:
            draft = self._draft(position, payload)
            return all(where.holds(draft) for where in self._wheres)
        except Error as error:
            raise error.at(self._path, position) from error.__cause__

    def _draft(self, position: int, payload: bytes) -> Draft:
        if self._adapter and self._plan.needs_examples:
            payload = self._adapter.view_of(payload)
        draft = open_draft(payload) if self._plan.needs_examples else Draft(b"")
        draft.file, draft.position, draft.index = self._path, position, self._index + position
        return draft

    def _finished(self, edit: Edit) -> Edit | None:
        """The edit after the later operations, or None if nothing comes of it. Counts it."""
        position, old, new = edit
        trace: Trace = ((0, MATCHED if new else DELETED, bool(old and new)),)
        touched: tuple[str, ...] = ()
        if new and self._later_operations:
            payload = bytes(new.payload)
            try:
                draft = self._draft(position, payload)
                splices, later = self._later_operations.run(draft)
            except Error as error:
                raise error.at(self._path, position) from error.__cause__
            trace, touched = trace + later, (*draft.names(), *draft.touched())
            new = None if splices is DELETE else Contents.of(wire.splice(payload, splices)) if splices else new
        is_changed = (old and old.payload) != (new and new.payload)
        self._count(old, new, trace, touched, is_changed)
        return Edit(position, old, new) if is_changed else None

    def _count(
        self, old: Contents | None, new: Contents | None, trace: Trace, touched: tuple[str, ...], is_changed: bool
    ) -> None:
        tally = self._tally
        tally.count(trace, (), touched, 1)
        tally.totals["changed"] += bool(old and new and is_changed)
        if not old:
            tally.totals["added" if new else "deleted"] += 1 if new else -1  # What was never there is not deleted.
        changes = schema_changes((old and old.sections) or {}, (new and new.sections) or {})
        if new:
            tally.schema_changes.update(changes)
        else:
            tally.deleted_census.update(
                (section, name, kind) for section, name, kind, _, _ in changes if name is not None
            )
