"""Reading one side of a comparison more than once."""

from __future__ import annotations

import sqlite3
from collections.abc import Generator, Iterator
from contextlib import closing

from tfredit import kernel
from tfredit.compare.sides import Side
from tfredit.records.frames.reader import Chunk


class Replay:
    """If the dataset comes from a pipe, the database keeps its chunks."""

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
