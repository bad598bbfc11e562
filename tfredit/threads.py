"""Overlapping the stages of a stream, without changing its order or which error comes first."""

from __future__ import annotations

import os
import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")
R = TypeVar("R")

# Every thread holds chunks in memory, and one file has no use for more.
MAX_THREADS = 4


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(submit: Callable[[T], Future[R]], items: Iterable[T], ahead: int) -> Generator[R, None, None]:
    """The results for `items`, of which up to `ahead` are under way while the caller uses one."""
    pending: deque[Future[R]] = deque()
    source = iter(items)
    failure: Exception | None = None
    try:
        while True:
            try:
                item = next(source)
            except StopIteration:
                break
            except Exception as error:
                failure = error  # The items before it may hold an earlier error.
                break
            pending.append(submit(item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
        if failure:
            raise failure
    finally:
        for future in pending:
            future.cancel()


def threaded_map(
    function: Callable[[T], R], items: Iterable[T], threads: int, caller_is_busy: bool = False
) -> Generator[R, None, None]:
    """`map` on several threads, for a function that releases the GIL. A busy caller counts as one of them."""
    if threads <= 1:
        yield from map(function, items)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(min(threads - caller_is_busy, MAX_THREADS)) as pool:
        yield from in_order(lambda item: pool.submit(function, item), items, min(threads, MAX_THREADS))


def read_ahead(items: Generator[T, None, None], ahead: int = 2) -> Generator[T, None, None]:
    """`items`, produced on a thread of their own."""
    ready: queue.SimpleQueue[tuple[T] | BaseException | None] = queue.SimpleQueue()
    room = threading.Semaphore(ahead)
    abandoned = threading.Event()

    def produce() -> None:
        try:
            for item in items:
                ready.put((item,))
                room.acquire()
                if abandoned.is_set():
                    break
            items.close()
            ready.put(None)
        except BaseException as error:
            ready.put(error)

    # A daemon, because a read from a silent pipe must not hold up Ctrl-C.
    threading.Thread(target=produce, daemon=True).start()
    try:
        while isinstance(produced := _take(ready), tuple):
            room.release()
            yield produced[0]
        if produced is not None:
            raise produced
    finally:
        abandoned.set()
        room.release()


def _take(ready: queue.SimpleQueue[T]) -> T:
    """Python handles a signal that comes just before a wait only after it, so no wait may be endless."""
    while True:
        with suppress(queue.Empty):
            return ready.get(timeout=0.5)
