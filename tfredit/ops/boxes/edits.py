"""boxes delete, filter, set and clip."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self, Unpack

from tfredit.errors import Error, plural
from tfredit.ops.boxes.classes import CLASS_KINDS, is_background
from tfredit.ops.boxes.image_classes import OBJECT_IDS, check_renumbered
from tfredit.ops.boxes.operation import BoxOperation, BoxOptions, MapOptions
from tfredit.ops.interfaces import ExplainsNoMatch, Findings
from tfredit.ops.items.operation import ItemEdit, Views
from tfredit.ops.items.removal import EMPTIED, ItemRemoval
from tfredit.ops.items.setting import Setting, Values
from tfredit.ops.where import WhereLike
from tfredit.records.items.aligned import Items
from tfredit.records.items.boxes import (
    CLASS_TEXT,
    CORNERS,
    LIKE_PIXELS,
    PACKED_CORNERS,
    class_name,
)
from tfredit.records.values import Kind, fit

if TYPE_CHECKING:
    from tfredit.documents.label_map import LabelMap
    from tfredit.ops.recipes.step import RecipeStep

_FLATTENED = "a box has no area"


class _BoxRemoval(BoxOperation, ItemRemoval):
    example = "text=cat"

    def __init__(
        self,
        where: WhereLike,
        *,
        expect: int | None = None,
        allow_no_match: bool = False,
        as_: Mapping[str, str] | None = None,
        **options: Unpack[MapOptions],
    ) -> None:
        super().__init__(where=where, expect=expect, allow_no_match=allow_no_match, as_=as_, **options)

    def class_ids(self, old: LabelMap) -> Mapping[str, int]:
        return {
            name: number
            for name, number in old.classes.items()
            if is_background(name, number) or self.picks_class(old, name) != self.removes_picked
        }

    def conclude(self, findings: Findings) -> Iterator[str]:
        yield from super().conclude(findings)
        if count := findings.notes[EMPTIED]:
            yield (
                f"no object is left in {plural(count, 'record')}. "
                f"`tfredit delete --where 'not has({self.prefix}{CORNERS[1]})'` removes such images."
            )


class BoxesDelete(_BoxRemoval):
    """Removes the objects that match."""

    verb = "boxes delete"
    removes_picked = True


class BoxesFilter(_BoxRemoval):
    """Keeps the objects that match."""

    verb = "boxes filter"
    removes_picked = False


class BoxesSet(BoxOperation, Setting):
    """Sets values of the objects that match, all at once. A key is a list's name, or its unique ending."""

    verb = "boxes set"

    def __init__(self, values: Values, **options: Unpack[BoxOptions]) -> None:
        super().__init__(values=values, **options)
        self.changes_classes = any(each.name.endswith(("text", "label")) for each in self.assignments)

    def class_ids(self, old: LabelMap) -> Mapping[str, int]:
        for each in self.assignments:
            if self.resolve(each.name) == self.prefix + CLASS_TEXT and len(each.constant) == 1:
                return {old.name_of(class_name(fit(each.constant[0], "bytes"))): max(old.names) + 1} | old.classes
        return old.classes

    def conclude(self, findings: Findings) -> Iterator[str]:
        formulas = [each.formula for each in self.assignments if each.formula and self.resolve(each.name) == OBJECT_IDS]
        if (
            not self.classes
            and self.picks_all()
            and any(OBJECT_IDS in map(self.resolve, each.reads) for each in formulas)
        ):
            check_renumbered(findings)
        return super().conclude(findings)

    def kind_for(self, items: Items, name: str, chosen: Kind | None) -> Kind | None:
        kind = super().kind_for(items, name, chosen)
        return CLASS_KINDS.get(name.removeprefix(self.prefix), kind) if self.classes else kind


class _Tidying(BoxOperation, ExplainsNoMatch):
    """It takes no argument."""

    def __init__(self, **options: Unpack[BoxOptions]) -> None:
        super().__init__(**options)

    @classmethod
    def from_recipe(cls, step: RecipeStep) -> Self:
        if step.argument is not None:
            step.unfold()
        return cls(**cls.recipe_options(step))


class BoxesClip(_Tidying):
    """Moves the edges of boxes into 0..1."""

    verb = "boxes clip"

    def change(self, items: Any, picked: Views, others: Views) -> ItemEdit:
        names = [self.prefix + name for name in (*CORNERS, PACKED_CORNERS) if name in items.values and picked]
        boxes = [box for number, box in enumerate(items.boxes()) if number in picked]
        if any(items.kind(name) != "float" for name in names) or any(min(box[2:]) > LIKE_PIXELS for box in boxes):
            raise Error(
                "the boxes are not fractions of the image, so clipping would destroy them",
                hint="Make pixels into fractions first: `tfredit boxes set xmin:='xmin / {image/width}'`, and so on.",
            )
        edges: dict[str, tuple[Kind, dict[int, list[float]]]] = {}
        for name in names:
            if any(value < 0 or value > 1 for value in items.values[name.removeprefix(self.prefix)]):
                edges[name] = "float", {at: list(map(_clipped, items.read(name, at)[1])) for at in picked}
        corners = ([_clipped(value) for value in box] for box in boxes)
        is_flat = any(ymin >= ymax or xmin >= xmax for ymin, xmin, ymax, xmax in corners)
        return ItemEdit(bool(names), values=edges, notes=[_FLATTENED] * is_flat)

    def why_no_match(self) -> str | None:
        return f"has boxes under {self.prefix}bbox"

    def conclude(self, findings: Findings) -> Iterator[str]:
        yield from super().conclude(findings)
        if count := findings.notes[_FLATTENED]:
            yield (
                f"in {plural(count, 'record')} a box has no area. "
                "`tfredit boxes delete --where 'xmin >= xmax or ymin >= ymax'` removes such boxes."
            )


class BoxesDedupe(_Tidying):
    """Removes the objects with the box, the class and the mask of an earlier one."""

    verb = "boxes dedupe"

    def change(self, items: Any, picked: Views, others: Views) -> ItemEdit:
        repeats = picked.keys() & items.repeats()
        return ItemEdit(bool(repeats), repeats)

    def why_no_match(self) -> str | None:
        return "has a repeated box"


def _clipped(value: float) -> float:
    return 0.0 if value < 0 else 1.0 if value > 1 else value
