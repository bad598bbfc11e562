"""What else in a record lies in the pixel space of a resized image: masks, arrays and coordinates."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from itertools import cycle, pairwise
from shlex import quote
from typing import Any

from tfredit.errors import Error
from tfredit.ops.resize.pixels import Size
from tfredit.records.boxes import LIKE_PIXELS
from tfredit.records.descriptions import Description, is_mask

RAGGED = "/ragged_flat_values"  # TFDS's ending for the values of a sequence within another

_LAYER_WORDS = frozenset(["depth", "disparity", "normal", "normals", "additional"])
_PICTURE_WORDS = frozenset(["image", "images", "img", "rgb", "encoded", "raw", "bytes", "data"])
_OWNER = r"(?:b?box(?:es)?|keypoints?|landmarks?)"
_AXES = {"w": "x", "width": "x", "left": "x", "right": "x", "h": "y", "height": "y", "top": "y", "bottom": "y"}
_AXIS = re.compile(rf"(?:{_OWNER}[/_.](?:center_?|c)?([xy]|{'|'.join(_AXES)})[012]?|([xy])_?(?:min|max))s?\Z")
_PACKED = re.compile(rf"(?<![a-z])(?:({_OWNER})|polygons?|segmentation|intrinsics|camera_matrix)\Z")
_SIZE = re.compile(r"(?:\A|image|img|im)[/_.]?(?:size|resolution|dims)\Z")
_FEWEST_PIXELS = 64  # A smaller count is too often a coincidence.


class Doubt(Error):
    """A feature may be in the image's pixels. The hint is how to resize it too, if there is a way."""


@lru_cache(4096)
def _words(name: str) -> frozenset[str]:
    return frozenset(re.findall(r"[a-z]+|\d+", name.lower().removesuffix(RAGGED))) - _PICTURE_WORDS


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
        from tfredit.records.arrays import unpack

        count = unpack(values[0], description).size
    for width, height in sizes:
        depth, rest = divmod(count, width * height)
        is_likely = width * height >= _FEWEST_PIXELS and (depth in depths or depth / frames in depths)
        if depth and not rest and (is_likely or is_layer(name, None)):
            return width, height
    return None


def axes_of(name: str, description: Description | None) -> str | None:
    """What its values may measure in turn: x, y, an area (a) or nothing (v). Or a "box", a "size" or "?"."""
    if description and description.form == "box":
        form = description.box_format or "box"
        return None if form.startswith("rel") else form.replace("wh", "xy")
    return _axes_by_name(name.lower().removesuffix(RAGGED))


@lru_cache(4096)
def _axes_by_name(name: str) -> str | None:
    if re.search(r"(?<![a-z])(3d|num|count|n)(?![a-z])", name):
        return None
    if found := _AXIS.search(name):  # A plain xmin may be a tile's place on a map.
        return _AXES.get(found[1], found[1] or found[2]) if re.search(f"{_OWNER}|object", name) else "?"
    if found := _PACKED.search(name):
        return "box" if "box" in (found[1] or "") else "?"
    return "a" if re.search(r"objects?/area\Z", name) else "size" if _SIZE.search(name) else None


def in_pixels(coordinates: Mapping[str, list[Any]]) -> set[str]:
    """One large value settles it for all the lists of a box."""
    groups = {name: (name.rpartition("/")[0], name.endswith("area")) for name in coordinates}
    large = {groups[name] for name, values in coordinates.items() if any(value > LIKE_PIXELS for value in values)}
    return {name for name in coordinates if groups[name] in large}


def scaled(name: str, values: list[Any], axes: str, sizes: Mapping[Size, Size], is_stated: bool) -> list[Any]:
    """`is_stated` if a description gave the axes, and not the name."""
    (old, new), *others = sizes.items()
    scales = {"x": new[0] / old[0], "y": new[1] / old[1], "v": 1.0}
    scales["a"] = scales["x"] * scales["y"]
    keeps_aspect = abs(new[0] * old[1] - new[1] * old[0]) <= max(old) / 2  # to half a pixel
    if axes == "size":
        orders = [order for order, sides in (("xy", old), ("yx", old[::-1])) if tuple(values[:2]) == sides]
        if not orders:
            return values
        axes = orders[0] + "v" if len(values) < 4 and (len(orders) == 1 or new[0] == new[1]) else "?"
    elif axes == "box":  # With one scale, the order of the four does not matter.
        axes = min("xy", key=scales.__getitem__) if keeps_aspect and not len(values) % 4 else "?"
    is_far = axes != "a" and any(abs(value) > 2 * max(old) for value in values)
    if others:
        raise Doubt("seems to be in the pixels of images that differ in size")
    if axes == "?" or (is_far and not is_stated):
        example = quote(f"{name}={(found[2] or 'x') if (found := _AXIS.search(name.lower())) else 'xywh'}")
        ways = "x, y, xy, yx, xyv, xyxy, yxyx or xywh"
        raise Doubt("seems to be in pixels", hint=f"To scale it too, say what it holds, as in --as {example} ({ways}).")
    results = [value * scales[axis] for value, axis in zip(values, cycle(axes))]
    return list(map(round, results)) if isinstance(values[0], int) else results
