"""Decompressing all that a damaged gzip or zlib stream still gives.

After damage it goes on at the next member or flush point. What comes out may be wrong: the frames' checksums decide.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Generator, Iterator
from typing import Any, NamedTuple

from zlib_ng import zlib_ng

from tfredit.damage.salvage.findings import Flaw, Loss
from tfredit.damage.salvage.joins import file_starting_at
from tfredit.damage.salvage.window import LOOK_BACK, Window
from tfredit.kernel.types import HEADER_SIZE
from tfredit.records.frames.damage import STOPPED_EARLY
from tfredit.storage import file_types
from tfredit.storage.compression import WINDOW_BITS, Compression, detect_compression, is_frame_header

_STEP = 256 * 1024
_PROBATION = 64  # how many bytes must decompress before a place counts as a start
_MEMBER_STARTS = {"gzip": rb"\x1f\x8b\x08[\0-\x1f]", "zlib": rb"\x78[\x01\x5e\x9c\xda]"}
_FLUSH_POINT = b"\0\0\xff\xff"
_TRAILER_SIZES = {"gzip": 8, "zlib": 4}
# TensorFlow takes a step that gives no bytes, such as one over only a member's trailer, for the end of its input.
_TENSORFLOW_BUFFER, _LONGEST_ENDING = 256 * 1024, 16
_ONE_STREAM = "`tfredit repair FILE -o OUT` writes the same records as one stream."


class Trial(NamedTuple):
    head: bytes  # the first bytes that came out
    has_failed: bool
    unused: bytes | None  # what follows the end of the stream, if that was reached


def new_inflater(compression: Compression | None) -> Any:
    """Without a `compression`, one for bare blocks.

    The bytes before those are unknown. Zeros stand in, since real ones could be copied into a frame that never was.
    """
    if compression:
        return zlib_ng.decompressobj(WINDOW_BITS[compression])
    return zlib_ng.decompressobj(-zlib_ng.MAX_WBITS, zdict=bytes(32 * 1024))


def try_inflating(inflater: Any, data: bytes | memoryview, step: int = _STEP) -> Trial:
    try:
        head = output = inflater.decompress(data, step)
    except zlib_ng.error:  # type: ignore[misc]
        return Trial(b"", True, None)
    try:
        while output and not inflater.eof:
            output = inflater.decompress(inflater.unconsumed_tail, _STEP)
    except zlib_ng.error:  # type: ignore[misc]
        return Trial(head, True, None)
    return Trial(head, False, inflater.unused_data if inflater.eof else None)


class Inflater:
    """`losses` grows as the bytes are read. `blocks_start` is where the blocks follow a damaged first header.

    If the window `is_stored` as it is, the bytes end where a file of another compression begins.
    """

    def __init__(
        self, window: Window, compression: Compression, start: int = 0, blocks_start: int = 0, is_stored: bool = False
    ) -> None:
        self._window, self._compression, self._is_stored = window, compression, is_stored
        self._member_start = re.compile(_MEMBER_STARTS[compression])
        self._any_start = re.compile(_MEMBER_STARTS[compression] + b"|" + _FLUSH_POINT)
        self._at = blocks_start or start
        self._blocks = self._inflate_all(is_bare=blocks_start > 0)
        self._block = memoryview(b"")
        self.size = 0
        self.losses: deque[Loss] = deque()
        self.flaw: Flaw | None = None

    @property
    def position(self) -> int:
        """How far the window has been read."""
        return self._at

    def readinto(self, buffer: memoryview, /) -> int:
        self._block = self._block or memoryview(next(self._blocks, b""))
        count = min(len(buffer), len(self._block))
        buffer[:count], self._block = self._block[:count], self._block[count:]
        return count

    def _inflate_all(self, is_bare: bool) -> Iterator[bytes]:
        risk = None
        if is_bare:
            self._lose("compression", f"the {self._compression} header is damaged", 0)
        while self._window.take(self._at, 1):
            start, size = self._at, self.size
            if not is_bare and start and self._is_join():
                return
            if not is_bare and start and not self._member_start.match(self._window.take(start, 4)):
                stray = file_types.describe_foreign_bytes(bytes(self._window.take(start, 1024)))
                kind = {file_types.WEB_PAGE: "page", file_types.ZEROS: "zeros"}.get(stray or "", "foreign")
                is_bare = self._resume(start)
                stray = stray or "bytes that are not part of it"
                self._lose(kind, f"the {self._compression} stream is followed by {stray}", start)
                continue
            failure = yield from self._inflate_member(new_inflater(None if is_bare else self._compression))
            if self.size > size:
                self.flaw = self.flaw or risk
            if failure:
                stop = self._at
                is_bare = self._resume(max(stop, start + 1))
                self._lose(*failure, stop)
            elif is_bare:
                self._at, is_bare = (
                    self._at + len(self._window.take(self._at, _TRAILER_SIZES[self._compression])),
                    False,
                )
            else:
                risk = risk or self._risk_after_member(is_empty=self.size == size)

    def _inflate_member(self, inflater: Any) -> Generator[bytes, None, tuple[str, str] | None]:
        """Returns the kind and the cause of the damage that ended the member, if any."""
        window, step, start, clear_until = self._window, _STEP, self._at, self._at
        stream = f"the {self._compression} stream"
        while not inflater.eof:
            window.release(self._at)
            if self._at >= clear_until:
                if self._at > start and self._is_restart(inflater):
                    return "interrupted", f"{stream} breaks off where another begins: a writer restarted"
                ahead = window.take(self._at + 1, _STEP + 3)
                found = self._member_start.search(ahead)
                clear_until = self._at + 1 + (found.start() if found else _STEP)
            data, before = window.view(self._at, min(self._at + step, clear_until)), inflater.copy()
            try:
                block = inflater.decompress(data, 4 * step - 3)
            except zlib_ng.error as error:  # type: ignore[misc]
                if step == 1:
                    return "compression", f"{stream} is damaged ({str(error).rpartition(': ')[2]})"
                inflater, step = before, step // 2  # A step that fails gives nothing, so creep up to the damage.
                continue
            self._at += len(data) - len(inflater.unused_data if inflater.eof else inflater.unconsumed_tail)
            self.size += len(block)
            if block:
                yield block
            elif not data and not inflater.eof:
                return "cut", f"{stream} is cut short: {STOPPED_EARLY}"
        return None

    def _is_join(self) -> bool:
        if (
            not self._is_stored
            or detect_compression(bytes(self._window.take(self._at, HEADER_SIZE))) == self._compression
        ):
            return False
        return file_starting_at(self._window, self._at) is not None

    def _is_restart(self, inflater: Any) -> bool:
        """Whether new members begin here, in the middle of one, rather than data that only looks like them."""
        if not self._member_start.match(self._window.take(self._at, 4)):
            return False
        ahead = self._window.take(self._at, _STEP)
        if try_inflating(new_inflater(self._compression), ahead[: 16 * _PROBATION]).has_failed:
            return False
        trial = try_inflating(new_inflater(self._compression), ahead)
        if trial.has_failed or not trial.head or (trial.unused and not self._member_start.match(trial.unused)):
            return False
        old = try_inflating(inflater.copy(), ahead)
        # Only a stored block shows its data as it is. Another can turn any amount of foreign bytes into noise.
        if is_frame_header(trial.head) and old.head[:1] != ahead[:1]:
            return True
        return old.has_failed or (old.unused is None and len(ahead) < _STEP)

    def _resume(self, start: int) -> bool:
        """Move to the next place where decompression can begin, or to the end. True if that is a flush point."""
        window = self._window
        while len(ahead := window.take(start, _STEP)) >= len(_FLUSH_POINT):
            for found in self._any_start.finditer(ahead):
                is_bare = found[0] == _FLUSH_POINT
                self._at = start + (found.end() if is_bare else found.start())
                inflater = new_inflater(None if is_bare else self._compression)
                if not try_inflating(inflater, window.take(self._at, _PROBATION)).has_failed:
                    return is_bare
            start += len(ahead) - len(_FLUSH_POINT) + 1
            window.release(start)
        self._at = window.skip_to_end()
        return False

    def _lose(self, kind: str, cause: str, start: int) -> None:
        is_last = self._at == self._window.size and kind in ("cut", "compression")
        if is_last and file_types.ends_with_page(self._window.view(self._at - LOOK_BACK, self._at)):
            kind, cause = (
                "page",
                f"the {self._compression} stream is cut short and followed by {file_types.WEB_PAGE}",
            )
        if self.losses and self.losses[-1].offset == self.size:
            self.losses[-1] = self.losses[-1]._replace(end=self._at)
        else:
            self.losses.append(Loss(kind, cause, start, self._at, offset=self.size, compressed=True))

    def _risk_after_member(self, is_empty: bool) -> Flaw | None:
        if self._compression == "zlib":
            cause = f"another zlib stream starts at byte {self._at:,}, and TensorFlow silently reads only the first"
        elif is_empty or (self._at > _TENSORFLOW_BUFFER and 0 < self._at % _TENSORFLOW_BUFFER <= _LONGEST_ENDING):
            where = "is empty" if is_empty else "ends just past a multiple of 256 KiB"
            cause = f"the gzip member before byte {self._at:,} {where}, and TensorFlow can silently stop there"
        else:
            return None
        return Flaw("streams", cause, _ONE_STREAM)
