"""The layout of the TensorFlow Object Detection API: parallel lists with one value for each object.

Any list may be absent or empty. Names here are those after the prefix.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from tfredit.records.items.aligned import Items
from tfredit.records.messages import Message, values_of
from tfredit.records.values import Kind

if TYPE_CHECKING:
    from tfredit.records.draft import Draft

OBJECT_PREFIX = "image/object/"
CLASS_ID, CLASS_TEXT = "class/label", "class/text"
CORNERS = ("bbox/ymin", "bbox/xmin", "bbox/ymax", "bbox/xmax")
PACKED_CORNERS = "bbox"  # TFDS keeps the four in one list, in the same order
LIKE_PIXELS = 2  # an edge past this is taken to be in pixels, not a fraction that overshoots

_IDENTITY = re.compile(r"class|label|categor|type|mask|text")
_KEYPOINT_NAMES, _DENSEPOSE_COUNTS = "keypoint/text", "densepose/num"


class Objects(Items):
    """The objects of one image. `values` holds the lists that are not empty, as they were at first."""

    noun = "object"
    advice = (
        "`tfredit verify --boxes` shows all such records. Correct them with `tfredit boxes set`, or delete them; "
        "rename a list that is not about objects, so that it is outside --prefix."
    )

    def __init__(self, draft: Draft, prefix: str, lists: Mapping[str, Message], frame: int | None = None) -> None:
        super().__init__(draft, prefix, lists, frame)
        self.values = {name.removeprefix(prefix): self._elements[name][:] for name in self.sizes}
        self.implied: dict[str, Sequence[Any]] = {}  # by a label map, for `read` to give instead
        self.several = {name for name in self.values if self._has_several(name)}
        lengths = [len(self.values[name]) for name in CORNERS if name in self.values]
        lengths += [len(self.values[PACKED_CORNERS]) // 4] * 4 if PACKED_CORNERS in self.several else []
        lengths = lengths or [len(values) for name, values in self.values.items() if name not in self.several]
        self.count = max(lengths, key=lengths.count, default=0)

    def owns(self, name: str) -> bool:
        return name.startswith(self.prefix) and (self.frame is None or name not in self.draft.features)

    def read(self, name: str, number: int) -> tuple[Kind | None, list[Any]]:
        if name not in self.implied:
            return super().read(name, number)
        value = self.implied[name][number]
        return (None, []) if value is None else ("bytes" if isinstance(value, bytes) else "int64", [value])

    def column(self, name: str) -> Sequence[Any]:
        """The class text or id of each object; None where it is not known."""
        return self.values[name] if self.is_aligned(self.prefix + name) else [None] * self.count

    def boxes(self) -> list[tuple[Any, ...]]:
        """(ymin, xmin, ymax, xmax) for each object; none unless all four are there, and are numbers."""
        if PACKED_CORNERS in self.several:
            corners = [self.values[PACKED_CORNERS][at::4] for at in range(4)]
        else:
            corners = [self.values.get(name, []) for name in CORNERS]
        is_usable = all(len(values) == self.count and not isinstance(values[0], bytes) for values in corners if values)
        return list(zip(*corners, strict=True)) if is_usable and all(corners) else []

    def repeats(self) -> dict[int, int]:
        """For each object with the box, the class and the mask of an earlier one, the number of that."""
        boxes, firsts = self.boxes(), dict[str, int]()
        if len(set(boxes)) == len(boxes):
            return {}
        names = [name for name in self.sizes if _IDENTITY.search(name[len(self.prefix) :]) and self.is_aligned(name)]
        keys = [repr([box, *(self.read(name, at)[1] for name in names)]) for at, box in enumerate(boxes)]
        return {at: first for at, key in enumerate(keys) if (first := firsts.setdefault(key, at)) != at}

    def _share_out(self, name: str) -> Sequence[int] | None:
        name = name.removeprefix(self.prefix)
        if name not in self.several or name == PACKED_CORNERS:
            return self._evenly(4 if name in self.several else 1)
        if name.startswith("densepose/") and (sizes := self.values.get(_DENSEPOSE_COUNTS)):
            are_counts = all(isinstance(size, int) and size >= 0 for size in sizes)
            return list(accumulate(sizes, initial=0)) if are_counts else None
        values = values_of(self.lists[self.prefix + name])
        each = len(values) // (self.count or 1)
        # Classes may have keypoints of their own, and then an even share of the list is a coincidence.
        return None if name == _KEYPOINT_NAMES and values != values[:each] * self.count else self._evenly(each)

    def _fault(self, name: str) -> str:
        is_uneven = name.removeprefix(self.prefix) in self.several
        return super()._fault(name) + ", and they cannot be shared out" * is_uneven

    def _has_several(self, name: str) -> bool:
        if name in ("mask", PACKED_CORNERS):  # as bytes, a mask is one PNG
            return self.kind(self.prefix + name) != "bytes"
        is_points = name.startswith(("keypoint/", "densepose/")) and not name.endswith("/num")
        return is_points or name.endswith("multiclass_scores")


def objects_in(draft: Draft, prefix: str = OBJECT_PREFIX) -> list[Objects]:
    """The objects of the record's image, or of each step where the lists are feature lists."""
    names = [name for name in draft.names() if name.startswith(prefix)]
    context = {name: draft.features[name] for name in names if name in draft.features}
    lists = {name: draft.lists[name].feature for name in names if name in draft.lists}
    images = [Objects(draft, prefix, context)] if context else []
    for at in range(max(map(len, lists.values()), default=0)):
        images.append(Objects(draft, prefix, {name: steps[at] for name, steps in lists.items() if at < len(steps)}, at))
    return images


def class_name(text: object) -> str:
    """A value of the class text, as a label map spells it."""
    return text.decode("utf-8", "surrogateescape") if isinstance(text, bytes) else str(text)
