"""delete and filter, for the items of aligned lists."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Self

from tfredit.errors import Error, plural
from tfredit.ops.interfaces import Findings
from tfredit.ops.items.operation import ItemEdit, ItemOperation, Views
from tfredit.ops.where import Where
from tfredit.records.items.aligned import Items

if TYPE_CHECKING:
    from tfredit.ops.recipes.step import RecipeStep

EMPTIED, _MISSING = "no item is left", "a list was missing"


class ItemRemoval(ItemOperation):
    removes_picked: ClassVar[bool]
    example: ClassVar[str]  # of a condition
    where: Where

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if not self.where:
            hint = f"For example: tfredit {self.verb} --where {self.example}"
            raise Error(f"{self.verb} needs a condition", hint=hint)

    @classmethod
    def from_recipe(cls, step: RecipeStep) -> Self:
        options = cls.recipe_options(step) | {"where": step.condition(step.argument, step.take("where"))}
        if options.pop("types"):
            raise Error(f"{cls.verb} has no key 'type'", hint="Remove it.")
        return cls(**options)

    def change(self, items: Items, picked: Views, others: Views) -> ItemEdit:
        removed = picked if self.removes_picked else others
        notes: list[Hashable] = [EMPTIED] if removed and len(removed) == items.count else []
        for view in removed.values():
            if self.removes_picked:
                notes += self.where.removed_for_lack(view, True)
            elif self.where.undecided(view):
                notes += self.where.removed_for_lack(view, False) or [_MISSING]
        return ItemEdit(bool(picked), removed.keys(), notes=notes)

    def conclude(self, findings: Findings) -> Iterator[str]:
        yield from super().conclude(findings)
        if count := findings.notes[_MISSING]:
            yield (
                f"in {plural(count, 'record')}, {self.noun}s went only because a feature was missing. "
                f"To keep such {self.noun}s, add `or not has(NAME)`."
            )
