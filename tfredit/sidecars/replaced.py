"""The sidecars of a file that is replaced by one with other records altogether."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from tfredit.errors import Error
from tfredit.sidecars.beside import Neighbours, ShardSize, Updates
from tfredit.sidecars.tfds.catalogue import Catalogue
from tfredit.sidecars.tfds.descriptions import readable_features
from tfredit.sidecars.tfds.survey.findings import Survey
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.outputs import is_stream

if TYPE_CHECKING:
    from tfredit.kernel.types import Buffer
    from tfredit.records.descriptions import Descriptions
    from tfredit.sidecars.tfds.info import DatasetInfo


class Newcomers:
    """Records from elsewhere for `paths`. Where a TFDS dataset lists those, they have to fit its features."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.listed: dict[str, DatasetInfo] = {}
        files = [path for path in paths if not is_stream(path)]
        catalogue = Catalogue(Neighbours(files))
        for file in files:
            with suppress(Error):  # `retire_sidecars` refuses metadata that cannot be read.
                if member := catalogue.member_through_link(file):
                    self.listed[file] = member.info
        self._features = {
            info: features for info in dict.fromkeys(self.listed.values()) if (features := readable_features(info))
        }
        self._surveys = {info: Survey() for info in self._features}
        self._descriptions = {info: features.descriptions() for info, features in self._features.items()}

    def descriptions_for(self, path: str) -> Descriptions:
        return self._descriptions.get(self.listed[path], {}) if path in self.listed else {}

    def add(self, frames: Buffer) -> None:
        """Records that may go to any of the paths."""
        for info, descriptions in self._descriptions.items():
            self._surveys[info] += survey_of(frames, descriptions)

    def add_surveyed(self, path: str, survey: Survey) -> None:
        if self.descriptions_for(path):
            self._surveys[self.listed[path]] += survey

    def check(self, transaction: Transaction) -> None:
        for info, features in self._features.items():
            if not transaction.is_reserved(info.path):
                features.check(self._surveys[info])


def survey_of(frames: Buffer, descriptions: Descriptions) -> Survey:
    from tfredit.columns.batch import Batch
    from tfredit.sidecars.tfds.survey.measuring import measure

    batch = Batch.of_frames(frames)
    return measure(batch, range(len(batch)), descriptions, descriptions)


def retire_sidecars(
    paths: Iterable[str], transaction: Transaction, plain: Mapping[str, ShardSize] | None = None
) -> list[str]:
    """Remove the indexes and Hadoop checksums beside the files that `transaction` writes or removes. Returns warnings.

    `plain` has the records and bytes of each uncompressed new file. Only such a file can replace a shard of TFDS's.
    """
    files = [path for path in paths if not is_stream(path)]
    neighbours = Neighbours(files)
    catalogue, updates = Catalogue(neighbours), Updates(transaction, neighbours)
    removed, warnings = [], []
    overwritten: dict[DatasetInfo, dict[str, ShardSize]] = {}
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
        info.put_counts(shards, updates)
        warnings.append(f"{info.path} has the new counts.")
    if removed:
        others = f" and {len(removed) - 1:,} more" if len(removed) > 1 else ""
        warnings.append(f"Removed the old index {removed[0]}{others}. `tfredit index` writes a new one.")
    return warnings
