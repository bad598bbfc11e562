"""What the operations on detection objects have in common: the label map, and the classes that follow it."""

from __future__ import annotations

import copy
import os
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, TypedDict

from tfredit.errors import Error, did_you_mean
from tfredit.ops.boxes.classes import CLASS_KINDS, Classes, class_warnings, holds_for_class, pairs_in
from tfredit.ops.boxes.image_classes import ImageClasses, check_merges, is_image_level
from tfredit.ops.interfaces import DependsOnPlan, Findings, SavesFiles
from tfredit.ops.items.operation import ItemEdit, ItemOperation
from tfredit.ops.operation import Operation, Verdict
from tfredit.ops.options import Options
from tfredit.records.census import names_in
from tfredit.records.draft import Draft
from tfredit.records.items.boxes import CLASS_TEXT, OBJECT_PREFIX, Objects, class_name, objects_in
from tfredit.records.names import Pattern
from tfredit.records.spelling import check_spellings
from tfredit.records.values import Kind, encode_text

if TYPE_CHECKING:
    from tfredit.documents.label_map import LabelMap
    from tfredit.ops.recipes.step import RecipeStep

Path = str | os.PathLike[str]


class MapOptions(TypedDict, total=False):
    prefix: str
    label_map: Path | None
    compact: bool
    save_label_map: Path | None


class BoxOptions(MapOptions, Options, total=False):
    pass


