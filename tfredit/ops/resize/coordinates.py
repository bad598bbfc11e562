"""Numbers that measure an image's pixels: boxes, keypoints, areas and sizes."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from itertools import cycle
from shlex import quote
from typing import Any, Literal

from tfredit.ops.resize.companions import RAGGED, Doubt
from tfredit.ops.resize.pixels import Size
from tfredit.records.descriptions import Description
from tfredit.records.images.facts import parse_fact
from tfredit.records.items.boxes import LIKE_PIXELS

Reach = Literal["outside", "corner", "across"]

_OWNER = r"(?:b?box(?:es)?|keypoints?|landmarks?)"
_AXES = {"w": "x", "width": "x", "left": "x", "right": "x", "h": "y", "height": "y", "top": "y", "bottom": "y"}
_AXIS = re.compile(rf"(?:{_OWNER}[/_.](?:center_?|c)?([xy]|{'|'.join(_AXES)})[012]?|([xy])_?(?:min|max))s?\Z")
_PACKED = re.compile(rf"(?<![a-z])(?:({_OWNER})|polygons?|segmentation|intrinsics|camera_matrix)\Z")
_SIZE = re.compile(r"(?:\A|image|img|im)[/_.]?(?:size|resolution|dims)\Z")
_NO_PLACES = re.compile(
    r"(?<![a-z])(3d|num|count|n|id|label|class|classes|category|token|text|index|size|shape|dim|time|timestamp)s?(?![a-z])"
)
_AXIS_WORD = re.compile(r"(?<![a-z])(c?)(x|y|left|right|top|bottom|col|row)(?=s?(?![a-z]))")
_PARTNERS = {"x": "y", "left": "top", "right": "bottom", "col": "row"}
_PARTNERS |= {down: across for across, down in _PARTNERS.items()}
_MOST_COORDINATES = 500  # A longer list is rather an embedding.
_MOST_RADIANS = 7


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


def scaled(
    name: str, values: list[Any], axes: str, sizes: Mapping[Size, Size], is_stated: bool, is_sideways: bool
) -> list[Any]:
    """`is_stated` if a description gave the axes, and not the name."""
    (old, new), *others = sizes.items()
    scales = {"x": new[0] / old[0], "y": new[1] / old[1], "v": 1.0}
    scales["a"] = scales["x"] * scales["y"]
    keeps_aspect = abs(new[0] * old[1] - new[1] * old[0]) <= max(old) / 2  # to half a pixel
    if is_size := axes == "size":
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
        raise Doubt("seems to be in pixels", hint=how_to_scale(name))
    if is_sideways and not (is_stated or keeps_aspect or axes == "a" or is_size):
        hint = f"{how_to_scale(name)} If it was drawn on the turned image, swap x and y there."
        raise Doubt("is in the pixels of an image that an EXIF tag turns", hint=hint)
    results = [value * scales[axis] for value, axis in zip(values, cycle(axes))]
    return list(map(round, results)) if isinstance(values[0], int) else results


def how_to_scale(name: str) -> str:
    alone, paired = _AXIS.search(name.lower()), _AXIS_WORD.search(name.lower())
    is_down = (alone and alone[2] == "y") or (paired and paired[2] in ("y", "top", "bottom", "row"))
    is_box = re.search("box|rect|roi", name.lower())
    example = "y" if is_down else "x" if alone or paired else "xywh" if is_box else "xy"
    ways = "x, y, xy, yx, xyv, xyxy, yxyx or xywh"
    return f"To scale it too, say what it holds, as in --as {quote(f'{name}={example}')} ({ways})."


def reach_of(name: str, values: list[Any], names: Collection[str], size: Size, frames: int) -> Reach | None:
    """Where numbers of an unknown meaning would lie as points of the image. None if their name rules that out."""
    if parse_fact(name) or _NO_PLACES.search(name.lower()):
        return None
    partner = _AXIS_WORD.sub(lambda found: found[1] + _PARTNERS[found[2]], name.lower())
    has_partner = partner != name.lower() and partner in map(str.lower, names)
    count = len(values) if len(values) % frames else len(values) // frames
    has_flags = count > 3 and not count % 3 and all(0 <= flag <= 2 for flag in values[2::3])
    if not has_partner and (count > _MOST_COORDINATES or (count % 2 and not has_flags)):
        return "outside"
    if not (min(values) >= -max(size) / 10 and max(values) <= max(size) * 1.1):
        return "outside"
    return "across" if max(values) > max(0 if has_partner else min(size) / 4, _MOST_RADIANS) else "corner"
