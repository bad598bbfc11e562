"""An object in a bucket as a file that can seek, which readers of Parquet, xlsx and npz need."""

from __future__ import annotations

import io
import os
from contextlib import ExitStack
from typing import Any, BinaryIO

from tfredit.storage.files import ShardFile, open_shard
from tfredit.storage.store import Shard

FIRST_REQUEST_BYTES = 256 * 1024


def open_seekable(shard: Shard) -> BinaryIO:
    """Every read is of the version that `shard` names."""
    return io.BufferedReader(_Ranges(shard), 64 * 1024)


class _Ranges(io.RawIOBase):
    """Asks for little after a seek, and for ever more while the reads follow each other."""

    def __init__(self, shard: Shard) -> None:
        self._shard, self._size = shard, shard.size or 0
        self._request = ExitStack()
        self._reply: ShardFile | None = None
        self._position = self._reply_position = self._run_start = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        if position < 0:
            raise OSError("a seek before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any, /) -> int:
        if self._position >= self._size or not len(buffer):
            return 0
        if self._position != self._reply_position:
            self._reply, self._run_start = None, self._position
        count = self._reply.readinto(buffer) if self._reply else 0
        if not count:
            self._request.close()
            limit = max(FIRST_REQUEST_BYTES, len(buffer), 3 * (self._position - self._run_start))
            self._reply = self._request.enter_context(open_shard(self._shard, limit, self._position))
            count = self._reply.readinto(buffer)
        self._position = self._reply_position = self._position + count
        return count

    def close(self) -> None:
        self._request.close()
        super().close()
