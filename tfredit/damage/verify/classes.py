"""verify --boxes without a label map: a class with two ids, and an id with two classes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from shlex import quote
from typing import TypeAlias

from tfredit.damage.verify.report import Faults
from tfredit.expr import scanner
from tfredit.ops.boxes.faults import BoxRules, boxes_command
from tfredit.records.display import show_value
from tfredit.records.draft import Draft
from tfredit.records.items.boxes import (
    CLASS_ID,
    CLASS_TEXT,
    class_name,
    objects_in,
)
from tfredit.sidecars.tfds.survey.findings import Location

Class: TypeAlias = tuple[str, bytes, int]  # a prefix, a text and an id


class ClassFindings:
    """The classes of one file: how many objects each has, and where the first is."""

    def __init__(self) -> None:
        self.counts: Counter[Class] = Counter()
        self.firsts: dict[Class, Location] = {}

    def look_at(self, draft: Draft, rules: BoxRules, place: Location) -> None:
        for prefix in rules.prefixes() if rules.label_map is None else ():
            for objects in objects_in(draft, prefix):
                for text, number in zip(objects.column(CLASS_TEXT), objects.column(CLASS_ID), strict=True):
                    if text and isinstance(text, bytes) and isinstance(number, int):
                        self.counts[prefix, text, number] += 1
                        self.firsts.setdefault((prefix, text, number), place)

    def extend(self, later: ClassFindings) -> None:
        self.counts += later.counts
        self.firsts = later.firsts | self.firsts


def conclude_classes(files: Sequence[tuple[ClassFindings, Faults]]) -> None:
    """Without a label map, a class's most common id is taken for right, and an id's most common class."""
    counts = sum((findings.counts for findings, _ in files), Counter[Class]())
    ids: dict[tuple[str, bytes], int] = {}
    texts: dict[tuple[str, int], bytes] = {}
    free = max((number for _, _, number in counts), default=0)
    for (prefix, text, number), count in counts.most_common():
        this = f"{count:,} objects are" if count > 1 else "an object is"
        this += f" {show_value(text)} with the id {number}"
        if (new := ids.setdefault((prefix, text), number)) != number:
            message = f"{this}, but {counts[prefix, text, new]:,} with the id {new}"
        elif (first := texts.setdefault((prefix, number), text)) != text:
            message = f"{this}, which {counts[prefix, first, number]:,} of the class {show_value(first)} have"
            new = free = free + 1
        else:
            continue
        where = f"{CLASS_TEXT} = {scanner.quote(class_name(text))} and {CLASS_ID} = {number}"
        hint = (
            f"`{boxes_command(prefix).format('set')} {CLASS_ID}={new} --where {quote(where)}` gives them the id {new}."
        )
        findings, faults = next(file for file in files if (prefix, text, number) in file[0].firsts)
        faults.add("boxes", message, hint, *findings.firsts[prefix, text, number])
