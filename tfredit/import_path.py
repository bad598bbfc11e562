"""Keeping the current folder off the import path: it may be a downloaded dataset that holds a `copy.py`.

This runs while that folder is still searched, so it imports only what is built into Python.
"""

import os
import sys

# Where tfredit was found. If that is the current folder, it is a checkout or an installation, and already trusted.
HOME = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def is_current_folder(entry: str) -> bool:
    try:
        return os.path.samefile(entry or os.curdir, os.curdir) and not os.path.samefile(HOME, os.curdir)
    except OSError:
        return False


def safe_path() -> list[str]:
    """`sys.path` without the current folder. From the standard library on, the entries are what is installed."""
    library = os.path.dirname(os.__file__)
    installed = sys.path[sys.path.index(library) :] if library in sys.path else []
    return [
        entry for entry in sys.path if not is_current_folder(entry) or (os.path.isabs(entry) and entry in installed)
    ]
