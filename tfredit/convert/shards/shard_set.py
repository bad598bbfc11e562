"""The input of reshard and split: one set of shards, read as one stream."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import closing

from tfredit.convert.shards.sharding import Sharding, Target
from tfredit.errors import Error, plural
from tfredit.records.reader import Chunk, ShardReader
from tfredit.records.sink import Format
from tfredit.storage.compression import Compression
from tfredit.storage.discovery.datasets import Inputs, find_dataset, shard_sets
from tfredit.storage.discovery.naming import set_name
from tfredit.storage.files import basename
from tfredit.storage.progress import Advance
from tfredit.threads import read_ahead


class ShardSet:
    def __init__(self, inputs: Inputs, threads: int) -> None:
        self.dataset = find_dataset(inputs)
        self.shards = self.dataset.shards
        for folder in self.dataset.folders:
            _refuse_several_sets(folder)
        self._readers = [ShardReader(shard) for shard in self.shards]
        self._threads = threads

    @property
    def name(self) -> str:
        return basename(set_name(self.shards[0].name)) if self.shards[0].version else "data"

    @property
    def can_be_read_twice(self) -> bool:
        return all(shard.size is not None for shard in self.shards)

    def compression(self) -> Compression:
        """That of the first shard with a record."""
        return self._first_reader().compression

    def target(self, output: str, sharding: Sharding, format: Format) -> Target:
        first = self._first_reader()
        return Target.parse(output, self.name, sharding, format, first.compression, first.shard.path)

    def _first_reader(self) -> ShardReader:
        return next((reader for reader in self._readers if next(reader.preview(), None)), self._readers[0])

    def chunks(self, advance: Advance) -> Generator[Chunk, None, None]:
        chunks = (chunk for reader in self._readers for chunk in reader.chunks())
        with closing(read_ahead(chunks) if self._threads > 1 else chunks) as ahead:
            for chunk in ahead:
                yield chunk
                advance(chunk.stored_size)


def _refuse_several_sets(folder: str) -> None:
    sets = shard_sets(find_dataset(folder))
    if len(sets) > 1:
        listed = ", ".join(f"{name} ({plural(len(shards), 'file')})" for name, shards in sets.items())
        raise Error(
            f"this folder holds {len(sets)} shard sets, which would be mixed: {listed:.400}",
            hint="Name one set with a quoted glob, such as 'data/train*'. To merge them, name each.",
            path=folder,
        )


def check_seed(seed: object) -> int:
    if not isinstance(seed, int) or not 0 <= seed < 2**64:
        raise Error(f"{seed!r} is not a seed", hint="Give a whole number from 0 to 2^64 - 1.")
    return seed
