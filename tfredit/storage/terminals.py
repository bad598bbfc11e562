"""Telling whether an output is a terminal."""

from __future__ import annotations

import os
import stat
from contextlib import suppress

from tfredit.errors import Error
from tfredit.storage.store import STANDARD_STREAM


def is_terminal(path: str) -> bool:
    """Under any name: `-`, `/dev/stderr`, `/dev/tty`."""
    if path == STANDARD_STREAM:
        return os.isatty(1)
    with suppress(OSError):
        if stat.S_ISCHR(os.stat(path).st_mode):
            with open(os.open(path, os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK), "wb") as device:
                return device.isatty()
    return False


def check_not_terminal(path: str) -> None:
    """For an output that is binary."""
    if is_terminal(path):
        name = "standard output" if path == STANDARD_STREAM else path
        raise Error(f"the output is binary, and {name} is a terminal", hint="Redirect it, or add -o FILE.")
