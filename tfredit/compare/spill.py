"""Work that is larger than memory, in a temporary SQLite database."""

from __future__ import annotations

import sqlite3
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager

from tfredit import kernel
from tfredit.compare.sides import Side
from tfredit.errors import Error
from tfredit.records.reader import Chunk

_SETTINGS = "PRAGMA temp_store = FILE; PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA cache_size = -16000"
_STEPS_BETWEEN_SIGNALS = 1_000_000


@contextmanager
def spill() -> Iterator[sqlite3.Connection]:
    """SQLite unlinks the files of a database without a name as it opens them, so not even SIGKILL leaves any."""
    try:
        with closing(sqlite3.connect("")) as database:
            database.executescript(_SETTINGS)
            # Python handles a signal only when it runs, and a long sort would not let it.
            database.set_progress_handler(lambda: 0, _STEPS_BETWEEN_SIGNALS)
            yield database
    except (sqlite3.OperationalError, sqlite3.DataError) as error:
        if error.sqlite_errorname == "SQLITE_INTERRUPT":
            raise KeyboardInterrupt from None
        hint = "Set TMPDIR to a folder with more room."
        if error.sqlite_errorname == "SQLITE_TOOBIG":
            hint = "A record of 500 MB or more can be compared by position."
        raise Error(f"cannot use a temporary file for the comparison: {error}", hint=hint) from error


class Replay:
    """A dataset that is read more than once. If it comes from a pipe, the database keeps its chunks."""

    def __init__(self, side: Side, database: sqlite3.Connection, name: str) -> None:
        self.side, self._database, self._table = side, database, f"{name}_chunks"
        database.execute(f"CREATE TABLE {self._table} (shard INTEGER, position INTEGER, data BLOB)")

    def first(self) -> Iterator[Chunk]:
        with closing(self.side.chunks()) as chunks:
            for chunk in chunks:
                if self.side.is_pipe:
                    row = self.side.shard_numbers[chunk.path], chunk.position, chunk.data
                    self._database.execute(f"INSERT INTO {self._table} VALUES (?, ?, ?)", row)
                yield chunk

    def again(self) -> Generator[Chunk, None, None]:
        if not self.side.is_pipe:
            yield from self.side.reread()
            return
        for shard, position, data in self._database.execute(f"SELECT * FROM {self._table} ORDER BY rowid"):
            yield Chunk(bytearray(data), kernel.scan(data)[0], self.side.shards[shard].path, position, 0, 0)
