"""The size that an image's header states. Nothing is decoded, so it needs no Pillow and takes microseconds."""

from __future__ import annotations

import struct
from typing import NamedTuple

_JPEG_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_WITHOUT_LENGTH = frozenset([0x00, 0x01, *range(0xD0, 0xD9)])
_JPEG_SCAN = 0xDA
_PNG_CHANNELS = {0: 1, 2: 3, 3: 3, 4: 2, 6: 4}  # by colour type
_TIFF_WIDTH, _TIFF_HEIGHT, _TIFF_SAMPLES = 256, 257, 277
_TIFF_INTEGERS = {3: "H", 4: "I", 16: "Q"}


class PixelSize(NamedTuple):
    width: int
    height: int
    channels: int  # a palette counts as the colours that it stands for, and CMYK as RGB


def read_pixel_size(data: bytes, format: str) -> PixelSize | None:
    """For data with the signature of `format`. None if its header is damaged."""
    try:
        size = _READERS[format](data)
    except (struct.error, LookupError, ValueError, OverflowError):
        return None
    return size if min(size) > 0 else None


def _jpeg(data: bytes) -> PixelSize:
    at = 2
    while (marker := data[(at := data.index(0xFF, at)) + 1]) not in _JPEG_FRAMES:
        if marker == _JPEG_SCAN:
            raise ValueError
        is_bare = marker == 0xFF or marker in _JPEG_WITHOUT_LENGTH
        at += 1 if is_bare else 2 + struct.unpack_from(">H", data, at + 2)[0]
    height, width, components = struct.unpack_from(">HHB", data, at + 5)
    return PixelSize(width, height, min(components, 3))


def _png(data: bytes) -> PixelSize:
    name, width, height, _, colour = struct.unpack_from(">4sIIBB", data, 12)
    if name != b"IHDR":
        raise ValueError
    at = 8
    while (name := data[at + 4 : at + 8]) not in (b"IDAT", b"tRNS", b""):
        at += 12 + int.from_bytes(data[at : at + 4])
    return PixelSize(width, height, _PNG_CHANNELS[colour] + (name == b"tRNS" and colour < 4))


def _gif(data: bytes) -> PixelSize:
    width, height = struct.unpack_from("<HH", data, 6)
    return PixelSize(width, height, 3)


def _bmp(data: bytes) -> PixelSize:
    width, height, _, bits = struct.unpack_from("<HHHH" if data[14] == 12 else "<iiHH", data, 18)
    return PixelSize(width, abs(height), max(bits // 8, 1) if bits != 16 else 3)


def _webp(data: bytes) -> PixelSize:
    if data[12:16] == b"VP8X":
        flags, width_bytes, height_bytes = struct.unpack_from("<B3x3s3s", data, 20)
        width, height = (int.from_bytes(side, "little") + 1 for side in (width_bytes, height_bytes))
        return PixelSize(width, height, 3 + (flags >> 4 & 1))
    if data[12:16] == b"VP8L":
        (bits,) = struct.unpack_from("<I", data, 21)
        return PixelSize((bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1, 3 + (bits >> 28 & 1))
    start, width, height = struct.unpack_from("<3sHH", data, 23)
    if start != b"\x9d\x01\x2a":
        raise ValueError
    return PixelSize(width & 0x3FFF, height & 0x3FFF, 3)


def _tiff(data: bytes) -> PixelSize:
    order, is_big = "<" if data[:1] == b"I" else ">", b"+" in data[2:4]
    (at,) = struct.unpack_from(order + ("8xQ" if is_big else "4xI"), data)
    count, entry = (struct.Struct(order + each) for each in (("Q", "HH8x8s") if is_big else ("H", "HH4x4s")))
    entries = data[at + count.size : at + count.size + count.unpack_from(data, at)[0] * entry.size]
    tags = {
        tag: struct.unpack_from(order + _TIFF_INTEGERS[type_], value)[0]
        for tag, type_, value in entry.iter_unpack(entries)
        if tag in (_TIFF_WIDTH, _TIFF_HEIGHT, _TIFF_SAMPLES)
    }
    return PixelSize(tags[_TIFF_WIDTH], tags[_TIFF_HEIGHT], tags.get(_TIFF_SAMPLES, 1))


_READERS = {"JPEG": _jpeg, "PNG": _png, "GIF": _gif, "BMP": _bmp, "WebP": _webp, "TIFF": _tiff}
