"""Saving an edit as a patch. Each task writes the lines of its shards, and the edit's own process joins them."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from tfredit.engine.pieces import Piece
from tfredit.errors import os_errors
from tfredit.kernel.types import Buffer
from tfredit.patches.contents import Contents
from tfredit.patches.lines import Edit
from tfredit.patches.writer import ShardLines, closing_line, opening_line
from tfredit.storage.commit.transaction import Slot, Staged, StagingFile, Transaction
from tfredit.storage.files import is_remote, open_shard, store_for
from tfredit.storage.outputs import plain_name
from tfredit.storage.store import Shard

_BUFFER_SIZE = 256 * 1024


class Fragment(NamedTuple):
    """The lines of one task: a staged file if there are many, and then `tail`."""

    staged: Staged | None
    tail: bytes
    counts: Counter[str]


class Recorder:
    """Turns the pieces of one task into a Fragment. `stack` must have closed before that is asked for.

    Without a `slot`, all its lines stay in memory.
    """

    def __init__(self, slot: Slot | None, paths: Sequence[str], first_shard: int, stack: ExitStack) -> None:
        self._slot, self._stack = slot, stack
        self._numbers = {path: number for number, path in enumerate(paths, first_shard)}
        self._lines = ShardLines(first_shard, self._write)
        self._records = 0
        self._counts: Counter[str] = Counter()
        self._buffer = bytearray()
        self._file: StagingFile | None = None

    def take(self, piece: Piece, frames: Buffer) -> None:
        chunk = piece.chunk
        if self._numbers[chunk.path] != self._lines.number:
            self.finish_shard()
            self._lines = ShardLines(self._numbers[chunk.path], self._write)
        for position, *payloads in piece.rewrites(frames):
            self._lines.put(Edit(position, *(None if each is None else Contents.of(each) for each in payloads)))
        self._lines.see(chunk, piece.stop)
        self._records = chunk.position + piece.stop

    def finish_shard(self) -> None:
        self._lines.finish(self._records)
        self._counts.update(self._lines.counts)

    def fragment(self) -> Fragment:
        return Fragment(self._file.staged if self._file else None, bytes(self._buffer), self._counts)

    def _write(self, line: bytes) -> None:
        self._buffer += line
        if self._slot and len(self._buffer) >= _BUFFER_SIZE:
            self._file = self._file or self._stack.enter_context(self._slot.open())
            self._file.write(self._buffer)
            self._buffer.clear()


class SavedPatch:
    """The patch file of an edit. Tasks stage their fragments in `scratch`."""

    def __init__(self, file: StagingFile, scratch: Slot | None) -> None:
        self._file, self.scratch = file, scratch
        self.counts: Counter[str] = Counter()

    def append(self, fragment: Fragment) -> None:
        if fragment.staged and (change := fragment.staged.change):
            path, buffer = change.inside(change.staged), memoryview(bytearray(4 * _BUFFER_SIZE))
            with open_shard(Shard(path, path, None, None)) as file:
                while size := file.readinto(buffer):
                    self._file.write(buffer[:size])
            with os_errors("remove", path):
                store_for(path).delete(path)
        self._file.write(fragment.tail)
        self.counts.update(fragment.counts)


@contextmanager
def saving_patch(
    path: str, shards: Sequence[Shard], transaction: Transaction, on_cluster: bool
) -> Iterator[SavedPatch]:
    """If the block fails, a patch that goes to a stream gets no closing line, so that it will be refused."""
    slot = transaction.create(plain_name(path))
    with ExitStack() as stack, slot.open() as file:
        is_on_disk = not slot.is_stream and not is_remote(path)
        if on_cluster and (not is_on_disk or any(is_remote(shard.path) for shard in shards)):
            saved = SavedPatch(file, None)  # The workers may share no disk with this process.
        else:
            saved = SavedPatch(file, slot if is_on_disk else _temporary_slot(stack))
        file.write(opening_line(shards))
        yield saved
        file.write(closing_line(saved.counts))
    transaction.add(file.staged)


def _temporary_slot(stack: ExitStack) -> Slot:
    """What is sent to a stream or staged in a bucket cannot be read back."""
    import tempfile

    with os_errors("write", tempfile.gettempdir()):
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="tfredit-"))
    return stack.enter_context(Transaction()).create(os.path.join(folder, "patch"))
