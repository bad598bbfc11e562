"""What else in a record lies in the pixel space of a resized image: masks and arrays."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import pairwise
from shlex import quote
from typing import Any

from tfredit.errors import Error
from tfredit.expr.scanner import feature_name
from tfredit.ops.resize.pixels import Size
from tfredit.records.descriptions import Description, is_mask
from tfredit.records.items.steps import FLAT_VALUES
from tfredit.records.names import Names

_LAYER_WORDS = frozenset(["depth", "disparity", "normal", "normals", "additional"])
_LAYER_WORDS |= {"alpha", "matte", "trimap", "saliency", "heatmap", "flow"}
_PICTURE_WORDS = frozenset(["image", "images", "img", "rgb", "encoded", "raw", "bytes", "data"])
_FEWEST_PIXELS = 64  # A smaller count is too often a coincidence.


class Doubt(Error):
    """A feature may be in the image's pixels. The hint is how to resize it too, if there is a way."""

    def about(self, name: str) -> Error:
        hint = f"{self.hint or ''} To keep it as it is, add --leave {quote(feature_name(name))}."
        return Error(f"{name} {self.message}", hint=hint.lstrip())


def name_both(names: Names, name: str) -> str:
    return f"To resize it too, name both: {quote(f'{names},{feature_name(name)}')}."


@lru_cache(4096)
def _words(name: str) -> frozenset[str]:
    return frozenset(re.findall(r"[a-z]+|\d+", name.lower().removesuffix(FLAT_VALUES))) - _PICTURE_WORDS


def holds_floats(description: Description | None) -> bool:
    """TFDS stores the four bytes of each as one RGBA pixel, and blending those gives nonsense."""
    return description is not None and description.form in ("image", "mask") and description.dtype == "float32"


def is_layer(name: str, description: Description | None) -> bool:
    """Whether its name or its description says that it lies over a photograph."""
    if description and description.source == "user" and description.form == "image":
        return False
    return is_mask(name, description) or holds_floats(description) or bool(_words(name) & _LAYER_WORDS)


def resized_owners(name: str, photographs: Iterable[str], resized: Collection[str]) -> list[str]:
    """A feature belongs to the photograph whose name is most like its own, as `wrist_depth` to `wrist_image`."""
    distances = {each: len(_words(each) ^ _words(name)) for each in photographs}
    owners = [each for each, distance in distances.items() if distance == min(distances.values())]
    if left := [each for each in owners if each not in resized]:
        if len(left) < len(owners):
            raise Doubt(f"may belong to {' or to '.join(owners)}", hint=f"To resize it too, name {left[0]} as well.")
        return []
    return owners


def array_size(
    name: str, values: list[Any], description: Description | None, sizes: Iterable[Size], frames: int
) -> Size | None:
    """The one of the images' `sizes` for whose pixels it seems to have values, in one frame or in all."""
    if description and description.form != "array":
        return None
    is_bytes = isinstance(values[0], bytes)
    shape = (description.of_value(values[0]) if is_bytes else description).shape if description else None
    count, depths = (len(values[0]), (1, 2, 3, 4, 8, 12, 16)) if is_bytes else (len(values), (1, 2, 3, 4))
    if shape and len(shape) > 1 and None not in shape:
        return next((size for size in sizes if size[::-1] in pairwise(shape)), None)
    if is_bytes and description and description.is_packed:
        from tfredit.records.arrays.codec import unpack

        count = unpack(values[0], description).size
    for width, height in sizes:
        depth, rest = divmod(count, width * height)
        is_likely = width * height >= _FEWEST_PIXELS and (depth in depths or depth / frames in depths)
        if depth and not rest and (is_likely or is_layer(name, None)):
            return width, height
    return None
