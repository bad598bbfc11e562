"""The index that DALI and the tfrecord package read: a line of `offset length` for each frame of a plain shard."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple, Self

from tfredit import kernel
from tfredit.errors import Error
from tfredit.kernel.types import Buffer
from tfredit.records.frames.reader import ShardReader
from tfredit.records.frames.sink import Format, Sink
from tfredit.storage.commit.slots import Slot, Staged
from tfredit.storage.files import open_shard
from tfredit.storage.progress import Advance
from tfredit.storage.store import Shard

_BLOCK_SIZE = 1024 * 1024


class IndexSlot(NamedTuple):
    slot: Slot
    existing: Shard | None


class IndexDigest:
    """What a shard's index should hold, in constant memory. Give it the lines in order."""

    def __init__(self) -> None:
        import xxhash

        self._hash = xxhash.xxh3_128()

    def add(self, text: Buffer) -> None:
        self._hash.update(text)

    def digest(self) -> bytes:
        return self._hash.digest()


def index_fits(index: Shard, digest: bytes) -> bool:
    """Whether the file holds the numbers with this digest. Its readers accept any spacing and any line ends."""
    for tidy in (bytes, _tidied):
        found = IndexDigest()
        for lines in _blocks_of_lines(index):
            found.add(tidy(lines))
        if found.digest() == digest:
            return True
    return False


def _blocks_of_lines(file: Shard) -> Iterator[bytes]:
    buffer, rest = memoryview(bytearray(min(_BLOCK_SIZE, file.size or 1))), b""
    with open_shard(file) as opened:
        while len(rest) < _BLOCK_SIZE and (size := opened.readinto(buffer)):
            lines, line_end, rest = (rest + buffer[:size]).rpartition(b"\n")
            yield lines + line_end
    yield rest


def _tidied(lines: bytes) -> bytes:
    if not re.search(rb"[\t\r]|  | \n|\n[ \n]|^[ \n]|[^\n]\Z", lines):
        return lines
    return b"".join(b" ".join(words) + b"\n" for line in lines.splitlines() if (words := line.split()))


class IndexWriter:
    """Stages one index for several slots. After the `with` block, `staged` has those whose content is new."""

    def __init__(self, targets: Sequence[IndexSlot]) -> None:
        self._targets = targets
        self._digest = IndexDigest()
        self.staged: list[Staged] = []

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._files = [stack.enter_context(target.slot.open()) for target in self._targets]
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)
        for file, (_, existing) in zip(self._files, self._targets, strict=True) if not failure[0] else ():
            if not (existing and index_fits(existing, self._digest.digest())):
                self.staged.append(file.staged)

    def add(self, offsets: Sequence[int], start: int) -> None:
        text = kernel.index_lines(offsets, start)
        self._digest.add(text)
        for file in self._files:
            file.write(text)


class IndexedSink(Sink):
    """A sink that also gives `index` the frames that it writes."""

    def __init__(self, slot: Slot, format: Format, threads: int, index: IndexWriter) -> None:
        super().__init__(slot, format, threads)
        self._index = index

    def write(self, frames: Buffer) -> None:
        self._index.add(kernel.scan(frames)[0], self.size)
        super().write(frames)


def write_index(shard: Shard, targets: Sequence[IndexSlot], advance: Advance | None = None) -> tuple[int, list[Staged]]:
    """Read a shard and stage its index. Returns the number of records, and the files that change."""
    reader, records = ShardReader(shard), 0
    with IndexWriter(targets) as writer:
        for chunk in reader.chunks():
            if reader.compression != "none":
                raise Error(
                    f"this file is compressed with {reader.compression}, so a reader cannot seek to its records",
                    hint="Make a plain copy with `tfredit reshard --compression none`, and index that.",
                    path=shard.path,
                )
            writer.add(chunk.offsets, chunk.offset)
            records += chunk.records
            if advance:
                advance(chunk.stored_size)
    return records, writer.staged
