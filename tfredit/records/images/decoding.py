"""Decoding images, and telling whether `tf.io.decode_image` would."""

from __future__ import annotations

import io
import struct
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from tfredit.errors import Error, import_extra
from tfredit.records.images import gif, png
from tfredit.records.images.headers import JPEG_SCAN, PixelSize, any_format, jpeg_frame, jpeg_segments, pixel_size

if TYPE_CHECKING:
    from PIL.Image import Image

# Just under the size at which Pillow itself refuses an image.
MAX_PIXELS = 175_000_000

# Pillow's names. Not all of its formats: some have no signature, and EPS would run another program on the data.
_READERS = {"JPEG": "Jpeg", "PNG": "Png", "GIF": "Gif", "BMP": "Bmp", "WebP": "WebP", "TIFF": "Tiff"}
_READERS |= {"AVIF": "Avif", "JPEG2000": "Jpeg2K", "PPM": "Ppm"}
_JPEG_MODES = {1: ("L", "L"), 3: ("RGB", "RGB"), 4: ("CMYK", "CMYK;I")}
_JPEG_METADATA = frozenset([0xE1, 0xE2])  # the markers of EXIF and of a colour profile
_JPEG_FRAMES_READ = (0xC0, 0xC1, 0xC2, 0xC9, 0xCA)
_LOSSLESS_JPEG = 0xC3
# TensorFlow fails if libjpeg wants more than the data, and Pillow does not. So whatever it reads or skips to there
# is a second start marker, which fails in both.
_PAST_THE_END = b"\xff\xd8" * 0x8002
_PNG_TEXTS = (b"tEXt", b"zTXt", b"iTXt")
_FIND_THEM = "The condition `not decodes(NAME)` picks the records with such images."


class UnreadableImage(Error):
    """Bytes that are not a whole image."""


class ImageTooLarge(Error):
    """An image that may well be good, but is past a limit."""


def open_image(data: bytes) -> Image:
    """The image in `data`, fully decoded; of an animation, the first frame."""
    with _decoding(data) as name:
        if name == "JPEG" and jpeg_frame(data)[0] != _LOSSLESS_JPEG:
            return open_jpeg(data, 1)
        if name == "PNG":
            data = b"".join([data[:8], *(chunk.whole for chunk in _png_chunks(data) if chunk.name not in _PNG_TEXTS)])
        image = _read_header(_stretched_webp(data) if name == "WebP" else data, name)
        image.load()
        return image


def open_jpeg(data: bytes, divisor: int) -> Image:
    """At 1/1, 1/2, 1/4 or 1/8 of its size, rounded up, which libjpeg makes in less time."""
    with _decoding(data):
        image = _jpeg_pixels(data, divisor)
    image.format = "JPEG"
    markers = takewhile(lambda marker: marker != JPEG_SCAN, (marker for marker, _, _ in jpeg_segments(data)))
    if _JPEG_METADATA.intersection(markers):
        with suppress(Exception):  # The pixels are good, whatever damaged metadata raises.
            image.info = _read_header(data, "JPEG").info
    return image


def foreign_format(data: bytes) -> str | None:
    """None if TensorFlow decodes the image, and else what it is, such as "a TIFF". A damaged one raises.

    There is no decoder for JPEG XL here, so that counts as good.
    """
    if _is_plain_bmp(data):
        return None
    with _decoding(data) as name:
        if name == "PNG":
            _png_chunks(data)
            return "a PNG with so long a side" if max(struct.unpack_from(">II", data, 16)) > png.MAX_SIDE else None
        if name == "JPEG" and jpeg_frame(data)[0] != _LOSSLESS_JPEG:
            _jpeg_pixels(data, 8)
            return None
        if name == "GIF":
            gif.check_frames(data, _check_size)
        if name in ("GIF", "JXL"):
            return None
        image = open_image(data)
        for frame in range(1, getattr(image, "n_frames", 1) if name == "WebP" else 1):
            image.seek(frame)
            image.load()
        kinds = {"WebP": None, "JPEG": "a lossless JPEG", "BMP": "this kind of BMP"}
        return kinds.get(name, f"the format {name}")


def decodes(data: bytes) -> bool:
    """People delete by it, so an intact image of a foreign format counts, and one past a limit raises."""
    try:
        foreign_format(data)
    except UnreadableImage:
        return False
    return True


def stated_size(data: bytes) -> PixelSize | None:
    """As `pixel_size`, and with Pillow's help for the rarer formats."""
    if (size := pixel_size(data)) or (name := any_format(data)) not in ("AVIF", "JPEG2000", "PPM"):
        return size
    with suppress(UnreadableImage), _decoding(data):
        image = _read_header(data, name)
        return PixelSize(*image.size, len(image.getbands()))
    return None


