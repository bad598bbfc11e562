"""Which TFDS dataset a shard belongs to. Few do, so the code that reads TFDS's files is imported only for those."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from tfredit.errors import Error
from tfredit.sidecars.beside import TFDS_INFO, Neighbours
from tfredit.storage.paths import basename, parent
from tfredit.storage.store import Shard

if TYPE_CHECKING:
    from tfredit.sidecars.tfds.info import DatasetInfo, Split

_USUAL_NAME = r".+-.+\.tfrecord-\d+-of-\d+"


class Member(NamedTuple):
    info: DatasetInfo
    name: str  # as the dataset lists the shard

    @property
    def split(self) -> Split:
        return self.info.split_of[self.name]


class Catalogue:
    def __init__(self, neighbours: Neighbours) -> None:
        self._neighbours = neighbours
        self._infos: dict[str, DatasetInfo | Error] = {}
        # For each dataset_info.json, a file beside it that is named like its shards but is not among them.
        self.strays: dict[str, str] = {}

    def member(self, path: str) -> Member | None:
        """The dataset that lists the shard at `path`: that of its folder or, with a folder for each split, above."""
        folder, name = parent(path), basename(path)
        real = self._neighbours.real_folder(folder)
        for home, listed in ((folder, name), (parent(real), f"{basename(real)}/{name}")):
            info = self.info_in(home)
            if info and not isinstance(info, Error) and listed in info.split_of:
                return Member(info, listed)
            if info and home == folder and re.fullmatch(_USUAL_NAME, name):
                if isinstance(info, Error):
                    raise info
                self.strays.setdefault(info.path, name)
        return None

    def member_through_link(self, path: str) -> Member | None:
        """As `member`, or else that of a link's target."""
        return next(filter(None, map(self.member, self._neighbours.spellings(path))), None)

    def info_in(self, folder: str) -> DatasetInfo | Error | None:
        """The folder's dataset_info.json, or why it cannot be read."""
        file = self._neighbours.find(folder, TFDS_INFO)
        if not file:
            return None
        real = self._neighbours.real_folder(folder)
        if real not in self._infos:
            self._infos[real] = self._read(file)
        return self._infos[real]

    def _read(self, file: Shard) -> DatasetInfo | Error:
        from tfredit.sidecars.tfds.info import DatasetInfo

        try:
            return DatasetInfo(file, self._neighbours)
        except Error as error:
            return error


def new_home(targets: Mapping[str, str]) -> str | None:
    """The folder in which shards keep the names that their dataset lists, if they go to one. `targets` is by those."""
    homes = {path.removesuffix(name) if path.endswith(name) else None for name, path in targets.items()}
    return parent(home + TFDS_INFO) if len(homes) == 1 and (home := homes.pop()) is not None else None
