"""The Object Detection layout, from a table with one row for each box."""

from __future__ import annotations

import os
from typing import Any

from tfredit.convert.detection import BOXES
from tfredit.convert.imports.classes import MapFile, second_spelling, spelled_twice
from tfredit.convert.imports.detection.records import OVERSHOOT, DetectionRecords
from tfredit.convert.imports.embedding import Embedder, File
from tfredit.convert.imports.request import Findings, Incoming, Request
from tfredit.convert.imports.roots import BadRow
from tfredit.convert.imports.table.fields import Field, read_rows
from tfredit.convert.imports.table.grouping import Row, groups
from tfredit.errors import Error, did_you_mean, located
from tfredit.records.values import Kind
from tfredit.tables.headers import fold
from tfredit.tables.table import Table

_EDGES = ("xmin", "ymin", "xmax", "ymax")
ROLES: dict[str, Kind] = {"filename": "bytes", "width": "int64", "height": "int64", "class": "bytes"}
ROLES |= dict.fromkeys(_EDGES, "float")
_OTHER_NAMES = {"class": ("classname", "class_name", "label"), "filename": ("file_name",)}


class BoxesImport:
    def __init__(self, table: Table, request: Request, embedder: Embedder, findings: Findings, labels: MapFile) -> None:
        self._table, self._records = table, DetectionRecords(embedder, findings, request.clip)
        for role in request.columns:
            if role not in ROLES:
                hint = did_you_mean(role, ROLES) or f"With --boxes, name the column for one of {', '.join(ROLES)}."
                raise Error(f"--columns names {role!r}, which boxes do not have", hint=hint)
        self._fields = [Field(role, self._column(role, request), kind) for role, kind in ROLES.items()]
        if unused := set(table.columns) - {table.columns[field.column] for field in self._fields}:
            findings.warnings.append(f"the layout has no place for the columns {', '.join(map(repr, sorted(unused)))}")
        findings.classes, findings.label_map = self._class_ids(self._survey(), labels), labels.path

    def incoming(self) -> Incoming:
        runs = read_rows(self._table, self._fields, type_hint=False)
        images = groups(runs, 0, self._table.about(self._fields[0].column))
        return self._records.incoming(BOXES, images, _image_of, self._features)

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
                    with located(f"row {number}", self._table.path):
                        raise Error("a cell holds a list", hint="Give each box a row of its own.")
                _, width, height, name, *box = row
                if name:
                    first_rows.setdefault(name, number)
                if None not in box:
                    has_pixels = has_pixels or max(box) > 1 + OVERSHOOT
                    has_fractions = has_fractions or (width, height) != (1, 1)
        if has_fractions and not has_pixels:
            raise Error(
                "the corners are all within 0..1, so they are fractions of the size and not pixels",
                hint="Multiply xmin and xmax by the width, and ymin and ymax by the height.",
                path=self._table.path,
            )
        return {name.decode(errors="replace"): number for name, number in first_rows.items()}

    def _class_ids(self, first_rows: dict[str, int], labels: MapFile) -> dict[str, int]:
        known = labels.read()
        if twins := second_spelling(first_rows, known.ids):
            name, other = twins
            place = f"row {first_rows[other]}" if other in first_rows else labels.path
            with located(f"row {first_rows[name]}", self._table.path):
                raise spelled_twice(name, other, place)
        ids = labels.ids_for(first_rows, known)
        for name, number in first_rows.items():
            if name not in ids:
                with located(f"row {number}", self._table.path):
                    raise labels.lacks(name, ids)
        return ids

    def _features(self, group: list[Row]) -> dict[str, Any]:
        first, (filename, width, height, *_) = group[0]
        names, boxes = [], []
        for number, row in group:
            with located(f"row {number}", self._table.path):
                if problem := _problem(row, group[0]):
                    raise BadRow(problem, hint="Correct the row.")
                if row[3]:
                    names.append(row[3].decode(errors="replace"))
                    boxes.append(self._records.fractions(row[4:], (width, height)))
        with located(f"row {first}", self._table.path):
            image, size = self._records.read(_image_of(group), (width, height), may_be_turned=bool(boxes))
        return self._records.features(filename, image, size, names, boxes)


def _image_of(group: list[Row]) -> File:
    _, (filename, *_) = group[0]
    return File(os.fsdecode(filename))


def _problem(row: tuple[Any, ...], first: Row) -> str | None:
    """A row with neither class nor corners is fine: it stands for an image with no objects."""
    _, width, height, name, *box = row
    if not all(side is not None and side > 0 for side in (width, height)):
        return "the image needs a width and a height above 0"
    if (width, height) != first[1][1:3]:
        return f"the image is {width}×{height} here, but {first[1][1]}×{first[1][2]} in row {first[0]}"
    if box.count(None) != (0 if name else len(box)):
        return "a box needs a class and four corners"
    return None
