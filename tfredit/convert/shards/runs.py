"""Runs of whole frames: how records travel from a source to the shards."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import accumulate
from typing import NamedTuple

from tfredit import kernel
from tfredit.errors import os_errors
from tfredit.kernel.types import MAX_RECORD_SIZE, Buffer
from tfredit.records import reader
from tfredit.records.reader import ShardReader
from tfredit.records.sink import too_large
from tfredit.storage.store import Shard

# About what Python spends on holding one more piece of bytes.
_OVERHEAD = 64


class Run(NamedTuple):
    data: Buffer
    offsets: Sequence[int]  # where each frame starts, and the last one ends

    @classmethod
    def of_frames(cls, frames: Sequence[Buffer]) -> Run:
        return cls(b"".join(frames), list(accumulate(map(len, frames), initial=0)))

    @classmethod
    def of_payloads(cls, payloads: Sequence[bytes]) -> Run:
        if max(map(len, payloads)) > MAX_RECORD_SIZE:
            raise too_large()
        data = kernel.frame(payloads)
        return cls(data, kernel.scan(data)[0])

    @property
    def records(self) -> int:
        return len(self.offsets) - 1


def gathered(pieces: Iterable[bytes]) -> Iterator[list[bytes]]:
    """`pieces` in lists of about a chunk's size."""
    held: list[bytes] = []
    room = reader.CHUNK_SIZE
    for piece in pieces:
        held.append(piece)
        room -= len(piece) + _OVERHEAD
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

    def write(self, run: Run) -> None:
        with os_errors("write", self.path):
            self._file.write(run.data)
            self._file.flush()
        self.records += run.records

    def reader(self) -> ShardReader:
        return ShardReader(Shard(self.path, self.path, self._file.tell(), None))

    def close(self) -> None:
        with suppress(OSError):  # A write that failed has been reported, and would fail again here.
            self._file.close()
