"""A temporary SQLite database, for sorting more than memory holds."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from tfredit.errors import Error

_SETTINGS = "PRAGMA page_size=65536; PRAGMA cache_size=-32768; PRAGMA journal_mode=OFF; PRAGMA temp_store=FILE;"


@contextmanager
def scratch_database(table: str) -> Iterator[sqlite3.Connection]:
    """A database with this one table. Its files have no names, so not even a killed process leaves them behind."""
    try:
        with closing(sqlite3.connect("")) as database:
            database.executescript(f"{_SETTINGS} CREATE TABLE {table};")
            yield database
    except sqlite3.DataError:
        raise Error("a record of 1 GB or more cannot be sorted", hint="Spread its data over several.") from None
    except sqlite3.OperationalError as error:
        raise Error(
            f"cannot sort in a temporary file: {error}",
            hint="Point TMPDIR to a disk with room for twice the uncompressed data.",
        ) from None
