"""set, for the items of aligned lists."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import chain
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from tfredit.errors import Error, plural
from tfredit.expr import Condition, Formula
from tfredit.ops.interfaces import ChecksConstants, Findings, Redescribes
from tfredit.ops.items.operation import ItemEdit, ItemOperation, Views
from tfredit.ops.items.view import Ending
from tfredit.ops.operation import as_pairs
from tfredit.ops.set.assignments import WHOLE, Assignment
from tfredit.ops.set.constants import check_formulas
from tfredit.ops.set.new_features import LeftAlone, check_inferred, infer
from tfredit.ops.set.parsing import recipe_values
from tfredit.ops.set.sequences import with_new_members
from tfredit.ops.set.targets import described, descriptions_after, stated_kind
from tfredit.records.descriptions import Descriptions
from tfredit.records.items.aligned import Items
from tfredit.records.items.steps import FLAT_VALUES
from tfredit.records.messages import Feature, store, values_of
from tfredit.records.names import Pattern
from tfredit.records.values import Kind, Value, common_kind

if TYPE_CHECKING:
    from tfredit.ops.recipes.step import RecipeStep

Values: TypeAlias = Mapping[str, object] | list[tuple[str, object]]


class Setting(ItemOperation, ChecksConstants, Redescribes):
    """A key of `values` is a list's name or its unique ending. An index picks among the values of each item."""

    def __init__(self, values: Values, **options: Any) -> None:
        super().__init__(**options)
        self.assignments = [Assignment(*pair) for pair in as_pairs(values, "{'weight': 1}")]

    @classmethod
    def from_recipe(cls, step: RecipeStep) -> Self:
        return cls(recipe_values(step), **cls.recipe_options(step))

    def bound(self, types: Mapping[str, Kind], common_kinds: Mapping[str, Kind]) -> Self:
        bound = super().bound(types, common_kinds)
        bound.types = {bound._whole(name): kind for name, kind in bound.types.items()}
        bound.descriptions = with_new_members(self.descriptions, [bound._whole(each.name) for each in self.assignments])
        descriptions = bound.item_descriptions()
        names = {name: bound.resolve(name) for expression in self.expressions() for name in expression.reads}
        kinds = {short: common_kinds[name] for short, name in names.items() if name in common_kinds}
        bound.assignments = [
            described(bound, each, bound._whole(each.name), descriptions, kinds) for each in self.assignments
        ]
        return bound

    def check_constants(self, first_lists: Callable[[str], Iterable[list[Any]]], narrowed: bool) -> None:
        for each in self.assignments:
            if self.types.get(self._whole(each.name)) != "bytes":
                check_formulas(each, lambda name: self.common_kinds.get(self.resolve(name)))

    def descriptions_after(self) -> Descriptions:
        targets = [(self._whole(each.name), each) for each in self.assignments]
        flat = [(name, each) for name, each in targets if not name.endswith(FLAT_VALUES)]
        return descriptions_after(self, flat, self.item_descriptions())

    def replaces(self, items: Items) -> Collection[str]:
        return [self._list_for(each, items) for each in self.assignments if not each.is_partial]

    def change(self, items: Items, picked: Views, others: Views) -> ItemEdit:
        notes: list[Any] = []
        planned: dict[str, tuple[Kind, dict[int, list[Value]]]] = {}
        parts: dict[str, list[object]] = {}
        for each in self.assignments if picked else ():
            name = self._list_for(each, items)
            if any(part == each.part or not (each.is_partial and part is not None) for part in parts.get(name, ())):
                raise Error(f"{name} is set twice", hint="Give it once.")
            parts.setdefault(name, []).append(each.part if each.is_partial else None)
            given = {at: each.formula.values(view) if each.formula else each.constant for at, view in picked.items()}
            found = {at: values for at, values in given.items() if values is not None}
            notes += [LeftAlone(each.target)] * (len(found) < len(given))
            if found:
                chosen = self.types.get(name)
                kind = self.kind_for(items, name, chosen) or stated_kind(each.description)
                kind = kind or infer(self, items.draft, name, common_kind(chain(*found.values())), notes)
                by_item = planned.setdefault(name, (kind, {}))[1]
                for at, values in found.items():
                    old = by_item.get(at) or (items.read(name, at)[1] if items.is_aligned(name) else None)
                    by_item[at] = self._assigned(each, items, kind, old, values)
        return ItemEdit(bool(planned), values=planned, notes=notes)

    def kind_for(self, items: Items, name: str, chosen: Kind | None) -> Kind | None:
        kind = items.kind(name)
        if name in items.sizes and chosen not in (None, kind):
            raise Error(f"{self.verb} cannot change the type of {name}", hint="Use `tfredit retype` first.")
        return chosen or kind

    def expressions(self) -> list[Condition | Formula]:
        return super().expressions() + [each.formula for each in self.assignments if each.formula]

    def writes(self, name: str) -> bool:
        return super().writes(name) or any(name == each.name for each in self.assignments)

    def required(self) -> Iterable[Pattern]:
        return [*super().required(), *(Ending(each.name, self.prefix) for each in self.assignments if each.is_partial)]

    def conclude(self, findings: Findings) -> Iterator[str]:
        yield from super().conclude(findings)
        yield from check_inferred(findings, self.prefix)

    def _whole(self, name: str) -> str:
        """The name of the list, which may be new."""
        name = self.resolve(name)
        return name if name in self.common_kinds else self.prefix + name.removeprefix(self.prefix)

    def _list_for(self, assignment: Assignment, items: Items) -> str:
        name = self.resolve(assignment.name, items.draft)
        if name in items.draft and not items.owns(name):
            hint = "Use `tfredit set` for it, or write more of the list's name."
            raise Error(f"{name} is about the whole record, not about one {self.noun}", hint=hint)
        return name if name in items.lists else self.prefix + name.removeprefix(self.prefix)

    def _assigned(self, each: Assignment, items: Items, kind: Kind, old: list[Any] | None, new: list[Any]) -> list[Any]:
        """The values of one item, as they are stored. `old` is None for a list that is made anew."""
        each = each.onto(old or ())
        description = each.description
        if old is not None and not items.are_feature_lists:
            size = description.step_size if description.is_packed else len(old)
            if isinstance(each.part, int) and size == 1 and None not in (description.shape or ()):
                hint = f"An index picks among the values of each {self.noun}; --where picks the {self.noun}s."
                raise Error(f"cannot set {each.target}: each {self.noun} has just one value of it", hint=hint)
            if not old and not isinstance(each.part, int | tuple) and len(new) == 1:
                return old
            if (
                each.part is WHOLE
                and len(new) == 1
                and size
                and not (description.is_packed and isinstance(new[0], bytes))
            ):
                new = new * size
        if each.is_partial or description.is_packed or items.are_feature_lists:
            store(feature := Feature(), kind, old or ())
            each.put(feature, kind, new)
            new = values_of(feature)
        else:
            new = each.fitted(new, kind)
        if old is not None and len(new) != len(old) and not items.are_feature_lists:
            cause = f"{plural(len(new), 'value')} for one {self.noun}, which has {len(old)}"
            raise Error(
                f"cannot set {each.target}: {cause}", hint=f"Give the values of one {self.noun}; each gets them."
            )
        return new
