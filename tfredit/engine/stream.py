"""A plan's pass over a stream of chunks, up to the point where each record's outcome is known.

Reading and projecting run ahead on threads. Deciding runs in the caller's thread, in order, so a user's function sees
what it would see in a loop; when deciding is what takes the time, it moves to worker processes.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

from tfredit.engine.decide import MAX_NEW_BYTES, Decisions, Projected, decide, project
from tfredit.engine.pace import Pace
from tfredit.engine.plan import Plan
from tfredit.engine.report import Sample, sample_between
from tfredit.engine.tally import Tally
from tfredit.kernel import wire
from tfredit.kernel.types import DELETE, Buffer, Outcome
from tfredit.records.reader import Chunk, ShardReader
from tfredit.storage.progress import Advance, total_size
from tfredit.threads import MAX_THREADS, in_order, read_ahead, threaded_map

if TYPE_CHECKING:
    from tfredit.changes.values import ValueChanges

_BYTES_WORTH_THREADS = 512 * 1024


class Cores(NamedTuple):
    """What one shard may use. `processes` is 1 where the plan must stay in this process."""

    threads: int = 1
    processes: int = 1

    def for_readers(self, readers: Iterable[ShardReader]) -> Cores:
        """Threads cost more than they save on a small shard."""
        size = total_size(each.shard for each in readers)
        return self._replace(threads=1) if size is not None and size < _BYTES_WORTH_THREADS else self


class Piece(NamedTuple):
    """The records of a chunk from `start` to `stop`, with the outcomes of their groups."""

    projected: Projected
    outcomes: list[Outcome]
    start: int
    stop: int
    has_changes: bool

    @property
    def chunk(self) -> Chunk:
        return self.projected.chunk

    def frames(self) -> Buffer:
        if not self.has_changes:
            return self.chunk.frames(self.start, self.stop)
        return self.projected.layout.splice(self.projected.projection, self.outcomes, self.start, self.stop)

    def changed(self) -> Iterator[tuple[int, Outcome]]:
        """The records that are changed or deleted, by their number in the chunk."""
        groups = self.projected.projection.group_of[self.start : self.stop] if self.has_changes else ()
        for record, group in enumerate(groups, self.start):
            if group >= 0 and self.outcomes[group] is not None:
                yield record, self.outcomes[group]

    def samples(self) -> Iterator[Sample]:
        chunk = self.chunk
        for record, outcome in self.changed():
            new = self.new_payload(record, outcome)
            yield sample_between(chunk.path, chunk.position + record, chunk.payload(record), new)

    def show_to(self, values: ValueChanges) -> None:
        values.observe(self.projected.projection, self.outcomes, range(self.start, self.stop), self.new_payload)

    def new_payload(self, record: int, outcome: Outcome) -> bytes | None:
        if outcome is DELETE:
            return None
        return outcome if isinstance(outcome, bytes) else wire.splice(self.chunk.payload(record), outcome or ())


def pieces(
    plan: Plan, readers: Sequence[ShardReader], index: int, cores: Cores, tally: Tally, advance: Advance
) -> Generator[Piece, None, None]:
    """Run `plan` over the shards, whose first record has `index`, and add the counts to `tally`."""
    chunks = numbered_chunks(readers, index)
    is_busy = plan.works_value_by_value  # Deciding on stacks fills a core.
    with (
        closing(read_ahead(chunks) if cores.threads > 1 else chunks) as ahead,
        closing(threaded_map(lambda item: project(plan, *item), ahead, cores.threads, is_busy)) as projections,
        closing(_decided(plan, projections, cores.processes, Pace(total_size(r.shard for r in readers)))) as decided,
    ):
        for projected, decisions in decided:
            tally.totals["read"] += projected.chunk.records
            tally.census.update(projected.layout.census)
            yield from _cut(plan, projected, decisions, tally)
            advance(projected.chunk.stored_size)


def pieces_of_chunk(plan: Plan, chunk: Chunk, index: int, tally: Tally) -> Iterator[Piece]:
    """`pieces` for one chunk, in this thread. It leaves the records read, and their census, to the caller."""
    projected = project(plan, chunk, index)
    return _cut(plan, projected, decide(plan, projected.batch()), tally)


def numbered_chunks(readers: Iterable[ShardReader], index: int = 0) -> Generator[tuple[Chunk, int], None, None]:
    """Each chunk, with the index of its first record."""
    for reader in readers:
        for chunk in reader.chunks():
            yield chunk, index
            index += chunk.records


def _decided(
    plan: Plan, projections: Iterator[Projected], processes: int, pace: Pace
) -> Generator[tuple[Projected, Decisions], None, None]:
    for projected in projections:
        with pace.deciding(projected.chunk.stored_size, len(projected.projection.payloads)):
            decisions = decide(plan, projected.batch())
        yield projected, decisions
        if processes > 1 and pace.calls_for_workers():
            break
    else:
        return
    from tfredit.engine.executors.workers import Workers

    waiting: deque[Projected] = deque()
    with Workers(processes, plan, plan.runs_python) as workers:
        batches = (waiting.append(each) or each.batch() for each in projections)  # type: ignore[func-returns-value]
        for decisions in in_order(
            lambda batch: workers.submit(decide, batch), batches, min(processes, MAX_THREADS) + 1
        ):
            yield waiting.popleft(), decisions


def _cut(plan: Plan, projected: Projected, decisions: Decisions, tally: Tally) -> Iterator[Piece]:
    """The chunk as one piece, or as several if its records grow too much to be held at once."""
    chunk, (_, payloads, firsts, weights, _) = projected.chunk, projected.projection
    outcomes: list[Outcome] = []
    start = largest = 0
    while True:
        outcomes = [outcome if weight > 1 else None for outcome, weight in zip(outcomes, weights, strict=False)]
        outcomes += decisions.outcomes
        if decisions.failure:
            raise chunk.locate(decisions.failure, firsts[len(outcomes)])
        tally += decisions.tally
        stop = firsts[len(outcomes)] if len(outcomes) < len(payloads) else chunk.records
        largest = max(largest, decisions.largest)
        repeats = sum(weights) - len(weights)
        step = stop - start if largest * repeats <= MAX_NEW_BYTES else max(1, MAX_NEW_BYTES // largest)
        has_changes = outcomes.count(None) < len(outcomes)
        for first in range(start, stop, step):
            yield Piece(projected, outcomes, first, min(first + step, stop), has_changes)
        if stop == chunk.records:
            return
        start, decisions = stop, decide(plan, projected.batch(), len(outcomes))
