"""The sidecars that a patch carries: those that cannot be made again from the records.

Indexes and counts are not among them. They follow a patch as they follow any edit.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from tfredit.errors import Error
from tfredit.patches.features import Conflict
from tfredit.patches.sidecars import LABEL_MAP, TFDS_FILE, SidecarChange
from tfredit.sidecars.beside import LABEL_MAP_NAME, TFDS_INFO, Neighbours, Updates, cannot_follow
from tfredit.sidecars.tfds.catalogue import Catalogue
from tfredit.sidecars.tfds.info import MALFORMED, DatasetInfo, json_like
from tfredit.storage.files import read_bytes
from tfredit.storage.paths import basename, join, parent
from tfredit.storage.store import Shard

# What each file is to hold, by name. None for one that must not be there.
Files: TypeAlias = Mapping[str, bytes | None]

# The keys of dataset_info.json that say which shards there are, and how much they hold.
_LAYOUT = ("name", "version", "configName", "fileFormat", "alternativeFileFormats")
_SPLIT_LAYOUT = ("shardLengths", "numBytes", "numShards", "filepathTemplate")


class Carrier:
    """Finds and checks the sidecars of `shards` for a patch."""

    def __init__(self, shards: Sequence[Shard], neighbours: Neighbours, catalogue: Catalogue) -> None:
        self._shards, self._neighbours, self._catalogue = shards, neighbours, catalogue
        self.tfds: dict[DatasetInfo, dict[str, bytes | None]] = {}
        self.replaced: set[str] = set()  # the paths of the input's label maps that a patch changes
        self._label_maps: list[SidecarChange] = []
        self.warnings: dict[str, None] = {}

    @classmethod
    def of(cls, shards: Sequence[Shard]) -> Carrier:
        neighbours = Neighbours(shard.path for shard in shards if shard.version)
        return cls(shards, neighbours, Catalogue(neighbours))

    def prescribe(self, changes: Iterable[SidecarChange], is_whole: bool) -> None:
        """Note what each file is to hold. One that holds neither that nor the old content is a conflict."""
        for change in changes:
            shard = self._shards[change.shard]
            if not is_whole and change.name == TFDS_INFO:
                continue  # Its statistics would be untrue, and all else goes with other files.
            if shard.version and LABEL_MAP.fullmatch(change.name):
                self.replaced.add(path := label_map_path(shard, shard.path, change.name))
                self._label_maps.append(change)
            elif info := self._dataset_of(shard):
                path = join(info.folder, change.name)
                self.tfds.setdefault(info, {})[change.name] = change.new
            else:
                self.warnings[f"The patch also changes {change.name}, which the input does not have."] = None
                continue
            if not is_whole:
                reason = (
                    "the patch changes this file, which would not fit the records after a condition or a later step"
                )
                raise cannot_follow(reason, path, "Apply the whole patch in an edit of its own")
            self._check(path, change)

    def put_label_maps(
        self, updates: Updates, targets: Sequence[str] | None, folder: str | None
    ) -> dict[str, bytes | None]:
        """Stage those that are prescribed, in place or in an output `folder`. Returns them by path."""
        written: dict[str, bytes | None] = {}
        for number, name, _, new in self._label_maps:
            if targets is not None and folder is None:
                self.warnings[f"The patch also changes {name}, which only -i or an output folder can take."] = None
                continue
            shard = self._shards[number]
            written[label_map_path(shard, targets[number] if targets else shard.path, name)] = new
        for path, data in written.items():
            if data is not None or targets is None:
                updates.put(path, data, may_replace=targets is None)
        return written

    def tfds_changes(self, files: Mapping[DatasetInfo, Files]) -> Iterator[SidecarChange]:
        for info, number in self._datasets().items():
            for name, new in sorted(files.get(info, {}).items()):
                old = self._read(join(info.folder, name))
                if name == TFDS_INFO and old and new:
                    new = with_layout(new, old)
                if not _is_same(name, old, new) and TFDS_FILE.fullmatch(name) and name.isprintable():
                    yield SidecarChange(number, name, old, new)

    def label_map_changes(self, written: Files, targets: Sequence[str]) -> Iterator[SidecarChange]:
        """Of the files that are `written`, by path, those that are beside the `targets` of the shards."""
        real_folder = self._neighbours.real_folder
        folders = {real_folder(folder): place for folder, place in reversed(self._folders(targets).items())}
        for path, new in written.items():
            if (place := folders.get(real_folder(parent(path)))) and LABEL_MAP.fullmatch(basename(path)):
                shard, name = self._shards[place[0]], place[1] + basename(path)
                if (old := self._read(label_map_path(shard, shard.path, name))) != new:
                    yield SidecarChange(place[0], name, old, new)

    def changes_to(self, other: Carrier) -> list[SidecarChange]:
        """What gives this dataset the sidecars of another, as far as both have them."""
        ours, theirs = self._datasets(), other._datasets()
        files = {
            mine: dict.fromkeys(self._tfds_files(mine)) | other._tfds_files(counterpart)
            for mine, counterpart in (zip(ours, theirs, strict=True) if len(ours) == len(theirs) else ())
        }
        changes, maps = list(self.tfds_changes(files)), other._label_map_files()
        for key, (number, name, file) in self._label_map_files().items():
            if key in maps and (old := read_bytes(file)) != (new := read_bytes(maps[key][2])):
                changes.append(SidecarChange(number, name, old, new))
        return changes

    def _check(self, path: str, change: SidecarChange) -> None:
        found = self._read(path)
        sides = [change.old, change.new]
        if change.name == TFDS_INFO:
            sides = [with_layout(side or b"", found or b"") for side in sides]
        elif change.name.endswith(".json") and change.new is not None:
            _parsed(change.new)  # so that a typo in a review cannot ruin the file
        if not any(_is_same(change.name, found, side) for side in sides):
            raise Conflict(
                f"this file has {'changed' if found is not None else 'been removed'} since the patch was saved",
                hint="Undo later edits first, or restore the file.",
                path=path,
            )

    def _dataset_of(self, shard: Shard) -> DatasetInfo | None:
        member = self._catalogue.member_through_link(shard.path) if shard.version else None
        return member.info if member else None

    def _datasets(self) -> dict[DatasetInfo, int]:
        """With the number of the first shard of each."""
        datasets: dict[DatasetInfo, int] = {}
        for number, info in enumerate(map(self._dataset_of, self._shards)):
            if info:
                datasets.setdefault(info, number)
        return datasets

    def _folders(self, paths: Sequence[str]) -> dict[str, tuple[int, str]]:
        """Those of a dataset whose shards are at `paths`, each with a shard and the way from there."""
        folders: dict[str, tuple[int, str]] = {}
        for number, (shard, path) in enumerate(zip(self._shards, paths, strict=True)):
            for ups in range(shard.name.count("/") + 1) if shard.version else ():
                folders.setdefault(path := parent(path), (number, "../" * ups))
        return folders

    def _tfds_files(self, info: DatasetInfo) -> dict[str, bytes | None]:
        files = {basename(file.path): file for file in self._neighbours.files_in(info.folder)}
        return {name: read_bytes(file) for name, file in files.items() if TFDS_FILE.fullmatch(name)}

    def _label_map_files(self) -> dict[tuple[str, ...], tuple[int, str, Shard]]:
        """By their place in the dataset."""
        return {
            (*self._shards[number].name.split("/")[: -1 - way.count("/")], name): (number, way + name, file)
            for folder, (number, way) in self._folders([shard.path for shard in self._shards]).items()
            for file in self._neighbours.files_in(folder)
            if re.fullmatch(LABEL_MAP_NAME, name := basename(file.path)) and LABEL_MAP.fullmatch(name)
        }

    def _read(self, path: str) -> bytes | None:
        file = self._neighbours.find(parent(path), basename(path))
        return read_bytes(file) if file else None


def label_map_path(shard: Shard, path: str, name: str) -> str:
    """Where the label map is that `name` leads to from `shard`, which is at `path`."""
    ups = name.count("/")
    if ups > shard.name.count("/"):
        raise cannot_follow(f"the patch changes {name}, which is outside the input", path, "Name the whole dataset")
    for _ in range(ups + 1):
        path = parent(path)
    return join(path, basename(name))


def with_layout(info: bytes, of: bytes) -> bytes:
    """One dataset_info.json with the names and counts of the shards in another."""
    content, other = _parsed(info), _parsed(of)
    try:
        splits = {split["name"]: split for split in content["splits"]}
        content = _taking(_LAYOUT, content, other)
        content["splits"] = [_split_with_layout(splits.get(each["name"], each), each) for each in other["splits"]]
    except MALFORMED:
        raise Error(f"the patch's {TFDS_INFO} is not as TFDS writes it", hint="Save the patch again.") from None
    return json_like(info, content)


def _split_with_layout(split: Any, of: Any) -> Any:
    split = _taking(_SPLIT_LAYOUT, split, of)
    if "statistics" in split:
        split["statistics"] = _taking(["numExamples"], split["statistics"], of.get("statistics", {}))
    return split


def _taking(keys: Sequence[str], content: Any, source: Any) -> Any:
    kept = {key: value for key, value in content.items() if key not in keys or key in source}
    return kept | {key: source[key] for key in keys if key in source}


def _is_same(name: str, left: bytes | None, right: bytes | None) -> bool:
    """The layout of JSON does not count, nor the line ends that a checkout may have changed."""
    if left is None or right is None or left == right:
        return left == right
    if name.endswith(".json"):
        return bool(_parsed(left) == _parsed(right))
    return left.replace(b"\r\n", b"\n") == right.replace(b"\r\n", b"\n")


def _parsed(data: bytes) -> Any:
    try:
        return json.loads(data)
    except (RecursionError, ValueError) as error:
        raise Error(f"TFDS's metadata, in the patch or in the dataset, is not valid JSON: {error}") from None
