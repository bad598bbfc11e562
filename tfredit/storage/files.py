"""Finding and reading files, the same for paths and URLs."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tfredit.errors import Error, os_errors
from tfredit.storage.local.open_files import same_content
from tfredit.storage.local.store import LocalStore
from tfredit.storage.paths import WORK_FOLDER, is_remote
from tfredit.storage.store import Listing, Reader, Shard, Store

_DISK = LocalStore()


def store_for(path: str) -> Store:
    if is_remote(path):
        from tfredit.storage.remote.schemes import bucket_store

        return bucket_store(path)
    if path.startswith(("s3:/", "gs:/")):
        raise Error(
            "the URL has one slash after the colon, not two",
            hint="pathlib does that to a URL, so pass it as a string. For a file on disk, start with ./",
            path=path,
        )
    return _DISK


class ShardFile:
    """A file open for reading, with no buffer of its own."""

    def __init__(self, path: str, reader: Reader) -> None:
        self._path = path
        self._reader = reader

    def readinto(self, buffer: bytearray | memoryview, /) -> int:
        """Fill the start of `buffer` and return the number of bytes, which is 0 only at the end."""
        with os_errors("read", self._path):
            return self._reader.readinto(buffer)


@contextmanager
def open_shard(shard: Shard, limit: int | None = None, start: int = 0) -> Iterator[ShardFile]:
    """`limit` promises that no more than so many bytes will be read, which saves a bucket from sending more."""
    with os_errors("read", shard.path):
        reader = store_for(shard.path).open(shard, limit, start)
    try:
        yield ShardFile(shard.path, reader)
    finally:
        reader.close()


def blocks_of(shard: Shard, limit: int | None = None, start: int = 0, size: int = 1 << 20) -> Iterator[memoryview]:
    """Up to `limit` bytes from `start` on, in blocks of at most `size`. Each block overwrites the one before."""
    left = sys.maxsize if limit is None else limit
    buffer = memoryview(bytearray(min(size, left)))
    with open_shard(shard, limit, start) as file:
        while left and (count := file.readinto(buffer[:left])):
            left -= count
            yield buffer[:count]


def read_bytes(shard: Shard, limit: int | None = None, start: int = 0) -> bytes:
    """The file from `start` on, or `limit` bytes of it."""
    return b"".join(map(bytes, blocks_of(shard, limit, start, size=limit or 1 << 18)))


def find_file(path: str) -> Shard | None:
    """The file at `path`, or None if there is nothing or a folder."""
    with os_errors("read", path):
        return store_for(path).find(path)


def require_file(path: str) -> Shard:
    if found := find_file(path):
        return found
    with os_errors("read", path):
        number = errno.EISDIR if is_folder(path) else errno.ENOENT
        raise OSError(number, os.strerror(number))


def is_unchanged(file: Shard) -> bool:
    """Whether `file` is still as it was found, perhaps on another machine."""
    found = find_file(file.path)
    if found is None or found.size != file.size:
        return False
    return found.version == file.version if is_remote(file.path) else same_content(found.version, file.version)


def is_folder(path: str) -> bool:
    with os_errors("read", path):
        return store_for(path).is_folder(path)


def resolve(path: str) -> str:
    """The one spelling that all names of a file share: absolute, with links followed."""
    with os_errors("read", path):
        return store_for(path).resolve(path)


def list_entries(path: str) -> Listing:
    """Everything directly in a folder, in order of name. A missing folder is empty."""
    with os_errors("list", path):
        files, folders = store_for(path).list(path)
    return Listing(sorted(files), sorted(folders))


def list_folder(path: str) -> list[Shard]:
    """The regular files directly in a folder, in order of name. A missing folder is empty."""
    return [file for file in list_entries(path).files if file.size is not None and file.name != WORK_FOLDER]
