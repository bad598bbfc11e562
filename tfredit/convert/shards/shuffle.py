"""A global shuffle: each record draws a random number, and SQLite sorts by it."""

from __future__ import annotations

import random
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from tfredit.convert.shards.output import ShardedOutput
from tfredit.convert.shards.runs import gathered
from tfredit.records.frames.reader import Chunk
from tfredit.storage.scratch import scratch_database

# The sorter holds one row of every run that it merges, so larger frames wait aside and only their numbers are sorted.
_LARGEST_SORTED = 8192


def write_shuffled(chunks: Iterable[Chunk], seed: int, output: ShardedOutput) -> None:
    # Of all that the random module does, Python promises only this method to stay the same in every version.
    draw, total = random.Random(seed).random, 0
    with scratch_database("the shuffle", "A record of 1 GB or more cannot be shuffled.") as database:
        database.executescript("CREATE TABLE places (place REAL, frame); CREATE TABLE aside (frame BLOB)")

        def set_aside(frame: bytearray) -> int | None:
            return database.execute("INSERT INTO aside VALUES (?)", (frame,)).lastrowid

        def fetch(number: int) -> Any:
            return database.execute("SELECT frame FROM aside WHERE rowid = ?", (number,)).fetchone()[0]

        for chunk in chunks:
            frames = (chunk.data[start:end] for start, end in pairwise(chunk.offsets))
            rows = [(draw(), frame if len(frame) <= _LARGEST_SORTED else set_aside(frame)) for frame in frames]
            database.executemany("INSERT INTO places VALUES (?, ?)", rows)
            total += chunk.records
        output.expect(total)
        ordered = database.execute("SELECT frame FROM places ORDER BY place, rowid")
        for run in gathered(fetch(frame) if type(frame) is int else frame for (frame,) in ordered):
            output.write(Chunk.of(b"".join(run)))
