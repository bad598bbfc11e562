"""Overlapping the stages of a stream, without changing its order or which error comes first.

KeyboardInterrupt can come between any two lines of Python. Inside `concurrent.futures`, or the conditions, events and
semaphores of `threading`, it can leave a lock held for ever. So threads meet here only through single calls into C.
"""

from __future__ import annotations

import _thread
import os
import queue
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from functools import partial
from typing import Any, Generic, Self, TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Every thread holds chunks in memory, and one file has no use for more.
MAX_THREADS = 4

# Python handles a signal that comes just before a wait only after it, so no wait may be endless.
_LONGEST_WAIT = 0.5


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def start_thread(function: Callable[[], object]) -> None:
    """The thread does not keep the program alive. `Thread.start` would wait on an event."""
    _thread.start_new_thread(function, ())


class Cancelled(Exception):
    """The result of a call that was never made."""


class Future(Generic[R]):
    """A call that another thread makes."""

    _value: R

    def __init__(self, call: Callable[[], R]) -> None:
        self._call: Callable[[], R] | None = call
        self._failure: BaseException | None = None
        self._has_ended = False
        self._ending = _thread.allocate_lock()
        self._ending.acquire()

    def cancel(self) -> None:
        """A call that has begun goes on."""
        self._call = None

    def wait(self, timeout: float | None = None) -> bool:
        """Whether the call has ended."""
        while not self._has_ended:
            self._ending.acquire(timeout=_LONGEST_WAIT if timeout is None else timeout)
            if timeout is not None:
                break
        return self._has_ended

    def result(self) -> R:
        self.wait()
        if self._failure is not None:
            raise self._failure
        return self._value

    def run(self) -> None:
        call, self._call = self._call, None
        try:
            if call is None:
                raise Cancelled
            self._value = call()
        except BaseException as failure:
            self._failure = failure
        del call  # Its arguments may be large.
        self._has_ended = True
        self._ending.release()


def in_thread(call: Callable[[], R]) -> Future[R]:
    """Begin `call` on a thread of its own."""
    future = Future(call)
    start_thread(future.run)
    return future


class ThreadPool:
    """Makes calls in the order of their submission, up to `size` at a time."""

    def __init__(self, size: int) -> None:
        self._unstarted = size
        self._waiting: queue.SimpleQueue[Future[Any] | None] = queue.SimpleQueue()
        self._running: set[Future[Any]] = set()
        self._is_closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def submit(self, function: Callable[..., R], *arguments: object) -> Future[R]:
        assert not self._is_closed
        if self._unstarted:
            start_thread(self._serve)
            self._unstarted -= 1
        future = Future(partial(function, *arguments))
        self._waiting.put(future)
        return future

    def close(self, timeout: float | None = None) -> None:
        """Cancel the calls that have not begun, and wait for the others, for at most `timeout` seconds in all."""
        self._is_closed = True
        self._waiting.put(None)
        started = time.monotonic()
        for future in self._running.copy():
            future.wait(None if timeout is None else max(0, started + timeout - time.monotonic()))

    def _serve(self) -> None:
        while future := self._waiting.get():
            self._running.add(future)  # First, so that `close` either sees the call or prevents it.
            if self._is_closed:
                future.cancel()
            future.run()
            self._running.remove(future)
            del future
        self._waiting.put(None)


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


def threaded_map(function: Callable[[T], R], items: Iterable[T], threads: int) -> Generator[R, None, None]:
    """`map` on several threads, for a function that releases the GIL."""
    if threads <= 1:
        yield from map(function, items)
        return
    with ThreadPool(min(threads, MAX_THREADS)) as pool:
        yield from in_order(lambda item: pool.submit(function, item), items, min(threads, MAX_THREADS))


def read_ahead(items: Generator[T, None, None], ahead: int = 2) -> Generator[T, None, None]:
    """`items`, produced on a thread of their own."""
    ready: queue.SimpleQueue[tuple[T] | BaseException | None] = queue.SimpleQueue()
    room: queue.SimpleQueue[None] = queue.SimpleQueue()
    for _ in range(ahead):
        room.put(None)
    is_abandoned = False

    def produce() -> None:
        try:
            for item in items:
                ready.put((item,))
                room.get()
                if is_abandoned:
                    break
            items.close()
            ready.put(None)
        except BaseException as error:
            ready.put(error)

    try:
        start_thread(produce)  # Nothing waits for its end, because a read from a silent pipe must not hold up Ctrl-C.
        while isinstance(produced := _take(ready), tuple):
            room.put(None)
            yield produced[0]
        if produced is not None:
            raise produced
    finally:
        is_abandoned = True
        room.put(None)


def _take(ready: queue.SimpleQueue[T]) -> T:
    while True:
        with suppress(queue.Empty):
            return ready.get(timeout=_LONGEST_WAIT)
