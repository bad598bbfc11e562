"""The boxes that a record has to draw: those of the Object Detection API, and TFDS's."""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tfredit.documents.label_map import LabelMap
from tfredit.records.descriptions import PLAIN, Descriptions, is_class
from tfredit.records.draft import Draft
from tfredit.records.items.boxes import (
    CLASS_ID,
    CLASS_TEXT,
    LIKE_PIXELS,
    OBJECT_PREFIX,
    PACKED_CORNERS,
    class_name,
    objects_in,
)
from tfredit.records.messages import kind_of, values_of

MAX_LABEL = 40


class Box(NamedTuple):
    prefix: str  # of its lists
    number: int
    step: int | None
    corners: Sequence[float]  # ymin, xmin, ymax, xmax
    label: str
    colour: int
    mark: str = ""  # in a comparison: "same", "old", "new", or "was" for an old one on the new picture

    def area_on(self, width: int, height: int) -> tuple[float, ...]:
        """x, y, width and height, in pixels."""
        across, down = (1, 1) if max(self.corners) > LIKE_PIXELS else (width, height)
        (top, bottom), (left, right) = sorted(self.corners[::2]), sorted(self.corners[1::2])
        edges = left * across, top * down, (right - left) * across, (bottom - top) * down
        return tuple(round(edge, 2) for edge in edges)


def boxes_in(draft: Draft, descriptions: Descriptions, classes: LabelMap | None) -> list[Box]:
    boxes = [*_detection_boxes(draft, classes), *_packed_boxes(draft, descriptions, classes)]
    return [box for box in boxes if all(map(math.isfinite, box.corners))]


def _detection_boxes(draft: Draft, classes: LabelMap | None) -> Iterator[Box]:
    for objects in objects_in(draft):
        texts, ids = (objects.values.get(name, []) for name in (CLASS_TEXT, CLASS_ID))
        for number, corners in enumerate(objects.boxes()):
            text, class_id = _at(texts, number), _at(ids, number)
            name = classes.names.get(class_id) if text is None and classes else text
            yield Box(OBJECT_PREFIX, number, objects.frame, corners, *_class_of(name, class_id))


def _packed_boxes(draft: Draft, descriptions: Descriptions, classes: LabelMap | None) -> Iterator[Box]:
    """Four floats for each box, in one list. Their classes are in a list beside it."""
    for name in sorted(draft.features):
        description, (folder, slash, ending) = descriptions.get(name, PLAIN), name.rpartition("/")
        is_box = description.form == "box" or (description.source == "content" and ending == PACKED_CORNERS)
        order = (description.box_format or "yxyx").removeprefix("rel_")
        if not is_box or len(order) != 4 or name == OBJECT_PREFIX + PACKED_CORNERS:
            continue
        prefix, values = folder + slash, values_of(draft.features[name])
        count = 0 if len(values) % 4 or kind_of(draft.features[name]) == "bytes" else len(values) // 4
        labels: list[Any] = [None] * count
        names = dict(classes.names) if classes else {}
        for other in sorted(draft.features, key=lambda each: (not each.endswith("label"), each)):
            if other.rpartition("/")[0] == folder and is_class(other, descriptions):
                found = values_of(draft.features[other])
                if len(found) == count:
                    labels, names = found, names or dict(enumerate(descriptions.get(other, PLAIN).class_names))
                    break
        for number, label in enumerate(labels):
            step = number if description.sequences == ("steps",) else None
            corners = _corners(values[4 * number : 4 * number + 4], order)
            yield Box(prefix, number, step, corners, *_class_of(names.get(label), label))


def _corners(four: Sequence[float], order: str) -> Sequence[float]:
    if order == "yxyx":
        return four
    x, y, right, bottom = four
    return (y, x, y + bottom, x + right) if order == "xywh" else (y, x, bottom, right)


def _class_of(name: object, class_id: object) -> tuple[str, int]:
    """Its label, and a number for its colour."""
    label = class_name(next((each for each in (name, class_id) if each is not None), ""))[:MAX_LABEL]
    return label, class_id if isinstance(class_id, int) else zlib.crc32(ascii(label).encode())


def _at(values: list[Any], number: int) -> Any:
    return values[number] if number < len(values) else None
