"""Numbers that measure an image's pixels: boxes, keypoints, areas and sizes.

Only a name or a description gets them scaled. Where they lie in the image, over all records, can only stop the edit.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Hashable, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import cycle
from shlex import quote
from typing import Any, Literal, NamedTuple

from tfredit.errors import Error, plural
from tfredit.ops.resize.companions import Doubt
from tfredit.ops.resize.pixels import Size
from tfredit.records.descriptions import Description
from tfredit.records.images.facts import parse_fact
from tfredit.records.items.boxes import LIKE_PIXELS
from tfredit.records.items.steps import FLAT_VALUES

Reach = Literal["fractions", "outside", "corner", "across"]

_OWNER = r"(?:b?box(?:es)?|keypoints?|landmarks?)"
_AXES = {"w": "x", "width": "x", "left": "x", "right": "x", "h": "y", "height": "y", "top": "y", "bottom": "y"}
_AXIS = re.compile(rf"(?:{_OWNER}[/_.](?:center_?|c)?([xy]|{'|'.join(_AXES)})[012]?|([xy])_?(?:min|max))s?\Z")
_PACKED = re.compile(rf"(?<![a-z])(?:({_OWNER})|polygons?|segmentation|intrinsics|camera_matrix)\Z")
_SIZE = re.compile(r"(?:\A|image|img|im)[/_.]?(?:size|resolution|dims)\Z")
_NO_PIXELS = re.compile(r"(?<![a-z])(3d|num|count|n)(?![a-z])")
_ON_A_MAP = re.compile(r"(?<![a-z])(geo|world|map|utm|wgs|lat|lon|latlon|lonlat)(?![a-z])")
_NO_POINTS = re.compile(
    r"(?<![a-z])(id|label|class|classes|category|token|text|index|size|shape|dim|time|timestamp)s?(?![a-z])"
    r"|(?<![a-z])(char|transcript|caption|tag|score|vote|rating|hist|histogram|rgba|angle|gps|lat_?l(on|ng))s?\Z"
)
_POINTS = re.compile(
    r"(?<![a-z])(point|pt|kp|kpt|joint|landmark|lmk|coord|coordinate|corner|vertex|vertices|contour|outline|poly|quad|"
    r"rect|roi|xy|xyxy|xywh|yx|uv|px|radius|diameter)s?([/_.]?2d|[/_.]?\d*)\Z"
)
_AXIS_WORD = re.compile(r"(?<![a-z])([cfp]?)(x|y|left|right|top|bottom|col|row)(?=[cs]?(?![a-z]))")
_NUMBERS_AS_TEXT = re.compile(rb"\s*[\[{(].*|[-\d.]+([,; ]+[-\d.]+)*\s*", re.DOTALL)
_PARTNERS = {"x": "y", "left": "top", "right": "bottom", "col": "row"}
_PARTNERS |= {down: across for across, down in _PARTNERS.items()}
_MOST_COORDINATES = 500  # A longer list is rather an embedding.
_MOST_RADIANS = 7
_MARK_FOR_MISSING = -999
_FOR_EACH_STRAY = 10  # records whose numbers fit the image, for each where they do not
_RECORDS_TO_LEAVE_A_CORNER = 20


class Points(NamedTuple):
    """A note: where a feature's numbers would lie in the image, and whether its name has said that they do."""

    name: str
    reach: Reach
    is_named: bool = False


def axes_of(name: str, description: Description | None) -> str | None:
    """What its values may measure in turn: x, y, an area (a) or nothing (v). Or a "box", a "size" or "?"."""
    if description and description.form == "box":
        form = description.box_format or "box"
        return None if form.startswith("rel") else form.replace("wh", "xy")
    return _axes_by_name(name.lower().removesuffix(FLAT_VALUES))


@lru_cache(4096)
def _axes_by_name(name: str) -> str | None:
    if _NO_PIXELS.search(name):
        return None
    if _ON_A_MAP.search(name) and (_AXIS.search(name) or _PACKED.search(name)):
        return "?"
    if found := _AXIS.search(name):  # A plain xmin may be a tile's place on a map.
        return _AXES.get(found[1], found[1] or found[2]) if re.search(f"{_OWNER}|object", name) else "?"
    if found := _PACKED.search(name):
        return "box" if "box" in (found[1] or "") else "?"
    return "a" if re.search(r"objects?/area\Z", name) else "size" if _SIZE.search(name) else None


def numbers_in(name: str, values: list[bytes], description: Description | None) -> list[Any]:
    """What packed arrays hold, or text under the name of coordinates."""
    is_named = _axes_by_name(name.lower()) or _POINTS.search(_in_words(name))
    if description and description.is_packed and (is_named or len(values[0]) <= 8 * _MOST_COORDINATES):
        from tfredit.records.arrays.elements import read_elements

        with suppress(Error):
            dtypes, elements = read_elements(values, description)
            return [] if "string" in dtypes else elements
    elif is_named:
        texts = b" ".join(filter(_NUMBERS_AS_TEXT.fullmatch, values))
        return list(map(float, re.findall(rb"-?\d+(?:\.\d+)?(?:e-?\d+)?", texts)))
    return []


