"""Judging, while a shard is under way, whether deciding would be quicker in worker processes."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager

_SECONDS_TO_OBSERVE = 0.25
_SECONDS_WORTH_WORKERS = 2.5  # they must start, and load the plan
_SECONDS_TO_SEND_A_GROUP = 3e-6
_SHARE_OF_THE_TIME = 0.6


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
