"""index: writing the index of each shard of a dataset."""

from __future__ import annotations

import os
from dataclasses import asdict, dataclass
from typing import Any

from tfredit.errors import Error
from tfredit.sidecars.beside import INDEX_FOLDER, INDEX_SUFFIXES, Neighbours, Updates
from tfredit.sidecars.indexes import IndexSlot, write_index
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import DatasetFiles, Inputs, find_dataset
from tfredit.storage.outputs import joins_shards, output_is_folder, output_paths, plain_name
from tfredit.storage.paths import basename, join, parent
from tfredit.storage.progress import Progress, meter
from tfredit.storage.store import Shard


@dataclass(frozen=True, kw_only=True)
class IndexReport:
    """`files` has every index. `files_changed` leaves out those that were right already."""

    records: int
    files: list[str]
    files_changed: int

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def index(
    inputs: Inputs,
    *,
    output: str | os.PathLike[str] | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> IndexReport:
    """Write NAME.idx beside a single file, and indexes/NAME.idx beside the shards of a set.

    The indexes that a shard has already are rewritten where they are. `output` is a file or a folder instead.
    """
    dataset = find_dataset(inputs)
    named = None if output is None else _output_paths(dataset, os.fspath(output))
    neighbours = Neighbours(named or [shard.path for shard in dataset.shards])
    advance, records, changed = meter(progress, dataset.shards), 0, 0
    with Transaction(dataset.shards, force) as transaction:
        if named:
            targets = [[IndexSlot(transaction.create(plain_name(path)), None)] for path in named]
        else:
            targets = [_beside(shard, dataset.is_set, neighbours, transaction) for shard in dataset.shards]
        updates = Updates(transaction, neighbours)
        for shard, slots in zip(dataset.shards, targets, strict=True):
            count, files = write_index(shard, slots, advance)
            records, changed = records + count, changed + len(files)
            for staged in files:
                updates.add(staged)
        transaction.commit()
    paths = [target.slot.path for slots in targets for target in slots]
    return IndexReport(records=records, files=paths, files_changed=changed)


def _output_paths(dataset: DatasetFiles, output: str) -> list[str]:
    if joins_shards(dataset, output):
        raise Error("each shard needs an index of its own", hint="Give -o a folder, or leave it out.")
    suffix = INDEX_SUFFIXES[0] if output_is_folder(dataset, output) else ""
    return [path + suffix for path in output_paths(dataset, output)]


def _beside(shard: Shard, is_set: bool, neighbours: Neighbours, transaction: Transaction) -> list[IndexSlot]:
    if shard.version is None:
        raise Error("a pipe has no place beside it for an index", hint="Name one with -o.", path=shard.path)
    if neighbours.spellings(shard.path) == [shard.path]:  # A link's target may lie where one cannot write.
        transaction.replace(shard)  # It stays untouched, and no edit can change it meanwhile.
    existing = [IndexSlot(transaction.replace(file), file) for file in neighbours.indexes(shard.path)]
    # TensorFlow's train-* would match an index that lay among the shards.
    path = join(join(parent(shard.path), INDEX_FOLDER), basename(shard.path)) if is_set else shard.path
    return existing or [IndexSlot(transaction.create(path + INDEX_SUFFIXES[0]), None)]
