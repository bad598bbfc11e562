"""The sidecars of a file that is replaced by one with other records altogether."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from tfredit.errors import Error
from tfredit.sidecars.beside import Neighbours, Updates
from tfredit.sidecars.tfds.catalogue import Catalogue
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.outputs import is_stream

if TYPE_CHECKING:
    from tfredit.sidecars.tfds.info import DatasetInfo


def retire_sidecars(
    paths: Iterable[str], transaction: Transaction, plain: Mapping[str, tuple[int, int]] | None = None
) -> list[str]:
    """Remove the indexes and Hadoop checksums beside the files that `transaction` writes or removes. Returns warnings.

    `plain` has the records and bytes of each uncompressed new file. Only such a file can replace a shard of TFDS's.
    """
    files = [path for path in paths if not is_stream(path)]
    neighbours = Neighbours(files)
    catalogue, updates = Catalogue(neighbours), Updates(transaction, neighbours)
    removed, warnings = [], []
    overwritten: dict[DatasetInfo, dict[str, tuple[int, int]]] = {}
    for file in files:
        for path in neighbours.spellings(file):
            updates.remove_checksum(path)
            for index in neighbours.indexes(path):
                if not transaction.is_reserved(index.path):
                    updates.remove(index)
                    removed.append(index.path)
            # Metadata that is written anew in this transaction has nothing to follow.
            if (member := catalogue.member(path)) and not transaction.is_reserved(member.info.path):
                if not plain or file not in plain:
                    raise Error(
                        f"TFDS could no longer load this dataset without {member.name} as one of its plain shards",
                        hint="Write to another folder.",
                        path=member.info.path,
                    )
                overwritten.setdefault(member.info, {})[member.name] = plain[file]
    for info, shards in overwritten.items():
        from tfredit.sidecars.tfds.edit import overwrite_counts

        overwrite_counts(info, shards, updates)
        warnings.append(f"{info.path} has the new counts. `tfredit verify` checks that the records fit its features.")
    if removed:
        others = f" and {len(removed) - 1:,} more" if len(removed) > 1 else ""
        warnings.append(f"Removed the old index {removed[0]}{others}. `tfredit index` writes a new one.")
    return warnings
