"""Records on their way to the shards: gathered into chunks, or waiting in a temporary file."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from typing import Any, TypeVar

from tfredit.errors import os_errors
from tfredit.records.frames import reader
from tfredit.records.frames.reader import Chunk, ShardReader
from tfredit.storage.store import Shard

T = TypeVar("T")

# About what Python spends on holding one more piece of bytes.
_OVERHEAD = 64


def gathered(pieces: Iterable[T], size: Callable[[Any], int] = len) -> Iterator[list[T]]:
    """`pieces` in lists of about a chunk's size."""
    held: list[T] = []
    room = reader.CHUNK_SIZE
    for piece in pieces:
        held.append(piece)
        room -= size(piece) + _OVERHEAD
        if room <= 0:
            yield held
            held, room = [], reader.CHUNK_SIZE
    if held:
        yield held


class Spool:
    """A temporary file of frames, for what must be read twice but comes only once. It lasts as long as `stack`."""

    def __init__(self, stack: ExitStack) -> None:
        import tempfile

        with os_errors("write", "a temporary file"):
            self._file = tempfile.NamedTemporaryFile(prefix="tfredit-")  # noqa: SIM115
        stack.callback(self.close)
        self.path, self.records = self._file.name, 0

    def write(self, chunk: Chunk) -> None:
        with os_errors("write", self.path):
            self._file.write(chunk.data)
            self._file.flush()
        self.records += chunk.records

    def reader(self) -> ShardReader:
        return ShardReader(Shard(self.path, self.path, self._file.tell(), None))

    def close(self) -> None:
        with suppress(OSError):  # A write that failed has been reported, and would fail again here.
            self._file.close()
