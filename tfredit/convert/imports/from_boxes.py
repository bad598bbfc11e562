"""The Object Detection layout, from a table with one row for each box."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from tfredit.convert.imports.classes import MapFile, second_spelling, unknown_class
from tfredit.convert.imports.embedding import Embedder, File
from tfredit.convert.imports.fields import Field, read_rows
from tfredit.convert.imports.grouping import Row, groups
from tfredit.convert.imports.request import Findings, Incoming, Request
from tfredit.convert.imports.roots import BadRow
from tfredit.errors import Error, did_you_mean, plural
from tfredit.records.boxes import CLASS_ID, CLASS_TEXT, OBJECT_PREFIX
from tfredit.records.images import image_format, image_size
from tfredit.records.values import Kind
from tfredit.tables.headers import fold
from tfredit.tables.table import Table

_EDGES = ("xmin", "ymin", "xmax", "ymax")
ROLES: dict[str, Kind] = {"filename": "bytes", "width": "int64", "height": "int64", "class": "bytes"}
ROLES |= dict.fromkeys(_EDGES, "float")
_OTHER_NAMES = {"class": ("classname", "class_name", "label"), "filename": ("file_name",)}
# Fractions of the size, with room for a detector's boxes that reach a little outside.
_LARGEST_FRACTION = 1.1
_LAYOUT: dict[str, Kind] = {
    "image/filename": "bytes",
    "image/source_id": "bytes",
    "image/format": "bytes",
    "image/width": "int64",
    "image/height": "int64",
    **{f"{OBJECT_PREFIX}bbox/{edge}": "float" for edge in _EDGES},
    OBJECT_PREFIX + CLASS_TEXT: "bytes",
    OBJECT_PREFIX + CLASS_ID: "int64",
    "image/encoded": "bytes",
}


class BoxesImport:
    def __init__(self, table: Table, request: Request, embedder: Embedder, findings: Findings, labels: MapFile) -> None:
        self._table, self._embedder, self._findings = table, embedder, findings
        for role in request.columns:
            if role not in ROLES:
                hint = did_you_mean(role, ROLES) or f"With --boxes, name the column for one of {', '.join(ROLES)}."
                raise Error(f"--columns names {role!r}, which boxes do not have", hint=hint)
        self._fields = [Field(role, self._column(role, request), kind) for role, kind in ROLES.items()]
        if unused := set(table.columns) - {table.columns[field.column] for field in self._fields}:
            findings.warnings.append(f"the layout has no place for the columns {', '.join(map(repr, sorted(unused)))}")
        findings.classes = self._class_ids(self._survey(), labels, is_given=request.label_map is not None)
        findings.types.update(_LAYOUT)
        self._outside = 0

    def incoming(self) -> Incoming:
        return Incoming.of_rows(_LAYOUT, self._rows())

    def _column(self, role: str, request: Request) -> int:
        headings = set(map(fold, self._table.columns))
        found = next((name for name in (role, *_OTHER_NAMES.get(role, ())) if name in headings), role)
        try:
            return self._table.column(request.columns.get(role, found))
        except Error as error:
            error.hint = f"{error.hint} Name it with --columns {role}=COLUMN."
            raise

    def _survey(self) -> dict[str, int]:
        """Refuse what is wrong with the whole table. Returns the row in which each class first appears."""
        first_rows: dict[bytes, int] = {}
        has_pixels = has_fractions = False
        for numbers, cells in read_rows(self._table, self._fields, type_hint=False):
            for number, *row in zip(numbers, *cells, strict=True):
                if list in map(type, row):
                    raise self._in_row(number, Error("a cell holds a list", hint="Give each box a row of its own."))
                _, width, height, name, *box = row
                if name:
                    first_rows.setdefault(name, number)
                if None not in box:
                    has_pixels = has_pixels or max(box) > _LARGEST_FRACTION
                    has_fractions = has_fractions or (width, height) != (1, 1)
        if has_fractions and not has_pixels:
            raise Error(
                "the corners are all within 0..1, so they are fractions of the size and not pixels",
                hint="Multiply xmin and xmax by the width, and ymin and ymax by the height.",
                path=self._table.path,
            )
        return {name.decode(errors="replace"): number for name, number in first_rows.items()}

    def _class_ids(self, first_rows: dict[str, int], labels: MapFile, is_given: bool) -> dict[str, int]:
        known = labels.read()
        if twins := second_spelling(first_rows, known.ids):
            name, other = twins
            place = f"row {first_rows[other]}" if other in first_rows else labels.path
            error = Error(
                f"the class {name!r} differs from {other!r} in {place} only in case or spaces",
                hint="Spell them alike. If they are two classes, list both in a --label-map file.",
            )
            raise self._in_row(first_rows[name], error)
        ids = labels.ids_for(first_rows, known)
        for name, number in first_rows.items():
            if name not in ids:
                error = unknown_class(name, ids, labels.path)
                if not is_given:
                    error.hint = f"{error.hint} Or add --force, which gives new classes the next ids."
                raise self._in_row(number, error)
        return ids

    def _rows(self) -> Iterator[list[Any]]:
        runs = read_rows(self._table, self._fields, type_hint=False)
        images = groups(runs, 0, self._table.columns[self._fields[0].column], self._table.path)
        for group in self._embedder.fetching(images, lambda group: [_image_of(group)]):
            try:
                yield self._features(group)
            except BadRow as error:
                self._findings.reject(error)
        if self._outside:
            count = plural(self._outside, "object")
            self._findings.warnings.append(f"the box of {count} reaches outside its image; see `tfredit boxes clip`")

    def _features(self, group: list[Row]) -> list[Any]:
        """In the order of the layout."""
        first, (filename, width, height, *_) = group[0]
        for number, row in group:
            if problem := _problem(row, group[0]):
                raise self._in_row(number, BadRow(problem, hint="Correct the row."))
        try:
            image = self._embedder.read(_image_of(group))
        except Error as error:
            raise self._in_row(first, error) from None
        if (size := image_size(image)) and size != (width, height):
            raise self._in_row(first, _wrong_size(os.fsdecode(filename), (width, height), size))
        objects = [row[3:] for _, row in group if row[3]]
        self._outside += sum(min(box) < 0 or box[2] > width or box[3] > height for _, *box in objects)
        edges = [[each[at] / extent for each in objects] for at, extent in enumerate((width, height) * 2, 1)]
        names = [each[0] for each in objects]
        ids = [self._findings.classes[name.decode(errors="replace")] for name in names]
        format = (image_format(image) or "").lower().encode()
        return [filename, filename, format, width, height, *edges, names, ids, image]

    def _in_row(self, number: int, error: Error) -> Error:
        error.message = f"row {number}: {error.message}"
        return error.at(self._table.path)


def _image_of(group: list[Row]) -> File:
    _, (filename, *_) = group[0]
    return File(os.fsdecode(filename))


def _wrong_size(name: str, stated: tuple[int, int], size: tuple[int, int]) -> BadRow:
    hint = "Give the image's own width and height, and the corners in its pixels."
    if stated == size[::-1]:
        hint += " If an EXIF tag turns it, save it upright instead: TensorFlow ignores that tag."
    return BadRow(f"the table says {stated[0]}×{stated[1]}, but {name!r} is {size[0]}×{size[1]}", hint=hint)


def _problem(row: tuple[Any, ...], first: Row) -> str | None:
    """A row with neither class nor corners is fine: it stands for an image with no objects."""
    _, width, height, name, *box = row
    if not all(side is not None and side > 0 for side in (width, height)):
        return "the image needs a width and a height above 0"
    if (width, height) != first[1][1:3]:
        return f"the image is {width}×{height} here, but {first[1][1]}×{first[1][2]} in row {first[0]}"
    if not name and box.count(None) == len(box):
        return None
    if not name or None in box:
        return "a box needs a class and four corners"
    xmin, ymin, xmax, ymax = box
    if not (float("-inf") < xmin <= xmax < float("inf") and float("-inf") < ymin <= ymax < float("inf")):
        return f"this is no box: x goes from {xmin:g} to {xmax:g}, y from {ymin:g} to {ymax:g}"
    return None
