"""What the operations on detection objects have in common: picking objects, and the label map."""

from __future__ import annotations

import copy
import os
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypedDict, Unpack

from tfredit.errors import Error, did_you_mean
from tfredit.kernel.types import Role, Test
from tfredit.ops.boxes.classes import Classes, class_warnings, holds_for_class, pairs_in
from tfredit.ops.boxes.view import Ending, Frame, ObjectView, full_name
from tfredit.ops.interfaces import Concludes, DependsOnPlan, Findings, SavesFiles, SeeksTexts
from tfredit.ops.operation import Operation, Verdict
from tfredit.ops.options import Options
from tfredit.ops.where import call, sought_in
from tfredit.records.boxes import CLASS_ID, CLASS_TEXT, OBJECT_PREFIX, objects_in
from tfredit.records.census import names_in
from tfredit.records.draft import Draft
from tfredit.records.names import Pattern
from tfredit.records.record import Record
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


class Change(NamedTuple):
    """What an operation wants for one image. `classes` has the (text, id) asked for, by object; None: as it is."""

    matched: bool
    removed: Collection[int] = ()
    classes: Mapping[int, tuple[Any, Any]] = {}
    notes: Sequence[Hashable] = ()


class BoxOperation(Operation, Concludes, DependsOnPlan, SavesFiles, SeeksTexts):
    """`where` picks objects. A function gets a Record in which the lists hold just one object."""

    changes_classes = False

    def __init__(
        self,
        *,
        prefix: str = OBJECT_PREFIX,
        label_map: Path | None = None,
        compact: bool = False,
        save_label_map: Path | None = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        if not isinstance(prefix, str) or not prefix or "*" in prefix:
            raise Error(f"{prefix!r} is not a prefix", hint=f"Give the start of the names, such as {OBJECT_PREFIX}.")
        self.prefix, self.compact = prefix + "/" * prefix[-1].isalnum(), compact
        self.label_map, self.save_label_map = (
            None if path is None else os.fspath(path) for path in (label_map, save_label_map)
        )
        self.classes: Classes | None = None
        self._earlier: BoxOperation | None = None
        self._is_saved = self.save_label_map is not None
        self._is_narrowed = False
        self._known: frozenset[str] = frozenset()
        self._meanings: dict[str, str] = {}

    @staticmethod
    def recipe_options(step: RecipeStep) -> BoxOptions:
        return {
            **step.options(),
            "prefix": step.text("prefix") or OBJECT_PREFIX,
            "label_map": step.path("label_map"),
            "compact": step.flag("compact"),
            "save_label_map": step.path("save_label_map"),
        }

    def change(self, frame: Frame, views: Mapping[int, ObjectView]) -> Change:
        """Edit the picked objects, but for removals and classes, which are left to the caller."""
        raise NotImplementedError

    def class_ids(self, old: LabelMap) -> Mapping[str, int]:
        """The classes after the operation. They follow from the map alone, so every split gets the same."""
        return old.ids

    def sought(self) -> list[tuple[str, bytes]]:
        return [(full_name(name, self._known, self.prefix), text) for name, text in sought_in(self.where)]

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
        bound = super().bound(types, common_kinds)
        old = self._old_map()
        bound._earlier, bound._meanings = None, {}
        bound._known = frozenset([*common_kinds, *([self.prefix + CLASS_TEXT, self.prefix + CLASS_ID] if old else [])])
        if old is None:
            if self.compact or self.save_label_map is not None:
                option = "--compact" if self.compact else "--save-label-map"
                raise Error(f"{option} needs a label map to start from", hint="Add --label-map FILE.")
            return bound
        bound.classes = Classes(old, bound.class_ids(old), self.compact)
        if not bound.classes.new.ids and self._is_saved:
            raise Error("the edit would remove every class of the label map", hint="Check the condition.")
        if not self._is_saved and (self.compact or bound.classes.outdates_file() is not None):
            name = bound.classes.outdates_file() or ""
            cause = "--compact changes the label map" if self.compact else f"the class {name!r} is not in the label map"
            similar = None if self.compact else did_you_mean(name, old.ids)
            raise Error(cause, hint=f"{similar or ''} Add --save-label-map FILE to write the new map.".lstrip())
        return bound

    def run(self, draft: Draft) -> Verdict:
        matched = False
        notes: list[Hashable] = []
        for objects in objects_in(draft, self.prefix):
            frame = Frame(draft, objects)
            if self.classes:
                self.classes.fill_in(frame)
            change = self.change(frame, self._picked(frame))
            notes += change.notes
            kept = [number for number in range(frame.count) if number not in change.removed]
            if self.classes:
                for number in kept:
                    notes += self.classes.settle(frame, number, *change.classes.get(number, (None, None)))
            elif self.changes_classes:
                notes += pairs_in(frame, kept)
            frame.remove(change.removed)
            matched |= change.matched
        return Verdict(matched, notes=tuple(dict.fromkeys(notes)))

    def view(self, frame: Frame, number: int) -> ObjectView:
        return ObjectView(frame, number, lambda name: self.resolve(name, frame))

    def resolve(self, name: str, frame: Frame | None = None) -> str:
        """The first records say what a short name means. A list that they lack is looked for in the record."""
        if name not in self._meanings:
            self._meanings[name] = full_name(name, self._known, self.prefix)
        if self._meanings[name] in self._known or frame is None:
            return self._meanings[name]
        return full_name(name, frame.draft.names(), self.prefix)

    def picks_class(self, name: str, number: int) -> bool | None:
        """Whether `where` picks every object of a class, or none. None if that depends on more than the class."""
        if self._is_narrowed:
            return None
        if self.where is None:
            return True
        conditions = self.where.conditions
        verdicts = [holds_for_class(each.holds, name, number, self.prefix, self.resolve) for each in conditions]
        return False if False in verdicts else None if None in verdicts or self.where.functions else True

    def tests(self) -> tuple[Test, ...]:
        return ()

    def writes(self, name: str) -> bool:
        return name.startswith(self.prefix)

    def role(self, name: str) -> Role:
        return Role.VALUE if name.startswith(self.prefix) else super().role(name)

    def required(self) -> Iterable[Pattern]:
        filled_in = (self.prefix + CLASS_TEXT, self.prefix + CLASS_ID) if self.classes else ()
        names = [pattern.text for pattern in super().required() if self.resolve(pattern.text) not in filled_in]
        return [Pattern(f"{self.prefix}*"), *(Ending(name, self.prefix) for name in names)]

    def extra_files(self) -> Mapping[str, bytes]:
        if self.classes is None or self.save_label_map is None:
            return {}
        return {self.save_label_map: encode_text(self.classes.new.to_text())}

    def conclude(self, findings: Findings) -> Iterator[str]:
        text_list = self.prefix + CLASS_TEXT
        if self.classes and text_list not in names_in(findings.before) and not findings.allow_no_match:
            listed = {text for name, text in self.sought() if name == text_list}
            check_spellings("class of the label map", listed, set(map(encode_text, self.classes.old.ids)))
        return class_warnings(findings.notes)

    def _old_map(self) -> LabelMap | None:
        if self._earlier and self._earlier.classes:
            return self._earlier.classes.new
        if self.label_map is None:
            return None
        from tfredit.documents.label_map import read_label_map

        return read_label_map(self.label_map)

    def _picked(self, frame: Frame) -> dict[int, ObjectView]:
        views = {number: self.view(frame, number) for number in range(frame.count)}
        for condition in self.where.conditions if self.where else ():
            views = {number: view for number, view in views.items() if condition.holds(view)}
        for function in self.where.functions if self.where else ():
            views = {number: view for number, view in views.items() if call(function, _alone(frame, number))}
        return views


def _alone(frame: Frame, number: int) -> Record:
    """A copy of the record, with one object left."""
    whole = frame.draft
    draft = Draft(whole.message.SerializeToString())
    draft.file, draft.position, draft.index = whole.file, whole.position, whole.index
    Frame(draft, frame.objects).remove(other for other in range(frame.count) if other != number)
    return Record._of(draft, None)
