"""Telling from its pixels whether an image is a photograph, or holds values that must not be blended."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from PIL.Image import Image

Content = Literal["photograph", "mask", "doubtful"]

_FEW_VALUES = 32


def content_of(image: Image) -> Content:
    """A mask has few values, or each of them forms areas. In colour it may as well be a drawing."""
    from PIL import ImageChops
    from PIL.Image import frombytes

    if image.mode.startswith(("I", "F")):  # depths or instances, or a scan
        return "doubtful"
    is_plain = len(image.getbands()) == 1
    colours = image.getcolors(256) if image.format != "JPEG" else None
    if not colours or (len(colours) == 1 and not is_plain):
        return "photograph"
    if len(colours) > min(_FEW_VALUES, image.width * image.height // 4):
        grey = frombytes("L", image.size, image.tobytes()) if image.mode == "P" else image.convert("L")
        edges = ImageChops.lighter(
            *(ImageChops.difference(grey, ImageChops.offset(grey, *by)) for by in ((1, 0), (0, 1)))
        )
        counts = zip(grey.histogram(edges), grey.histogram(), strict=True)
        are_scattered = [2 * at_edges > total for at_edges, total in counts if total]
        if 2 * sum(are_scattered) > len(are_scattered):
            return "photograph"
    return "mask" if is_plain else "doubtful"
