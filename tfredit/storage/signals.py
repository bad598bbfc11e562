"""Keeping Ctrl-C and SIGTERM out of the steps that must not stop halfway."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

STOP_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)
REMINDER = signal.SIGURG  # by which the command repeats a stop to its main thread

# A command either stops or commits, whichever is asked for first. `setdefault` settles that without a lock.
_first: dict[str, str] = {}


def request_stop() -> bool:
    """Forbid this process to commit. False if that comes too late."""
    return _first.setdefault("request", "stop") == "stop"


def forbid_stop() -> bool:
    """Have the command run to its end, whatever signal comes. False if one has come already."""
    return _first.setdefault("request", "commit") == "commit"


def stop_was_requested() -> bool:
    return _first.get("request") == "stop"


def commit_has_started() -> bool:
    """Whether this process has begun a commit, after which an interruption can no longer mean "nothing changed"."""
    return _first.get("request") == "commit"


@contextmanager
def committing() -> Iterator[Sequence[int]]:
    """A block that changes the user's files. It does not start after a request to stop, and no signal ends it."""
    with signals_held() as arrived:
        if not forbid_stop():
            raise KeyboardInterrupt
        yield arrived


@contextmanager
def signals_held() -> Iterator[Sequence[int]]:
    """Hold the signals that ask a program to stop until the block ends, then deliver them to their handlers.

    The block is given those that have arrived so far.
    """
    if threading.current_thread() is not threading.main_thread():
        yield ()
        return
    arrived: list[int] = []
    found = {int(number): signal.getsignal(number) for number in (REMINDER, *STOP_SIGNALS)}
    handlers = {number: handler for number, handler in found.items() if handler is not None}
    try:
        for number in handlers:
            signal.signal(number, lambda number, _: arrived.append(number))
        yield arrived
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number in dict.fromkeys(arrived):
            if callable(handler := handlers[number]):
                handler(number, None)  # Raised again, it would count twice for whoever reads `set_wakeup_fd`.
            else:
                signal.raise_signal(number)
