"""How a signal ends the command: by KeyboardInterrupt, so that it clears up, and by force if that takes too long.

The exception alone promises nothing. It can come late, be swallowed, or leave a library's lock held. So a thread that
takes no lock and waits for no other work hears of each signal directly, and keeps the deadline.
"""

from __future__ import annotations

import os
import select
import signal
import sys
import threading
import time
from contextlib import suppress
from typing import NoReturn

from tfredit.cli.exit_codes import INTERRUPTED
from tfredit.storage.signals import REMINDER, STOP_SIGNALS, forbid_stop, request_stop, stop_was_requested
from tfredit.threads import start_thread

_SECONDS_TO_CLEAR_UP = 4.0
_SECONDS_IF_REPEATED = 0.5  # from the first signal, since `timeout` and a closing terminal send theirs twice
_SECONDS_BETWEEN_REMINDERS = 0.1
_UNCHANGED = "tfredit: interrupted, and no file was changed\n"
_LEFTOVERS = "  If temporary files are left, `tfredit recover` on the output's folder removes them.\n"

_has_raised = False


def stop_on_signals() -> None:
    heard, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    sys.unraisablehook = _report_unraisable
    start_thread(lambda: _keep_deadline(heard))
    signal.signal(REMINDER, _remind)
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)


def ignore_signals() -> None:
    """For a command whose outcome is settled. On its way out, Python would let a signal change the exit code."""
    if not forbid_stop():
        raise KeyboardInterrupt
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def exit_interrupted(has_cleared_up: bool = True) -> NoReturn:
    """Python's own exit would wait for threads, and for a reader of standard output."""
    with suppress(OSError):
        if select.select([], [2], [], 0.1)[1]:
            os.write(2, (_UNCHANGED if has_cleared_up else _UNCHANGED + _LEFTOVERS).encode())
    os._exit(INTERRUPTED)


def _interrupt(number: int, frame: object) -> None:
    global _has_raised
    is_clearing_up = _has_raised and sys.exception() is not None
    # Once a commit has started, the edit is going to be done, and the exit code must say so.
    if request_stop() and not is_clearing_up:
        _has_raised = True
        raise KeyboardInterrupt


def _remind(number: int, frame: object) -> None:
    if stop_was_requested():
        _interrupt(number, frame)


def _keep_deadline(heard: int) -> None:
    while os.read(heard, 1)[0] not in STOP_SIGNALS:
        pass
    if not request_stop():
        return
    started, allowed = time.monotonic(), _SECONDS_TO_CLEAR_UP
    while time.monotonic() - started < allowed:
        if not select.select([heard], [], [], _SECONDS_BETWEEN_REMINDERS)[0]:
            signal.pthread_kill(threading.main_thread().ident or 0, REMINDER)
        elif os.read(heard, 1)[0] in STOP_SIGNALS:
            allowed = _SECONDS_IF_REPEATED
    exit_interrupted(has_cleared_up=False)


def _report_unraisable(lost: sys.UnraisableHookArgs) -> None:
    """A finaliser that is interrupted, or that meets a half-made object afterwards, is no news."""
    if not stop_was_requested():
        sys.__unraisablehook__(lost)
