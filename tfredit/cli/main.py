"""The entry point, and the one place where errors become exit codes."""

from __future__ import annotations

import gc
import os
import sys

from tfredit import _NOT_ON_WINDOWS
from tfredit.cli.exit_codes import CLOSED_PIPE, FAILED, INTERRUPTED, NEGATIVE
from tfredit.import_path import safe_path

# Everything else is imported late, where Ctrl-C is caught.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn


def main() -> NoReturn:
    if sys.platform == "win32":
        print(_NOT_ON_WINDOWS, file=sys.stderr)
        sys.exit(FAILED)
    sys.path[:] = safe_path()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start one for each core, to spin and never work.
    try:
        _fill_closed_streams()
        from tfredit.cli.interrupts import exit_interrupted, ignore_signals, stop_on_signals
        from tfredit.storage.signals import stop_was_requested
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    # Imports and chunks make many objects and few cycles, so the collector's usual pace would only cost time.
    gc.set_threshold(200_000, 10, 10)
    try:
        stop_on_signals()
        code = run(sys.argv[1:])
        ignore_signals()
    except BaseException as failure:
        if isinstance(failure, KeyboardInterrupt) or stop_was_requested():
            exit_interrupted()
        raise
    gc.freeze()  # or it goes through every module once more on the way out
    sys.exit(code)


def run(arguments: list[str]) -> int:
    import warnings

    from tfredit.cli.app import invoke
    from tfredit.cli.terminal import warn
    from tfredit.keywords import on_command_line
    from tfredit.storage.signals import stop_was_requested

    before = on_command_line.set(True)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *place, **options: warn(str(message))
            return invoke(arguments)
    except Exception as error:
        if stop_was_requested():  # The signal may have killed a worker, or been turned into another exception.
            raise KeyboardInterrupt from None
        return _report(error)
    finally:
        on_command_line.reset(before)


def _report(error: Exception) -> int:
    from tfredit.cli.terminal import complain
    from tfredit.errors import Error, NotCommitted

    match error:
        case BrokenPipeError():
            return CLOSED_PIPE
        case NotCommitted():
            complain(f"nothing was committed: {error}")
            return NEGATIVE
        case Error() | OSError():
            complain(str(error))
        case MemoryError():
            complain("out of memory\nAn edit needs several times its largest record, for each of --jobs.")
        case _:
            # Python's own exit code for this is 1, which a script would read as an answer.
            import traceback

            complain(f"this is a bug in tfredit\n{''.join(traceback.format_exception(error))}")
    return FAILED


def _fill_closed_streams() -> None:
    """Otherwise a data file could get the number of a closed standard stream, and what is printed with it."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "r" if name == "stdin" else "w"))  # noqa: SIM115
