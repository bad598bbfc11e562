"""Compressing on several cores into one gzip member or zlib stream.

Blocks are cut at fixed places and each is primed with the window before it, so the bytes do not depend on the number
of threads or on the sizes of the writes.
"""

from __future__ import annotations

import struct
from collections import deque
from collections.abc import Callable

from zlib_ng import zlib_ng

from tfredit.kernel.types import Buffer
from tfredit.threads import MAX_THREADS, Future, ThreadPool

BLOCK_SIZE = 1024 * 1024
_WINDOW_SIZE = 32 * 1024
_HEADERS = {"gzip": b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff", "zlib": b"\x78\x9c"}
_EMPTY_LAST_BLOCK = b"\x03\x00"


class Deflater:
    def __init__(self, write: Callable[[Buffer], object], compression: str, level: int, threads: int) -> None:
        self._write, self._compression, self._level = write, compression, level
        self._threads = min(threads, 4 * MAX_THREADS)
        self._pool = ThreadPool(self._threads)
        self._blocks: deque[Future[bytes]] = deque()
        self._unsent = bytearray()
        self._window = b""
        self._size = 0
        self._update_checksum = zlib_ng.crc32 if compression == "gzip" else zlib_ng.adler32
        self._checksum = self._update_checksum(b"")
        write(_HEADERS[compression])

    def write(self, data: Buffer) -> None:
        rest = memoryview(data)
        while len(rest) >= (room := BLOCK_SIZE - len(self._unsent)):
            self._unsent += rest[:room]
            rest = rest[room:]
            self._send_block()
        self._unsent += rest

    def finish(self) -> None:
        if self._unsent:
            self._send_block()
        self._write_blocks(leave=0)
        is_gzip = self._compression == "gzip"
        trailer = struct.pack("<II", self._checksum, self._size % 2**32) if is_gzip else self._checksum.to_bytes(4)
        self._write(_EMPTY_LAST_BLOCK + trailer)

    def close(self) -> None:
        self._pool.close()

    def _send_block(self) -> None:
        block, self._unsent = self._unsent, bytearray()
        self._blocks.append(self._pool.submit(_deflate, block, self._window, self._level))
        self._window = bytes(block[-_WINDOW_SIZE:])
        self._checksum = self._update_checksum(block, self._checksum)
        self._size += len(block)
        self._write_blocks(leave=0 if self._threads == 1 else self._threads + 2)

    def _write_blocks(self, leave: int) -> None:
        while len(self._blocks) > leave:
            self._write(self._blocks.popleft().result())


def _deflate(block: bytearray, window: bytes, level: int) -> bytes:
    compressor = (
        zlib_ng.compressobj(level, wbits=-15, zdict=window) if window else zlib_ng.compressobj(level, wbits=-15)
    )
    return compressor.compress(block) + compressor.flush(zlib_ng.Z_SYNC_FLUSH)
