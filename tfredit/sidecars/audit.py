"""Holding sidecars against what a pass over the shards found, and mending them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tfredit.errors import Error, plural
from tfredit.records.reader import ShardReader
from tfredit.sidecars.beside import Neighbours, Updates
from tfredit.sidecars.hadoop import checksums_fit
from tfredit.sidecars.indexes import IndexDigest, IndexSlot, index_fits, write_index
from tfredit.sidecars.tfds.catalogue import Catalogue
from tfredit.sidecars.tfds.info import DatasetInfo, ShardSize, Split
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.files import basename
from tfredit.storage.store import Shard

__all__ = ["IndexDigest", "ShardFacts", "Stale", "indexed_shards", "mend_sidecars", "stale_sidecars"]


class ShardFacts(NamedTuple):
    """A shard that was read to its end without damage. `size` is before compression.

    `index_digest` comes from an `IndexDigest`. Without it, a shard that has an index is read again.
    """

    shard: Shard
    records: int
    size: int
    compression: str
    index_digest: bytes | None = None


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


def stale_sidecars(facts: Sequence[ShardFacts]) -> list[Stale]:
    audit = _Audit(facts)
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
        found += [stale for split in info.splits for stale in _check_split(info, split, members)]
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
        for split in info.splits:
            if (known := _contents(split, members)) and damaged_names.isdisjoint(map(basename, split.shards)):
                info.recount(split, known)
        if updates.put(info.path, info.document.to_bytes()):
            mended.append(info.path)
    return mended


class _Audit:
    def __init__(self, facts: Sequence[ShardFacts]) -> None:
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
                hint = "Restore the file, or correct it by hand."
                self.problems[Stale(error.path or each.shard.path, error.message, hint=hint)] = None
        for path, name in catalogue.strays.items():
            self.problems[Stale(path, f"no split lists {name}, so TFDS does not read it", True)] = None

    def stale_indexes(self, facts: ShardFacts) -> list[Shard]:
        indexes = self.neighbours.indexes(facts.shard.path)
        if not indexes or facts.compression != "none":
            return indexes
        digest = facts.index_digest or _index_digest(facts.shard)
        return [index for index in indexes if not index_fits(index, digest)]

    def stale_checksum(self, facts: ShardFacts) -> Shard | None:
        checksum = self.neighbours.checksum(facts.shard.path)
        return checksum if checksum and not checksums_fit(checksum, facts.shard) else None


def _index_digest(shard: Shard) -> bytes:
    digest = IndexDigest()
    for chunk in ShardReader(shard).chunks():
        digest.add(chunk)
    return digest.digest()


def _contents(split: Split, members: dict[str, ShardFacts]) -> dict[str, ShardSize]:
    return {name: ShardSize(members[name].records, members[name].size) for name in split.shards if name in members}


def _check_split(info: DatasetInfo, split: Split, members: dict[str, ShardFacts]) -> Iterator[Stale]:
    known = _contents(split, members)
    present = known if len(known) == len(split.shards) else info.present(split)
    if missing := [name for name in split.shards if name not in present]:
        if present:
            yield Stale(info.path, f"the split {split.name!r} lacks {plural(len(missing), 'shard')}: {missing[0]}")
        else:
            yield Stale(info.path, f"the split {split.name!r} is listed, but the folder has none of its shards", True)
    for name, length in zip(split.shards, split.lengths, strict=True):
        if name in known and known[name].records != length:
            found = plural(known[name].records, "record")
            yield Stale(info.path, f"shardLengths says {length:,} for {name}, which has {found}")
        if name in known and members[name].compression != "none":
            yield Stale(info.path, f"TFDS cannot read {name}, because it is compressed")
    # The size of a shard that was not read, or is damaged, proves nothing about this file.
    if len(known) == len(split.shards) and "numBytes" in split.entry:
        stated, size = int(split.entry["numBytes"]), info.payload_size(split, known)
        if stated != size:
            yield Stale(info.path, f"numBytes says {stated:,} for the split {split.name!r}, which has {size:,}")
