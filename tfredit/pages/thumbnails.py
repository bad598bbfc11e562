"""Small copies of images, as `data:` URIs. They are encoded anew, so a browser never decodes a record's bytes."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterable
from typing import TYPE_CHECKING

from tfredit.errors import import_extra

if TYPE_CHECKING:
    from PIL.Image import Image

# Of classes, for boxes and masks. Each is light enough for black text.
COLOURS = ("ffffff", "ff8a80", "5ce1ff", "ffe14d", "7dff8a", "ff8af0", "ffab40", "a6b1ff", "4dffd2", "d4ff4d", "e0b48a",
           "d38aff", "8fc7a8")  # fmt: skip

# Up to here every pixel shows, so they are kept exactly.
_LOSSLESS_PIXELS = 96 * 96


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


def overlay_of(masks: Iterable[tuple[Image, int | None]], max_side: int) -> str:
    """Masks as one picture that is clear where they are 0. Each has the colour given with it, or one for each id."""
    import numpy as np

    pillow = import_extra("PIL.Image", "images")
    palette = np.array([[*bytes.fromhex(colour), 255] for colour in COLOURS], np.uint8)
    layers: list[Image] = []
    for mask, colour in masks:
        scale = min(1, max_side / max(mask.size))
        size = layers[0].size if layers else [max(1, round(side * scale)) for side in mask.size]
        small = mask.resize(size, pillow.Resampling.NEAREST)
        pixels = np.atleast_3d(np.nan_to_num(np.asarray(small))).astype(np.int64)
        ids = pixels[..., 0]
        if pixels.shape[2] > 2 and (pixels[..., :3] != ids[..., None]).any():
            ids = ids << 16 | pixels[..., 1] << 8 | pixels[..., 2]
        colours = palette[(ids if colour is None else np.full_like(ids, colour)) % len(palette)]
        layers.append(pillow.fromarray(colours * (ids != 0)[..., None]))
        if len(layers) > 1:
            layers[0].alpha_composite(layers.pop())
    return thumbnail_of(layers[0], max_side)


def _stretched(deep: Image) -> Image:
    """An image of more than 8 bits, from black at its lowest value to white at its highest."""
    low, high = (float(end) for end in deep.getextrema())  # type: ignore[arg-type]
    scale = 255 / (high - low) if high > low else 1
    return deep.point(lambda value: value * scale - low * scale).convert("L")
