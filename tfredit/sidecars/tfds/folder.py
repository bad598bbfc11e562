"""Writing the metadata that makes a folder of new shards a TFDS dataset, in the shards' own commit."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from tfredit.errors import Error
from tfredit.kernel.types import FRAME_OVERHEAD
from tfredit.sidecars.beside import TFDS_INFO, Neighbours, Updates
from tfredit.sidecars.tfds.catalogue import Catalogue
from tfredit.sidecars.tfds.features import NOTES
from tfredit.sidecars.tfds.info import DatasetInfo, ShardSize
from tfredit.sidecars.tfds.metadata import Metadata, to_json
from tfredit.sidecars.tfds.nodes import Json
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.files import join, resolve
from tfredit.storage.store import Shard

_TEMPLATE = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}"


class TfdsFolder:
    """A folder that is to get `splits` of the dataset `name`, with records from the datasets `sources`, if any.

    Other splits that it holds already stay. `metadata` is what all records must agree with, if anything says so yet.
    """

    def __init__(
        self, folder: str, name: str, splits: Collection[str], sources: Sequence[Metadata], transaction: Transaction
    ) -> None:
        _check_names(name, splits)
        self.folder, self.name, self._transaction = folder, name, transaction
        self._neighbours, path = Neighbours(()), join(folder, TFDS_INFO)
        there = Catalogue(self._neighbours).info_in(folder)
        self._staying: list[Json] = []
        self._replaced: list[Shard] = []
        if isinstance(there, DatasetInfo):
            others = [split for split in there.splits if split.name not in splits]
            self._staying = [split.entry for split in others] if any(map(there.present, others)) else []
            self._replaced = [
                file for each in there.splits if each.name in splits for file in there.present(each).values()
            ]
        if self._replaced and any(resolve(source.folder) == resolve(folder) for source in sources):
            raise Error("the output would replace an input", hint="Write to another folder.", path=folder)
        transaction.check_all_free([file.path for file in self._replaced])
        if isinstance(there, DatasetInfo) and self._staying:
            self._check_same_name(there)
            sources = [Metadata.read(there), *sources]
            self._slot = transaction.replace(there.document.file)
        else:
            self._slot = transaction.create(path)
        self.metadata = next(iter(sources), None)
        self.warnings: list[str] = []
        for other in sources[1:]:
            self._merge(sources[0], other)

    def stem(self, split: str) -> str:
        """How the names of a split's shards begin."""
        return join(self.folder, f"{self.name}-{split}.tfrecord")

    def write(self, metadata: Metadata, splits: Sequence[Json]) -> None:
        """Stage the files, after the shards. `splits` are their entries in dataset_info.json."""
        info = metadata.info | {"name": self.name, "splits": [*self._staying, *splits]}
        updates = Updates(self._transaction, self._neighbours)
        self._transaction.write(self._slot, to_json(info))
        updates.remove_checksum(self._slot.path)
        for name, data in metadata.files.items():
            updates.put(join(self.folder, name), data, may_replace=bool(self._staying))
        # Left there, the names of an older dataset's classes would become those of this one's.
        for file in self._neighbours.files_in(self.folder) if self._replaced and not self._staying else ():
            if (file.name.endswith(".labels.txt") or file.name == NOTES[0]) and file.name not in metadata.files:
                self._replaced.append(file)
        for file in self._replaced:
            if not self._transaction.is_reserved(file.path):
                updates.remove(file)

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


def split_entry(name: str, shards: Sequence[ShardSize]) -> Json:
    """For shards that are named by `TfdsFolder.stem`."""
    return {
        "filepathTemplate": _TEMPLATE,
        "name": name,
        "numBytes": str(sum(size - FRAME_OVERHEAD * records for records, size in shards)),
        "shardLengths": [str(shard.records) for shard in shards],
    }


def _check_names(name: object, splits: Collection[object]) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        raise Error(f"{name!r:.60} cannot name a TFDS dataset", hint="Use letters, digits and _, as in my_data.")
    for split in splits:
        if not isinstance(split, str) or not re.fullmatch(r"[\w-]*[^\W_][\w-]*", split) or split == "all":
            hint = "Use letters, digits, _ and -. TFDS keeps the name `all` for itself."
            raise Error(f"{split!r:.60} cannot name a split of a TFDS dataset", hint=hint)
