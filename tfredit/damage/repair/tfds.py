"""The TFDS datasets among repaired shards. In an output folder each gets metadata that fits what was saved."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from tfredit.damage.repair.report import MissingShard
from tfredit.errors import Error
from tfredit.records.frames.sink import Format
from tfredit.sidecars.beside import TFDS_INFO, Neighbours, ShardSize
from tfredit.sidecars.tfds.catalogue import Catalogue, new_home
from tfredit.sidecars.tfds.info import DatasetInfo, Split
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.paths import join
from tfredit.storage.store import Shard

if TYPE_CHECKING:
    from tfredit.sidecars.tfds.folder import TfdsFolder


class _Dataset(NamedTuple):
    info: DatasetInfo
    splits: list[Split]  # those whose remaining shards are all among the inputs
    targets: dict[str, str]  # by the names that `info` lists
    output: TfdsFolder


class RepairedDatasets:
    """A shard that is gone becomes an empty one, like a shard with nothing left, so the others keep their names."""

    def __init__(
        self, targets: Mapping[Shard, str], has_folder: bool, neighbours: Neighbours, transaction: Transaction
    ) -> None:
        self._transaction = transaction
        self._datasets: list[_Dataset] = []
        self.warnings: dict[str, None] = {}
        self.missing: list[MissingShard] = []
        catalogue = Catalogue(neighbours)
        placed: dict[DatasetInfo, dict[str, str]] = {}
        for shard, target in targets.items():
            try:
                if shard.version and (member := catalogue.member(shard.path)):
                    placed.setdefault(member.info, {})[member.name] = target
            except Error as error:
                self._warn_unreadable(error)
        for info, paths in placed.items():
            splits = info.splits_with(paths)
            for split in splits:
                self.missing += _missing_from(info, split)
            if has_folder:
                self._add(info, splits, paths)
        self.members = {path for dataset in self._datasets for path in dataset.targets.values()}

    def format_of(self, target: str, format: Format) -> Format:
        if target not in self.members:
            return format
        if format.compression not in (None, "none"):
            raise Error(f"TFDS cannot read {format.compression} shards", hint="Leave out --compression.", path=target)
        return Format("none")

    def own_files(self) -> list[str]:
        """The paths of the input's files that `finish` takes care of."""
        return [
            join(info.folder, name)
            for info, _, _, output in self._datasets
            for name in [TFDS_INFO, *(output.metadata.files if output.metadata else ())]
        ]

    def finish(self, saved: Mapping[str, ShardSize]) -> None:
        """`saved` has the contents of each target."""
        for dataset in self._datasets:
            self.warnings |= dict.fromkeys(self._write(dataset, saved))

    def _add(self, info: DatasetInfo, splits: list[Split], targets: dict[str, str]) -> None:
        from tfredit.sidecars.tfds.folder import TfdsFolder
        from tfredit.sidecars.tfds.metadata import Metadata

        is_whole = all(info.present(split).keys() <= targets.keys() for split in splits)
        if not is_whole or (home := new_home(targets)) is None:
            self.warnings[info.partly_copied] = None
            return
        try:
            metadata = Metadata.read(info)
        except Error as error:
            self._warn_unreadable(error)
            return
        names = [split.name for split in splits]
        output = TfdsFolder(home, metadata.info["name"], names, [metadata], self._transaction)
        self._datasets.append(_Dataset(info, splits, targets, output))

    def _write(self, dataset: _Dataset, saved: Mapping[str, ShardSize]) -> Iterator[str]:
        info, splits, targets, output = dataset
        assert output.metadata
        for split in info.splits:
            before = sum(split.lengths)
            if split not in splits:
                if not info.present(split):
                    yield f"The split {split.name} was left out: none of its shards is there, with {before:,} records."
                continue
            known = {name: saved[targets[name]] for name in split.shards if name in targets}
            for name in split.shards:
                if name not in known:
                    known[name] = ShardSize(0, 0)
                    self._transaction.write(self._transaction.create(join(output.folder, name)), b"")
            info.recount(split, known)
            if sum(split.lengths) != before:
                output.metadata.info.pop("alternativeFileFormats", None)
                yield split.new_count(before, if_empty="it is no longer listed")
        output.write(output.metadata, [split.entry for split in splits if sum(split.lengths)])

    def _warn_unreadable(self, error: Error) -> None:
        self.warnings[f"{error.path} cannot be made to fit the saved records: {error.message}"] = None


def _missing_from(info: DatasetInfo, split: Split) -> list[MissingShard]:
    present, listed = info.present(split), zip(split.shards, split.lengths, strict=True)
    return [MissingShard(path=join(info.folder, name), records=count) for name, count in listed if name not in present]


def is_listed(path: str) -> bool:
    """Whether a TFDS dataset lists this shard, and so knows what is lost with it."""
    with suppress(Error):
        return Catalogue(Neighbours([path])).member(path) is not None
    return False
