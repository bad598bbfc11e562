"""The other files of a dataset, such as a README or a label map, which go with its shards to an output folder."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tfredit.sidecars.beside import LABEL_MAP_NAME, Neighbours, Updates
from tfredit.storage.discovery.datasets import Dataset
from tfredit.storage.files import basename, join, parent, read_bytes
from tfredit.storage.store import Shard


class Placement(NamedTuple):
    """Where the shards of an edit go. Without `targets` they stay in place; `folder` is set if they go to one."""

    targets: Sequence[str] | None
    folder: str | None


class Companions:
    """All are copied, except those whose paths are `left_out` because they are written anew or would be untrue."""

    def __init__(self, dataset: Dataset, placement: Placement, neighbours: Neighbours, updates: Updates) -> None:
        self._dataset, self._placement, self._neighbours, self._updates = dataset, placement, neighbours, updates
        self.left_out: set[str] = set()
        self.label_maps_written: dict[str, bytes | None] = {}

    def revise_label_maps(self, revised: Callable[[Shard], bytes | None], in_place_too: bool) -> Iterator[str]:
        """The `revised` content of a map is empty if it stays, and None if it must go. Yields warnings."""
        targets, folder = self._placement
        files = {file.name: file for file in self._dataset.companions()}
        if folder is not None:
            files = dict(self._label_maps()) | files
        elif targets is not None or not in_place_too:
            return
        else:
            own = {file.path for file in files.values()}
            for _, file in self._label_maps():
                if file.path not in own and revised(file):
                    yield f"{file.path} stays as it was, since other shards may share it. Correct it after the last."
        for name, file in files.items():
            path = file.path if folder is None else join(folder, name)
            if not name.lower().endswith(".pbtxt") or file.path in self.left_out:
                continue
            if self._updates.is_taken(path) or (content := revised(file)) is None:
                self.left_out.add(file.path)
            elif content:
                self.left_out.add(file.path)
                self._updates.put(path, content, may_replace=folder is None)
                self.label_maps_written[path] = content

    def fill_folder(self) -> None:
        """Make an output folder a complete dataset."""
        folder = self._placement.folder
        if folder is None:
            return
        companions = self._dataset.companions()
        skipped = self.left_out | {join(parent(path), f".{basename(path)}.crc") for path in self.left_out}
        for file in companions:
            if file.path not in skipped:
                self._updates.copy(file, join(folder, file.name))
        names = {file.name for file in companions}
        for name, file in self._label_maps():
            if name not in names and file.path not in self.left_out:
                names.add(name)
                self._updates.put(join(folder, name), read_bytes(file), may_replace=False)

    def _label_maps(self) -> Iterator[tuple[str, Shard]]:
        """Those beside the shards of a glob or a shard set, by their names in the output."""
        shards = self._dataset.shards if self._dataset.is_set else ()
        for source, target in dict.fromkeys((parent(shard.path), parent(shard.name)) for shard in shards):
            for file in self._neighbours.files_in(source):
                if re.fullmatch(LABEL_MAP_NAME, basename(file.path)):
                    yield join(target, basename(file.path)), file
