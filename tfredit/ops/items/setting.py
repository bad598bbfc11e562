"""set, for the items of aligned lists."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from tfredit.errors import Error, plural
from tfredit.expr import Condition, Formula
from tfredit.ops.assignments import AS_LIST, Assignment
from tfredit.ops.interfaces import Findings
from tfredit.ops.items.operation import Change, ItemOperation, Views
from tfredit.ops.items.view import Ending
from tfredit.ops.operation import as_pairs
from tfredit.ops.set import LeftAlone, check_inferred, infer, recipe_values
from tfredit.records.items import Items
from tfredit.records.names import Pattern
from tfredit.records.values import ConversionError, Kind, Value, fit_all

if TYPE_CHECKING:
    from tfredit.ops.recipes.step import RecipeStep

Values: TypeAlias = Mapping[str, object] | list[tuple[str, object]]


class Setting(ItemOperation):
    """A key of `values` is a list's name or its unique ending. An index picks among the values of each item."""

    def __init__(self, values: Values, **options: Any) -> None:
        super().__init__(**options)
        self.assignments = [Assignment(*pair) for pair in as_pairs(values, "{'weight': 1}")]

    @classmethod
    def from_recipe(cls, step: RecipeStep) -> Self:
        return cls(recipe_values(step), **cls.recipe_options(step))

    def replaces(self, items: Items) -> Collection[str]:
        return [self._list_for(each, items) for each in self.assignments if not each.is_partial]

    def change(self, items: Items, picked: Views, others: Views) -> Change:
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
                chosen = self.types.get(name) or self.types.get(each.name)
                kind = self.kind_for(items, name, chosen) or infer(
                    self, items.draft, name, [value for values in found.values() for value in values], notes
                )
                if kind == "float" and each.loses_whole_part:
                    found = dict.fromkeys(found, each.rounded(chosen))
                by_item = planned.setdefault(name, (kind, {}))[1]
                for at, values in found.items():
                    old = by_item.get(at) or (items.read(name, at)[1] if items.is_aligned(name) else None)
                    by_item[at] = self._placed(each, items, name, old, self._fitted(name, values, kind))
        return Change(bool(planned), values=planned, notes=notes)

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

    def _list_for(self, assignment: Assignment, items: Items) -> str:
        name = self.resolve(assignment.name, items.draft)
        if name in items.lists:
            return name
        if name in items.draft and not items.owns(name):
            hint = "Use `tfredit set` for it, or write more of the list's name."
            raise Error(f"{name} is about the whole record, not about one {self.noun}", hint=hint)
        return self.prefix + name.removeprefix(self.prefix)

    def _fitted(self, name: str, values: list[Any], kind: Kind) -> list[Value]:
        try:
            return fit_all(values, kind)
        except ConversionError as error:
            error.message = f"cannot set {name}: {error.message}"
            error.hint = error.hint or "To change the list's type, use `tfredit retype`."
            raise

    def _placed(self, each: Assignment, items: Items, name: str, old: list[Any] | None, new: list[Any]) -> list[Any]:
        """The values of one item. `old` is None for a list that is made anew."""
        if isinstance(each.part, int):
            if old is None or len(old) < 2 or not -len(old) <= each.part < len(old):
                cause = f"here one {self.noun} has {plural(len(old or ()), 'value')} of {name}"
                hint = f"An index picks among the values of each {self.noun}; --where picks the {self.noun}s."
                raise Error(f"cannot set {each.target}: {cause}", hint=hint)
            if len(new) != 1:
                raise Error(f"cannot set {each.target}: {len(new)} values were computed for 1 place")
            old[each.part] = new[0]
            return old
        if old and len(new) == 1 and each.part != AS_LIST:
            return new * len(old)
        if old is not None and len(new) != len(old) and not items.are_feature_lists:
            cause = f"{plural(len(new), 'value')} for one {self.noun}, which has {len(old)}"
            raise Error(f"cannot set {name}: {cause}", hint=f"Give the values of one {self.noun}; each gets them.")
        return new
