"""Holding sidecars against what a pass over the shards found, and mending them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tfredit.errors import Error, plural
from tfredit.kernel.types import FRAME_OVERHEAD
from tfredit.sidecars.beside import TFDS_INFO, Neighbours, ShardSize, Updates
from tfredit.sidecars.hadoop import checksums_fit
from tfredit.sidecars.indexes import IndexSlot, index_fits, write_index
from tfredit.sidecars.tfds.catalogue import Catalogue
from tfredit.sidecars.tfds.info import DatasetInfo, Split
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.paths import basename, parent
from tfredit.storage.store import Shard

_FETCH = "Fetch the dataset again, or restore what is missing."


class ShardFacts(NamedTuple):
    """A shard that was read to its end without damage. `size` is before compression."""

    shard: Shard
    records: int
    size: int
    compression: str
    index_digest: bytes | None  # from an `IndexDigest`, for the `indexed_shards`


class Stale(NamedTuple):
    path: str
    message: str
    is_warning: bool = False
    hint: str | None = None  # for what `mend_sidecars` cannot mend


def indexed_shards(shards: Iterable[Shard]) -> set[str]:
    """The paths of the shards that have an index, and so are worth an `IndexDigest`."""
    paths = [shard.path for shard in shards if shard.version]
    neighbours = Neighbours(paths)
    return {path for path in paths if neighbours.indexes(path)}


def stale_sidecars(facts: Sequence[ShardFacts], companions: Iterable[Shard] = ()) -> list[Stale]:
    """`companions` are the other files of the folders that were read. They can show a dataset with no shard left."""
    audit = _Audit(facts, companions)
    found = list(audit.problems)
    for each in audit.facts:
        name = basename(each.shard.path)
        for index in audit.stale_indexes(each):
            plain = each.compression == "none"
            reason = f"does not fit {name}" if plain else f"cannot be used, because {name} is compressed"
            found.append(Stale(index.path, f"this index {reason}"))
        if checksum := audit.stale_checksum(each):
            found.append(Stale(checksum.path, f"these checksums do not fit {name}, so Hadoop refuses to read it"))
    for info, members in audit.datasets.items():
        found += _check_dataset(info, members, audit.neighbours)
    return found


def mend_sidecars(facts: Sequence[ShardFacts], transaction: Transaction, damaged: Iterable[Shard] = ()) -> list[str]:
    """Stage what makes the sidecars true, and return their paths. No sidecar can be true of a compressed shard."""
    audit = _Audit(facts)
    updates, mended = Updates(transaction, audit.neighbours), []
    for each in audit.facts:
        if each.compression == "none" and (indexes := audit.stale_indexes(each)):
            for staged in write_index(each.shard, [IndexSlot(transaction.replace(file), None) for file in indexes])[1]:
                updates.add(staged)
                mended.append(staged.path)
        if checksum := audit.stale_checksum(each):
            updates.remove(checksum)
            mended.append(checksum.path)
    damaged_names = {basename(shard.path) for shard in damaged}  # Their sizes would go into their split's numBytes.
    for info, members in audit.datasets.items():
        intact = [split for split in info.splits if damaged_names.isdisjoint(map(basename, split.shards))]
        if info.put_counts(
            {name: size for split in intact for name, size in _contents(split, members).items()}, updates
        ):
            mended.append(info.path)
    return mended


class _Audit:
    def __init__(self, facts: Sequence[ShardFacts], companions: Iterable[Shard] = ()) -> None:
        self.facts = [each for each in facts if each.shard.version]
        self.neighbours = Neighbours(each.shard.path for each in self.facts)
        self.datasets: dict[DatasetInfo, dict[str, ShardFacts]] = {}
        self.problems: dict[Stale, None] = {}
        catalogue = Catalogue(self.neighbours)
        for each in self.facts:
            try:
                if member := catalogue.member(each.shard.path):
                    self.datasets.setdefault(member.info, {})[member.name] = each
            except Error as error:
                self.problems[Stale(error.path or each.shard.path, error.message, hint=error.hint)] = None
        for path, name in catalogue.strays.items():
            self.problems[Stale(path, f"no split lists {name}, so TFDS does not read it", True)] = None
        for path in [*catalogue.strays, *(file.path for file in companions if basename(file.path) == TFDS_INFO)]:
            info = catalogue.info_in(parent(path))
            if (
                isinstance(info, DatasetInfo)
                and info.splits
                and info.document.content.get("fileFormat", "tfrecord") == "tfrecord"
            ):
                self.datasets.setdefault(info, {})

    def stale_indexes(self, facts: ShardFacts) -> list[Shard]:
        indexes = self.neighbours.indexes(facts.shard.path)
        digest = facts.index_digest if facts.compression == "none" else None
        return [index for index in indexes if not (digest and index_fits(index, digest))]

    def stale_checksum(self, facts: ShardFacts) -> Shard | None:
        checksum = self.neighbours.checksum(facts.shard.path)
        return checksum if checksum and not checksums_fit(checksum, facts.shard) else None


def _contents(split: Split, members: dict[str, ShardFacts]) -> dict[str, ShardSize]:
    return {name: ShardSize(members[name].records, members[name].size) for name in split.shards if name in members}


def _check_dataset(info: DatasetInfo, members: dict[str, ShardFacts], neighbours: Neighbours) -> Iterator[Stale]:
    from tfredit.sidecars.tfds.features import FEATURES, Features

    try:
        if not Features.of(info):
            # TFDS has written the file for longer than it has stated the format.
            is_old = "fileFormat" not in info.document.content
            yield Stale(info.path, f"there is no {FEATURES}, so only the builder's code can load this", is_old, _FETCH)
    except Error as error:
        yield Stale(error.path or info.path, error.message, hint=error.hint)
    present = {split.name: members.keys() & split.shards or info.present(split) for split in info.splits}
    for split in info.splits:
        if present[split.name]:
            yield from _check_split(info, split, members)
            continue
        # Public folders often lack a split that nobody downloaded. Files of its name show that it was there.
        start = re.sub(r"\d+(-of-\d+)?$", "", basename(split.shards[0])) if split.shards else "/"
        was_there = any(basename(file.path).startswith(start) for file in neighbours.files_in(info.folder))
        message = f"the split {split.name!r} is listed, but the folder has none of its shards"
        yield Stale(info.path, message, any(present.values()) and not was_there, _FETCH)


def _check_split(info: DatasetInfo, split: Split, members: dict[str, ShardFacts]) -> Iterator[Stale]:
    known = _contents(split, members)
    present = known if len(known) == len(split.shards) else info.present(split)
    if missing := [name for name in split.shards if name not in present]:
        lack = f"the split {split.name!r} lacks {plural(len(missing), 'shard')}: {missing[0]}"
        yield Stale(
            info.path, lack, hint="Fetch it again, or write what is left to a new folder with `tfredit repair`."
        )
    if not any(split.lengths):
        yield Stale(info.path, f"the split {split.name!r} has no records, so TFDS cannot load it", hint=_FETCH)
    for name, length in zip(split.shards, split.lengths, strict=True):
        if name in known and known[name].records != length:
            found = plural(known[name].records, "record")
            yield Stale(info.path, f"shardLengths says {length:,} for {name}, which has {found}")
        if name in known and members[name].compression != "none":
            yield Stale(info.path, f"TFDS cannot read {name}, because it is compressed")
    # The size of a shard that was not read, or is damaged, proves nothing about this file.
    if len(known) == len(split.shards) and "numBytes" in split.entry:
        stated, size = int(split.entry["numBytes"]), info.payload_size(split, known)
        if size is not None and stated not in (
            size,
            size + FRAME_OVERHEAD * sum(each.records for each in known.values()),
        ):
            yield Stale(info.path, f"numBytes says {stated:,} for the split {split.name!r}, which has {size:,}")
