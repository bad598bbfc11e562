"""Reading the files that a source names."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import groupby
from typing import NamedTuple, TypeVar

from tfredit.convert.blobs import is_blob_name
from tfredit.convert.imports.roots import BadRow, BucketRoot, DiskRoot, read_local, read_object
from tfredit.errors import Error
from tfredit.records.images import image_format
from tfredit.storage.fan_out import stream_requests
from tfredit.storage.files import find_file, is_folder
from tfredit.storage.paths import is_remote, starting_at
from tfredit.storage.store import Shard

T = TypeVar("T")

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".gif", ".bmp", ".webp", ".tif", ".tiff")

_BYTES_AHEAD_A_RECORD = 4 * 1024 * 1024


class File(NamedTuple):
    """A file as a source names it."""

    written: str
    is_blob: bool = False  # from `export --blobs`
    listed: Shard | None = None  # which saves looking for it


class Embedder:
    """Paths start at `start`, by default the root. Without a `root` of the user's, that is `home`."""

    def __init__(self, home: str, root: str | None, start: str | None = None) -> None:
        if root is not None and not is_folder(root):
            raise Error("--root is not a folder", hint="Name the folder or the prefix that has the files.", path=root)
        folder = root or home
        if start and is_remote(start) != is_remote(folder):
            raise Error("--root does not hold the class folders", hint="Leave it out.", path=root)
        self._has_root = root is not None
        self._root = (BucketRoot if is_remote(folder) else DiskRoot)(folder, start or folder)
        self._fetched: dict[File, bytes | Error] = {}

    def fetching(self, records: Iterable[T], files_of: Callable[[T], list[File]]) -> Iterator[T]:
        """`records`, one by one. From a bucket, the files of those that follow are fetched meanwhile."""
        if isinstance(self._root, DiskRoot):
            yield from records
            return
        for has_files, run in groupby(((each, files_of(each)) for each in records), lambda pair: bool(pair[1])):
            if not has_files:  # These may be large themselves, so none waits in memory.
                yield from (record for record, _ in run)
                continue
            with closing(stream_requests(lambda pair: (pair[0], self._fetch(pair[1])), run)) as fetched:
                for record, self._fetched in fetched:
                    yield record

    def read(self, file: File) -> bytes:
        data = self._fetched[file] if file in self._fetched else self._read(file)
        if isinstance(data, Error):
            raise data
        assert data is not None
        if file.is_blob:
            return data
        if not data:
            raise BadRow(f"the file {file.written!r} is empty", hint="Restore it.")
        if file.written.lower().endswith(IMAGE_SUFFIXES) and not image_format(data):
            raise BadRow(
                f"the file {file.written!r} is not an image, in spite of its name",
                hint="Restore it, or give it the ending of what it is.",
            )
        return data

    def _fetch(self, files: list[File]) -> dict[File, bytes | Error]:
        """The first of `files`, as many as may wait in memory. An error waits for its turn too."""
        fetched: dict[File, bytes | Error] = {}
        room = _BYTES_AHEAD_A_RECORD
        for file in files:
            try:
                if (data := self._read(file, room)) is None:
                    break
            except Error as error:
                return fetched | {file: error}
            fetched[file], room = data, room - len(data)
        return fetched

    def _read(self, file: File, room: int | None = None) -> bytes | None:
        """None for an object that is larger than `room`."""
        path = self._locate(file)
        if not is_remote(path):
            if (data := read_local(file.written, path)) is not None:
                return data
        elif found := file.listed or find_file(path):
            return read_object(file.written, found) if room is None or (found.size or 0) <= room else None
        hint = f"Paths start at {self._root.start}; --root names another folder."
        raise BadRow(f"the file {file.written!r} does not exist", hint=hint)

    def _locate(self, file: File) -> str:
        """The folder of blobs may be anywhere, so only the names that `export` gives are trusted there."""
        written, root = file.written, self._root
        if "\0" in written:
            raise BadRow(f"{written!r:.80} is not a path", hint="Name a column that holds paths.")
        if not file.is_blob or not is_blob_name(name := os.path.basename(written)):
            return root.confine(written)
        if self._has_root:
            return root.confine(name if written.startswith("../") or not root.holds(written) else written)
        return starting_at(root.folder, written)