class BoxOperation(ItemOperation, DependsOnPlan, SavesFiles):
    noun = Objects.noun
    changes_classes = False

    def __init__(
        self,
        *,
        prefix: str = OBJECT_PREFIX,
        label_map: Path | None = None,
        compact: bool = False,
        save_label_map: Path | None = None,
        **options: Any,
    ) -> None:
        super().__init__(prefix=prefix or "", **options)
        self.compact = compact
        self.label_map, self.save_label_map = (
            None if path is None else os.fspath(path) for path in (label_map, save_label_map)
        )
        self.classes: Classes | None = None
        self._image_classes: ImageClasses | None = None
        self._earlier: BoxOperation | None = None
        self._is_saved = self.save_label_map is not None
        self._is_narrowed = False

    @classmethod
    def recipe_options(cls, step: RecipeStep) -> dict[str, Any]:
        return super().recipe_options(step) | {
            "label_map": step.path("label_map"),
            "compact": step.flag("compact"),
            "save_label_map": step.path("save_label_map"),
        }

    def class_ids(self, old: LabelMap) -> Mapping[str, int]:
        """The classes after the operation. They follow from the map alone, so every split gets the same."""
        return old.classes

    def class_moves(self, old: LabelMap | None) -> Mapping[Any, Any]:
        """What each class that is relabelled as a whole becomes: by name, or without a map by text and by id."""
        return {}

    def among(self, earlier: Sequence[Operation], later: Sequence[Operation], narrowed: bool) -> Self:
        """In a plan, the label map passes from step to step."""
        if narrowed and self.compact:
            hint = "Move the condition into the steps of the recipe."
            raise Error("--compact must see every record, so the whole edit cannot have a --where", hint=hint)
        placed = copy.copy(self)
        placed._is_narrowed = narrowed
        before, after = (
            [step for step in steps if isinstance(step, BoxOperation) and step.prefix == self.prefix]
            for steps in (earlier, later)
        )
        paths = {os.path.normpath(path) for step in before for path in (step.label_map, step.save_label_map) if path}
        if before and (self.label_map is None or os.path.normpath(self.label_map) in paths):
            placed._earlier = before[-1]
        placed._is_saved |= any(step.save_label_map for step in after)
        return placed

    def bound(self, types: Mapping[str, Kind], common_kinds: Mapping[str, Kind]) -> Self:
        old = self._old_map()
        implied = {self.prefix + name: kind for name, kind in CLASS_KINDS.items() if old}
        bound = super().bound(types, {**implied, **common_kinds})
        bound._earlier = None
        if old is None:
            if self.compact or self.save_label_map is not None:
                option = "--compact" if self.compact else "--save-label-map"
                raise Error(f"{option} needs a label map to start from", hint="Add --label-map FILE.")
            bound._image_classes = ImageClasses(moves) if (moves := bound.class_moves(None)) else None
            return bound
        bound.classes = Classes(old, bound.class_ids(old), self.compact, bound._named_classes())
        bound._image_classes = ImageClasses.of_maps(bound.classes, bound.class_moves(old), self._is_saved)
        if not bound.classes.new.ids and self._is_saved:
            raise Error("the edit would remove every class of the label map", hint="Check the condition.")
        if not self._is_saved and (self.compact or bound.classes.outdates_file() is not None):
            name = bound.classes.outdates_file() or ""
            cause = "--compact changes the label map" if self.compact else f"the class {name!r} is not in the label map"
            similar = None if self.compact else did_you_mean(name, old.ids)
            raise Error(cause, hint=f"{similar or ''} Add --save-label-map FILE to write the new map.".lstrip())
        return bound

    def items_in(self, draft: Draft) -> Sequence[Objects]:
        images = objects_in(draft, self.prefix)
        if self.classes:
            for objects in images:
                self.classes.fill_in(objects)
        return images

    def settle(self, items: Objects, change: ItemEdit) -> ItemEdit:
        if self.classes:
            return self.classes.settle(items, change)
        return change._replace(notes=[*change.notes, *pairs_in(items, change)]) if self.changes_classes else change

    def run(self, draft: Draft) -> Verdict:
        if not self._image_classes or self.prefix != OBJECT_PREFIX:
            return super().run(draft)
        doubts, verdict = self._image_classes.doubts(draft), super().run(draft)
        self._image_classes.follow(draft)
        return verdict._replace(notes=verdict.notes + doubts)

    def picks_all(self) -> bool:
        return self.where is None and not self._is_narrowed

    def picks_class(self, old: LabelMap, name: str) -> bool | None:
        """Whether `where` picks every object of a class, or none. None if that depends on more than the class."""
        if self.where is None or self._is_narrowed:
            return self.picks_all() or None
        spellings, named = old.spellings(name), self._named_classes()
        found = set()
        for text in [each for each in spellings if each in named] or spellings:
            place = text, old.classes[name], self.prefix, self.resolve
            verdicts = [holds_for_class(each.holds, *place) for each in self.where.conditions]
            found.add(False if False in verdicts else None if None in verdicts or self.where.functions else True)
        return found.pop() if len(found) == 1 else None

    def writes(self, name: str) -> bool:
        follows = self._image_classes is not None and self.prefix == OBJECT_PREFIX and is_image_level(name)
        return follows or name.startswith(self.prefix) or super().writes(name)

    def required(self) -> Iterable[Pattern]:
        implied = [self.prefix + name for name in CLASS_KINDS if self.classes]
        read = [pattern for pattern in super().required() if self.resolve(pattern.text) not in implied]
        return [Pattern(f"{self.prefix}*"), *read]

    def extra_files(self) -> Mapping[str, bytes]:
        if self.classes is None or self.save_label_map is None:
            return {}
        return {self.save_label_map: encode_text(self.classes.new.to_text())}

    def map_after(self, label_map: LabelMap, notes: Collection[Hashable]) -> LabelMap:
        """What its own label map makes of one that was true before, by the notes of a whole pass."""
        return self.classes.map_after(label_map, notes, self._is_saved) if self.classes else label_map

    def conclude(self, findings: Findings) -> Iterator[str]:
        text_list = self.prefix + CLASS_TEXT
        if self.classes and text_list not in names_in(findings.before) and not findings.allow_no_match:
            listed = {text for name, text in self.sought() if name == text_list}
            check_spellings("class of the label map", listed, set(map(encode_text, self.classes.old.ids)))
        check_merges(findings.notes)
        yield from class_warnings(findings.notes)
        yield from super().conclude(findings)

    def _named_classes(self) -> set[str]:
        sought = ItemOperation.sought(self)
        return {class_name(text) for name, text in sought if name == self.prefix + CLASS_TEXT}

    def _old_map(self) -> LabelMap | None:
        if self._earlier and self._earlier.classes:
            return self._earlier.classes.new
        if self.label_map is None:
            return None
        from tfredit.documents.label_map import read_label_map

        return read_label_map(self.label_map)
