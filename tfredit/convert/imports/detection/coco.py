"""The Object Detection layout, from a COCO file."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from tfredit.convert import detection as layout
from tfredit.convert.imports.classes import MapFile
from tfredit.convert.imports.detection.records import OVERSHOOT, DetectionRecords, Size
from tfredit.convert.imports.embedding import Embedder, File
from tfredit.convert.imports.request import Findings, Incoming, Request
from tfredit.convert.imports.roots import BadRow
from tfredit.errors import Error, located
from tfredit.records.values import encode_text
from tfredit.tables.sources import Source
from tfredit.tables.table import table_format

Entry = Mapping[str, Any]

_SECTION = re.compile(r'"(info|licenses|images|annotations|categories)"\s*:\s*[\[{]')
_START = 1 << 20
_LARGEST_NUMBER = 1e30


def read_coco(source: object) -> Entry | None:
    """The document, if `source` is a COCO file or dict."""
    if isinstance(source, Source):
        source = _parse(source) if table_format(source) == "json" else None
    if not isinstance(source, Mapping) or not source.keys() & {"annotations", "categories"}:
        return None
    images = source.get("images")
    is_coco = isinstance(images, list) and all(isinstance(image, Mapping) and "id" in image for image in images[:1])
    return source if is_coco else None


def _parse(source: Source) -> object:
    with source.text() as file:
        start = file.read(_START).lstrip()
        if not start.startswith("{") or not _SECTION.search(start):
            return None
        with suppress(ValueError, RecursionError):
            if start[json.JSONDecoder().raw_decode(start)[1] :].strip():  # JSON Lines
                return None
        if file.buffer.seek(0, os.SEEK_END) > layout.MAX_COCO_BYTES:
            message = f"the file is larger than the limit for COCO, {layout.MAX_COCO_BYTES >> 20:,} MiB"
            raise Error(message, hint="Import it in parts.", path=source.path)
    with source.text() as file:
        text = file.read()
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        if getattr(error, "msg", None) == "Extra data":
            return None
        raise Error(f"not valid JSON: {error}", hint="Correct it, or export it again.", path=source.path) from None


class CocoImport:
    def __init__(
        self, coco: Entry, path: str | None, request: Request, embedder: Embedder, findings: Findings, labels: MapFile
    ) -> None:
        self._records, self._path = DetectionRecords(embedder, findings, request.clip), path
        self._notes = _notes(coco.get("info"))
        self._images, self._categories = self._by_id(coco, "images"), self._by_id(coco, "categories")
        self._objects: dict[str, list[tuple[str, Entry]]] = {key: [] for key in self._images}
        annotations = []
        for place, annotation in self._entries(coco, "annotations"):
            with located(place, self._path):
                if "bbox" not in annotation and "segmentation" not in annotation:
                    raise Error("it has no bbox", hint="Give a file of instances or of keypoints.")
                for field, known in (("image_id", self._images), ("category_id", self._categories)):
                    if _key(annotation.get(field)) not in known:
                        raise Error(f"the {field} {annotation.get(field)!r:.60} is not listed", hint="Correct it.")
            self._objects[_key(annotation["image_id"])].append((place, annotation))
            annotations.append(annotation)
        self._refuse_fractions(annotations)
        used = {_key(annotation["category_id"]) for annotation in annotations}
        self._names, ids = self._classes(used)
        known_classes = labels.read()
        findings.classes = labels.ids_for(ids, known_classes, proposed=ids)
        for key, name in self._names.items():
            if name not in findings.classes and (key in used or not labels.is_given):
                raise labels.lacks(name, findings.classes).at(path)
        findings.label_map = labels.path if findings.classes else None
        self._points = self._keypoint_names(annotations)
        self._all_points = list(dict.fromkeys(name for names in self._points.values() for name in names))
        self._kinds = self._choose_features(annotations, request.no_masks)

    def incoming(self) -> Incoming:
        return self._records.incoming(self._kinds, self._images, self._file, self._features)

    def _entries(self, coco: Entry, section: str) -> Iterator[tuple[str, Entry]]:
        entries = coco.get(section) or []
        if not isinstance(entries, list) or not all(isinstance(entry, Mapping) for entry in entries):
            raise Error(f"{section!r} is not a list of objects", hint="Correct it.", path=self._path)
        noun = "category" if section == "categories" else section[:-1]
        for at, entry in enumerate(entries):
            yield f"{noun} {entry['id']!r:.60}" if "id" in entry else f"{section}[{at}]", entry

    def _by_id(self, coco: Entry, section: str) -> dict[str, Entry]:
        found: dict[str, Entry] = {}
        field = "file_name" if section == "images" else "name"
        for place, entry in self._entries(coco, section):
            with located(place, self._path):
                if entry.get("id") is None or not isinstance(entry.get(field), str | int) or entry[field] == "":
                    raise Error(f"it needs an id and a {field}", hint="Add them.")
                if found.setdefault(_key(entry["id"]), entry) is not entry:
                    raise Error("the id is given twice", hint="Give each its own, in the annotations too.")
        return found

    def _refuse_fractions(self, annotations: list[Entry]) -> None:
        numbers = (number for each in annotations for number in _listed(each.get("bbox")))
        largest = max((number for number in numbers if isinstance(number, int | float)), default=0)
        if 0 < largest <= 1 + OVERSHOOT and not self._notes:
            raise Error(
                "the boxes are all within 0..1, so they are fractions of the size and not pixels",
                hint="Give each as [x, y, width, height] in pixels, from its top left corner.",
                path=self._path,
            )

    def _classes(self, used: set[str]) -> tuple[dict[str, str], dict[str, int]]:
        """The name for each COCO id, and the id that each name gets in a new label map."""
        names = {key: _key(category["name"]) for key, category in self._categories.items()}
        # Roboflow lists the project as category 0, the parent of the others. Some tools list the background.
        parents = [other.get("supercategory") for key, other in self._categories.items() if key != "0"]
        zero = names.get("0") if "0" not in used and not self._notes else None
        if zero and (zero in parents or zero.strip("_").lower() == "background"):
            del names["0"]
        keys: dict[str, str] = {}
        for key, name in names.items():
            if keys.setdefault(name, key) != key:
                message = f"the categories {keys[name]} and {key} are both named {name!r}"
                raise Error(message, hint="Rename one, or give their annotations one category_id.", path=self._path)
        if not all(re.fullmatch("0|[1-9][0-9]{0,8}", key) for key in names):
            return names, {name: number for number, name in enumerate(sorted(keys), 1)}
        shift = "0" in names and not self._notes  # In records, 0 is the background.
        return names, {name: int(key) + shift for name, key in keys.items()}

    def _keypoint_names(self, annotations: list[Entry]) -> dict[str, list[str]]:
        """For each category whose objects have keypoints. They are numbered where it does not name them."""
        points: dict[str, list[str]] = {}
        for each in annotations:
            if isinstance(values := each.get("keypoints"), list) and values:
                points.setdefault(_key(each["category_id"]), [str(at) for at in range(len(values) // 3)])
        for key, category in self._categories.items():
            if points and isinstance(names := category.get("keypoints"), list) and names:
                points[key] = list(map(str, names))
                if len(set(points[key])) < len(names):
                    raise Error(f"category {key} names a keypoint twice", hint="Rename one.", path=self._path)
        return {key: points[key] for key in self._categories if key in points}

    def _choose_features(self, annotations: list[Entry], no_masks: bool) -> dict[str, Any]:
        """An export gets back the features that it had, and those that have come to say something since."""
        noted = self._notes.get("features")
        chosen = set(map(str, noted)) if isinstance(noted, list) else set(layout.COCO) - {layout.MASK}
        chosen |= {layout.IMAGE, *layout.EDGES}
        if not chosen & {layout.TEXTS, layout.IDS}:
            chosen |= {layout.TEXTS, layout.IDS}
        if any(each.get("iscrowd") for each in annotations):
            chosen.add(layout.IS_CROWD)
        if any(each.get("segmentation") for each in annotations):
            chosen.add(layout.MASK)
        if not self._all_points:
            chosen -= set(layout.KEYPOINTS)
        elif layout.POINT_X not in chosen:
            chosen |= set(layout.KEYPOINTS)
        elif any(seen != 2 for each in annotations for seen in _listed(each.get("keypoints"))[2::3]):
            chosen.add(layout.VISIBILITY)
        if no_masks:
            chosen.discard(layout.MASK)
        return {name: kind for name, kind in layout.COCO.items() if name in chosen}

    def _file(self, key: str) -> File:
        return File(str(self._images[key]["file_name"]))

    def _features(self, key: str) -> dict[str, Any]:
        entry, file, annotations = self._images[key], self._file(key), self._objects[key]
        with located(f"image {entry['id']!r:.60}", self._path):
            sides = [entry.get("width"), entry.get("height")]
            width, height = map(int, _numbers(sides, 2, "width and height")) if all(sides) else (0, 0)
            stated = (width, height) if width and height else None
            image, size = self._records.read(file, stated, may_be_turned=bool(annotations) and not self._notes)
        lists: dict[str, list[Any]] = {name: [] for name in layout.COCO.keys() - layout.BOXES.keys()}
        boxes = []
        for place, annotation in annotations:
            with located(place, self._path):
                corners = self._describe(annotation, size, lists)
                boxes.append(self._records.fractions(corners, size, bool(self._notes.get("boxes_reach_outside"))))
        names = [self._names[_key(annotation["category_id"])] for _, annotation in annotations]
        return {
            **lists,
            **self._records.features(encode_text(file.written), image, size, names, boxes),
            layout.SOURCE_ID: encode_text(key),
            layout.DIGEST: hashlib.sha256(image).hexdigest().encode(),
            **{name: encode_text(str(text)) for name, text in _notes(entry).items() if name in layout.NOTED_TEXTS},
        }

    def _describe(self, annotation: Entry, size: Size, lists: dict[str, list[Any]]) -> list[float]:
        """Add an object to `lists`. Returns the corners of its box."""
        if isinstance(attributes := annotation.get("attributes"), Mapping) and attributes.get("rotation"):
            raise BadRow("the box is rotated, which records cannot hold", hint="Turn it into a polygon.")
        bbox, area, pixels = annotation.get("bbox"), annotation.get("area"), None
        if layout.MASK in self._kinds or (annotation.get("segmentation") and not bbox):
            from tfredit.convert import masks

            try:
                pixels = masks.from_segmentation(annotation.get("segmentation"), size)
            except (TypeError, ValueError) as error:
                hint = "Correct it, or leave out all masks with --no-masks."
                raise BadRow(f"the segmentation is not valid: {error}", hint=hint) from None
            lists[layout.MASK].append(masks.to_png(pixels))
        if pixels is not None and not (bbox and area) and pixels.any():
            rows, columns = pixels.nonzero()
            bbox = bbox or [columns.min(), rows.min(), columns.max() + 1 - columns.min(), rows.max() + 1 - rows.min()]
            area = area or len(rows)
        x, y, width, height = _numbers(bbox, 4, "bbox")
        lists[layout.AREA] += _numbers([width * height if area is None else area], 1, "area")
        lists[layout.IS_CROWD].append(int(bool(_numbers([annotation.get("iscrowd") or 0], 1, "iscrowd")[0])))
        if self._all_points:
            self._add_keypoints(annotation, size, lists)
        return [x, y, x + width, y + height]

    def _add_keypoints(self, annotation: Entry, size: Size, lists: dict[str, list[Any]]) -> None:
        """Every object gets the keypoints of all categories, so that the lists can be shared out."""
        own = self._points.get(_key(annotation["category_id"]), []) if annotation.get("keypoints") else []
        values = _numbers(annotation.get("keypoints") or [], 3 * len(own), "keypoints")
        if not set(values[2::3]) <= {0, 1, 2}:
            raise BadRow("the visibility of a keypoint is not 0, 1 or 2", hint="Correct it.")
        points = {name: values[3 * at : 3 * at + 3] for at, name in enumerate(own)}
        for name in self._all_points:
            x, y, visibility = points.get(name, (0, 0, 0))
            lists[layout.POINT_X].append(x / size[0])
            lists[layout.POINT_Y].append(y / size[1])
            lists[layout.VISIBILITY].append(int(visibility))
            lists[layout.POINT_NAMES].append(encode_text(name))
        lists[layout.POINT_COUNT].append(sum(map(bool, values[2::3])))


def _key(id: object) -> str:
    """Tools write one id as 7, 7.0 and "7"."""
    return str(int(id) if isinstance(id, float) and id.is_integer() else id)


def _notes(entry: object) -> Entry:
    notes = entry.get(layout.COCO_NOTES) if isinstance(entry, Mapping) else None
    return notes if isinstance(notes, Mapping) else {}


def _listed(values: object) -> list[Any]:
    return list(values) if isinstance(values, list | tuple) else []


def _numbers(values: object, count: int, what: str) -> list[float]:
    with suppress(TypeError, ValueError, OverflowError):
        numbers = list(map(float, _listed(values)))
        if len(numbers) == count and all(abs(number) < _LARGEST_NUMBER for number in numbers):
            return numbers
    raise BadRow(f"its {what} should be {count} number{'s' * (count != 1)}, not {values!r:.80}", hint="Correct it.")
