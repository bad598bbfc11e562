"""Reading a shard as chunks of whole frames, each with both checksums checked."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar, cast

from tfredit import kernel
from tfredit.errors import DamageError, Error, os_errors
from tfredit.kernel.types import FOOTER_SIZE, FRAME_OVERHEAD, HEADER_SIZE, MAX_RECORD_SIZE, Buffer, Stop, claimed_length
from tfredit.records.frames.damage import REPAIR_HINT, diagnose
from tfredit.storage.compression import Compression, Decompressed
from tfredit.storage.files import open_shard
from tfredit.storage.store import Shard

if TYPE_CHECKING:
    from tfredit.records.adapters.adapter import Adapter

CHUNK_SIZE = 2 * 1024 * 1024
_RECORDS_RECOGNISED = 4

# Once glibc has freed a block this large, it keeps the memory of smaller ones instead of faulting it in for each chunk.
kernel.allocate(4 * CHUNK_SIZE if kernel.COMPILED else 0)

_Error = TypeVar("_Error", bound=Error)


class Chunk(NamedTuple):
    """A run of frames, with its place if it was read from a file."""

    data: bytearray  # whole frames and nothing else
    offsets: Sequence[int]  # where each frame starts, and the last one ends
    path: str = ""
    position: int = 0  # of the first record, in its file
    offset: int = 0  # of the first byte, in its file after decompression
    stored_size: int = 0  # how many bytes of the file as it is stored were read for this chunk
    adapter: Adapter | None = None  # for records that are no Examples, but can look like them

    @classmethod
    def of(cls, frames: Buffer) -> Chunk:
        return cls(cast(bytearray, frames), kernel.scan(frames)[0])

    @property
    def records(self) -> int:
        return len(self.offsets) - 1

    def frames(self, start: int, stop: int) -> memoryview:
        return memoryview(self.data)[self.offsets[start] : self.offsets[stop]]

    def payload(self, record: int) -> bytes:
        return bytes(self.frames(record, record + 1)[HEADER_SIZE:-FOOTER_SIZE])

    def only(self, records: Sequence[int]) -> Chunk:
        """A copy of some records, which has no place."""
        return Chunk.of(b"".join(self.frames(record, record + 1) for record in records))._replace(adapter=self.adapter)

    def locate(self, error: _Error, record: int) -> _Error:
        return error.at(self.path, self.position + record, self.offset + self.offsets[record])


class ShardReader:
    """The chunks of one shard. `compression` is known once the first has been asked for."""

    def __init__(self, shard: Shard) -> None:
        self.shard = shard
        self.compression: Compression = "none"
        self.streams = 0
        self._previewed: list[Chunk] = []
        self._after_preview: Generator[Chunk, None, None] | None = None

    def preview(self) -> Iterator[Chunk]:
        """The chunks, for a look at the first few. A pipe keeps those of the first look, and gives only them again."""
        if self.shard.size is not None or self._after_preview:
            yield from self._previewed if self._after_preview else self._read()
            return
        self._after_preview = self._read()
        for chunk in self._after_preview:
            self._previewed.append(chunk)
            yield chunk

    def chunks(self) -> Generator[Chunk, None, None]:
        yield from self._previewed
        yield from self._after_preview or self._read()

    def _read(self) -> Generator[Chunk, None, None]:
        path = self.shard.path
        position = offset = stored = 0
        rest, adapter = bytearray(), None
        with open_shard(self.shard) as file, os_errors("read", path):
            stream = Decompressed(file)
            self.compression = stream.compression
            while True:
                data, ended, failure = _fill(stream, rest)
                offsets, stop = kernel.scan(data)
                rest = data[offsets[-1] :] if offsets[-1] else data
                if offsets[-1]:
                    del data[offsets[-1] :]
                    chunk = Chunk(data, offsets, path, position, offset, stream.stored_bytes_read - stored, adapter)
                    if not position and (adapter := _adapter_for(chunk, self.shard)):
                        chunk = chunk._replace(adapter=adapter)
                    yield chunk
                    position, offset, stored = position + len(offsets) - 1, offset + len(data), stream.stored_bytes_read
                self.streams = stream.streams
                if failure:
                    failure.hint = REPAIR_HINT
                    raise failure.at(path, position, offset)
                if stop != Stop.NEEDS_DATA or (ended and rest) or _next_frame_size(rest) is None:
                    raise diagnose(rest, stop, at_start=offset == 0).at(path, position, offset)
                if ended:
                    return


def _adapter_for(first: Chunk, shard: Shard) -> Adapter | None:
    if shard.adapter:
        shard.adapter.check_start(first)
        return cast("Adapter", shard.adapter)
    records = range(min(first.records, _RECORDS_RECOGNISED))
    if not kernel.Layout(first.data, first.offsets[: len(records) + 1]).noncanonical:
        return None
    from tfredit.records.adapters.known import recognise

    return recognise(list(map(first.payload, records)))


def _next_frame_size(start: bytearray) -> int | None:
    """The size of the frame that begins with `start`: 0 if that cannot be told yet, None if it is past the limit."""
    if len(start) < HEADER_SIZE:
        return 0
    length = claimed_length(start)
    return length + FRAME_OVERHEAD if length <= MAX_RECORD_SIZE else None


def _fill(stream: Decompressed, start: bytearray) -> tuple[bytearray, bool, DamageError | None]:
    """`start` and the bytes after it; whether the stream has ended; and the damage that ended it, if any."""
    # A large record's buffer grows with the bytes that have arrived, never from its header's claim alone.
    size = max(CHUNK_SIZE, min(_next_frame_size(start) or 0, 8 * len(start)))
    data, filled, failure = kernel.allocate(size), len(start), None
    with memoryview(data) as view:
        view[:filled] = start
        try:
            while filled < size and (count := stream.readinto(view[filled:])):
                filled += count
        except DamageError as error:
            failure = DamageError(error.message, hint=error.hint)  # without the traceback, which holds the buffer
    del data[filled:]
    return data, filled < size, failure
