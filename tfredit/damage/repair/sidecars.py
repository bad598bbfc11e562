"""The files beside repaired shards: an output folder gets those of the input, made to fit what was saved."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tfredit.damage.repair.report import RepairedFile
from tfredit.damage.repair.tfds import RepairedDatasets
from tfredit.sidecars.beside import Neighbours, ShardSize, Updates
from tfredit.sidecars.companions import Companions, Placement
from tfredit.sidecars.indexes import IndexSlot
from tfredit.sidecars.mixers import find_mixers, refuse_mixers
from tfredit.sidecars.replaced import retire_sidecars
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import DatasetFiles
from tfredit.storage.outputs import output_is_folder
from tfredit.storage.paths import join
from tfredit.storage.store import Shard


class OutputSidecars:
    def __init__(self, dataset: DatasetFiles, output: str, targets: Sequence[str], transaction: Transaction) -> None:
        self._output, self._targets, self._transaction = output, targets, transaction
        self._neighbours = Neighbours(shard.path for shard in dataset.shards)
        is_folder = output_is_folder(dataset, output)
        self._names = {file.path: file.name for file in dataset.companions if is_folder}
        self._updates = Updates(transaction, Neighbours(targets))
        placement = Placement(targets, output if is_folder else None)
        self._companions = Companions(dataset, placement, self._neighbours, self._updates)
        placed = dict(zip(dataset.shards, targets, strict=True))
        self.tfds = RepairedDatasets(placed, is_folder, self._neighbours, transaction)

    def index_slots(self, shard: Shard) -> list[IndexSlot]:
        """Where the new indexes of a shard go. Its Hadoop checksums are left behind."""
        self._take(shard.path)
        return [
            IndexSlot(self._transaction.create(target), None)
            for index in (self._neighbours.indexes(shard.path) if self._names else ())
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
        self._companions.left_out.update(self.tfds.own_files())
        self._companions.fill_folder()
        if not self._names:
            return [*self.tfds.warnings, *retire_sidecars(self._targets, self._transaction, plain)]
        for target in self._targets:
            self._updates.remove_checksum(target)
        return list(self.tfds.warnings)

    def _take(self, path: str) -> str | None:
        """Where a file goes that is not to be copied."""
        self._companions.left_out.add(path)
        return join(self._output, self._names[path]) if path in self._names else None
