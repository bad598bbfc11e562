"""Running the same work on every shard: in this process, in a pool of processes, or on a Ray cluster."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Protocol, Self, TypeAlias, TypeVar

from tfredit.engine.paths.stream import Cores
from tfredit.engine.plan import Plan
from tfredit.engine.tally import Tally
from tfredit.errors import check_at_least
from tfredit.kernel.types import Place
from tfredit.ops.patch import leading_patch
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
_TASKS_AHEAD_A_JOB = 8  # enough to ride out uneven shards; their results wait in memory
_UNKNOWN_INDEX = -(2**62)


class Executor:
    """Where work runs. By default it uses all cores here, but keeps a user's function in this process.

    `folders` are where the work stages files, which a cluster's workers must be able to see.
    """

    def __init__(
        self, jobs: int | None = None, cluster: str | None = None, plan: Plan | None = None, folders: Sequence[str] = ()
    ) -> None:
        if jobs is not None:
            check_at_least(1, "jobs", jobs)
        threads = jobs or usable_cores()
        self._runs_python = plan is not None and plan.runs_python
        stays_here = (self._runs_python and jobs is None) or _is_pool_worker()
        self.cores = Cores(threads, processes=1 if stays_here else threads)
        self.cluster, self._folders = cluster, folders
        patching = leading_patch(plan.operations) if plan else None
        self._other_inputs = [patching.patch.file] if patching and not patching.patch.is_held else []
        self._jobs, self._reads_index = jobs, plan is not None and Place.INDEX in plan.places

    def map(
        self, work: Work[S, T, R], shared: S, tasks: Sequence[T], shards: Sequence[Shard], advance: Advance
    ) -> Generator[R, None, None]:
        """The results of `work` for `tasks`, which read `shards`, in order. Close it to stop the work early."""
        with self._runner(work, shared, len(tasks), shards, advance) as run:
            yield from run(tasks)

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
        with self._runner(work, shared, len(tasks), shards, advance) as run:
            if self._spreads(len(tasks), shards):
                yield from run([task._replace(first_index=_UNKNOWN_INDEX) for task in tasks])
                return
            index = 0
            for task in tasks:
                [result] = run([task._replace(first_index=index)])
                index += tally_of(result).totals["read"]
                yield result

    @contextmanager
    def _runner(
        self, work: Work[S, T, R], shared: S, tasks: int, shards: Sequence[Shard], advance: Advance
    ) -> Iterator[Callable[[Sequence[T]], Iterator[R]]]:
        if self.cluster is not None:
            from tfredit.engine.executors.cluster import Cluster

            with Cluster(self.cluster, shared, [*shards, *self._other_inputs], self._folders) as cluster:
                yield lambda tasks: cluster.map(work, tasks, advance)
        elif self._spreads(tasks, shards):
            yield lambda tasks: self._map_in_pool(work, shared, tasks, advance)
        else:
            yield lambda tasks: (work(shared, task, self.cores, advance) for task in tasks)

    def _spreads(self, tasks: int, shards: Sequence[Shard]) -> bool:
        """Whether the tasks run side by side."""
        size = total_size(shards)
        if size is None or tasks < 2 or self._reads_index:
            return False
        is_worth_a_pool = self._jobs is not None or size >= _BYTES_WORTH_A_POOL
        return self.cluster is not None or (self.cores.processes > 1 and is_worth_a_pool)

    def _map_in_pool(
        self, work: Work[S, T, R], shared: S, tasks: Sequence[T], advance: Advance
    ) -> Generator[R, None, None]:
        from tfredit.engine.executors.worker_process import count_bytes_read
        from tfredit.engine.executors.workers import Workers

        jobs = self.cores.processes
        cores = Cores(threads=max(1, jobs // len(tasks)))
        with Workers(min(jobs, len(tasks)), shared, self._runs_python) as workers:
            submitted = (workers.submit(work, task, cores, count_bytes_read) for task in tasks)
            futures = deque(islice(submitted, _TASKS_AHEAD_A_JOB * jobs))
            while futures:
                is_done = futures[0].wait(timeout=0.1)
                advance(workers.bytes_read())
                if is_done:
                    futures.extend(islice(submitted, 1))
                    yield futures.popleft().result()


def _is_pool_worker() -> bool:
    """In a `multiprocessing.Pool`, the caller has shared out the cores already."""
    return "multiprocessing" in sys.modules and bool(sys.modules["multiprocessing"].current_process().daemon)
