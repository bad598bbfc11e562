"""Running the same work on every shard: in this process, or in a pool of processes."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

from tfredit.engine.stream import Cores
from tfredit.errors import Error
from tfredit.storage.progress import Advance, total_size
from tfredit.storage.store import Shard
from tfredit.threads import usable_cores

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")

# work(shared, task, cores, advance). It is a module's function, and may run more than once for a task.
Work: TypeAlias = Callable[[S, T, Cores, Advance], R]

# Below this, starting processes takes longer than the work.
_BYTES_WORTH_A_POOL = 256 * 1024 * 1024


class Executor(NamedTuple):
    """Where work may run. Without `jobs`, it uses all cores, but keeps a user's function in this process."""

    jobs: int | None = None
    runs_python: bool = False

    @property
    def cores(self) -> Cores:
        if self.jobs is not None and (not isinstance(self.jobs, int) or self.jobs < 1):
            raise Error(f"jobs must be 1 or more, not {self.jobs!r}")
        threads = self.jobs or usable_cores()
        return Cores(threads, 1 if self.runs_python and self.jobs is None else threads)

    def spreads(self, shards: Sequence[Shard]) -> bool:
        """Whether these shards go to other processes."""
        size = total_size(shards)
        if size is None or len(shards) < 2 or self.cores.processes < 2:
            return False
        return self.jobs is not None or size >= _BYTES_WORTH_A_POOL

    def map(
        self, work: Work[S, T, R], shared: S, tasks: Sequence[T], shards: Sequence[Shard], advance: Advance
    ) -> Generator[R, None, None]:
        """The results of `work` for `tasks`, which read `shards`, in order."""
        if len(tasks) > 1 and self.spreads(shards):
            yield from _map_in_pool(work, shared, tasks, self.cores.processes, advance)
        else:
            yield from (work(shared, task, self.cores, advance) for task in tasks)


def _map_in_pool(
    work: Work[S, T, R], shared: S, tasks: Sequence[T], jobs: int, advance: Advance
) -> Generator[R, None, None]:
    from collections import deque
    from concurrent.futures import wait

    from tfredit.engine.workers import Workers, count_bytes_read

    cores, reported = Cores(threads=max(1, jobs // len(tasks))), 0
    with Workers(min(jobs, len(tasks)), shared) as workers:
        futures = deque(workers.submit(work, task, cores, count_bytes_read) for task in tasks)
        while futures:
            is_done = wait([futures[0]], timeout=0.1).done
            before, reported = reported, workers.bytes_read()
            advance(reported - before)
            if is_done:
                yield futures.popleft().result()
