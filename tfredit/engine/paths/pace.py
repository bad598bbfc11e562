"""Judging, while a shard is under way, whether deciding would be quicker on columns, or in worker processes."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager

from tfredit.kernel.types import Projection

_GROUPS_WORTH_COLUMNS = 256  # Fewer are remembered from chunk to chunk, if they recur.
_RECORDS_WORTH_COLUMNS = 32  # where most are alone in their group
_GROUPS_WORTH_NUMPY = 4096  # Python decides so many in the time that importing it takes.
_BYTES_WORTH_NUMPY = 64 << 20  # The pass over so many takes longer than that in any case.

_SECONDS_TO_OBSERVE = 0.25
_SECONDS_WORTH_WORKERS = 2.5  # they must start, and load the plan
_SECONDS_TO_SEND_A_GROUP = 3e-6
_SHARE_OF_THE_TIME = 0.6


class Allowance:
    """How many groups a chunk may have before it goes on columns: at first enough that a small edit needs no NumPy."""

    def __init__(self) -> None:
        self._left = _GROUPS_WORTH_NUMPY

    def expect(self, size: int | None) -> None:
        if (size or 0) > _BYTES_WORTH_NUMPY:
            self._left = min(self._left, _GROUPS_WORTH_COLUMNS)

    def groups(self, records: int) -> int:
        return max(self._left, min(_GROUPS_WORTH_COLUMNS, max(_RECORDS_WORTH_COLUMNS, records // 2)))

    def spend(self, projection: Projection | None) -> None:
        self._left = self._left - len(projection.payloads) if projection else 0


class Pace:
    """`size` is that of the input as it is stored, or None for a pipe."""

    def __init__(self, size: int | None) -> None:
        self._size, self._started = size, time.perf_counter()
        self._seconds, self._bytes, self._groups = 0.0, 0, 0

    @contextmanager
    def deciding(self, size: int, groups: int) -> Iterator[None]:
        before = time.thread_time()
        yield
        self._seconds += time.thread_time() - before
        self._bytes, self._groups = self._bytes + size, self._groups + groups

    def calls_for_workers(self) -> bool:
        seconds = self._seconds
        still_to_come = seconds if self._size is None else seconds * (self._size / max(self._bytes, 1) - 1)
        return (
            seconds > _SECONDS_TO_OBSERVE
            and seconds > _SECONDS_TO_SEND_A_GROUP * self._groups
            and seconds > _SHARE_OF_THE_TIME * (time.perf_counter() - self._started)
            and still_to_come > _SECONDS_WORTH_WORKERS
        )
