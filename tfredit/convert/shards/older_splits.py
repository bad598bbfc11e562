"""Finding the shards in a split's output folder that share records with the new splits."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress

from tfredit.errors import DamageError, Error, plural
from tfredit.kernel.types import Buffer
from tfredit.records.frames.reader import Chunk, ShardReader
from tfredit.sidecars.beside import Neighbours
from tfredit.storage.discovery.naming import select_shards
from tfredit.storage.files import resolve
from tfredit.storage.store import Shard

_MOST_NAMED = 10


def shards_left_in(folder: str, known: Iterable[Shard]) -> list[Shard]:
    """The shards directly in `folder`, except for the `known` ones."""
    files = Neighbours(()).files_in(folder)
    passed = {resolve(file.path) for file in known}
    return select_shards([file for file in files if resolve(file.path) not in passed])


class LeakCheck:
    """Compares the records that are split with those of the shards `left` beside them. It lasts as long as `stack`."""

    def __init__(
        self, left: Sequence[Shard], identities: Callable[[Chunk], Iterable[Buffer]], stack: ExitStack
    ) -> None:
        from tfredit.storage.scratch import scratch_database

        self._left, self._identities = left, identities
        self._database = stack.enter_context(scratch_database("comparing with older splits", ""))
        self._database.execute("CREATE TABLE records (digest BLOB)")

    def add(self, chunk: Chunk) -> None:
        self._database.executemany("INSERT INTO records VALUES (?)", self._digests(chunk))

    def watch(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        for chunk in chunks:
            self.add(chunk)
            yield chunk

    def refuse_leaks(self) -> None:
        self._database.execute("CREATE INDEX digests ON records (digest)")
        if leaking := [shard.path for shard in self._left if self._shares_records(shard)]:
            named, more = shlex.join(leaking[:_MOST_NAMED]), len(leaking) - _MOST_NAMED
            named += f" and {plural(more, 'more such file')}" if more > 0 else ""
            raise Error(
                "this shares records or keys with the new splits, and would be left beside them",
                hint=f"Give -o another folder, or remove {named}. --force replaces only the splits that are named.",
                path=leaking[0],
            )

    def _shares_records(self, shard: Shard) -> bool:
        # No reader gets past damage, so what lies behind it cannot leak.
        with suppress(DamageError), closing(ShardReader(shard).chunks()) as chunks:
            digests = (digest for chunk in chunks for digest in self._digests(chunk))
            query = "SELECT 1 FROM records WHERE digest = ?"
            return any(self._database.execute(query, digest).fetchone() for digest in digests)
        return False

    def _digests(self, chunk: Chunk) -> Iterator[tuple[bytes]]:
        from xxhash import xxh3_128_digest

        return zip(map(xxh3_128_digest, self._identities(chunk)), strict=True)
