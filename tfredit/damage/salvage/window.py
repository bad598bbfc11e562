"""The part of a stream that is in memory, addressed by positions in the stream."""

from __future__ import annotations

import re

from tfredit import kernel
from tfredit.kernel.types import HEADER_SIZE, MAX_RECORD_SIZE, claimed_length
from tfredit.records.frames import reader
from tfredit.storage.compression import Readable

LOOK_BACK = 64

_ZEROS = re.compile(rb"\0\0\0\0+")


class Window:
    """Its buffers are never written again, so a view stays valid. `size` is the stream's, once that is known."""

    def __init__(self, source: Readable, size: int | None = None) -> None:
        self._source, self.size = source, size
        self._data = memoryview(b"")
        self._start = self._needed_from = self.end = 0
        self._has_ended = False

    def release(self, position: int) -> None:
        """Let go of the bytes before `position`, but for the last few."""
        self._needed_from = max(self._needed_from, min(position, self.end) - LOOK_BACK)

    def reach(self, end: int) -> bool:
        """Whether the stream goes as far as `end`. If so, the bytes up to there are in memory."""
        while self.end < end and not self._has_ended and (self.size is None or end <= self.size):
            self._read(end)
        return self.end >= end

    def view(self, start: int, end: int) -> memoryview:
        """What is in memory of these bytes."""
        return self._data[max(start - self._start, 0) : max(end - self._start, 0)]

    def take(self, start: int, size: int) -> memoryview:
        """`size` bytes, or fewer only at the end of the stream."""
        while self.end < start + size and not self._has_ended:
            self._read(start + size)
        return self.view(start, start + size)

    def length_at(self, position: int) -> int | None:
        """The length that the header at `position` claims, or None if there is no intact header."""
        header = self.take(position, HEADER_SIZE)
        is_intact = len(header) == HEADER_SIZE and kernel.checksum(header[:8]) == int.from_bytes(header[8:], "little")
        return claimed_length(header) if is_intact else None

    def find_header(self, start: int, stop: int | None = None, *, release: bool = True) -> int | None:
        """The first intact header that starts from `start` and before `stop`."""
        while stop is None or start < stop:
            if release:
                self.release(start)
            if len(self.take(start, HEADER_SIZE)) < HEADER_SIZE:
                break
            data = self.view(start, self.end if stop is None else stop + HEADER_SIZE - 1)
            if (found := first_header(data)) is not None:
                return start + found
            start += len(data) - HEADER_SIZE + 1
        return None

    def skip_to_end(self) -> int:
        while self.take(self.end, 1):
            self.release(self.end)
        return self.end

    def _read(self, wanted: int) -> None:
        # The buffer grows with the bytes that have arrived, never from a header's claim alone.
        kept = self.view(self._needed_from, self.end)
        size = len(kept) + max(reader.CHUNK_SIZE, len(kept) // 4, min(wanted - self.end, 7 * len(kept)))
        data, filled = memoryview(kernel.allocate(size)), len(kept)
        data[:filled] = kept
        while filled < size and (count := self._source.readinto(data[filled:])):
            filled += count
        self._data, self._start, self.end = data[:filled], self._needed_from, self._needed_from + filled
        if filled < size:
            self._has_ended, self.size = True, self.end


def first_header(data: memoryview) -> int | None:
    """A length ends in four zeros, and the checksum after it starts with three at most: few places need a look."""
    for zeros in _ZEROS.finditer(data):
        first, end = zeros.span()
        for start in range(max(first - 4, end - 11, 0), min(end - 8, len(data) - HEADER_SIZE) + 1):
            length = data[start : start + 8]
            is_intact = kernel.checksum(length) == int.from_bytes(data[start + 8 : start + HEADER_SIZE], "little")
            if is_intact and claimed_length(length) <= MAX_RECORD_SIZE:
                return start
    return None
