"""Telling from its pixels whether an image is a photograph, or holds values that must not be blended."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from PIL.Image import Image

Content = Literal["photograph", "mask", "doubtful"]

_FEW_VALUES = 32
_RIPPLE = 16  # how far a JPEG strays from a value beside an edge


def content_of(image: Image) -> Content:
    """A mask has few values, or each of them forms areas. In colour it may as well be a drawing."""
    from PIL.Image import frombytes

    if image.mode.startswith(("I", "F")):  # depths or instances, or a scan
        return "doubtful"
    is_plain = len(image.getbands()) == 1
    colours = image.getcolors(256) if image.format != "JPEG" else None
    if not colours or (len(colours) == 1 and not is_plain):
        return "photograph"
    if len(colours) > min(_FEW_VALUES, image.width * image.height // 4):
        grey = frombytes("L", image.size, image.tobytes()) if image.mode == "P" else image.convert("L")
        counts = zip(grey.histogram(_edges(grey)), grey.histogram(), strict=True)
        are_scattered = [2 * at_edges > total for at_edges, total in counts if total]
        if 2 * sum(are_scattered) > len(are_scattered):
            return "photograph"
    return "mask" if is_plain else "doubtful"


def is_lossy_mask(image: Image) -> bool:
    """In a JPEG, a mask is flat areas of a few values, with ripples around them and hardly anything else."""
    grey, pixels = image.convert("L"), image.width * image.height
    counts = grey.histogram()
    flat = [total - at_edges for total, at_edges in zip(counts, grey.histogram(_edges(grey)), strict=True)]
    levels = [value for value, count in enumerate(flat) if count > pixels / 2000 and 2 * count > counts[value]]
    if not 1 < len(levels) <= _FEW_VALUES or sum(flat[level] for level in levels) < pixels / 2:
        return False
    strays = (count for value, count in enumerate(counts) if all(abs(value - level) > _RIPPLE for level in levels))
    return sum(strays) < pixels / 25


def _edges(grey: Image) -> Image:
    """Not 0 where a pixel differs from the one above it or before it."""
    from PIL import ImageChops

    return ImageChops.lighter(*(ImageChops.difference(grey, ImageChops.offset(grey, *by)) for by in ((1, 0), (0, 1))))
