"""Small copies of images, as `data:` URIs. They are encoded anew, so a browser never decodes a record's bytes."""

from __future__ import annotations

import base64
import io
from typing import TYPE_CHECKING

from tfredit.records.images import ImageTooLarge, UnreadableImage, open_image

if TYPE_CHECKING:
    from PIL.Image import Image

# Up to here every pixel shows, so they are kept exactly.
_LOSSLESS_PIXELS = 96 * 96


def data_uri(image_bytes: bytes, max_side: int) -> str | None:
    """None if the bytes are not a readable image. Without Pillow, the Error names the extra to install."""
    try:
        return thumbnail_of(open_image(image_bytes), max_side)
    except (UnreadableImage, ImageTooLarge):
        return None


def thumbnail_of(image: Image, max_side: int) -> str:
    """Like TensorFlow, this ignores a photo's orientation tag, so boxes fall where a model sees them."""
    if image.mode.startswith(("I", "F")):
        image = _stretched(image.convert("F"))
    small = image.convert("RGBA" if image.has_transparency_data else "RGB")
    small.thumbnail((max_side, max_side))
    small.info.clear()
    kind = "png" if small.mode == "RGBA" or small.width * small.height <= _LOSSLESS_PIXELS else "jpeg"
    encoded = io.BytesIO()
    small.save(encoded, kind, quality=85)
    return f"data:image/{kind};base64,{base64.b64encode(encoded.getvalue()).decode()}"


def _stretched(deep: Image) -> Image:
    """An image of more than 8 bits, from black at its lowest value to white at its highest."""
    low, high = (float(end) for end in deep.getextrema())  # type: ignore[arg-type]
    scale = 255 / (high - low) if high > low else 1
    return deep.point(lambda value: value * scale - low * scale).convert("L")
