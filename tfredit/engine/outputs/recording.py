"""Saving an edit as a patch. Each task writes the lines of its shards, and the edit's own process joins them."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from tfredit.engine.paths.pieces import Piece
from tfredit.errors import os_errors
from tfredit.kernel.types import Buffer
from tfredit.patches.contents import Contents
from tfredit.patches.lines import Edit
from tfredit.patches.sidecars import SidecarChange
from tfredit.patches.writer import ShardLines, closing_lines, opening_line
from tfredit.storage.commit.slots import Slot, Staged, StagingFile
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.files import blocks_of, store_for
from tfredit.storage.outputs import plain_name
from tfredit.storage.paths import is_remote
from tfredit.storage.store import Shard

_BUFFER_SIZE = 256 * 1024
_MAX_WAITING_BYTES = 16 * 1024 * 1024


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
    """The patch file of an edit. Tasks stage their fragments in `scratch`.

    The first line has the version, which depends on the `sidecars`. So where some may change, the fragments wait.
    """

    def __init__(self, file: StagingFile, scratch: Slot | None, shards: Sequence[Shard], waits: bool) -> None:
        self._file, self.scratch, self._shards, self._waits = file, scratch, shards, waits
        self.sidecars: Sequence[SidecarChange] = ()
        self._counts: Counter[str] = Counter()
        self._waiting: list[Fragment] = []
        self._waiting_bytes = 0
        if not waits:
            file.write(opening_line(shards, ()))

    def append(self, fragment: Fragment) -> None:
        if not self._waits:
            return self._write(fragment)
        self._waiting_bytes += len(fragment.tail)
        if self.scratch and fragment.tail and self._waiting_bytes > _MAX_WAITING_BYTES:
            with self.scratch.open() as file:
                file.write(fragment.tail)
            self._waiting.append(fragment._replace(tail=b""))
            fragment = Fragment(file.staged, b"", Counter())
        return self._waiting.append(fragment)

    def finish(self) -> None:
        if self._waits:
            self._file.write(opening_line(self._shards, self.sidecars))
        for fragment in self._waiting:
            self._write(fragment)
        self._file.write(closing_lines(self._counts, self.sidecars))

    def _write(self, fragment: Fragment) -> None:
        if fragment.staged and (change := fragment.staged.change):
            path = change.inside(change.staged)
            for block in blocks_of(Shard(path, path, None, None)):
                self._file.write(block)
            with os_errors("remove", path):
                store_for(path).delete(path)
        self._file.write(fragment.tail)
        self._counts.update(fragment.counts)


@contextmanager
def saving_patch(
    path: str, shards: Sequence[Shard], transaction: Transaction, on_cluster: bool, has_sidecars: bool
) -> Iterator[SavedPatch]:
    """If the block fails, a patch that goes to a stream gets no closing line, so that it will be refused."""
    slot = transaction.create(plain_name(path))
    with ExitStack() as stack, slot.open() as file:
        is_on_disk = not slot.is_stream and not is_remote(path)
        if on_cluster and (not is_on_disk or any(is_remote(shard.path) for shard in shards)):
            scratch = None  # The workers may share no disk with this process.
        else:
            scratch = slot if is_on_disk else _temporary_slot(stack)
        yield (saved := SavedPatch(file, scratch, shards, waits=has_sidecars))
        saved.finish()
    transaction.add(file.staged)


def _temporary_slot(stack: ExitStack) -> Slot:
    """What is sent to a stream or staged in a bucket cannot be read back."""
    import tempfile

    with os_errors("write", tempfile.gettempdir()):
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="tfredit-"))
    return stack.enter_context(Transaction()).create(os.path.join(folder, "patch"))
