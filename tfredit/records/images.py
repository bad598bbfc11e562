"""Recognising and decoding the images that bytes features hold."""

from __future__ import annotations

import io
from typing import TYPE_CHECKING, Any

from tfredit.errors import Error, import_extra
from tfredit.records.image_headers import PixelSize, read_pixel_size

if TYPE_CHECKING:
    from PIL.Image import Image

# Just under the size at which Pillow itself refuses an image.
MAX_PIXELS = 175_000_000

_SIGNATURES = (
    (b"\xff\xd8\xff", "JPEG"),
    (b"\x89PNG\r\n\x1a\n", "PNG"),
    ((b"GIF87a", b"GIF89a"), "GIF"),
    ((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), "TIFF"),
)
_SIGNATURE_STARTS = frozenset([b"\xff\xd8", b"\x89P", b"GI", b"II", b"MM", b"RI", b"BM"])
_BMP_HEADER_SIZES = frozenset(size.to_bytes(4, "little") for size in (12, 40, 52, 56, 64, 108, 124))
_READERS = {"JPEG": "Jpeg", "PNG": "Png", "GIF": "Gif", "BMP": "Bmp", "WebP": "WebP", "TIFF": "Tiff"}
# Not all of Pillow's: some formats have no signature, and EPS would run another program on the data.
_RARER_FORMATS = ("AVIF", "JPEG2000", "PPM")
_FIND_THEM = "The condition `not decodes(NAME)` picks the records with such images."


class UnreadableImage(Error):
    """Bytes that are not a whole image."""


class ImageTooLarge(Error):
    """An image that may well be good, but is past a limit."""


def image_format(data: bytes) -> str | None:
    """JPEG, PNG, GIF, BMP, WebP or TIFF, by the signature alone."""
    head = bytes(data[:18])
    if head[:2] not in _SIGNATURE_STARTS:
        return None
    if head.startswith(b"RIFF") and head[8:12] == b"WEBP":
        return "WebP"
    if head.startswith(b"BM") and head[14:] in _BMP_HEADER_SIZES:
        return "BMP"
    return next((name for signature, name in _SIGNATURES if head.startswith(signature)), None)


def open_image(data: bytes) -> Image:
    """The image in `data`, fully decoded; of an animation, the first frame."""
    pillow = import_extra("PIL.Image", "images")
    if not data:
        raise UnreadableImage("the image is empty", hint=_FIND_THEM)
    name = image_format(data)
    try:
        image: Image = _read_header(pillow, data, name)
        if image.width * image.height > MAX_PIXELS:
            raise _too_large(f"the image has {image.width}×{image.height} pixels, past the limit of {MAX_PIXELS:,}")
        if name == "PNG":  # Decoding alone checks neither the checksums of the pixels nor the end of the file.
            _read_header(pillow, data, name).verify()
        image.load()
    except Error:
        raise
    except (MemoryError, pillow.DecompressionBombError, pillow.DecompressionBombWarning):
        raise _too_large("the image is too large to decode") from None
    except pillow.UnidentifiedImageError:
        raise UnreadableImage("the bytes are not an image in a known format", hint=_FIND_THEM) from None
    except Exception as error:  # Pillow's decoders raise many kinds.
        if name == "PNG" and isinstance(error, ValueError) and "MAX_TEXT" in str(error):
            raise _too_large("the image's metadata is too large to decode") from None
        kind = f"{name} image" if name else "image"
        raise UnreadableImage(f"the {kind} is damaged or cut short ({error})", hint=_FIND_THEM) from None
    return image


def pixel_size(data: bytes) -> PixelSize | None:
    """What the header states, or None if `data` does not begin like an image."""
    name = image_format(data)
    return read_pixel_size(data, name) if name else None


def image_size(data: bytes) -> tuple[int, int] | None:
    size = pixel_size(data)
    return size[:2] if size else None


def decodes(data: bytes) -> bool:
    """Whether `data` is a readable image. One past a limit raises, so that it is never deleted as damaged."""
    try:
        open_image(data)
    except UnreadableImage:
        return False
    return True


def _read_header(pillow: Any, data: bytes, name: str | None) -> Any:
    if name is None:
        pillow.init()
        return pillow.open(io.BytesIO(data), formats=[rare for rare in _RARER_FORMATS if rare in pillow.OPEN])
    # Image.open would warn at half of MAX_PIXELS, and only process-wide settings can silence that.
    reader = _READERS[name]
    return getattr(import_extra(f"PIL.{reader}ImagePlugin", "images"), f"{reader}ImageFile")(io.BytesIO(data))


def _too_large(cause: str) -> ImageTooLarge:
    return ImageTooLarge(cause, hint="Leave out this record with a condition, or shrink the image with another tool.")
