"""A temporary SQLite database, for work that is larger than memory."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from tfredit.errors import Error

_SETTINGS = ["temp_store = FILE", "page_size = 16384", "journal_mode = OFF", "cache_size = -16000", "threads = 2"]
_STEPS_BETWEEN_SIGNALS = 1_000_000


@contextmanager
def scratch_database(purpose: str, too_large_hint: str) -> Iterator[sqlite3.Connection]:
    """SQLite unlinks the files of a database without a name as it opens them, so not even SIGKILL leaves any."""
    try:
        with closing(sqlite3.connect("")) as database:
            database.executescript("".join(f"PRAGMA {each};" for each in _SETTINGS))
            # Python handles a signal only when it runs, and a long sort would not let it.
            database.set_progress_handler(lambda: 0, _STEPS_BETWEEN_SIGNALS)
            yield database
    except (sqlite3.OperationalError, sqlite3.DataError) as error:
        if error.sqlite_errorname == "SQLITE_INTERRUPT":
            raise KeyboardInterrupt from None
        is_too_large = error.sqlite_errorname == "SQLITE_TOOBIG"
        hint = too_large_hint if is_too_large else "Set TMPDIR to a folder with more room."
        raise Error(f"cannot use a temporary file for {purpose}: {error}", hint=hint) from error
