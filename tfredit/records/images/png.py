"""What libpng, and so TensorFlow, accepts as a PNG. Pillow minds other damage than it does. Faults are ValueErrors."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile, takewhile
from typing import NamedTuple

MAX_SIDE = 1_000_000

# By colour type: the samples of a pixel, and their possible numbers of bits.
_LAYOUTS = {0: (1, (1, 2, 4, 8, 16)), 2: (3, (8, 16)), 3: (1, (1, 2, 4, 8)), 4: (2, (8, 16)), 6: (4, (8, 16))}
_PALETTE = 3
# The first column and row of each pass, and the steps between them.
_PASSES = [
    [(0, 0, 1, 1)],
    [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)],
]
_LAST_FILTER = 4
_CRITICAL = (b"IHDR", b"PLTE", b"IDAT", b"IEND")


class Chunk(NamedTuple):
    name: bytes
    whole: memoryview

    @property
    def body(self) -> memoryview:
        return self.whole[8:-4]


def read_chunks(data: bytes) -> list[Chunk]:
    """Up to the end, without the optional ones whose checksum is wrong."""
    chunks: list[Chunk] = []
    at = 8
    while not chunks or chunks[-1].name != b"IEND":
        name, end = data[at + 4 : at + 8], at + 12 + int.from_bytes(data[at : at + 4])
        if end > len(data):
            raise ValueError("it has no end")
        is_critical, whole = name[:1].isupper(), memoryview(data)[at:end]
        if not name.isalpha() or (is_critical and name not in _CRITICAL) or (name == b"IHDR") != (at == 8):
            raise ValueError(f"it has a stray chunk at byte {at:,}")
        if zlib.crc32(whole[4:-4]) == int.from_bytes(whole[-4:]):
            chunks.append(Chunk(name, whole))
        elif is_critical:
            raise ValueError(f"the checksum of {name.decode()} is wrong")
        at = end
    return chunks


def check_pixels(chunks: list[Chunk]) -> None:
    """The rows are inflated, but not unfiltered: that cannot fail."""
    width, height, depth, colour, compression, filtering, interlace = struct.unpack(">2I5B", chunks[0].body)
    samples, depths = _LAYOUTS.get(colour, (0, ()))
    if depth not in depths or compression or filtering or interlace > 1 or not (width and height):
        raise ValueError("its header is invalid")
    palettes = [len(chunk.body) for chunk in takewhile(_is_not_pixels, chunks) if chunk.name == b"PLTE"]
    if len(palettes) > 1 or (colour == _PALETTE and sum(palettes) not in range(3, 769, 3)):
        raise ValueError("its palette is invalid")
    parts = takewhile(lambda chunk: not _is_not_pixels(chunk), dropwhile(_is_not_pixels, chunks))
    stream, rest = zlib.decompressobj(), b""
    bodies = (chunk.body for chunk in parts)
    for count, size in _rows(width, height, samples * depth, interlace):
        rows = bytearray()
        while len(rows) < count * size:
            more = stream.decompress(rest, count * size - len(rows))
            rows += more
            rest = stream.unconsumed_tail if more else _next_part(bodies)
        if max(rows[::size]) > _LAST_FILTER:
            raise ValueError("a row has an unknown filter")
    with suppress(zlib.error):  # Past the last row, libpng only minds running out of data.
        while not stream.eof:
            rest = stream.unconsumed_tail if stream.decompress(rest, 1 << 20) or stream.eof else _next_part(bodies)


def _is_not_pixels(chunk: Chunk) -> bool:
    return chunk.name != b"IDAT"


def _next_part(bodies: Iterator[memoryview]) -> bytes:
    if (body := next(bodies, None)) is None:
        raise ValueError("it has too few pixels")
    return bytes(body)


def _rows(width: int, height: int, bits: int, interlace: int) -> Iterator[tuple[int, int]]:
    """For each pass, the number of rows and the bytes of each."""
    for left, top, across, down in _PASSES[interlace]:
        if width > left and height > top:
            yield len(range(top, height, down)), 1 + (len(range(left, width, across)) * bits + 7) // 8
