"""The other files of a dataset, such as a README or a label map, which go with its shards to an output folder."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from tfredit.errors import Error
from tfredit.sidecars.beside import LABEL_MAP_NAME, Neighbours, Updates
from tfredit.sidecars.watch import Revision
from tfredit.storage.discovery.datasets import DatasetFiles
from tfredit.storage.discovery.naming import select_shards
from tfredit.storage.files import read_bytes, resolve
from tfredit.storage.paths import basename, join, parent
from tfredit.storage.store import Shard


class Placement(NamedTuple):
    """Where the shards of an edit go. Without `targets` they stay in place; `folder` is set if they go to one."""

    targets: Sequence[str] | None
    folder: str | None


class Companions:
    """All are copied, except those whose paths are `left_out` because they are written anew or would be untrue."""

    def __init__(self, dataset: DatasetFiles, placement: Placement, neighbours: Neighbours, updates: Updates) -> None:
        self._dataset, self._placement, self._neighbours, self._updates = dataset, placement, neighbours, updates
        self.left_out: set[str] = set()
        self.label_maps_written: dict[str, bytes | None] = {}

    @cached_property
    def label_maps(self) -> list[tuple[str, Shard]]:
        """The files that may be maps and that go where the shards go, with their names in an output folder."""
        if self._placement.targets is not None and self._placement.folder is None:
            return []
        own = [(file.name, file) for file in self._dataset.companions if file.name.lower().endswith(".pbtxt")]
        return list({resolve(file.path): (name, file) for name, file in [*self._label_maps_beside(), *own]}.values())

    def revise_label_maps(self, revision: Revision, in_place_too: bool, is_strict: bool = True) -> None:
        """A map that cannot follow stops the edit if it `is_strict`, and is otherwise left out."""
        folder = self._placement.folder
        if not revision.is_needed or (folder is None and not in_place_too):
            return
        for name, file in self.label_maps:
            path = file.path if folder is None else join(folder, name)
            if file.path in self.left_out or self._updates.is_taken(path):
                continue
            is_own = folder is not None or file in self._dataset.companions
            try:
                content = revision.content_of(file, None if is_own else partial(self._other_user, file))
            except Error:
                if is_strict:
                    raise
                self.left_out.add(file.path)
                continue
            if content:
                self.left_out.add(file.path)
                self._updates.put(path, content, may_replace=folder is None)
                self.label_maps_written[path] = content

    def fill_folder(self) -> None:
        """Make an output folder a complete dataset."""
        folder = self._placement.folder
        if folder is None:
            return
        self._refuse_rival_maps()
        companions = self._dataset.companions
        for name, file in self.label_maps:
            if self._updates.is_taken(join(folder, name)):
                self.left_out.add(file.path)
            elif file not in companions and file.path not in self.left_out:
                self._updates.put(join(folder, name), read_bytes(file), may_replace=False)
        skipped = self.left_out | {join(parent(path), f".{basename(path)}.crc") for path in self.left_out}
        for file in companions:
            if file.path not in skipped:
                self._updates.copy(file, join(folder, file.name))

    def _refuse_rival_maps(self) -> None:
        firsts: dict[str, Shard] = {}
        for name, file in self.label_maps:
            if (first := firsts.setdefault(name, file)) != file and read_bytes(first) != read_bytes(file):
                raise Error(
                    f"this differs from {first.path}, and the output folder can hold only one {name}",
                    hint="Give each set a folder of its own, or join them with `reshard --merge-classes`.",
                    path=file.path,
                )

    def _other_user(self, label_map: Shard) -> Shard | None:
        """A shard that is not edited, beside a map that changes in place."""
        edited = {resolve(shard.path) for shard in self._dataset.shards}
        others = [
            file for file in self._neighbours.files_in(parent(label_map.path)) if resolve(file.path) not in edited
        ]
        return min(select_shards(others), default=None)

    def _label_maps_beside(self) -> Iterator[tuple[str, Shard]]:
        """A single file that is copied takes none along."""
        has_maps = self._dataset.is_set or self._placement.targets is None
        shards = [shard for shard in self._dataset.shards if shard.version and has_maps]
        for source, target in dict.fromkeys((parent(shard.path), parent(shard.name)) for shard in shards):
            for file in self._neighbours.files_in(source):
                if re.fullmatch(LABEL_MAP_NAME, basename(file.path)):
                    yield join(target, basename(file.path)), file