def in_pixels(
    coordinates: Mapping[str, list[Any]], axes: Mapping[str, str], size: Size
) -> tuple[set[str], list[Points]]:
    """Which of these are no fractions of the image, and notes. The lists of one box are judged together."""
    groups: dict[tuple[str, bool], list[str]] = {}
    for name in coordinates:
        owner = re.match(f".*{_OWNER}", name.lower())
        groups.setdefault((owner[0] if owner else name.rpartition("/")[0], axes[name] in ("a", "size")), []).append(
            name
        )
    large, notes = set[str](), []
    for names in groups.values():
        values = [value for name in names for value in coordinates[name]]
        are_places = all(axes[name] in ("x", "y", "box") for name in names) and (
            len(values) > 1 or axes[names[0]] != "box"
        )
        is_large = any(value > LIKE_PIXELS for value in values) or (are_places and isinstance(values[0], int))
        large.update(names if is_large else ())
        corner = min(size) / 4 if axes[names[0]] == "box" else 0  # A plain bbox may be in degrees or per cent.
        if are_places and any(value > 0 for value in values):
            notes.append(Points(names[0], _reach(values, size, corner, 0) if is_large else "fractions", True))
    return large, notes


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
    alone, paired = _AXIS.search(_in_words(name)), _AXIS_WORD.search(_in_words(name))
    is_down = (alone and alone[2] == "y") or (paired and paired[2] in ("y", "top", "bottom", "row"))
    is_box = re.search("box|rect|roi", name.lower())
    example = "y" if is_down else "x" if alone or paired else "xywh" if is_box else "xy"
    ways = "x, y, xy, yx, xyv, xyxy, yxyx or xywh"
    return f"To scale it too, say what it holds, as in --as {quote(f'{name}={example}')} ({ways})."


def reach_of(name: str, values: list[Any], names: Collection[str], size: Size, frames: int) -> Reach | None:
    """Where numbers of an unknown meaning would lie as points of the image. None if their name rules that out."""
    words = _in_words(name)
    if parse_fact(name) or _NO_PIXELS.search(words):
        return None
    partner = _AXIS_WORD.sub(lambda found: found[1] + _PARTNERS[found[2]], words)
    if _POINTS.search(words) or (partner != words and partner in map(_in_words, names)):
        return _reach(values, size, _MOST_RADIANS, strays=len(values) // 2)
    if _NO_POINTS.search(words):
        return None
    count = len(values) if len(values) % frames else len(values) // frames
    has_flags = count > 3 and not count % 3 and all(0 <= flag <= 2 for flag in values[2::3])
    if count > _MOST_COORDINATES or (count % 2 and not has_flags):
        return "outside"
    return _reach(values, size, max(min(size) / 4, _MOST_RADIANS), strays=0)


def check_points(notes: Counter[Hashable]) -> None:
    """Refuse numbers that were scaled and look like no pixels, and numbers that were left and look like them."""
    reaches: dict[tuple[bool, str], Counter[Reach]] = {}
    for note, count in notes.items():
        if isinstance(note, Points):
            reaches.setdefault((note.is_named, note.name), Counter())[note.reach] = count
    for (is_named, name), found in sorted(reaches.items()):
        if is_named and (cause := _unlike_pixels(found)):
            raise Doubt(f"may not be in pixels: {cause}", hint=how_to_scale(name)).about(name)
    left = (
        name
        for (is_named, name), found in reaches.items()
        if not is_named and found["across"] > _FOR_EACH_STRAY * found["outside"]
    )
    if likely := sorted(left):
        first, *others = likely
        cause = "may be in pixels: its values would be points across the image"
        cause += f", as would those of {', '.join(others):.300}" * bool(others)
        raise Doubt(cause, hint=how_to_scale(first)).about(first)


def _unlike_pixels(found: Counter[Reach]) -> str | None:
    if 0 < found["fractions"] < found.total():
        return f"it looks like fractions of the image in {plural(found['fractions'], 'record')}, but not in the others"
    if 2 * found["outside"] > found.total():
        return f"it would reach far outside the image in {plural(found['outside'], 'record')}"
    if not found["across"] and found["corner"] >= _RECORDS_TO_LEAVE_A_CORNER:
        return "it would never leave a corner of the image"
    return None


def _reach(values: list[Any], size: Size, corner: float, strays: int) -> Reach:
    """So many `strays` may lie outside."""
    known = [value for value in values if value > _MARK_FOR_MISSING]  # and no NaN
    inside = [value for value in known if -max(size) / 10 <= value <= max(size) * 1.1]
    return "outside" if len(known) - len(inside) > strays else "across" if max(inside, default=0) > corner else "corner"


@lru_cache(4096)
def _in_words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name.removesuffix(FLAT_VALUES)).lower()
