"""Removing a transaction's workspaces, without letting a silent server hold up a signal."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence

from tfredit.storage.paths import WORK_FOLDER, join
from tfredit.storage.signals import STOP_SIGNALS
from tfredit.threads import in_thread

CUT_SHORT = "a signal ended the clean-up"
GRACE_SECONDS = 3
_POLL_SECONDS = 0.05


def finishes_in_time(clean_up: Callable[[], None], signals: Sequence[int], is_stopping: bool = False) -> bool:
    """Wait for `clean_up`, but only for a grace period after one signal, and not at all after two.

    `signals` grows as they arrive. `is_stopping` says that one came earlier.
    """
    future = in_thread(clean_up)
    deadline = math.inf
    while not future.wait(_POLL_SECONDS):
        if stops := is_stopping + sum(number in STOP_SIGNALS for number in signals):
            deadline = min(deadline, time.monotonic() + GRACE_SECONDS)
        if stops > 1 or time.monotonic() > deadline:
            return False
    future.result()
    return True


def warn_of_leftovers(folder: str, cause: str = CUT_SHORT) -> None:
    import shlex
    import warnings

    warnings.warn(
        f"copies or unfinished uploads may be left in {join(folder, WORK_FOLDER)}: {cause}\n"
        f"They cost money until `tfredit recover {shlex.quote(folder)}` removes them.",
        stacklevel=1,
    )
