"""Rewriting one shard: a staged file, and counts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from itertools import islice
from typing import NamedTuple

from tfredit.engine.plan import Plan
from tfredit.engine.report import Sample, sample_of
from tfredit.engine.stream import Cores, Piece, pieces
from tfredit.engine.tally import Tally
from tfredit.kernel.types import DELETE, Buffer
from tfredit.records.reader import ShardReader
from tfredit.records.sink import Format, Sink
from tfredit.storage.compression import Compression
from tfredit.storage.progress import Advance
from tfredit.storage.transaction import Slot, Staged
from tfredit.threads import threaded_map

MAX_SAMPLES = 5


class Task(NamedTuple):
    readers: Sequence[ShardReader]  # one, unless several shards go to one stream
    output: Slot | None
    rejects: Slot | None
    in_place: bool
    format: Format
    first_index: int = 0


class Rewritten(NamedTuple):
    tally: Tally
    has_changed: bool
    compression: Compression | None  # of the output
    size: int  # of the output, before compression
    output: Staged | None  # None for a dry run, and for a file that stays as it is
    rejects: Staged | None
    samples: list[Sample]


def rewrite(
    plan: Plan, task: Task, cores: Cores, advance: Advance, approve: Callable[[Tally], object] | None = None
) -> Rewritten:
    """`approve` can fail the rewrite before its output is finished, which a stream cannot take back."""
    tally = Tally()
    samples: list[Sample] = []
    with ExitStack() as stack:
        output, rejects = (_Output(slot, task, cores, stack) for slot in (task.output, task.rejects))
        stream = stack.enter_context(closing(pieces(plan, task.readers, task.first_index, cores, tally, advance)))
        with closing(threaded_map(_with_frames, stream, cores.threads)) as spliced:
            for piece, frames in spliced:
                output.write(frames, can_wait=task.in_place and not piece.has_changes)
                if task.rejects:
                    gone = (record for record, outcome in piece.changed() if outcome is DELETE)
                    rejects.write(b"".join(piece.chunk.frames(record, record + 1) for record in gone))
                if task.output is None:
                    for record, outcome in islice(piece.changed(), MAX_SAMPLES - len(samples)):
                        samples.append(sample_of(piece.chunk, record, piece.new_payload(record, outcome)))
        if approve:
            approve(tally)
        is_recompressed = output.format.compression != task.readers[0].compression and bool(tally.totals["read"])
        output.write(b"", can_wait=task.in_place and not is_recompressed)
        rejects.write(b"")
    has_changed = bool(tally.totals["changed"] or tally.totals["deleted"] or is_recompressed)
    return Rewritten(tally, has_changed, output.format.compression, output.size, output.staged, rejects.staged, samples)


def _with_frames(piece: Piece) -> tuple[Piece, Buffer]:
    return piece, piece.frames()


class _Output:
    """A sink that opens at the first write that cannot wait. Until then the output is a copy of the input's start."""

    def __init__(self, slot: Slot | None, task: Task, cores: Cores, stack: ExitStack) -> None:
        self._slot, self._task, self._cores, self._stack = slot, task, cores, stack
        self._sink: Sink | None = None
        self.size = 0

    @property
    def format(self) -> Format:
        return self._task.format.following(self._task.readers[0].compression)

    @property
    def staged(self) -> Staged | None:
        return self._sink.staged if self._sink else None

    def write(self, frames: Buffer, can_wait: bool = False) -> None:
        if self._slot and not self._sink and not can_wait:
            self._sink = self._stack.enter_context(Sink(self._slot, self.format, self._cores.threads))
            self._catch_up(self._sink)
        if self._sink:
            self._sink.write(frames)
        self.size += len(frames)

    def _catch_up(self, sink: Sink) -> None:
        with closing(ShardReader(self._task.readers[0].shard).chunks()) as chunks:
            while sink.size < self.size and (chunk := next(chunks, None)):
                sink.write(memoryview(chunk.data)[: self.size - sink.size])
