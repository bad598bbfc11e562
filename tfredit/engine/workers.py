"""Worker processes that share one object, and never outlive their parent."""

from __future__ import annotations

import ctypes
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from typing import Any, Self, TypeVar

import cloudpickle
import loky
from loky.backend import get_context

from tfredit.errors import Error

R = TypeVar("R")

_PR_SET_PDEATHSIG = 1

# In a worker.
_shared: Any = None
_bytes_read: Any = None


class Workers:
    def __init__(self, processes: int, shared: object) -> None:
        context = get_context("loky")
        self._bytes_read = context.SimpleQueue()
        self._pool = loky.ProcessPoolExecutor(
            processes, context=context, initializer=_start, initargs=(pickled(shared), self._bytes_read, os.getpid())
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, failure: BaseException | None, traceback: object) -> None:
        self._pool.shutdown(kill_workers=failure is not None)
        if isinstance(failure, BrokenExecutor):
            raise Error(
                "a worker process died, so nothing was committed",
                hint="It may have run out of memory. Run again with fewer --jobs.",
            ) from failure

    def submit(self, function: Callable[..., R], *arguments: object) -> Future[R]:
        """Call `function(shared, *arguments)` in a worker."""
        future: Future[R] = self._pool.submit(_call, function, *arguments)
        return future

    def bytes_read(self) -> int:
        """What the workers have passed to `count_bytes_read` since the last call."""
        size = 0
        while not self._bytes_read.empty():
            size += self._bytes_read.get()
        return size


def pickled(shared: object) -> bytes:
    try:
        return bytes(cloudpickle.dumps(shared))
    except (pickle.PicklingError, TypeError) as error:
        hint = "Make that object inside the function, or use jobs=1 and no cluster."
        raise Error(f"the function cannot be sent to other processes: {error}", hint=hint) from error


def count_bytes_read(size: int) -> None:
    _bytes_read.put(size)


def _start(shared: bytes, bytes_read: Any, parent: int) -> None:
    global _shared, _bytes_read
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and the parent ends the workers.
    if sys.platform == "linux":  # This also ends a worker that holds the GIL for ever, in a regular expression.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=_exit_after, args=(parent,), daemon=True).start()
    _shared, _bytes_read = pickle.loads(shared), bytes_read


def _exit_after(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def _call(function: Callable[..., R], *arguments: object) -> R:
    return function(_shared, *arguments)
