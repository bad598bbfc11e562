"""Keeping Ctrl-C and SIGTERM out of the steps that must not stop halfway."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def signals_held() -> Iterator[None]:
    """Hold the signals that ask a program to stop until the block ends, then deliver them to their handlers."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    arrived: list[int] = []
    handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)}
    restorable = {number: handler for number, handler in handlers.items() if handler is not None}
    try:
        for number in restorable:
            signal.signal(number, lambda number, _: arrived.append(number))
        yield
    finally:
        for number, handler in restorable.items():
            signal.signal(number, handler)
        for held in dict.fromkeys(arrived):
            signal.raise_signal(held)
