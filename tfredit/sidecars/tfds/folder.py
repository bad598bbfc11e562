"""Writing the metadata that makes an output folder a TFDS dataset, in the shards' own commit."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from tfredit.errors import Error
from tfredit.sidecars.beside import TFDS_INFO, Neighbours, Updates
from tfredit.sidecars.tfds.catalogue import Catalogue
from tfredit.sidecars.tfds.features import NOTES
from tfredit.sidecars.tfds.info import DatasetInfo, Split
from tfredit.sidecars.tfds.metadata import Metadata, to_json
from tfredit.sidecars.tfds.nodes import Json
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.files import resolve
from tfredit.storage.paths import join
from tfredit.storage.store import Shard


class TfdsFolder:
    """A folder that is to get `splits` of the dataset `name`, with records from the datasets `sources`, if any.

    Other splits that it holds already stay. `metadata` is what all records must agree with, if anything says so yet.
    """

    def __init__(
        self,
        folder: str,
        name: str,
        splits: Collection[str],
        sources: Sequence[Metadata],
        transaction: Transaction,
        dry_run: bool = False,
    ) -> None:
        self.folder, self.name, self._neighbours = folder, name, Neighbours(())
        self._transaction, self._updates = transaction, Updates(transaction, self._neighbours, dry_run)
        there = Catalogue(self._neighbours).info_in(folder)
        self.staying: list[Split] = []
        self._replaced: list[Shard] = []
        if isinstance(there, DatasetInfo):
            others = [split for split in there.splits if split.name not in splits]
            self.staying = others if any(map(there.present, others)) else []
            self._replaced = [
                file for each in there.splits if each.name in splits for file in there.present(each).values()
            ]
        if self._replaced and any(resolve(source.folder) == resolve(folder) for source in sources):
            raise Error("the output would replace an input", hint="Write to another folder.", path=folder)
        transaction.check_all_free([file.path for file in self._replaced])
        kept = there if isinstance(there, DatasetInfo) and self.staying else None
        if kept:
            self._check_same_name(kept)
            sources = [Metadata.read(kept), *sources]
        self._slot = self._updates.reserve(join(folder, TFDS_INFO), kept.document.file if kept else None)
        self.metadata = next(iter(sources), None)
        self.warnings: list[str] = []
        for other in sources[1:]:
            self._merge(sources[0], other)

    def write(self, metadata: Metadata, splits: Sequence[Json]) -> None:
        """Stage the files, after the shards. `splits` are their entries in dataset_info.json."""
        entries = [*(split.entry for split in self.staying), *splits]
        self.write_files({**metadata.files, TFDS_INFO: to_json(metadata.info | {"name": self.name, "splits": entries})})

    def write_files(self, files: Mapping[str, bytes | None]) -> None:
        """As `write`, for files that are ready. None is for one that must not be there."""
        for name, data in files.items():
            if name != TFDS_INFO:
                self._updates.put(join(self.folder, name), data, may_replace=bool(self.staying) and name not in NOTES)
            elif self._slot and data:
                self._transaction.write(self._slot, data)
                self._updates.remove_checksum(self._slot.path)
        # Left there, the names of an older dataset's classes would become those of this one's.
        for file in self._neighbours.files_in(self.folder) if self._replaced and not self.staying else ():
            if (file.name.endswith(".labels.txt") or file.name == NOTES[0]) and file.name not in files:
                self._replaced.append(file)
        for file in self._replaced:
            if not self._updates.is_taken(file.path):
                self._updates.remove(file)

    def _check_same_name(self, there: DatasetInfo) -> None:
        if (name := there.document.content["name"]) != self.name:
            raise Error(
                f"this folder holds the dataset {name!r}, not {self.name!r}",
                hint=f"Name another folder. To add a split to this dataset, use `reshard --tfds {name}`.",
                path=self.folder,
            )

    def _merge(self, first: Metadata, other: Metadata) -> None:
        first.check_same_features(other)
        first.info.pop("schema", None)  # It describes the values of some records only.
        for name in NOTES:
            if name in other.files and first.files.setdefault(name, other.files[name]) != other.files[name]:
                self.warnings.append(f"{join(other.folder, name)} was left out, since the output has another {name}")
