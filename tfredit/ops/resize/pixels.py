"""Resizing and encoding one image. Pixels stay as they are stored: TensorFlow, too, ignores the EXIF orientation."""

from __future__ import annotations

import io
from typing import TYPE_CHECKING, Any, NamedTuple

from tfredit.errors import Error
from tfredit.ops.resize.content import content_of
from tfredit.records.images.decoding import foreign_format, open_image, open_jpeg
from tfredit.records.images.facts import Picture
from tfredit.records.images.headers import any_format, pixel_size

if TYPE_CHECKING:
    from PIL.Image import Image

Size = tuple[int, int]  # a width and a height

_ORIENTATION = 0x0112
_TURNED_SIDEWAYS = (5, 6, 7, 8)
_MAX_JPEG_SIDE = 65_500
_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
_PNG_DEPTH_AT, _TIFF_BITS = 24, 258

LOST_ALPHA = "lost its transparency"
LOST_DEPTH = "went from 16 bits to 8"
LOST_ORIENTATION = "lost its EXIF orientation: the pixels are as TensorFlow decodes them, not as a viewer turns them"


class Goal(NamedTuple):
    """What an image is to become. None leaves that aspect as it is."""

    size: Size | None
    max_side: int | None
    format: str | None
    channels: int | None
    quality: int
    is_mask: bool
    blends: bool | None = None  # by default, if it looks like a photograph

    def size_for(self, width: int, height: int) -> Size:
        if self.size or not self.max_side or max(width, height) <= self.max_side:
            return self.size or (width, height)
        scale = self.max_side / max(width, height)
        return max(1, round(width * scale)), max(1, round(height * scale))


class Resized(NamedTuple):
    old: Picture
    new: Picture
    is_sideways: bool = False  # a viewer shows it with width and height swapped
    losses: tuple[str, ...] = ()


def resize(data: bytes, goal: Goal) -> Resized:
    name, stated = str(any_format(data)).lower(), pixel_size(data)
    is_foreign = goal.format == "decodable" and bool(foreign_format(data))
    if goal.format == "decodable":
        if not (is_foreign or goal.size or goal.max_side or goal.channels):
            return Resized(old := Picture(data, *(stated or (0, 0, 0)), name), old)
        goal = goal._replace(format="png" if is_foreign else None)
    is_exact = goal.is_mask or goal.blends is False
    divisor = _divisor(stated[:2], goal) if stated and name == "jpeg" and not (is_foreign or is_exact) else 1
    image = open_jpeg(data, divisor) if divisor > 1 else open_image(data)
    old = Picture(data, *(stated[:2] if stated and divisor > 1 else image.size), _channels(image), name)
    size, form = goal.size_for(old.width, old.height), goal.format or old.format
    form = "png" if goal.is_mask and form == "jpeg" != old.format else form
    if (*size, goal.channels or old.channels, form) == old[1:]:
        return Resized(old, old)
    if old.format != "jpeg" and getattr(image, "is_animated", False):
        raise Error("the image has several frames, and all but one would be lost", hint="Leave it out with --where.")
    form = form if form in ("jpeg", "raw") else "png"
    orientation, profile = _orientation(image), image.info.get("icc_profile")
    losses = [LOST_ORIENTATION] if form == "raw" and orientation != 1 else []
    bits = [data[_PNG_DEPTH_AT]] if old.format == "png" else getattr(image, "tag_v2", {}).get(_TIFF_BITS, ())
    if 16 in bits and not image.mode.startswith("I"):
        losses.append(LOST_DEPTH)  # Pillow reads 16 bits only in grey
    converted = _converted(image, form, goal, losses)
    profile = profile if converted.mode == image.mode else None
    if size != old[1:3]:
        from PIL.Image import Resampling, merge

        blends = not goal.is_mask and (content_of(image) == "photograph" if goal.blends is None else goal.blends)
        method = Resampling.BICUBIC if blends else Resampling.NEAREST
        if converted.mode in ("LA", "RGBA"):  # Pillow would weigh the others by the last, which may be no transparency.
            converted = merge(converted.mode, [band.resize(size, method) for band in converted.split()])
        else:
            converted = converted.resize(size, method, (0, 0, old.width / divisor, old.height / divisor))
    quality = 100 if is_exact else goal.quality
    encoded = converted.tobytes() if form == "raw" else _encoded(converted, form, quality, orientation, profile)
    new = Picture(encoded, *size, _channels(converted), form)
    return Resized(old, new, orientation in _TURNED_SIDEWAYS, tuple(losses))


