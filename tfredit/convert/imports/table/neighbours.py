"""The types that the shards beside an output give to a table's columns, so that the splits of a dataset agree."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from tfredit.columns.sampling import first_census
from tfredit.convert.shards.sharding import Target
from tfredit.errors import Error
from tfredit.records.census import Census, kinds_by_name, names_in
from tfredit.records.frames.reader import ShardReader
from tfredit.records.values import KINDS, Kind
from tfredit.storage.discovery import naming
from tfredit.storage.files import list_folder
from tfredit.storage.outputs import is_stream
from tfredit.storage.paths import basename, parent
from tfredit.storage.store import Shard

_MOST_SETS_SAMPLED = 100


class Precedent(NamedTuple):
    """The type of a feature in the shard at `path`, and in the others like it."""

    kind: Kind
    path: str

    def hint(self, name: str, own: Kind) -> str:
        return (
            f"{name!r} is {self.kind} in {self.path}, and splits need one type. "
            f"Add --type {name}={own} here, and run `tfredit retype {name}={own}` on the other splits."
        )


def precedents(target: Target, features: Collection[str], filled: Collection[str]) -> dict[str, Precedent]:
    """The types on which the shards with just these features agree. They may lack those that are not `filled`."""
    found: dict[str, dict[Kind, str]] = {}
    for shard, census in _samples(target):
        if {*filled} <= names_in(census) <= {*features}:
            for name, counts in kinds_by_name(census).items():
                found.setdefault(name, {}).update((kind, shard.path) for kind in KINDS if kind in counts)
    return {name: Precedent(*paths.popitem()) for name, paths in found.items() if len(paths) == 1}


def _samples(target: Target) -> Iterator[tuple[Shard, Census]]:
    """One shard stands for its set. What cannot be read has no say, and nor has what the output replaces."""
    if is_stream(target.path):
        return
    sets: dict[str, Shard] = {}
    with suppress(Error):
        files = [file for file in list_folder(parent(target.path)) if file.version and file.size]
        for shard in naming.select_shards(files):
            if shard.name != basename(target.path) and not target.names_shard(shard.name):
                sets.setdefault(naming.set_name(shard.name), shard)
    for shard in list(sets.values())[:_MOST_SETS_SAMPLED]:
        with suppress(Error):
            yield shard, first_census([ShardReader(shard)])
