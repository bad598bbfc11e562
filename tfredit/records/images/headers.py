"""The format and the size that an image's header states. Nothing is decoded, so it needs no Pillow."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

_SIGNATURES = (
    (b"\xff\xd8\xff", "JPEG"),
    (b"\x89PNG\r\n\x1a\n", "PNG"),
    ((b"GIF87a", b"GIF89a"), "GIF"),
    ((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), "TIFF"),
)
_RARE_SIGNATURES = re.compile(
    rb"(?P<JXL>\xff\x0a|\0\0\0\x0cJXL )|(?P<JPEG2000>\xff\x4f\xff\x51|\0\0\0\x0cjP  )"
    rb"|(?P<AVIF>.{4}ftyp.{0,32}avi[fs])|(?P<PPM>P[1-6]\s+(?:#|\d+\s))|(?P<GIF>GIF8)",
    re.DOTALL,
)
_BMP_HEADER_SIZES = frozenset(size.to_bytes(4, "little") for size in (12, 40, 52, 56, 64, 108, 124))
_JPEG_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_JPEG_END, JPEG_SCAN = 0xD9, 0xDA
_PNG_CHANNELS = {0: 1, 2: 3, 3: 3, 4: 2, 6: 4}  # by colour type
_TIFF_WIDTH, _TIFF_HEIGHT, _TIFF_SAMPLES = 256, 257, 277
_TIFF_INTEGERS = {3: "H", 4: "I", 16: "Q"}


class PixelSize(NamedTuple):
    width: int
    height: int
    channels: int  # as TensorFlow gives them: a palette counts as the colours that it stands for, and CMYK as RGB


def image_format(data: bytes) -> str | None:
    """JPEG, PNG, GIF, BMP, WebP or TIFF, by the signature alone."""
    head = bytes(data[:18])
    if head.startswith(b"RIFF") and head[8:12] == b"WEBP":
        return "WebP"
    if head.startswith(b"BM") and head[14:] in _BMP_HEADER_SIZES:
        return "BMP"
    return next((name for signature, name in _SIGNATURES if head.startswith(signature)), None)


def any_format(data: bytes) -> str | None:
    """Also JXL, JPEG2000, AVIF and PPM, whose signatures are too short or too loose to call a value an image by."""
    return image_format(data) or (found.lastgroup if (found := _RARE_SIGNATURES.match(data)) else None)


def pixel_size(data: bytes) -> PixelSize | None:
    """None if `data` does not begin like an image of a common format, or its header is damaged."""
    try:
        size = _READERS[image_format(data) or ""](data)
    except (struct.error, LookupError, ValueError, OverflowError):
        return None
    return size if min(size) > 0 else None


def image_size(data: bytes) -> tuple[int, int] | None:
    size = pixel_size(data)
    return size[:2] if size else None


def jpeg_segments(data: bytes) -> Iterator[tuple[int, int, int]]:
    """As libjpeg finds them: each one's marker, the place after that, and its length."""
    at = 2
    while found := _JPEG_MARKER.search(data, at):
        length = int.from_bytes(data[found.end() : found.end() + 2])
        yield found[0][1], found.end(), length
        at = found.end() + length


def header_of(data: bytes) -> bytes:
    """The first bytes of a PNG or a JPEG, which settle its `pixel_size`. Empty for anything else."""
    with suppress(ValueError):
        if (name := image_format(data)) in ("PNG", "JPEG"):
            is_direct = name == "PNG" and data[25:26] != b"\3"  # Only a palette takes a channel from a later chunk.
            return data[: 26 if is_direct else 8 + (_png_pixels_at if name == "PNG" else _jpeg_frame_at)(data)]
    return b""


def jpeg_frame(data: bytes) -> tuple[int, int, int, int]:
    """The marker, the height, the width and the components of the frame that libjpeg would decode."""
    return struct.unpack_from(">B3xHHB", data, _jpeg_frame_at(data) - 1)


def _jpeg_frame_at(data: bytes) -> int:
    for marker, at, _ in jpeg_segments(data):
        if marker in _JPEG_FRAMES:
            return at
        if marker in (_JPEG_END, JPEG_SCAN):
            break
    raise ValueError


def _jpeg(data: bytes) -> PixelSize:
    _, height, width, components = jpeg_frame(data)
    return PixelSize(width, height, min(components, 3))


def _png(data: bytes) -> PixelSize:
    name, width, height, _, colour = struct.unpack_from(">4sIIBB", data, 12)
    if name != b"IHDR":
        raise ValueError
    has_alpha = colour == 3 and data.startswith(b"tRNS", _png_pixels_at(data) + 4)
    return PixelSize(width, height, _PNG_CHANNELS[colour] + has_alpha)


def _png_pixels_at(data: bytes) -> int:
    """The place of the first chunk with pixels, or with their transparency."""
    at = 8
    while data[at + 4 : at + 8] not in (b"IDAT", b"tRNS", b""):
        at += 12 + int.from_bytes(data[at : at + 4])
    return at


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