def _divisor(old: Size, goal: Goal) -> int:
    """By how much libjpeg may shrink the image as it decodes it."""
    room = min(before // after for before, after in zip(old, goal.size_for(*old), strict=True))
    return next(divisor for divisor in (8, 4, 2, 1) if divisor <= max(room, 1))


def _channels(image: Image) -> int:
    """As `tf.io.decode_image` would give them."""
    if image.mode == "CMYK":
        return 3
    return 3 + image.has_transparency_data if image.mode == "P" else len(image.getbands())


def _orientation(image: Image) -> int:
    try:
        found = image.getexif().get(_ORIENTATION) if "exif" in image.info else None
    except Exception:  # Damaged EXIF raises many kinds, and the pixels are still good.
        return 1
    return found if isinstance(found, int) and 1 <= found <= 8 else 1


def _converted(image: Image, form: str, goal: Goal, losses: list[str]) -> Image:
    """The image in a mode that `form` can hold. Pillow never blends the values of a palette, which may be classes."""
    from PIL.Image import frombytes

    if image.mode.startswith("I;16"):
        packed = image.tobytes()
        low, high = (packed[1::2], packed[::2]) if image.mode == "I;16B" else (packed[::2], packed[1::2])
        if form == "png" and goal.channels in (None, 1):
            return frombytes("I;16", image.size, packed, "raw", image.mode)
        if goal.is_mask and any(high):
            raise Error("the mask has values past 255, which 8 bits cannot hold", hint="Keep it as a grey PNG.")
        losses += [] if goal.is_mask else [LOST_DEPTH]
        image = frombytes("L", image.size, low if goal.is_mask else high)
    elif image.mode in ("I", "F"):
        raise Error(
            "the image has 32 bits in each pixel", hint="Leave it out with --where, or convert it with ops.Map."
        )
    elif image.mode == "P" and goal.is_mask and goal.channels in (None, 1):
        return image if form == "png" and goal.channels is None else frombytes("L", image.size, image.tobytes())
    elif image.mode in ("P", "1") and form == "png" and goal.channels is None:
        return image
    is_grey, has_alpha = image.mode in ("1", "L", "LA"), image.has_transparency_data
    own = ("L" if is_grey else "RGB") + "A" * (has_alpha and not (goal.is_mask and "A" not in image.mode))
    image = image if image.mode == own else image.convert(own)
    mode = _MODES.get(goal.channels or 0, own)
    if form == "jpeg" and goal.channels == 4:
        raise Error("a JPEG cannot have 4 channels", hint="Add --format png or --format raw.")
    mode = mode.removesuffix("A") if form == "jpeg" else mode
    if own.endswith("A") and not mode.endswith("A") and image.getchannel("A").getextrema() != (255, 255):
        losses.append(LOST_ALPHA)
    return image if mode == own else image.convert(mode)


def _encoded(image: Image, form: str, quality: int, orientation: int, profile: bytes | None) -> bytes:
    from PIL.Image import Exif

    options: dict[str, Any] = {"icc_profile": profile, "exif": b""}
    if orientation != 1:
        options["exif"] = Exif()
        options["exif"][_ORIENTATION] = orientation
    if form == "jpeg":
        if max(image.size) > _MAX_JPEG_SIDE:
            raise Error(f"a JPEG has at most {_MAX_JPEG_SIDE:,} pixels a side", hint="Add --format png.")
        options["quality"] = quality
    file = io.BytesIO()
    image.save(file, form, **options)
    return file.getvalue()
