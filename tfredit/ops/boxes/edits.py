"""boxes: editing the objects of detection records, across their parallel lists."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self, Unpack

from tfredit.errors import Error, plural
from tfredit.ops.boxes.base import BoxOperation, Change, MapOptions
from tfredit.ops.boxes.view import Frame, ObjectView
from tfredit.ops.interfaces import ExplainsNoMatch, Findings
from tfredit.ops.where import Where, WhereLike
from tfredit.records.boxes import CORNERS, LIKE_PIXELS, PACKED_CORNERS

if TYPE_CHECKING:
    from tfredit.documents.label_map import LabelMap
    from tfredit.ops.recipes.step import RecipeStep

_EMPTIED, _MISSING, _FLATTENED = "no object is left", "a list was missing", "a box has no area"


class _Removal(BoxOperation):
    _removes_picked: bool
    where: Where

    def __init__(
        self,
        where: WhereLike,
        *,
        expect: int | None = None,
        allow_no_match: bool = False,
        **options: Unpack[MapOptions],
    ) -> None:
        super().__init__(where=where, expect=expect, allow_no_match=allow_no_match, **options)
        if Where.of(where) is None:
            raise Error(f"{self.verb} needs a condition", hint=f"For example: tfredit {self.verb} --where text=cat")

    @classmethod
    def from_recipe(cls, step: RecipeStep) -> Self:
        options: Any = cls.recipe_options(step) | {"where": step.condition(step.argument, step.take("where"))}
        if options.pop("types"):
            raise Error(f"{cls.verb} has no key 'type'", hint="Remove it.")
        return cls(**options)

    def change(self, frame: Frame, views: Mapping[int, ObjectView]) -> Change:
        removed = {number for number in range(frame.count) if (number in views) == self._removes_picked}
        notes: list[Hashable] = [_EMPTIED] if removed and len(removed) == frame.count else []
        for view in (views.get(number) or self.view(frame, number) for number in removed):
            if self._removes_picked:
                notes += self.where.removed_for_lack(view, True)
            elif self.where.undecided(view):
                notes += self.where.removed_for_lack(view, False) or [_MISSING]
        return Change(bool(views), removed, notes=notes)

    def class_ids(self, old: LabelMap) -> Mapping[str, int]:
        return {
            name: at for name, at in old.ids.items() if not at or self.picks_class(name, at) != self._removes_picked
        }

    def conclude(self, findings: Findings) -> Iterator[str]:
        yield from super().conclude(findings)
        if count := findings.notes[_MISSING]:
            yield (
                f"in {plural(count, 'record')}, objects went only because a feature was missing. "
                "To keep such objects, add `or not has(NAME)`."
            )
        if count := findings.notes[_EMPTIED]:
            yield (
                f"no object is left in {plural(count, 'record')}. "
                f"`tfredit delete --where 'not has({self.prefix}{CORNERS[1]})'` removes such images."
            )


class BoxesDelete(_Removal):
    """Removes the objects that match."""

    verb = "boxes delete"
    _removes_picked = True


class BoxesFilter(_Removal):
    """Keeps the objects that match."""

    verb = "boxes filter"
    _removes_picked = False


class BoxesClip(BoxOperation, ExplainsNoMatch):
    """Moves the edges of boxes into 0..1."""

    verb = "boxes clip"

    @classmethod
    def from_recipe(cls, step: RecipeStep) -> Self:
        if step.argument is not None:
            step.unfold()
        return cls(**cls.recipe_options(step))

    def change(self, frame: Frame, views: Mapping[int, ObjectView]) -> Change:
        names = [name for name in (*CORNERS, PACKED_CORNERS) if name in frame.values] if views else []
        boxes = [box for number, box in enumerate(frame.objects.boxes()) if number in views]
        if any(frame.kind(name) != "float" for name in names) or any(min(box[2:]) > LIKE_PIXELS for box in boxes):
            raise Error(
                "the boxes are not fractions of the image, so clipping would destroy them",
                hint="Make pixels into fractions first: `tfredit boxes set xmin:='xmin / {image/width}'`, and so on.",
            )
        for name in names:
            for number in views:
                frame.put(name, number, [_clipped(value) for value in frame.values[name][frame.span(name, number)]])
        corners = ([_clipped(value) for value in box] for box in boxes)
        is_flat = any(ymin >= ymax or xmin >= xmax for ymin, xmin, ymax, xmax in corners)
        return Change(bool(names), notes=[_FLATTENED] * is_flat)

    def why_no_match(self) -> str | None:
        return f"has boxes under {self.prefix}bbox"

    def conclude(self, findings: Findings) -> Iterator[str]:
        yield from super().conclude(findings)
        if count := findings.notes[_FLATTENED]:
            yield (
                f"in {plural(count, 'record')} a box has no area. "
                "`tfredit boxes delete --where 'xmin >= xmax or ymin >= ymax'` removes such boxes."
            )


def _clipped(value: float) -> float:
    return 0.0 if value < 0 else 1.0 if value > 1 else value
