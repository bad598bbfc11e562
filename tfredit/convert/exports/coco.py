"""Writing records in the Object Detection layout as a COCO file."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import closing
from math import isfinite
from shlex import quote
from typing import Any, NamedTuple

from tfredit.convert import detection as layout
from tfredit.convert.blobs import Blobs
from tfredit.convert.exports.job import Job
from tfredit.convert.imports.classes import in_order
from tfredit.documents.label_map import LabelMap, read_label_map
from tfredit.engine.flat.doubts import in_doubt, with_doubts
from tfredit.errors import Error, located
from tfredit.records.draft import Draft
from tfredit.records.images import image_size
from tfredit.records.images.facts import facts_of
from tfredit.records.items.boxes import LIKE_PIXELS, OBJECT_PREFIX, Objects, class_name, objects_in
from tfredit.records.messages import values_of
from tfredit.records.values import format_float, to_float32
from tfredit.sidecars.beside import Neighbours
from tfredit.storage.commit.slots import Staged
from tfredit.storage.paths import basename, parent

_MEND = "Correct the record, or leave it out with --where. `tfredit verify --boxes` lists bad boxes."
_ONE_ID = "Give each class its own id, with `tfredit boxes relabel --label-map FILE`."
_IDS_OF_AN_ANNOTATION = 64  # bytes, about


class _Class(NamedTuple):
    """As a record gives it."""

    text: str | None
    id: int | None


def write_coco(job: Job, label_map: str | None) -> tuple[Staged, int]:
    """Also the number of records. Ids are known only at the end, so annotations wait as text."""
    paths = [shard.path for shard in job.selection.shards]
    coco, given = _Document(job.blobs), None if label_map is None else read_label_map(label_map)
    with closing(job.selection.map(lambda picked: picked, 1, job.meter())) as batches:
        for picked in batches:
            for draft, doubt in with_doubts(picked, picked.records):
                if doubt:
                    raise in_doubt(draft, doubt)
                for name in [name for name in draft.names() if name not in job.selection.wanted]:
                    draft.remove(name)
                try:
                    coco.add(draft)
                except Error as error:
                    raise error.at(draft.file, draft.position) from None
    if coco.images and layout.EDGES[0] not in coco.features:
        raise Error(f"no record has {layout.EDGES[0]}", hint="COCO is written from the Object Detection layout.")
    if coco.images:
        job.selection.wanted.check_found(coco.features)
    _refuse_loss(coco.features, coco.filled)
    ids, names = _categories(list(coco.classes), given or _map_beside(paths, list(coco.classes)))
    with job.slot.open() as file, file.compressed_as_named():
        for text in coco.texts(ids, names):
            file.write(text.encode())
    return file.staged, len(coco.images)


def _refuse_loss(features: set[str], filled: set[str]) -> None:
    """What the image itself tells, such as its channels or its digest, is not lost."""
    told = {fact.name for fact in facts_of(layout.IMAGE, filled, [layout.IMAGE]) if fact.is_sure}
    if lost := ", ".join(map(repr, sorted(filled - layout.COCO.keys() - told))):
        kept = quote(",".join(sorted(features & layout.COCO.keys())))
        hint = f"To leave them out, add --columns {kept}"
        raise Error(f"COCO has no place for the features {lost:.1000}", hint=hint)


class _Document:
    def __init__(self, blobs: Blobs | None) -> None:
        self._blobs = blobs
        self.images: list[dict[str, Any]] = []
        self.features: set[str] = set()
        self.filled: set[str] = set()  # those that have a value somewhere
        self.classes: dict[_Class, list[str] | None] = {}  # with the names of their keypoints
        self._annotations: list[tuple[int, _Class, str]] = []
        self._size, self._reach_outside = 0, False

    def add(self, draft: Draft) -> None:
        if any(name.startswith(OBJECT_PREFIX) for name in draft.lists):
            raise Error("the boxes are in feature lists, as for a video", hint="COCO has one image for each record.")
        self.features.update(draft.names())
        for name in set(draft.names()) - self.filled:
            if any(value != b"" for step in draft.steps(name) for value in values_of(step)):
                self.filled.add(name)
        for name in layout.COCO.keys() - {layout.MASK}:
            kind, values = draft.read(name)
            if values and kind != layout.COCO[name] and name not in (*layout.NOTED_TEXTS, layout.AREA):
                raise Error(f"{name} is {kind}, not {layout.COCO[name]}", hint="Change it with `tfredit retype`.")
        image = self._image(draft)
        for objects in objects_in(draft):
            objects.check(but=set(objects.sizes) - layout.COCO.keys())
            for number in range(objects.count):
                with located(f"object {number}"):
                    self._add_object(objects, number, (image["width"], image["height"]))
        self.images.append(image)
        self._size += len(json.dumps(image))
        if self._size > layout.MAX_COCO_BYTES:
            message = f"the file would be larger than the limit for COCO, {layout.MAX_COCO_BYTES >> 20:,} MiB"
            raise Error(message, hint="Export some shards at a time.")

    def _image(self, draft: Draft) -> dict[str, Any]:
        image, *sides = (next(iter(draft.read(name)[1]), None) for name in (layout.IMAGE, layout.WIDTH, layout.HEIGHT))
        width, height = image_size(image or b"") or sides
        if not (width and height and min(width, height) > 0):
            hint = "COCO is written from the Object Detection layout."
            raise Error(f"neither {layout.IMAGE} nor {layout.WIDTH} and {layout.HEIGHT} give a size", hint=hint)
        notes = {name: class_name(value) for name in layout.NOTED_TEXTS for value in draft.read(name)[1][:1]}
        if notes.get(layout.FORMAT) == layout.format_of(image or b""):
            del notes[layout.FORMAT]
        if self._blobs and not image:
            raise Error(f"the record has no image in {layout.IMAGE}", hint="Pick the others with --where.")
        if self._blobs and image:
            name = basename(self._blobs.save(draft, "image", image))
        elif not (name := notes.pop(layout.FILENAME, "")):
            raise Error(f"the record has no {layout.FILENAME}", hint="Add --blobs DIR, to write its image as a file.")
        return {"file_name": name, "width": width, "height": height, layout.COCO_NOTES: notes}

    def _add_object(self, objects: Objects, number: int, size: tuple[int, int]) -> None:
        own = {name: objects.read(name, number)[1] for name in objects.sizes if name in layout.COCO}
        if not all(name in own for name in layout.EDGES) or not own.keys() & {layout.TEXTS, layout.IDS}:
            raise Error("it needs four corners and a class", hint=_MEND)
        xmin, ymin, xmax, ymax = box = [own[name][0] for name in layout.EDGES]
        if not (all(map(isfinite, box)) and xmin <= xmax and ymin <= ymax):
            raise Error("the box is inverted, or has a corner that is no number", hint=_MEND)
        if max(box) > LIKE_PIXELS:
            hint = "Divide them by the size, as in `tfredit boxes set xmin:='xmin / image/width'`."
            raise Error("the corners are pixels, not fractions of the size", hint=hint)
        self._reach_outside |= min(box) < 0 or max(box) > 1
        x, y = _pixels(xmin, size[0]), _pixels(ymin, size[1])
        width, height = _pixels(xmax, size[0], x), _pixels(ymax, size[1], y)
        fields: dict[str, Any] = {"bbox": [x, y, width, height], "area": round(width * height, 6)}
        fields |= {"iscrowd": int(bool(own.get(layout.IS_CROWD, [0])[0])), "segmentation": []}
        if layout.MASK in own:
            from tfredit.convert import masks

            if (pixels := masks.from_stored(own[layout.MASK], size)).any():
                fields |= {"segmentation": masks.to_segmentation(pixels), "area": int(pixels.sum())}
        if not isinstance(area := own.get(layout.AREA, [b""])[0], bytes) and isfinite(area):
            fields["area"] = float(format_float(area))
        names = _add_keypoints(own, size, fields) if layout.POINT_X in own else None
        text = class_name(own[layout.TEXTS][0]) if layout.TEXTS in own else None
        found = _Class(text, own.get(layout.IDS, [None])[0])
        self.classes[found] = known = self.classes.get(found) or names
        if names and names != known:
            raise Error("its keypoints are not those of the other objects of its class", hint=_MEND)
        self._annotations.append((len(self.images), found, json.dumps(fields)[1:]))
        self._size += len(self._annotations[-1][2]) + _IDS_OF_AN_ANNOTATION

    def texts(self, ids: dict[_Class, int], names: dict[int, str]) -> Iterator[str]:
        """One entry a line, for editors and for `diff`."""
        sources = [image[layout.COCO_NOTES].get(layout.SOURCE_ID, "") for image in self.images]
        are_ids = len(set(sources)) == len(sources) and all(re.fullmatch("0|[1-9][0-9]{0,14}", s) for s in sources)
        image_ids = list(map(int, sources)) if are_ids else range(1, len(sources) + 1)
        points = {ids[found]: {"keypoints": own, "skeleton": []} for found, own in self.classes.items() if own}
        notes = {"features": sorted(self.features & layout.COCO.keys()), "boxes_reach_outside": self._reach_outside}
        sections = {
            "categories": (
                json.dumps({"id": id, "name": name, "supercategory": "", **points.get(id, {})})
                for id, name in sorted(names.items())
            ),
            "images": (json.dumps({"id": id, **image}) for id, image in zip(image_ids, self.images, strict=True)),
            "annotations": (
                f'{{"id": {id}, "image_id": {image_ids[image]}, "category_id": {ids[found]}, {rest}'
                for id, (image, found, rest) in enumerate(self._annotations, 1)
            ),
        }
        yield f'{{"info": {json.dumps({layout.COCO_NOTES: notes})},\n"licenses": []'
        for section, lines in sections.items():
            yield f',\n"{section}": ['
            yield from (f"{',' * bool(at)}\n{line}" for at, line in enumerate(lines))
            yield "\n]"
        yield "}\n"


def _pixels(fraction: float, extent: int, start: float = 0) -> float:
    """The distance from `start`, with as few digits as give back the same float32."""
    exact = fraction * extent - start
    shorter = (round(exact, digits or None) for digits in range(12))
    return next((each for each in shorter if to_float32((start + each) / extent) == fraction), exact)


def _add_keypoints(own: dict[str, list[Any]], size: tuple[int, int], fields: dict[str, Any]) -> list[str]:
    """Returns their names. Records mark an absent point by its visibility, or with NaN."""
    count = len(own[layout.POINT_X])
    names = list(map(class_name, own.get(layout.POINT_NAMES, range(count))))
    ys, seen = own.get(layout.POINT_Y, []), own.get(layout.VISIBILITY, [2] * count)
    if not count == len(ys) == len(seen) == len(names):
        raise Error("the lists of its keypoints differ in length", hint=_MEND)
    points = [
        (_pixels(x, size[0]), _pixels(y, size[1]), visibility) if abs(x) + abs(y) < 1e30 else (0, 0, 0)
        for x, y, visibility in zip(own[layout.POINT_X], ys, seen, strict=True)
    ]
    fields["keypoints"] = [number for point in points for number in point]
    fields["num_keypoints"] = sum(visibility > 0 for *_, visibility in points)
    return names


def _map_beside(paths: list[str], classes: list[_Class]) -> LabelMap | None:
    """A map beside the shards that fits the records. It adds the classes that no record has."""
    neighbours = Neighbours(paths)
    maps = [each for folder in dict.fromkeys(map(parent, paths)) for each in neighbours.label_maps(folder)]
    fitting = [each for each in maps if all(_id_in(each, found) is not None for found in classes)]
    if len({frozenset(each.names.items()) for each in fitting}) <= 1:
        return next(iter(fitting), None)
    if any(None in found for found in classes):
        raise Error("several label maps lie beside the records", hint="Name theirs with --label-map.")
    return None


def _id_in(label_map: LabelMap, found: _Class) -> int | None:
    id = found.id if found.text is None else label_map.ids.get(found.text)
    return id if id in label_map.names and found.id in (None, id) else None


def _categories(classes: list[_Class], label_map: LabelMap | None) -> tuple[dict[_Class, int], dict[int, str]]:
    """The id of each class, and the name of each id."""
    by_text = {text: id for text, id in classes if text is not None and id is not None}
    unnumbered = in_order({text for text, _ in classes if text is not None} - by_text.keys())
    by_text |= {text: id for id, text in enumerate(unnumbered, max((id or 0 for _, id in classes), default=0) + 1)}
    ids, names = {}, dict[int, str]()
    for found in classes:
        id = _id_in(label_map, found) if label_map else found.id if found.text is None else by_text[found.text]
        if id is None:
            shown = " with ".join(f"the {key} {value!r}" for key, value in found._asdict().items() if value is not None)
            raise Error(f"the label map has no class with {shown}", hint="Give the map of these records.")
        if found.id not in (None, id):
            raise Error(f"the class {found.text!r} has two ids, {found.id} and {id}", hint=_ONE_ID)
        if found.text is not None and names.setdefault(id, found.text) != found.text and not label_map:
            raise Error(f"the classes {names[id]!r} and {found.text!r} both have the id {id}", hint=_ONE_ID)
        ids[found] = id
    return ids, {id: str(id) for id in ids.values()} | (label_map.names if label_map else {}) | names
