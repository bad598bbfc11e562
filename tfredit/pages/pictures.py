"""A record's pictures with their boxes and masks, step by step, as `macros.html` draws them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tfredit.documents.label_map import LabelMap
from tfredit.pages.boxes import Box, boxes_in
from tfredit.pages.pixels import Shape, image_of_array
from tfredit.pages.thumbnails import overlay_of, thumbnail_of
from tfredit.records.descriptions import PLAIN, Descriptions, is_mask
from tfredit.records.draft import Draft
from tfredit.records.images import ImageTooLarge, UnreadableImage, image_format, open_image
from tfredit.records.items.boxes import OBJECT_PREFIX
from tfredit.records.messages import FeatureList, Message, steps_of, values_of

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PICTURES = 4  # of one record
MAX_BOXES = 500  # on one picture

_MAIN_IMAGES = ("image/encoded", "image")
_OBJECT_MASKS = OBJECT_PREFIX + "mask"
_LARGE_SIDE, _SMALL_SIDE = 1024, 360
_ROOM = 20_000_000  # bytes of a page, in which pictures are large and episodes have many steps
_FEWEST_STEPS, _MOST_STEPS = 8, 500
_STEP_BYTES = 2000  # of its markup and values


class Frame(NamedTuple):
    """`uri` and `masks` are `data:` URIs. There is a `fault` instead if the image cannot be read."""

    uri: str = ""
    size: tuple[int, int] = (0, 0)
    boxes: Sequence[Box] = ()  # the largest first, so that one inside another can be pointed at
    masks: Sequence[str] = ()
    fault: str = ""


class Picture(NamedTuple):
    name: str
    frames: list[Frame | None]  # one, or one for each step that is shown
    side: str = ""  # in a comparison: "old", "new" or "same"


class Scene:
    """What one record has to draw. `images` has the stored values of each picture, step by step.

    The first picture takes the boxes, even if it is damaged. A mask lies over the picture that it fits.
    """

    def __init__(
        self, draft: Draft, descriptions: Descriptions, shape: Shape | None = None, classes: LabelMap | None = None
    ) -> None:
        self._descriptions, self._shape = descriptions, shape
        self.boxes = boxes_in(draft, descriptions, classes)
        self.has_shape = False
        self._sizes: dict[str, tuple[int, int] | None] = {}
        self._first: dict[str, Image] = {}  # so that it is decoded once
        self._object_masks = values_of(draft.features[_OBJECT_MASKS]) if _OBJECT_MASKS in draft.features else []
        entries = {name: entry for _, name, entry in draft.entries() if not name.startswith(OBJECT_PREFIX)}
        self.images: dict[str, list[Sequence[Any]]] = {}
        self._masks: dict[str, dict[str, list[Sequence[Any]]]] = {}
        # The pixels of a JPEG are no exact ids, whatever it is called.
        masks = {name for name in entries if is_mask(name, descriptions.get(name)) and not _is_jpeg(entries[name])}
        self._is_mask = masks.__contains__
        for name in sorted(entries, key=lambda name: (self._is_mask(name), name not in _MAIN_IMAGES)):
            has_room = len(self.images) < MAX_PICTURES
            if (has_room or self._is_mask(name)) and (frames := self._frames_of(name, entries[name])):
                if self._is_mask(name) and (owner := self._owner_of(name, len(frames))):
                    self._masks.setdefault(owner, {})[name] = frames
                elif has_room:
                    self.images[name] = frames

    @property
    def step_count(self) -> int:
        return max(map(len, self.images.values()), default=0)

    def content(self, name: str) -> object:
        """What is equal for two pictures that look the same."""
        extras = (self.boxes, self._object_masks) if self._is_main(name) else ()
        return self.images.get(name), self._masks.get(name), extras

    def frame(self, name: str, step: int, max_side: int) -> Frame:
        try:
            image = self._open(name, self.images[name], step)
        except (UnreadableImage, ImageTooLarge) as error:
            return Frame(fault=error.message)
        boxes = [box for box in self.boxes if box.step in (None, step)] if self._is_main(name) else []
        uri = overlay_of([(image, None)], max_side) if self._is_mask(name) else thumbnail_of(image, max_side)
        masks, fault = [], f"only the first {MAX_BOXES} boxes are drawn" * (len(boxes) > MAX_BOXES)
        try:
            for mask, frames in self._masks.get(name, {}).items():
                masks.append(overlay_of([(self._open(mask, frames, step), None)], max_side))
            if self._is_main(name) and self._object_masks:
                masks.append(overlay_of(self._masks_of_objects(image.size), max_side))
        except (UnreadableImage, ImageTooLarge) as error:
            fault = f"a mask is not drawn: {error.message}"
        largest_first = sorted(boxes[:MAX_BOXES], key=lambda box: -(area := box.area_on(*image.size))[2] * area[3])
        return Frame(uri, image.size, largest_first, masks, fault)

    def _is_main(self, name: str) -> bool:
        return name == next(iter(self.images), None)

    def _is_stated_image(self, name: str) -> bool:
        if name in self._descriptions:
            return self._descriptions[name].form in ("image", "mask")
        return name == _MAIN_IMAGES[0] or (name in _MAIN_IMAGES and bool(self.boxes))

    def _frames_of(self, name: str, entry: Message) -> list[Sequence[Any]]:
        """Nothing, unless the feature holds pictures."""
        description = self._descriptions.get(name, PLAIN)
        if description.form == "bytes" and description.source != "content":
            return []
        frames: list[Sequence[Any]] = [values_of(step) for step in steps_of(entry)] or [[]]
        if type(entry) is not FeatureList and (values := frames[0]):
            numbers = description.values_per_step if description.sequences and description.shape else None
            width = 1 if isinstance(values[0], bytes) else numbers or len(values)
            frames = [values[at : at + width] for at in range(0, len(values), width)]
        try:
            image = self._decode(name, frames[0])
        except (UnreadableImage, ImageTooLarge):
            self._sizes[name] = None
            return frames
        if image is None:
            return []
        self._first[name], self._sizes[name] = image, image.size
        return frames

    def _owner_of(self, mask: str, steps: int) -> str | None:
        """Of the pictures with its aspect, the one with the likest name."""

        def fits(name: str) -> bool:
            own, other = self._sizes[mask], self._sizes[name]
            is_alike = own and other and abs(own[0] * other[1] / (own[1] * other[0]) - 1) < 0.02
            return bool(is_alike) and len(self.images[name]) == steps and not self._is_mask(name)

        return max(filter(fits, self.images), key=lambda name: len(_words(name) & _words(mask)), default=None)

    def _open(self, name: str, frames: list[Sequence[Any]], step: int) -> Image:
        image = self._first[name] if not step and name in self._first else self._decode(name, frames[step])
        return image or _encoded(frames[step])

    def _decode(self, name: str, values: Sequence[Any]) -> Image | None:
        raw = self._shape.image_of(values) if self._shape else None
        self.has_shape |= raw is not None
        raw = raw or (image_of_array(values, self._descriptions.get(name)) if values else None)
        has_signature = bool(values) and isinstance(values[0], bytes) and image_format(values[0])
        try:
            return _encoded(values) if has_signature or (not raw and self._is_stated_image(name)) else raw
        except (UnreadableImage, ImageTooLarge):
            if raw is None:
                raise
            return raw  # Pixels can begin like a signature.

    def _masks_of_objects(self, size: tuple[int, int]) -> Iterator[tuple[Image, int]]:
        """They are stored as one PNG each, or as one list of all their pixels."""
        values, colours = self._object_masks, {box.number: box.colour for box in self.boxes}
        width = 1 if isinstance(values[0], bytes) else size[0] * size[1]
        for number, at in enumerate(range(0, len(values), width)[:MAX_BOXES]):
            own = values[at : at + width]
            yield (width > 1 and Shape(*size, 1).image_of(own)) or _encoded(own), colours.get(number, number + 1)


class Painter:
    """Draws the pictures of one page: smaller, and with fewer steps, as it fills up. `spent` is their size in bytes."""

    def __init__(self) -> None:
        self.spent = 0

    def steps_to_show(self, count: int, wanted: Sequence[int] = ()) -> list[int]:
        """All steps, or else the first of the `wanted` and some at even distances, with the first and the last."""
        room = max(_FEWEST_STEPS, _MOST_STEPS * (_ROOM - self.spent) // _ROOM)
        chosen = set(wanted[: room // 2] if count > room else range(count))
        if count > room:
            gaps = room - len(chosen) - 1
            chosen.update(round(at * (count - 1) / gaps) for at in range(gaps + 1))
        self.spent += _STEP_BYTES * len(chosen) * (count > 1)
        return sorted(chosen)

    def draw(self, scene: Scene, name: str, steps: Sequence[int | None]) -> Picture:
        count = len(scene.images[name])
        side = _LARGE_SIDE if count == 1 and self.spent < _ROOM else _SMALL_SIDE
        frames = [
            scene.frame(name, step, side) if step is not None and step < count else None
            for step in ([0] if count == 1 else steps)
        ]
        self.spent += sum(len(uri) for frame in frames if frame for uri in (frame.uri, *frame.masks))
        return Picture(name, frames)


def _words(name: str) -> set[str]:
    return set(re.split("[/_]", name))


def _is_jpeg(entry: Message) -> bool:
    return any(image_format(data) == "JPEG" for step in steps_of(entry)[:1] for data in step.bytes_list.value[:1])


def _encoded(values: Sequence[Any]) -> Image:
    if values and not isinstance(values[0], bytes):
        raise UnreadableImage("its numbers do not have the size of the picture")
    return open_image(values[0] if values else b"")
