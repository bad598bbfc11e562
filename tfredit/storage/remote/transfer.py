"""Moving an object's bytes in the background, in bounded memory, while the caller works."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Awaitable, Callable, Generator
from contextlib import closing

from tfredit.kernel.types import Buffer
from tfredit.storage.remote.faults import Retries, TransientError
from tfredit.storage.store import Upload
from tfredit.threads import Future, ThreadPool, in_thread, read_ahead

Batches = Generator[list[bytes], None, None]

PART_BYTES = 8 << 20
_BYTES_IN_FLIGHT = 256 << 20
_BATCH_BYTES = 2 << 20
_BATCHES_AHEAD = 8
_ABORT_SECONDS = 1


async def read_batch(read: Callable[[int], Awaitable[bytes]]) -> list[bytes]:
    """The next pieces of a reply, enough to be worth handing to another thread. Empty at the end."""
    pieces: list[bytes] = []
    size = 0
    while size < _BATCH_BYTES:
        try:
            piece = await read(_BATCH_BYTES)
        except Exception:
            if not pieces:
                raise
            break  # What has arrived is kept. The caller counts bytes, so it will notice the rest.
        if not piece:
            break
        pieces.append(piece)
        size += len(piece)
    return pieces


class Download:
    """The first `size` bytes of an object. `request(start)` gives them from `start` on, and may stop anywhere."""

    def __init__(self, url: str, size: int, request: Callable[[int], Batches]) -> None:
        self._batches = read_ahead(_resuming(url, size, request), _BATCHES_AHEAD)
        self._pieces: deque[memoryview] = deque()
        self._failure: Exception | None = None

    def readinto(self, buffer: bytearray | memoryview, /) -> int:
        if self._failure:  # A generator that has failed looks as if it had ended.
            raise self._failure
        if not self._pieces:
            try:
                self._pieces.extend(map(memoryview, next(self._batches, ())))
            except Exception as error:
                self._failure = error
                raise
        target, filled = memoryview(buffer), 0
        while self._pieces and filled < len(target):
            piece = self._pieces.popleft()
            count = min(len(piece), len(target) - filled)
            target[filled : filled + count] = piece[:count]
            filled += count
            if count < len(piece):
                self._pieces.appendleft(piece[count:])
        return filled

    def close(self) -> None:
        self._batches.close()


def _resuming(url: str, size: int, request: Callable[[int], Batches]) -> Batches:
    position, retries = 0, Retries()
    while position < size:
        try:
            with closing(request(position)) as batches:
                for batch in batches:
                    position += sum(map(len, batch))
                    retries = Retries()
                    yield batch
            if position < size:
                raise TransientError("the reply ended early", path=url)
        except TransientError as fault:
            retries.pause_or_give_up(fault)


class DeferredUpload:
    """Calls `start` with the first two bytes, on which the headers of an object can depend."""

    def __init__(self, start: Callable[[bytes], Upload]) -> None:
        self._start = start
        self._upload: Upload | None = None

    def write(self, data: Buffer, /) -> None:
        if len(data):
            self._upload = self._upload or self._start(bytes(data[:2]))
            self._upload.write(data)

    def finish(self) -> str:
        self._upload = self._upload or self._start(b"")
        return self._upload.finish()

    def abort(self) -> None:
        if self._upload:
            self._upload.abort()


class PartedUpload(ABC):
    """Cuts what is written into parts, and sends up to `connections` of them at a time."""

    def __init__(self, connections: int) -> None:
        self._connections = connections
        self._pool = ThreadPool(connections)
        self._sending: deque[Future[None]] = deque()
        self._pieces: list[bytes] = []
        self._gathered = self._offset = self._parts = 0

    @abstractmethod
    def _send(self, number: int, offset: int, data: bytes, is_last: bool) -> None:
        """Send one part. They are numbered from 1, and only an empty object has an empty part."""

    @abstractmethod
    def _conclude(self) -> str: ...

    @abstractmethod
    def _cancel(self) -> None: ...

    def write(self, data: Buffer, /) -> None:
        rest = memoryview(data).cast("B") if len(data) else memoryview(b"")
        while rest:
            if self._gathered == self._part_bytes(self._parts + 1):
                self._submit(is_last=False)
            count = min(len(rest), self._part_bytes(self._parts + 1) - self._gathered)
            self._pieces.append(bytes(rest[:count]))
            self._gathered += count
            rest = rest[count:]

    def finish(self) -> str:
        self._submit(is_last=True)
        self._wait(0)
        self._pool.close()
        return self._conclude()

    def abort(self) -> None:
        """The server may be silent, so this does not wait for long. The transaction clears what is left."""

        def cancel() -> None:
            self._pool.close()
            self._cancel()

        in_thread(cancel).wait(_ABORT_SECONDS)

    def _part_bytes(self, number: int) -> int:
        return PART_BYTES

    def _submit(self, is_last: bool) -> None:
        data = b"".join(self._pieces)
        self._pieces.clear()
        self._wait(min(self._connections, _BYTES_IN_FLIGHT // (len(data) or 1)))
        self._parts += 1
        self._sending.append(self._pool.submit(self._send, self._parts, self._offset, data, is_last))
        self._offset += len(data)
        self._gathered = 0

    def _wait(self, leaving: int) -> None:
        while len(self._sending) > leaving:
            self._sending.popleft().result()
