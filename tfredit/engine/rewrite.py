"""Rewriting one shard: a staged file, and counts."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from tfredit.changes.schema import ShardChanges
from tfredit.engine.outputs.intent import descriptions_to_show, without_cut_frames
from tfredit.engine.paths.editing import pieces
from tfredit.engine.paths.pieces import Piece
from tfredit.engine.paths.stream import Cores
from tfredit.engine.plan import Plan
from tfredit.engine.report import Sample, sample_between
from tfredit.engine.tally import Tally
from tfredit.kernel.types import Buffer
from tfredit.ops.patch import leading_patch
from tfredit.records.frames.reader import ShardReader
from tfredit.records.frames.sink import Format, Sink
from tfredit.sidecars.indexes import IndexedSink, IndexSlot, IndexWriter
from tfredit.sidecars.mixers import RecordCounts
from tfredit.sidecars.tfds.survey.findings import Survey
from tfredit.sidecars.watch import Watch
from tfredit.storage.commit.slots import Slot, Staged
from tfredit.storage.compression import Compression
from tfredit.storage.progress import Advance
from tfredit.threads import threaded_map

if TYPE_CHECKING:
    from tfredit.engine.outputs.recording import Fragment, Recorder

MAX_SAMPLES = 5
_SPLICING_THREADS = 2  # they keep up with the rest, and each more holds a chunk with all its outcomes


class Task(NamedTuple):
    readers: Sequence[ShardReader]  # one, unless several shards go to one stream
    output: Slot | None
    rejects: Slot | None
    in_place: bool
    format: Format
    rejects_format: Format
    first_index: int = 0
    first_shard: int = 0
    saves_patch: bool = False
    patch: Slot | None = None  # where to stage its lines
    watch: Watch = Watch()

    def workspaces(self) -> list[str]:
        slots = self.output, self.rejects, self.patch, *(index.slot for index in self.watch.indexes)
        return [slot.change.workspace for slot in slots if slot and slot.change]


class Rewritten(NamedTuple):
    tally: Tally
    has_changed: bool
    compression: Compression | None  # of the output
    size: int  # of the output, before compression
    output: Staged | None  # None for a dry run, and for a file that stays as it is
    rejects: Staged | None
    samples: list[Sample]
    indexes: Sequence[Staged] = ()
    survey: Survey | None = None
    fragment: Fragment | None = None

    def counts(self) -> RecordCounts:
        return RecordCounts(self.tally.written, self.tally.totals["deleted"], self.tally.totals["added"])

    def changes(self) -> ShardChanges:
        tally, compression = self.tally, self.compression or "none"
        census = tally.census - tally.deleted_census
        return ShardChanges(self.has_changed, tally.written, self.size, compression, census, tally.schema_changes)


def rewrite(
    plan: Plan, task: Task, cores: Cores, advance: Advance, approve: Callable[[Tally], object] | None = None
) -> Rewritten:
    """`approve` can fail the rewrite before its output is finished, which a stream cannot take back."""
    tally, cores = Tally(), cores.for_readers(task.readers)
    samples: list[Sample] = []
    survey, watch = Survey(), without_cut_frames(task.watch, plan)
    with ExitStack() as stack:
        output = _Output(task.output, task.format, task, cores, stack, task.watch.indexes)
        rejects = _Output(task.rejects, task.rejects_format, task, cores, stack)
        recorder = _recorder(task, stack)
        stream = stack.enter_context(closing(_pieces(plan, task, cores, tally, advance)))
        # On two cores, more threads only take turns, and the frames leave the cache before they are written.
        with closing(threaded_map(_with_frames, stream, min(cores.threads - 1, _SPLICING_THREADS))) as spliced:
            for piece, frames in spliced:
                output.write(frames, can_wait=task.in_place and not piece.has_changes)
                if (watch.descriptions is not None and tally.schema_changes) or watch.renumbered or watch.is_foreign:
                    survey += _survey(piece, frames, tally, watch)
                if task.rejects:
                    rejects.write(b"".join(piece.chunk.frames(record, record + 1) for record in piece.deleted()))
                if task.output is None and len(samples) < MAX_SAMPLES:
                    rewrites = islice(piece.rewrites(frames), MAX_SAMPLES - len(samples))
                    samples += (
                        sample_between(descriptions_to_show(plan, watch), piece.chunk, *each) for each in rewrites
                    )
                if recorder:
                    recorder.take(piece, frames)
        if recorder:
            recorder.finish_shard()
        if approve:
            approve(tally)
        is_recompressed = output.format.compression != task.readers[0].compression and bool(tally.totals["read"])
        output.write(b"", can_wait=task.in_place and not is_recompressed)
        rejects.write(b"")
    has_changed = bool(tally.totals["changed"] or tally.totals["deleted"] or tally.totals["added"] or is_recompressed)
    result = Rewritten(
        tally, has_changed, output.format.compression, output.size, output.staged, rejects.staged, samples
    )
    indexes, fragment = output.index.staged if output.index else (), recorder.fragment() if recorder else None
    return result._replace(indexes=indexes, survey=survey, fragment=fragment)


def _pieces(plan: Plan, task: Task, cores: Cores, tally: Tally, advance: Advance) -> Generator[Piece, None, None]:
    if not leading_patch(plan.operations):
        return pieces(plan, task.readers, task.first_index, cores, tally, advance)
    from tfredit.engine.paths.patching import patched_pieces

    return patched_pieces(plan, task.readers, task.first_shard, task.first_index, cores, tally, advance)


def _survey(piece: Piece, frames: Buffer, tally: Tally, watch: Watch) -> Survey:
    from tfredit.sidecars.tfds.survey.pieces import survey_piece

    written = piece.written() if piece.has_changes else b""
    return survey_piece(frames, written, lambda: piece.rewrites(frames), tally.schema_changes, watch)


def _recorder(task: Task, stack: ExitStack) -> Recorder | None:
    if not task.saves_patch:
        return None
    from tfredit.engine.outputs.recording import Recorder

    return Recorder(task.patch, [reader.shard.path for reader in task.readers], task.first_shard, stack)


def _with_frames(piece: Piece) -> tuple[Piece, Buffer]:
    return piece, piece.frames()


class _Output:
    """A sink that opens at the first write that cannot wait. Until then the output is a copy of the input's start."""

    def __init__(
        self,
        slot: Slot | None,
        format: Format,
        task: Task,
        cores: Cores,
        stack: ExitStack,
        indexes: Sequence[IndexSlot] = (),
    ) -> None:
        self._slot, self._format, self._task, self._cores, self._stack = slot, format, task, cores, stack
        self._sink: Sink | None = None
        self.index = IndexWriter(indexes) if indexes else None
        self.size = 0

    @property
    def format(self) -> Format:
        return self._format.following(self._task.readers[0].compression)

    @property
    def staged(self) -> Staged | None:
        return self._sink.staged if self._sink else None

    def write(self, frames: Buffer, can_wait: bool = False) -> None:
        if self._slot and not self._sink and not can_wait:
            where = self._slot, self.format, self._cores.threads
            sink = IndexedSink(*where, self._stack.enter_context(self.index)) if self.index else Sink(*where)
            self._sink = self._stack.enter_context(sink)
            self._catch_up(self._sink)
        if self._sink:
            self._sink.write(frames)
        self.size += len(frames)

    def _catch_up(self, sink: Sink) -> None:
        with closing(ShardReader(self._task.readers[0].shard).chunks()) as chunks:
            while sink.size < self.size and (chunk := next(chunks, None)):
                sink.write(memoryview(chunk.data)[: self.size - sink.size])
