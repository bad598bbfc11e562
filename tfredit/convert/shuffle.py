"""A global shuffle: each record draws a random number, and SQLite sorts by it."""

from __future__ import annotations

import random
from collections.abc import Iterable
from itertools import pairwise

from tfredit.convert.output import ShardedOutput
from tfredit.convert.runs import Run, gathered
from tfredit.records.reader import Chunk
from tfredit.storage.scratch import scratch_database


def write_shuffled(chunks: Iterable[Chunk], seed: int, output: ShardedOutput) -> None:
    # Of all that the random module does, Python promises only this method to stay the same in every version.
    draw, total = random.Random(seed).random, 0
    with scratch_database("the shuffle", "A record of 1 GB or more cannot be shuffled.") as database:
        database.execute("CREATE TABLE frames (place REAL, frame BLOB)")
        for chunk in chunks:
            data = chunk.data
            rows = ((draw(), data[start:end]) for start, end in pairwise(chunk.offsets))
            database.executemany("INSERT INTO frames VALUES (?, ?)", rows)
            total += chunk.records
        output.expect(total)
        ordered = database.execute("SELECT frame FROM frames ORDER BY place, rowid")
        for frames in gathered(frame for (frame,) in ordered):
            output.write(Run.of_frames(frames))
