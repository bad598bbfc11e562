"""A plan's pass over a stream of chunks, each of which goes on columns or in groups.

Reading, projecting and columns run ahead on threads. Groups are decided in the caller's thread, in order, so a user's
function sees what it would see in a loop; when that is what takes the time, it moves to worker processes.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

from tfredit.columns.batch import Batch
from tfredit.engine.checks.spellings import Searched
from tfredit.engine.paths.pace import Pace
from tfredit.engine.plan import Plan
from tfredit.errors import Error, Fallback
from tfredit.kernel.types import Projection
from tfredit.records.draft import Draft
from tfredit.records.forms import open_draft
from tfredit.records.frames.reader import Chunk, ShardReader
from tfredit.storage.progress import total_size
from tfredit.threads import MAX_THREADS, in_order, read_ahead, threaded_map

if TYPE_CHECKING:
    from tfredit.columns.sheet import Sheet

R = TypeVar("R")
OnColumns: TypeAlias = Callable[[Plan, "Sheet"], Any]

_BYTES_WORTH_THREADS = 512 * 1024


class Cores(NamedTuple):
    """What one shard may use. `processes` is 1 where the plan must stay in this process."""

    threads: int = 1
    processes: int = 1

    def for_readers(self, readers: Iterable[ShardReader]) -> Cores:
        """Threads cost more than they save on a small shard."""
        size = total_size(each.shard for each in readers)
        return self._replace(threads=1) if size is not None and size < _BYTES_WORTH_THREADS else self


class Groups(NamedTuple):
    """What is needed to decide on the groups of one chunk, in any process."""

    payloads: list[bytes]
    firsts: Sequence[int]
    weights: Sequence[int]
    noncanonical: frozenset[int]
    path: str
    position: int
    first_index: int

    def draft(self, group: int, needs_examples: bool) -> Draft:
        if group not in self.noncanonical:
            draft = Draft(self.payloads[group])
        else:
            draft = open_draft(self.payloads[group]) if needs_examples else Draft(b"")
        record = self.firsts[group]
        draft.file, draft.position, draft.index = self.path, self.position + record, self.first_index + record
        return draft


class Routed(NamedTuple):
    """A chunk with its groups, or else with what was `computed` from its columns."""

    plan: Plan
    batch: Batch
    admitted: Sequence[int]  # the records that the plan's tests let through
    searched: Searched
    projection: Projection | None
    computed: Any = None

    def groups(self) -> Groups | None:
        if self.projection is None:
            return None
        _, payloads, firsts, weights, noncanonical = self.projection
        chunk = self.batch.chunk
        return Groups(payloads, firsts, weights, noncanonical, chunk.path, chunk.position, self.batch.index)


def route(plan: Plan, chunk: Chunk, index: int, on_columns: OnColumns | None, batch: Batch | None = None) -> Routed:
    """Few groups are quicker in Python than columns are, and need no NumPy."""
    if plan.maps_payloads or chunk.adapter:
        from tfredit.engine.paths.adapting import batch_for

        batch = batch_for(plan, chunk, index)
    elif batch is None:
        batch = Batch(chunk, index, plan.needs_examples)
    admitted, grouped = batch.select(plan.selector), not plan.places
    if chunk.adapter and plan.operations and (protected := set(chunk.adapter.protected(chunk))):
        admitted = [record for record in admitted if record not in protected]
    projection = computed = None
    if on_columns and plan.runs_on_columns and not batch.noncanonical:
        projection = batch.project_few(plan.features, admitted, grouped, plan.allowance.groups(len(admitted)))
        plan.allowance.spend(projection)
        if projection is None:
            from tfredit.columns.sheet import Sheet

            with suppress(Fallback, Error):
                computed = on_columns(plan, Sheet(batch, admitted, plan.role))
    if computed is None and projection is None:
        projection = batch.project(plan.features, admitted, grouped)
    searched = plan.spellings.search(batch, admitted, projection) if plan.spellings else Searched()
    return Routed(plan, batch, admitted, searched, projection, computed)


def run_plan(
    plan: Plan,
    readers: Sequence[ShardReader],
    index: int,
    cores: Cores,
    on_columns: OnColumns,
    on_groups: Callable[[Plan, Groups], R],
) -> Generator[tuple[Routed, R | None], None, None]:
    """Each chunk of the shards, whose first record has `index`, with the result for its groups if it has them."""
    pace = Pace(size := total_size(reader.shard for reader in readers))
    plan.allowance.expect(size)
    if plan.maps_batches:
        from tfredit.engine.paths.map_batches import routed_batches

        routed, processes = routed_batches(plan, readers, index, cores, on_columns), 1
    else:
        routed = map_chunks(partial(route, plan, on_columns=on_columns), readers, index, cores)
        processes = cores.processes
    with closing(routed), closing(_decided(plan, routed, on_groups, processes, pace)) as decided:
        yield from decided


def map_chunks(
    function: Callable[[Chunk, int], R], readers: Iterable[ShardReader], index: int, cores: Cores
) -> Generator[R, None, None]:
    """The function of each chunk and the index of its first record, in order, made ahead on threads."""
    chunks = numbered_chunks(readers, index)
    with closing(read_ahead(chunks) if cores.threads > 1 else chunks) as ahead:
        yield from threaded_map(lambda item: function(*item), ahead, cores.threads)


def numbered_chunks(readers: Iterable[ShardReader], index: int = 0) -> Generator[tuple[Chunk, int], None, None]:
    """Each chunk, with the index of its first record."""
    for reader in readers:
        for chunk in reader.chunks():
            yield chunk, index
            index += chunk.records


def _decided(
    plan: Plan, chunks: Iterator[Routed], on_groups: Callable[[Plan, Groups], R], processes: int, pace: Pace
) -> Generator[tuple[Routed, R | None], None, None]:
    for routed in chunks:
        groups = routed.groups()
        with pace.deciding(routed.batch.chunk.stored_size, len(groups.payloads) if groups else 0):
            result = _if_any(routed.plan, on_groups, groups)
        yield routed, result
        if processes > 1 and pace.calls_for_workers():
            break
    else:
        return
    from tfredit.engine.executors.workers import Workers

    waiting: deque[Routed] = deque()
    with Workers(processes, plan, plan.runs_python) as workers:
        sent = (waiting.append(each) or each.groups() for each in chunks)  # type: ignore[func-returns-value]
        ahead = min(processes, MAX_THREADS) + 1
        for result in in_order(lambda groups: workers.submit(_if_any, on_groups, groups), sent, ahead):
            yield waiting.popleft(), result


def _if_any(plan: Plan, on_groups: Callable[[Plan, Groups], R], groups: Groups | None) -> R | None:
    return on_groups(plan, groups) if groups else None