@contextmanager
def _decoding(data: bytes) -> Iterator[str]:
    """Gives the format, and turns the many kinds of exception that decoders raise into two."""
    pillow = import_extra("PIL.Image", "images")
    if not (name := any_format(data)):
        cause = "the bytes are not an image in a known format" if data else "the image is empty"
        raise UnreadableImage(cause, hint=_FIND_THEM)
    try:
        yield name
    except Error:
        raise
    except (MemoryError, pillow.DecompressionBombError, pillow.DecompressionBombWarning):
        raise _too_large("the image is too large to decode") from None
    except Exception as error:
        if name == "PNG" and isinstance(error, ValueError) and "MAX_TEXT" in str(error):
            raise _too_large("the image's metadata is too large to decode") from None
        detail = f" ({error})" if name == "PNG" else ""
        raise UnreadableImage(f"the {name} image is damaged or cut short{detail}", hint=_FIND_THEM) from None


def _jpeg_pixels(data: bytes, divisor: int) -> Image:
    """Straight from libjpeg: Pillow's own reader refuses headers that it accepts."""
    from PIL.Image import frombytes

    marker, height, width, components = jpeg_frame(data)
    if marker == _LOSSLESS_JPEG or not (width and height):  # Pillow trusts the size that it is given.
        raise ValueError
    _check_size(width, height)
    mode, raw_mode = _JPEG_MODES[components]
    size = -(-width // divisor), -(-height // divisor)
    try:
        return frombytes(mode, size, data + _PAST_THE_END, "jpeg", raw_mode, "", divisor, 0)
    except ValueError:
        if (excused := _excused_cut(data)) is None:
            raise
    return frombytes(mode, size, excused, "jpeg", raw_mode, "", divisor, 0)


def _excused_cut(data: bytes) -> bytes | None:
    """After the last row TensorFlow lets the data end within a marker, unless libjpeg had begun to skip its segment."""
    ((marker, at, length),) = deque(jpeg_segments(data), maxlen=1)
    left = len(data) - at
    if marker in _JPEG_FRAMES_READ:  # Pillow's newer libjpeg refuses a second one before it reads it.
        return data[: at - 1] + b"\xfe" if 0 < left < 8 else None
    read = min(length, 16) if marker in (0xE0, 0xEE) else 2 if marker >= 0xE0 or marker == 0xDC else length
    return data if 0 < left < max(read, 2) or (length < left and data.endswith(b"\xff")) else None


def _stretched_webp(data: bytes) -> bytes:
    """TensorFlow lets the only chunk run on into any bytes that follow it."""
    if data[12:16] not in (b"VP8 ", b"VP8L") or len(data) <= 8 + int.from_bytes(data[4:8], "little"):
        return data
    header = struct.pack("<4sI8sI", b"RIFF", len(data) - 8 + len(data) % 2, data[8:16], len(data) - 20)
    return header + data[20:] + bytes(len(data) % 2)


def _png_chunks(data: bytes) -> list[png.Chunk]:
    chunks = png.read_chunks(data)
    _check_size(*struct.unpack_from(">II", chunks[0].body))
    png.check_pixels(chunks)
    return chunks


def _is_plain_bmp(data: bytes) -> bool:
    """All that TensorFlow asks of a BMP: rows of whole bytes, which end with the file."""
    if not data.startswith(b"BM") or len(data) < 32:
        return False
    start, width, height, bits = struct.unpack_from("<i4xii2xh", data, 10)
    size = (bits // 8 * width + 3) // 4 * 4 * abs(height)
    return bits // 8 in (1, 3, 4) and start >= 0 and size > 0 and len(data) == start + size


def _read_header(data: bytes, name: str) -> Image:
    if name not in _READERS:
        raise Error("tfredit cannot decode JPEG XL", hint="Leave such images out with --where 'format(NAME) != jxl'.")
    # Image.open would warn at half of MAX_PIXELS, and only process-wide settings can silence that.
    reader = _READERS[name]
    plugin: Any = import_extra(f"PIL.{reader}ImagePlugin", "images")
    image: Image = getattr(plugin, f"{reader}ImageFile")(io.BytesIO(data))
    _check_size(*image.size)
    return image


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise _too_large(f"the image has {width}×{height} pixels, past the limit of {MAX_PIXELS:,}")


def _too_large(cause: str) -> ImageTooLarge:
    return ImageTooLarge(cause, hint="Leave out this record with a condition, or shrink the image with another tool.")
