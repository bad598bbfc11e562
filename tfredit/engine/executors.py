"""Running the same work on every shard: in this process, or in a pool of processes."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from typing import Protocol, Self, TypeAlias, TypeVar

from tfredit.engine.plan import Plan
from tfredit.engine.stream import Cores
from tfredit.engine.tally import Tally
from tfredit.errors import Error
from tfredit.kernel.types import Place
from tfredit.storage.progress import Advance, total_size
from tfredit.storage.store import Shard
from tfredit.threads import usable_cores


class Numbered(Protocol):
    def _replace(self, *, first_index: int) -> Self: ...


S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")
N = TypeVar("N", bound=Numbered)

# work(shared, task, cores, advance). It is a module's function, and may run more than once for a task.
Work: TypeAlias = Callable[[S, T, Cores, Advance], R]

# Below this, starting processes takes longer than the work.
_BYTES_WORTH_A_POOL = 256 * 1024 * 1024
_UNKNOWN_INDEX = -(2**62)


class Executor:
    """Where work runs. Without `jobs`, it uses all cores, but keeps a user's function in this process."""

    def __init__(self, jobs: int | None = None, *, runs_python: bool = False, reads_index: bool = False) -> None:
        if jobs is not None and (not isinstance(jobs, int) or jobs < 1):
            raise Error(f"jobs must be 1 or more, not {jobs!r}")
        threads = jobs or usable_cores()
        self.cores = Cores(threads, processes=1 if runs_python and jobs is None else threads)
        self._jobs, self._reads_index = jobs, reads_index

    @classmethod
    def for_plan(cls, plan: Plan | None, jobs: int | None) -> Executor:
        return cls(jobs, runs_python=plan.runs_python, reads_index=Place.INDEX in plan.places) if plan else cls(jobs)

    def map(
        self, work: Work[S, T, R], shared: S, tasks: Sequence[T], shards: Sequence[Shard], advance: Advance
    ) -> Generator[R, None, None]:
        """The results of `work` for `tasks`, which read `shards`, in order. Close it to stop the work early."""
        if self._spreads(len(tasks), shards):
            yield from _map_in_pool(work, shared, tasks, self.cores.processes, advance)
        else:
            yield from (work(shared, task, self.cores, advance) for task in tasks)

    def map_numbered(
        self,
        work: Work[S, N, R],
        shared: S,
        tasks: Sequence[N],
        shards: Sequence[Shard],
        advance: Advance,
        tally_of: Callable[[R], Tally],
    ) -> Generator[R, None, None]:
        """Like `map`, for tasks with a `first_index`. That is known only when the shards before have been read."""
        if self._spreads(len(tasks), shards):
            yield from self.map(work, shared, [t._replace(first_index=_UNKNOWN_INDEX) for t in tasks], shards, advance)
            return
        index = 0
        for task in tasks:
            result = work(shared, task._replace(first_index=index), self.cores, advance)
            index += tally_of(result).totals["read"]
            yield result

    def _spreads(self, tasks: int, shards: Sequence[Shard]) -> bool:
        size = total_size(shards)
        if size is None or tasks < 2 or self.cores.processes < 2 or self._reads_index:
            return False
        return self._jobs is not None or size >= _BYTES_WORTH_A_POOL


def _map_in_pool(
    work: Work[S, T, R], shared: S, tasks: Sequence[T], jobs: int, advance: Advance
) -> Generator[R, None, None]:
    from collections import deque
    from concurrent.futures import wait

    from tfredit.engine.workers import Workers, count_bytes_read

    cores = Cores(threads=max(1, jobs // len(tasks)))
    with Workers(min(jobs, len(tasks)), shared) as workers:
        futures = deque(workers.submit(work, task, cores, count_bytes_read) for task in tasks)
        while futures:
            is_done = wait([futures[0]], timeout=0.1).done
            advance(workers.bytes_read())
            if is_done:
                yield futures.popleft().result()
