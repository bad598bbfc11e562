"""The entry point, and the one place where errors and signals become exit codes."""

from __future__ import annotations

import gc
import os
import signal
import sys
import warnings
from typing import NoReturn

from tfredit.errors import Error, NotCommitted

NEGATIVE, FAILED, INTERRUPTED, CLOSED_PIPE = 1, 2, 130, 141

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def main() -> NoReturn:
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    sys.unraisablehook = _repeat_lost_interrupt
    _fill_closed_streams()
    # Imports and chunks make many objects and few cycles, so the collector's usual pace would only cost time.
    gc.set_threshold(200_000, 10, 10)
    try:
        code = run(sys.argv[1:])
        _ignore_stop_signals()
    except KeyboardInterrupt:
        from tfredit.cli.terminal import complain

        complain("interrupted, and no file was changed")
        code = INTERRUPTED
    gc.freeze()  # or it goes through every module once more on the way out
    sys.exit(code)


def run(arguments: list[str]) -> int:
    from tfredit.cli.app import invoke
    from tfredit.cli.terminal import complain, warn

    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *place, **options: warn(str(message))
            return invoke(arguments)
    except BrokenPipeError:
        return CLOSED_PIPE
    except NotCommitted as error:
        complain(f"nothing was committed: {error}")
        return NEGATIVE
    except (Error, OSError) as error:
        complain(str(error))
    except MemoryError:
        complain("out of memory\nAn edit needs several times its largest record, for each of --jobs.")
    except Exception:
        # Python's own exit code for this is 1, which a script would read as an answer.
        import traceback

        complain(f"this is a bug in tfredit\n{traceback.format_exc()}")
    return FAILED


def _fill_closed_streams() -> None:
    """Otherwise a data file could get the number of a closed standard stream, and what is printed with it."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "r" if name == "stdin" else "w"))  # noqa: SIM115


def _interrupt(number: int, frame: object) -> None:
    # Once a commit has started, the edit is going to be done, and the exit code must say so.
    transaction = sys.modules.get("tfredit.storage.transaction")
    if not getattr(transaction, "commit_has_started", bool)():
        _ignore_stop_signals()
        raise KeyboardInterrupt


def _repeat_lost_interrupt(lost: sys.UnraisableHookArgs) -> None:
    """Python drops an exception that is raised in a finaliser, and the command would then run on to its commit."""
    if not isinstance(lost.exc_value, KeyboardInterrupt):
        sys.__unraisablehook__(lost)
        return
    import threading

    signal.signal(signal.SIGTERM, _interrupt)
    threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGTERM)).start()


def _ignore_stop_signals() -> None:
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
