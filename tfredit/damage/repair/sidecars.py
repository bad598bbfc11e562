"""The files beside repaired shards: an output folder gets those of the input, made to fit what was saved."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from tfredit.damage.repair.report import RepairedFile
from tfredit.errors import Error
from tfredit.sidecars.beside import Neighbours, Updates
from tfredit.sidecars.indexes import IndexSlot
from tfredit.sidecars.mixers import find_mixers, refuse_mixers
from tfredit.sidecars.replaced import retire_sidecars
from tfredit.sidecars.tfds.catalogue import Catalogue
from tfredit.sidecars.tfds.info import DatasetInfo, ShardSize
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import Dataset, Shard
from tfredit.storage.files import join, resolve
from tfredit.storage.outputs import output_is_folder


class OutputSidecars:
    def __init__(self, dataset: Dataset, output: str, transaction: Transaction) -> None:
        self._shards, self._output, self._transaction = dataset.shards, output, transaction
        self._neighbours = Neighbours(shard.path for shard in dataset.shards)
        companions = dataset.companions() if output_is_folder(dataset, output) else ()
        self._to_copy = {resolve(file.path): file for file in companions}
        self._is_whole_folder = bool(companions)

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

    def finish(self, targets: Sequence[str], saved: Sequence[ShardSize], plain: Mapping[str, ShardSize]) -> list[str]:
        """Stage the other files, and return the warnings."""
        if not self._is_whole_folder:
            return retire_sidecars(targets, self._transaction, plain)
        updates = Updates(self._transaction, Neighbours(targets))
        warnings = list(dict.fromkeys(self._recount(saved, updates)))
        for file in self._to_copy.values():
            updates.copy(file, join(self._output, file.name))
        for target in targets:
            updates.remove_checksum(target)
        return warnings

    def _recount(self, saved: Sequence[ShardSize], updates: Updates) -> Iterator[str]:
        catalogue = Catalogue(self._neighbours)
        datasets: dict[DatasetInfo, dict[str, ShardSize]] = {}
        for shard, contents in zip(self._shards, saved, strict=True):
            try:
                if member := catalogue.member(shard.path):
                    datasets.setdefault(member.info, {})[member.name] = contents
            except Error as error:
                yield f"{error.path} was copied as it is: {error.message}"
        for info, members in datasets.items():
            for split in info.splits:
                if known := {name: members[name] for name in split.shards if name in members}:
                    info.recount(split, known)
            if info.document.has_changed() and (target := self._take(info.path)):
                self._transaction.write(self._transaction.create(target), info.document.to_bytes())
                updates.remove_checksum(target)
                yield f"{target} has the new counts, so slices such as train[:50%] may pick other records than before"

    def _take(self, path: str) -> str | None:
        """Where a file goes that is to be written anew, not copied."""
        self._leave_checksum(path)
        file = self._to_copy.pop(resolve(path), None)
        return file and join(self._output, file.name)

    def _leave_checksum(self, path: str) -> None:
        if checksum := self._neighbours.checksum(path):
            self._to_copy.pop(resolve(checksum.path), None)
