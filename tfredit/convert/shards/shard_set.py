"""The input of reshard and split: shards, read as one stream."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import closing
from functools import cached_property

from tfredit.convert.shards.sharding import Sharding, Target, version_in
from tfredit.errors import Error, plural
from tfredit.records.frames.reader import Chunk, ShardReader
from tfredit.records.frames.sink import Format
from tfredit.sidecars.beside import Neighbours
from tfredit.sidecars.class_ids import may_clash
from tfredit.sidecars.tfds.catalogue import Catalogue, Member
from tfredit.storage.compression import Compression
from tfredit.storage.discovery.datasets import Inputs, find_dataset, shard_sets
from tfredit.storage.discovery.naming import set_name
from tfredit.storage.files import is_folder
from tfredit.storage.outputs import is_stream
from tfredit.storage.paths import basename
from tfredit.storage.progress import Advance
from tfredit.storage.store import Shard
from tfredit.threads import read_ahead


class ShardSet:
    def __init__(self, inputs: Inputs, threads: int) -> None:
        self.dataset = find_dataset(inputs)
        self.shards = self.dataset.shards
        self.in_folders = {folder: find_dataset(folder) for folder in self.dataset.folders}
        self.neighbours = Neighbours(shard.path for shard in self.shards if shard.version)
        self._readers = {shard: ShardReader(shard) for shard in self.shards}
        self._threads = threads

    @property
    def name(self) -> str:
        return basename(set_name(self.shards[0].name)) if self.shards[0].version else "data"

    @property
    def can_be_read_twice(self) -> bool:
        return all(shard.size is not None for shard in self.shards)

    @property
    def has_several_sets(self) -> bool:
        """Whether a folder has, such as train and test. Sets that are each named outright are meant to be merged."""
        for dataset in self.in_folders.values():
            members = filter(None, (self.members.get(shard.path) for shard in dataset.shards))
            if len(shard_sets(dataset)) > 1 or len({member.split.name for member in members}) > 1:
                return True
        return False

    @cached_property
    def members(self) -> dict[str, Member]:
        """The shards that a TFDS dataset lists, by path."""
        catalogue = Catalogue(self.neighbours)
        found = {shard.path: catalogue.member(shard.path) for shard in self.shards if shard.version}
        return {path: member for path, member in found.items() if member}

    def stays_tfds(self, output: str) -> bool:
        """Whether this is TFDS data that goes to a folder."""
        is_to_folder = not is_stream(output) and (output.endswith("/") or version_in(output) or is_folder(output))
        return bool(output and is_to_folder and self.members)

    def refuse_several_sets(self) -> None:
        for folder, dataset in self.in_folders.items():
            if len(sets := shard_sets(dataset)) > 1:
                listed = ", ".join(f"{name} ({plural(len(shards), 'file')})" for name, shards in sets.items())
                raise Error(
                    f"this folder holds {len(sets)} shard sets, which would be mixed: {listed:.400}",
                    hint="Name one set with a quoted glob, such as 'data/train*'. To merge them, name each.",
                    path=folder,
                )

    def merges_classes(self) -> bool:
        return may_clash(self._readers.values())

    def compression(self) -> Compression:
        """That of the first shard with a record."""
        return self._first_reader().compression

    def target(self, output: str, sharding: Sharding, format: Format) -> Target:
        first = self._first_reader()
        return Target.parse(output, self.name, sharding, format, first.compression, first.shard.path)

    def _first_reader(self) -> ShardReader:
        readers = list(self._readers.values())
        return next((reader for reader in readers if next(reader.preview(), None)), readers[0])

    def chunks(self, shards: Sequence[Shard], advance: Advance) -> Generator[Chunk, None, None]:
        chunks = (chunk for shard in shards for chunk in self._readers[shard].chunks())
        with closing(read_ahead(chunks) if self._threads > 1 else chunks) as ahead:
            for chunk in ahead:
                yield chunk
                advance(chunk.stored_size)
