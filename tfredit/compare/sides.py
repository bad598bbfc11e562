"""One of the two datasets of a comparison."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from tfredit.columns.batch import Batch
from tfredit.engine.binding.describing import stated_descriptions
from tfredit.engine.checks.approval import suggest_names
from tfredit.errors import Error, describe_place
from tfredit.records.descriptions import Descriptions
from tfredit.records.frames.reader import Chunk, ShardReader
from tfredit.records.names import Pattern, exactly
from tfredit.storage.files import find_file
from tfredit.storage.progress import Advance
from tfredit.storage.store import Shard
from tfredit.threads import read_ahead

if TYPE_CHECKING:
    from tfredit.records.adapters.adapter import Adapter

_MAX_NAMES_KEPT = 10_000


class Sought:
    """The names in an option. Records are looked into only until each name has been seen."""

    def __init__(self, option: str, patterns: Iterable[Pattern]) -> None:
        self._option, self._unseen = option, list(patterns)
        self._known: set[str] = set()
        self._has_looked = False

    def look_in(self, chunk: Chunk) -> None:
        if self._unseen:
            names, self._has_looked = _names_in(chunk), True
            self._unseen = [each for each in self._unseen if not _is_among(each, names)]
            self._known |= names if len(self._known) < _MAX_NAMES_KEPT else set()

    def check(self, path: str | None = None) -> None:
        if self._unseen and self._has_looked:
            pattern = self._unseen[0]
            message = f"{self._option}: no record has a feature {pattern.text!r}"
            raise Error(message, hint=suggest_names(pattern, self._known), path=path)


def _names_in(chunk: Chunk) -> set[str]:
    """Unlike a census, this takes records that are not Examples."""
    names: set[str] = set()

    def note(name: str) -> bool:
        names.add(name)
        return False

    Batch(chunk).normal_forms(note)
    return names


def _is_among(pattern: Pattern, names: set[str]) -> bool:
    return pattern.text in names or (len(pattern.parts) > 1 and any(pattern.match(name) is not None for name in names))


class Side:
    def __init__(
        self, shards: Sequence[Shard], keys: Sequence[str], sought: Sequence[Sought], advance: Advance
    ) -> None:
        self.shards = shards
        self.shard_numbers = {shard.path: number for number, shard in enumerate(shards)}
        self.is_pipe = any(shard.size is None for shard in shards)
        self.name = describe_place(shards[0].path) + (f" and {len(shards) - 1:,} more" if len(shards) > 1 else "")
        self.last_shard_records = 0  # of those read so far
        self.adapters: dict[str, Adapter | None] = {}  # of the shards that have been read
        self._readers = [ShardReader(shard) for shard in shards]
        self._keys, self._sought, self._advance = Sought("--key", map(exactly, keys)), sought, advance

    def describe(self, as_: Mapping[str, str]) -> Descriptions:
        """What the content shows is left to each value, since it may be just what differs."""
        return stated_descriptions(self._readers, as_)

    def chunks(self) -> Generator[Chunk, None, None]:
        with closing(self.reread()) as chunks:
            for chunk in chunks:
                for sought in (self._keys, *self._sought):
                    sought.look_in(chunk)
                self.adapters[chunk.path] = chunk.adapter
                self._advance(chunk.stored_size)
                self.last_shard_records += chunk.records if chunk.path == self.shards[-1].path else 0
                yield chunk

    def reread(self) -> Generator[Chunk, None, None]:
        """The chunks alone, read and checked on a thread of their own."""
        return read_ahead(chunk for reader in self._readers for chunk in reader.chunks())

    def check_keys(self) -> None:
        self._keys.check(self.name)

    def check_unchanged(self) -> None:
        for shard in self.shards:
            if shard.version is not None and ((found := find_file(shard.path)) and found.version) != shard.version:
                hint = "Run the command again once the file is at rest."
                raise Error("another program changed this file during the comparison", hint=hint, path=shard.path)
