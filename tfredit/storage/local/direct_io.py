"""Writing the bulk of a large file past the page cache, on a thread of its own.

A new file must reach the disk before it is committed in any case. Going through the cache costs more CPU time than all
of a simple edit, and pushes the input out of it.
"""

from __future__ import annotations

import errno
import fcntl
import mmap
import os
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from tfredit.kernel.types import Buffer
from tfredit.threads import Future, ThreadPool

_BLOCKS = 3


class DirectWriter:
    """Appends to a file whose size is a multiple of `block_size`. Where direct writes fail, it makes ordinary ones."""

    def __init__(self, descriptor: int, block_size: int, write_all: Callable[[int, Buffer], object]) -> None:
        self._descriptor, self._write_all = descriptor, write_all
        self._thread = ThreadPool(1)
        memory = _aligned_memory(_BLOCKS * block_size)
        self._blocks = deque(memory[at : at + block_size] for at in range(0, len(memory), block_size))
        self._writes: deque[Future[None]] = deque()
        self._filled = 0
        self._set_direct(True)

    def write(self, data: memoryview) -> None:
        while data:
            block = self._blocks[0]
            size = min(len(data), len(block) - self._filled)
            block[self._filled : self._filled + size] = data[:size]
            data, self._filled = data[size:], (self._filled + size) % len(block)
            if not self._filled:
                self._writes.append(self._thread.submit(self._write_block, block))
                self._blocks.rotate(-1)
                self._wait(leave=_BLOCKS - 1)

    def finish(self) -> None:
        self._wait(leave=0)
        self._set_direct(False)
        self._write_all(self._descriptor, self._blocks[0][: self._filled])

    def close(self) -> None:
        """After this nothing uses the descriptor."""
        self._thread.close()

    def _wait(self, leave: int) -> None:
        while len(self._writes) > leave:
            self._writes[0].result()  # A failed write stays, so that `finish` cannot succeed after it.
            self._writes.popleft()

    def _write_block(self, block: memoryview) -> None:
        start = os.lseek(self._descriptor, 0, os.SEEK_CUR)
        try:
            self._write_all(self._descriptor, block)
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
            self._set_direct(False)
            os.lseek(self._descriptor, start, os.SEEK_SET)
            self._write_all(self._descriptor, block)

    def _set_direct(self, wanted: bool) -> None:
        flags, direct = fcntl.fcntl(self._descriptor, fcntl.F_GETFL), getattr(os, "O_DIRECT", 0)
        with suppress(OSError):
            fcntl.fcntl(self._descriptor, fcntl.F_SETFL, flags | direct if wanted else flags & ~direct)


def _aligned_memory(size: int) -> memoryview:
    """In huge pages if there are any: a block then reaches the disk in one request, which can double the speed."""
    memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    with suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    return memoryview(memory)
