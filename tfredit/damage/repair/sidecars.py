"""The files beside repaired shards: an output folder gets those of the input, made to fit what was saved."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tfredit.damage.repair.report import RepairedFile
from tfredit.damage.repair.tfds import RepairedDatasets
from tfredit.sidecars.beside import Neighbours, Updates
from tfredit.sidecars.indexes import IndexSlot
from tfredit.sidecars.mixers import find_mixers, refuse_mixers
from tfredit.sidecars.replaced import retire_sidecars
from tfredit.sidecars.tfds.info import ShardSize
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import Dataset, Shard
from tfredit.storage.files import join, resolve
from tfredit.storage.outputs import output_is_folder


class OutputSidecars:
    def __init__(self, dataset: Dataset, output: str, targets: Sequence[str], transaction: Transaction) -> None:
        self._output, self._targets, self._transaction = output, targets, transaction
        self._neighbours = Neighbours(shard.path for shard in dataset.shards)
        is_folder = output_is_folder(dataset, output)
        companions = dataset.companions() if is_folder else ()
        self._to_copy = {resolve(file.path): file for file in companions}
        self._is_whole_folder = bool(companions)
        placed = dict(zip(dataset.shards, targets, strict=True))
        self.tfds = RepairedDatasets(placed, is_folder, self._neighbours, transaction)

    def index_slots(self, shard: Shard) -> list[IndexSlot]:
        """Where the new indexes of a shard go. Its Hadoop checksums are left behind."""
        if not self._is_whole_folder:
            return []
        self._leave_checksum(shard.path)
        return [
            IndexSlot(self._transaction.create(target), None)
            for index in self._neighbours.indexes(shard.path)
            if (target := self._take(index.path))
        ]

    def leave_mixers(self, damaged: Sequence[RepairedFile]) -> list[str]:
        """Earth Engine's mixer would misplace the patches after a lost one. Returns warnings."""
        refuse_mixers(file.output for file in damaged)
        left = [mixer.path for mixer in find_mixers(file.path for file in damaged) if self._take(mixer.path)]
        return [f"{path} was left out, since it cannot place the patches that remain" for path in left]

    def finish(self, plain: Mapping[str, ShardSize]) -> list[str]:
        """Stage the other files, and return the warnings. `plain` has the contents of each uncompressed shard."""
        self.tfds.finish(plain)
        if not self._is_whole_folder:
            return [*self.tfds.warnings, *retire_sidecars(self._targets, self._transaction, plain)]
        updates = Updates(self._transaction, Neighbours(self._targets))
        for path in self.tfds.own_files():
            self._take(path)
        for file in self._to_copy.values():
            updates.copy(file, join(self._output, file.name))
        for target in self._targets:
            updates.remove_checksum(target)
        return list(self.tfds.warnings)

    def _take(self, path: str) -> str | None:
        """Where a file goes that is to be written anew, not copied."""
        self._leave_checksum(path)
        file = self._to_copy.pop(resolve(path), None)
        return file and join(self._output, file.name)

    def _leave_checksum(self, path: str) -> None:
        if checksum := self._neighbours.checksum(path):
            self._to_copy.pop(resolve(checksum.path), None)
