"""The sidecars of a file that is replaced by one with other records altogether."""

from __future__ import annotations

from collections.abc import Iterable

from tfredit.sidecars.beside import Neighbours, Updates
from tfredit.sidecars.catalogue import Catalogue
from tfredit.storage.outputs import is_stream
from tfredit.storage.transaction import Transaction


def retire_sidecars(paths: Iterable[str], transaction: Transaction) -> list[str]:
    """Remove the indexes and Hadoop checksums beside the files that `transaction` writes. Returns warnings."""
    files = [path for path in paths if not is_stream(path)]
    neighbours = Neighbours(files)
    catalogue, updates = Catalogue(neighbours), Updates(transaction, neighbours)
    removed, outdated = [], set()
    for path in (spelling for file in files for spelling in neighbours.spellings(file)):
        updates.remove_checksum(path)
        for index in neighbours.indexes(path):
            updates.remove(index)
            removed.append(index.path)
        if member := catalogue.member(path):
            outdated.add(member.info.path)
    warnings = [
        f"{path} may no longer fit its shards. `tfredit verify --fix-sidecars` mends it." for path in sorted(outdated)
    ]
    if removed:
        others = f" and {len(removed) - 1:,} more" if len(removed) > 1 else ""
        warnings.append(f"Removed the old index {removed[0]}{others}. `tfredit index` writes a new one.")
    return warnings
