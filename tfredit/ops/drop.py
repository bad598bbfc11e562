"""drop and keep: removing features."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Self, Unpack

from tfredit.errors import Error
from tfredit.kernel.types import Role
from tfredit.ops.interfaces import RemovesNames, RunsOnColumns
from tfredit.ops.operation import MATCHED, UNMATCHED, Operation, Verdict
from tfredit.ops.options import Options
from tfredit.records.draft import Draft
from tfredit.records.names import Names, Pattern

if TYPE_CHECKING:
    from tfredit.columns.draft import ColumnDraft
    from tfredit.ops.recipes.step import RecipeStep


class _Removal(Operation, RunsOnColumns, RemovesNames):
    def __init__(self, *names: str | Iterable[str], **options: Unpack[Options]) -> None:
        super().__init__(**options)
        self.names = Names(*names)
        if not self.names.patterns:
            raise Error(f"{self.verb} needs the name of a feature")

    @classmethod
    def from_recipe(cls, step: RecipeStep) -> Self:
        return cls(step.names(), **step.options())

    def removes(self, name: str) -> bool:
        raise NotImplementedError

    def remove_from(self, draft: Draft) -> bool:
        doomed = [name for name in draft.names() if self.removes(name)]
        for name in doomed:
            draft.remove(name)
        return bool(doomed)

    def apply_columns(self, records: ColumnDraft) -> None:
        for name in filter(self.removes, records.names()):
            having = records.only(records.has(name))
            having.remove(name)
            having.match()

    def role(self, name: str) -> Role:
        return max(super().role(name), Role.PLACEHOLDER if self.removes(name) else Role.ABSENT)

    def names_after(self, names: set[str]) -> set[str]:
        return {name for name in names if self.where or not self.removes(name)}

    def required(self) -> Iterable[Pattern]:
        return [*super().required(), *self.names.patterns]


class Drop(_Removal):
    """Removes these features. A `*` stands for any run of characters."""

    verb = "drop"

    def removes(self, name: str) -> bool:
        return name in self.names

    def apply(self, draft: Draft) -> Verdict:
        return MATCHED if self.remove_from(draft) else UNMATCHED


class Keep(_Removal):
    """Removes all features but these."""

    verb = "keep"

    def removes(self, name: str) -> bool:
        return name not in self.names

    def apply(self, draft: Draft) -> Verdict:
        self.remove_from(draft)
        return MATCHED

    def apply_columns(self, records: ColumnDraft) -> None:
        super().apply_columns(records)
        records.match()
