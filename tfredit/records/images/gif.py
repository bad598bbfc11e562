"""What giflib, and so TensorFlow, accepts as a GIF: the frames before any damage, if there is one."""

from __future__ import annotations

import io
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

_MOST_CODES = 4096
_CONTROL = b"\xf9"  # the extension that names the next frame's transparent colour, which needs no place in the palette


class _Frame(NamedTuple):
    left: int
    top: int
    width: int
    height: int
    lacks_colours: bool  # in its palette


def check_frames(data: bytes, check_size: Callable[[int, int], None]) -> None:
    frames = []
    with suppress(ValueError, IndexError, struct.error):
        for frame in _frames(io.BytesIO(data), check_size):
            frames.append(frame)
    if not frames:
        raise ValueError
    # TensorFlow cuts every frame to the largest, and does not look at the pixels that it cuts off.
    width, height = max(each.width for each in frames), max(each.height for each in frames)
    if any(
        each.lacks_colours and each.left + each.width <= width and each.top + each.height <= height for each in frames
    ):
        raise ValueError


def _frames(file: io.BytesIO, check_size: Callable[[int, int], None]) -> Iterator[_Frame]:
    from PIL.Image import frombytes

    shared, control = _skip_palette(file, file.read(13)[10]), b""
    while (kind := file.read(1)) in (b"!", b","):
        if kind == b"!":
            label, body = file.read(1), _read_blocks(file)
            control = control or body * (label == _CONTROL)
            continue
        left, top, width, height, flags = struct.unpack("<4HB", file.read(9))
        colours, bits, start = _skip_palette(file, flags) or shared, file.read(1)[0], file.tell()
        codes = _read_blocks(file)
        if bits > 8 or not (width and height):
            return
        check_size(width, height)
        try:
            pixels = frombytes("P", (width, height), file.getbuffer()[start : file.tell()], "gif", bits).tobytes()
        except ValueError:
            pixels = _decode_leniently(codes, bits, width * height)
        transparent, control = control[3:4] if control and control[0] & 1 else b"", b""
        yield _Frame(left, top, width, height, bool(pixels.translate(None, bytes(range(colours)) + transparent)))


def _skip_palette(file: io.BytesIO, flags: int) -> int:
    colours = 2 << (flags & 7) if flags & 0x80 else 0
    file.read(3 * colours)
    return colours


def _read_blocks(file: io.BytesIO) -> bytes:
    return b"".join(file.read(size) for size in iter(lambda: file.read(1)[0], 0))


def _decode_leniently(codes: bytes, bits: int, count: int) -> bytes:
    """LZW as giflib reads it, which makes something even of a code that is not yet defined."""
    clear, at, pixels = 1 << bits, 0, bytearray()
    table: dict[int, tuple[int, int]] = {}
    free, last = clear, -1

    def spelled(code: int) -> list[int]:
        ending: list[int] = []
        while code in table and len(ending) < _MOST_CODES:
            code, pixel = table[code]
            ending.append(pixel)
        return [code, *reversed(ending)]

    while len(pixels) < count:
        size = min(12, (free + 1).bit_length() if free > clear else bits + 1)
        code = int.from_bytes(codes[at // 8 : at // 8 + 3], "little") >> at % 8 & (1 << size) - 1
        at, free = at + size, free + 1
        if at > 8 * len(codes) or code == clear + 1:
            raise ValueError
        if code == clear:
            table, free, last = {}, clear, -1
            continue
        is_known = code < clear or code in table
        run = spelled(code if is_known else last)
        if not 0 <= run[0] < clear:
            raise ValueError
        first = run[0] if is_known or code == free else 2
        pixels.extend(run if is_known else [*run, first])
        if last >= 0 and free < _MOST_CODES:
            table[free] = last, first
        last = code
    return bytes(pixels[:count])
