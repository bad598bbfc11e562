"""`file_version()`: a record's number names that record only while its file stays as it was."""

from __future__ import annotations

import os
from functools import lru_cache

import xxhash

from tfredit.errors import Error
from tfredit.storage.files import blocks_of, find_file
from tfredit.storage.store import Shard

_MAX_BYTES_HASHED = 256 << 20


def file_version(path: str) -> str:
    file = find_file(path) if path else None
    if file is None or file.size is None:
        raise Error("file_version() is for records from a file", hint="Save them to one first, with -o.")
    return _version(file)


@lru_cache
def _version(file: Shard) -> str:
    """The path tells equal files apart. A large file counts by its time of change, which a copy does not keep."""
    version = xxhash.xxh3_64(os.fsencode(os.path.normpath(file.path)))
    if file.size and file.size > _MAX_BYTES_HASHED:
        version.update(str(file.version).encode())
    else:
        for block in blocks_of(file):
            version.update(block)
    return version.hexdigest()
