"""An object's mask: a PNG of 0 and 1 in records, and polygons or run lengths (RLE) in COCO. Sizes are width first."""

from __future__ import annotations

import io
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfredit.errors import Error, import_extra
from tfredit.records.images import MAX_PIXELS, open_image

Pixels = NDArray[np.uint8]

_COMPRESSED_RUNS = re.compile(r"(?:[P-o]{0,6}+[0-O])++")
# pycocotools takes memory for each pixel of an outline, inside the image or not.
_FARTHEST_IN_SIZES = 4


def from_segmentation(segmentation: Any, size: tuple[int, int]) -> Pixels:
    """Raises ValueError or TypeError for a bad one. pycocotools checks little, and would leave pixels unset."""
    coco, (width, height) = import_extra("pycocotools.mask", "coco"), size
    if width * height > MAX_PIXELS:
        raise ValueError(f"the image is past the limit of {MAX_PIXELS:,} pixels")
    if not isinstance(segmentation, dict):
        parts = segmentation if segmentation and isinstance(segmentation[0], list) else [segmentation or []]
        if any(len(part) % 2 or not all(abs(at) <= _FARTHEST_IN_SIZES * max(size) for at in part) for part in parts):
            raise ValueError("a polygon needs pairs of x and y, in the image's pixels")
        if not (polygons := [part for part in parts if len(part) > 4]):  # Two points enclose nothing.
            return np.zeros((height, width), np.uint8)
        return np.asarray(coco.decode(coco.merge(coco.frPyObjects(polygons, height, width))))
    if segmentation.get("size") != [height, width]:
        raise ValueError(f"its size is {segmentation.get('size')!r:.40}, but the image's is {[height, width]}")
    runs = {"size": [height, width], "counts": (counts := segmentation.get("counts"))}
    if isinstance(counts, list) and sum(counts) == width * height and all(type(n) is int and n >= 0 for n in counts):
        return np.asarray(coco.decode(coco.frPyObjects(runs, height, width)))
    if isinstance(counts, str) and _COMPRESSED_RUNS.fullmatch(counts):
        pixels = np.asarray(coco.decode(runs))
        if to_segmentation(pixels) == runs:
            return pixels
    raise ValueError("its run lengths do not add up to the image's pixels")


def to_segmentation(pixels: Pixels) -> dict[str, Any]:
    runs = import_extra("pycocotools.mask", "coco").encode(np.asfortranarray(pixels))
    return {"size": list(pixels.shape), "counts": runs["counts"].decode()}


def to_png(pixels: Pixels) -> bytes:
    file = io.BytesIO()
    import_extra("PIL.Image", "coco").fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def from_stored(values: list[Any], size: tuple[int, int]) -> Pixels:
    """One PNG, which may be empty, or a number for each pixel. The object is where they are above 0."""
    width, height = size
    if not isinstance(values[0], bytes):
        pixels = np.reshape(values, (-1, width) if len(values) == width * height else (1, -1))
    elif values[0]:
        image = open_image(values[0])
        pixels = np.asarray(image if image.mode in ("L", "I;16") else image.convert("L"))
    else:
        pixels = np.zeros((height, width))
    if pixels.shape != (height, width):
        raise Error(
            f"its mask is {pixels.shape[1]}×{pixels.shape[0]}, but the image is {width}×{height}",
            hint="A COCO mask covers its image. Resize the masks, or leave them out with `tfredit drop`.",
        )
    return (pixels > 0).astype(np.uint8)
