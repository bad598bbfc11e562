"""Finding the files beside shards, and changing them in the shards' transaction."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from tfredit.errors import Error
from tfredit.storage.commit.slots import Slot, Staged
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.fan_out import map_requests
from tfredit.storage.files import find_file, list_folder, read_bytes, resolve
from tfredit.storage.paths import basename, is_remote, join, parent
from tfredit.storage.store import AccessDenied, Shard

if TYPE_CHECKING:
    from tfredit.documents.label_map import LabelMap

TFDS_INFO = "dataset_info.json"
INDEX_SUFFIXES = (".idx", ".index", ".tfindex")
INDEX_FOLDER = "indexes"
LABEL_MAP_NAME = r"(?i).*(label|map).*\.pbtxt"

_RECORD_SUFFIX = r"(?i)\.(tf_?rec[a-z]*|records?|tfr|tfe|tfexamples?)$"
_INDEX_START = rb"(\xef\xbb\xbf)?\s*(\d+ +\d+\s*(\n|$)|$)"

# A folder can be huge, so the neighbours of a few shards are looked up by name. For more, one listing costs less.
_MOST_SHARDS_LOOKED_UP = 3


class ShardSize(NamedTuple):
    """What a shard holds. `size` includes the frames, before compression."""

    records: int
    size: int


def cannot_follow(reason: str, path: str, advice: str) -> Error:
    """The refusal of an edit that the sidecar at `path` cannot describe."""
    return Error(reason, hint=f"{advice}.", path=path)


class Neighbours:
    """What lies beside the shards at `paths`, as it was at the first look."""

    def __init__(self, paths: Iterable[str]) -> None:
        counts = Counter(map(parent, paths))
        self._crowded = {folder for folder, count in counts.items() if count > _MOST_SHARDS_LOOKED_UP}
        self._crowded |= {join(folder, INDEX_FOLDER) for folder in self._crowded}
        self._listings: dict[str, dict[str, Shard] | None] = {}
        self._looked_up: dict[str, Shard | None] = {}
        self._real_folders: dict[str, str] = {}

    def find(self, folder: str, name: str) -> Shard | None:
        return next(iter(self.find_all(folder, [name])), None)

    def find_all(self, folder: str, names: Sequence[str]) -> list[Shard]:
        """Those of the files that exist. A name may lead into a folder below."""
        is_worth_listing = folder in self._crowded or len(names) > 4 * _MOST_SHARDS_LOOKED_UP
        listing = self._listing(folder) if is_worth_listing and not any("/" in name for name in names) else None
        if listing is not None:
            return [listing[name] for name in names if name in listing]
        paths = [join(folder, name) for name in names]
        unknown = [path for path in paths if path not in self._looked_up]
        self._looked_up.update(zip(unknown, map_requests(_look_up, unknown, is_remote(folder)), strict=True))
        return [file for path in paths if (file := self._looked_up[path])]

    def files_in(self, folder: str) -> list[Shard]:
        return list((self._listing(folder) or {}).values())

    def label_maps(self, folder: str) -> list[LabelMap]:
        from tfredit.documents.label_map import read_label_map

        maps = []
        for file in self.files_in(folder):
            with suppress(Error):  # Other messages are saved as .pbtxt too.
                maps += [read_label_map(file.path)] if re.fullmatch(LABEL_MAP_NAME, basename(file.path)) else []
        return maps

    def indexes(self, path: str) -> list[Shard]:
        """The indexes of the shard at `path`."""
        name = basename(path)
        stem = re.sub(_RECORD_SUFFIX, "", name)
        certain = [*(name + suffix for suffix in INDEX_SUFFIXES), stem + ".tfindex"]
        # MXNet, FAISS and checkpoints use such names too, so the content decides.
        possible = [stem + ".idx", stem + ".index", stem + "_index.idx"]
        beside = self.find_all(parent(path), list(dict.fromkeys(certain + possible)))
        return [
            file
            for file in beside + self.find_all(join(parent(path), INDEX_FOLDER), certain[:1])
            if basename(file.path) in certain or re.match(_INDEX_START, read_bytes(file, 64))
        ]

    def checksum(self, path: str) -> Shard | None:
        """Hadoop's checksums of the file at `path`."""
        return self.find(parent(path), f".{basename(path)}.crc")

    def spellings(self, path: str) -> list[str]:
        """`path`, and its target if it is a link: writing to a link changes a file that has neighbours of its own."""
        target = resolve(path)
        return [path] if target == join(self.real_folder(parent(path)), basename(path)) else [path, target]

    def real_folder(self, folder: str) -> str:
        if folder not in self._real_folders:
            self._real_folders[folder] = resolve(folder)
        return self._real_folders[folder]

    def _listing(self, folder: str) -> dict[str, Shard] | None:
        if folder not in self._listings:
            self._listings[folder] = None
            with suppress(Error):  # The files of a folder that may not be listed can still be looked up.
                self._listings[folder] = {basename(file.path): file for file in list_folder(folder)}
        return self._listings[folder]


def _look_up(path: str) -> Shard | None:
    if len(basename(path).encode(errors="replace")) > 255 and not is_remote(path):
        return None
    try:
        file = find_file(path)
    except AccessDenied:  # What a bucket that may not be listed says about an absent object.
        return None
    return file if file and file.version else None


class Updates:
    """Writes sidecars through a transaction. In a dry run it only raises what writing them would."""

    def __init__(self, transaction: Transaction, neighbours: Neighbours, dry_run: bool = False) -> None:
        self._transaction, self._neighbours, self._dry_run = transaction, neighbours, dry_run
        self._removed: set[str] = set()

    def reserve(self, path: str, replaces: Shard | None = None) -> Slot | None:
        """A slot for a new file, or in place of `replaces`, which needs no --force."""
        if not self._dry_run:
            return self._transaction.replace(replaces) if replaces else self._transaction.create(path)
        if not replaces:
            self._transaction.check_free(path)
        return None

    def add(self, staged: Staged) -> None:
        self._transaction.add(staged)
        if staged.change:
            self.remove_checksum(staged.path)

    def put(self, path: str, data: bytes | None, may_replace: bool = True) -> bool:
        """Make the file hold `data`, or be absent for None. False if it is so already."""
        existing = self._neighbours.find(parent(path), basename(path))
        if data is None:
            if existing:
                self.remove(existing)
            return bool(existing)
        if existing and existing.size == len(data) and read_bytes(existing) == data:
            return False
        if slot := self.reserve(path, existing if may_replace else None):
            self._transaction.write(slot, data)
        self.remove_checksum(path)
        return True

    def is_taken(self, path: str) -> bool:
        """Whether the edit writes a new one itself, such as a label map."""
        return self._transaction.is_reserved(path)

    def copy(self, source: Shard, path: str) -> None:
        if self.is_taken(path):
            return
        if slot := self.reserve(path):
            self._transaction.copy(source, slot)
        self.remove_checksum(path)

    def remove(self, file: Shard) -> None:
        if not self._dry_run and (real := resolve(file.path)) not in self._removed:
            self._removed.add(real)
            self._transaction.remove(file)
            self.remove_checksum(file.path)

    def remove_checksum(self, path: str) -> None:
        """Hadoop refuses a file whose checksums are stale, and reads one that has none."""
        if checksum := self._neighbours.checksum(path):
            self.remove(checksum)
