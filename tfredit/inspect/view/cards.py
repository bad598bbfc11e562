"""What the page shows of one record."""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from tfredit.documents.label_map import LabelMap
from tfredit.errors import describe_place
from tfredit.inspect.view.commands import set_command
from tfredit.inspect.view.pixels import Shape, image_of_array
from tfredit.ops.boxes.faults import BoxRules, box_faults
from tfredit.pages.thumbnails import thumbnail_of
from tfredit.records.boxes import CLASS_ID, CLASS_TEXT, OBJECT_PREFIX, Objects, class_name, objects_in
from tfredit.records.descriptions import Descriptions, is_class, is_mask
from tfredit.records.display import show_entry, show_feature
from tfredit.records.draft import Draft
from tfredit.records.images import ImageTooLarge, UnreadableImage, image_format, open_image
from tfredit.records.messages import Message, steps_of, values_of
from tfredit.storage.files import basename

THUMBNAIL_SIDE = 480
MAX_PICTURES = 4
MAX_BOXES = 500

_DRAWING_SIDE = 320  # boxes are drawn in these units, so that their labels have one size on every picture
_COLOURS = 10  # as in view.css
_MAX_WARNINGS = 3
_MAX_CLASS_TEXT = 40
_MAIN_IMAGE = "image/encoded"


class Box(NamedTuple):
    number: int
    x: float
    y: float
    width: float
    height: float
    label: str
    colour: int


class Picture(NamedTuple):
    name: str
    uri: str
    pixels: tuple[int, int]
    is_raw: bool

    @property
    def drawing_size(self) -> tuple[float, float]:
        scale = _DRAWING_SIDE / max(self.pixels)
        return round(self.pixels[0] * scale, 2), round(self.pixels[1] * scale, 2)


class Card(NamedTuple):
    place: str
    label: str | None
    pictures: list[Picture]
    boxes: list[Box]  # on the first picture
    rows: list[tuple[str, str]]
    warnings: list[str]
    command: str | None


def card_of(
    draft: Draft, descriptions: Descriptions, shape: Shape | None, classes: LabelMap | None, is_in_file: bool
) -> Card:
    warnings: list[str] = []
    pictures = list(islice(_pictures(draft, descriptions, shape, warnings), MAX_PICTURES))
    objects = objects_in(draft)[:1]
    if objects and objects[0].boxes():
        faults = box_faults(draft, BoxRules(label_map=classes.ids if classes else None))
        warnings += (message for message, _ in islice(faults, _MAX_WARNINGS))
    boxes = list(_boxes(objects[0], pictures[0], classes)) if objects and pictures else []
    if len(boxes) > MAX_BOXES:
        warnings.append(f"only the first {MAX_BOXES} boxes are drawn")
    entries = sorted(draft.entries(), key=lambda entry: not is_class(entry[1], descriptions))
    return Card(
        place=describe_place(basename(draft.file), draft.position),
        label=_label(draft, descriptions, classes),
        pictures=pictures,
        boxes=boxes[:MAX_BOXES],
        rows=[(name, show_entry(entry, description=descriptions.get(name))) for _, name, entry in entries],
        warnings=warnings,
        command=set_command(draft, descriptions) if is_in_file else None,
    )


def _pictures(draft: Draft, descriptions: Descriptions, shape: Shape | None, warnings: list[str]) -> Iterator[Picture]:
    """The first image of each feature, masks last. The masks of objects are not pictures of their own."""

    def rank(entry: tuple[int, str, Message]) -> tuple[bool, bool]:
        return entry[1] != _MAIN_IMAGE, is_mask(entry[1], descriptions.get(entry[1]))

    for _, name, entry in sorted(draft.entries(), key=rank):
        values, description = next(map(values_of, steps_of(entry)), []), descriptions.get(name)
        form = description.form if description else "image" if name == _MAIN_IMAGE else None
        if not values or name.startswith(OBJECT_PREFIX) or form == "bytes":
            continue
        raw = (shape and shape.image_of(values)) or image_of_array(values, description)
        is_encoded = isinstance(values[0], bytes) and (
            image_format(values[0]) or (form in ("image", "mask") and not raw)
        )
        try:
            image = open_image(values[0]) if is_encoded else raw
        except (UnreadableImage, ImageTooLarge) as error:
            image = raw  # pixels can begin like a signature
            warnings += [] if raw else [f"{name}: {error.message}"]
        if image:
            yield Picture(name, thumbnail_of(image, THUMBNAIL_SIDE), image.size, is_raw=image is raw)


def _boxes(objects: Objects, picture: Picture, classes: LabelMap | None) -> Iterator[Box]:
    boxes = [(number, box) for number, box in enumerate(objects.boxes()) if all(map(math.isfinite, box))]
    width, height = picture.drawing_size
    if boxes and all(max(box) > 2 for _, box in boxes):  # in pixels, of which the card warns
        width, height = width / picture.pixels[0], height / picture.pixels[1]
    for number, (ymin, xmin, ymax, xmax) in boxes:
        label, colour = _class_of(objects, number, classes)
        edges = min(xmin, xmax) * width, min(ymin, ymax) * height, abs(xmax - xmin) * width, abs(ymax - ymin) * height
        x, y, box_width, box_height = (round(edge, 1) for edge in edges)
        yield Box(number, x, y, box_width, box_height, label[:_MAX_CLASS_TEXT], colour % _COLOURS)


def _class_of(objects: Objects, number: int, classes: LabelMap | None) -> tuple[str, int]:
    """The name of an object's class, and a number for its colour."""
    text, class_id = (_at(objects.values.get(name, []), number) for name in (CLASS_TEXT, CLASS_ID))
    if text is None and classes:
        text = classes.names.get(class_id)
    label = class_name(next((each for each in (text, class_id) if each is not None), ""))
    return label, class_id if isinstance(class_id, int) else zlib.crc32(ascii(label).encode())


def _at(values: list[Any], number: int) -> Any:
    return values[number] if number < len(values) else None


def _label(draft: Draft, descriptions: Descriptions, classes: LabelMap | None) -> str | None:
    """The class of the whole record."""
    names = [name for name in draft.features if is_class(name, descriptions)]
    for name in sorted(names, key=lambda name: (len(name), name)):
        values, description = values_of(draft.features[name]), descriptions.get(name)
        is_of_a_part = name.startswith(OBJECT_PREFIX) or (description and description.sequences)
        if len(values) == 1 and not is_of_a_part and not _is_long(values[0]):
            known = classes.names.get(values[0]) if classes else None
            shown = show_feature(draft.features[name], description=None if known else description)
            return f"{name}: {shown}{f' ({known})' if known else ''}"
    return None


def _is_long(value: object) -> bool:
    return isinstance(value, bytes) and len(value) > _MAX_CLASS_TEXT
