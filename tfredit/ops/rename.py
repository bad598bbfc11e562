"""rename: giving features other names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Self, Unpack

from tfredit.errors import Error, require
from tfredit.kernel.types import Role
from tfredit.ops.interfaces import RemovesNames, Renames, RunsOnColumns
from tfredit.ops.operation import MATCHED, UNMATCHED, Operation, Verdict, as_pairs
from tfredit.ops.options import Options
from tfredit.records.draft import Draft
from tfredit.records.names import Pattern

if TYPE_CHECKING:
    from tfredit.columns.draft import ColumnDraft
    from tfredit.columns.lists import Mask
    from tfredit.ops.recipes.step import RecipeStep


class Rename(Operation, RunsOnColumns, Renames, RemovesNames):
    """Renames features all at once, so swaps work. Each `*` in an old name carries over to the new one."""

    verb = "rename"

    def __init__(self, names: Mapping[str, str], *, overwrite: bool = False, **options: Unpack[Options]) -> None:
        super().__init__(**options)
        self.pairs = [(Pattern(old), Pattern(new)) for old, new in as_pairs(names, "{'img': 'image'}")]
        self.overwrite = overwrite
        olds = Counter(old.text for old, _ in self.pairs)
        for old, new in self.pairs:
            if len(old.parts) != len(new.parts):
                raise Error(f"{old.text!r} and {new.text!r} need the same number of *", hint="Write 'old/*=new/*'.")
            if olds[old.text] > 1:
                raise Error(f"{old.text!r} is renamed twice", hint="To copy a feature, use `tfredit set copy:=name`.")
        self._plain = {old.text: new.text for old, new in self.pairs if len(old.parts) == 1}
        self._wild = [(old, new) for old, new in self.pairs if len(old.parts) > 1]
        self._plain_names = {*self._plain, *self._plain.values()}

    @classmethod
    def from_recipe(cls, step: RecipeStep) -> Self:
        return cls(step.text_pairs(), overwrite=step.flag("overwrite"), **step.options())

    def apply(self, draft: Draft) -> Verdict:
        matches = {name: new for name in draft.names() if (new := self._match(name)) is not None}
        moves = {old: new for old, new in matches.items() if old != new}
        taken: dict[str, str] = {}
        for old, new in moves.items():
            if taken.setdefault(new, old) != old:
                raise Error(f"both {taken[new]!r} and {old!r} would become {new!r}", hint="Rename or drop one first.")
            if new in draft and new not in moves:
                if not self.overwrite:
                    raise Error(f"cannot rename {old!r}: {new!r} exists already", hint="Add --overwrite to replace it.")
                draft.remove(new)
        draft.rename(moves)
        return MATCHED if matches else UNMATCHED

    def apply_columns(self, records: ColumnDraft) -> None:
        matches = {name: new for name in records.names() if (new := self._match(name)) is not None}
        moves = {old: new for old, new in matches.items() if old != new}
        for old in matches:
            records.only(records.has(old)).match()
        arriving: dict[str, Mask] = {}
        for old, new in moves.items():
            has = records.has(old)
            require(not (has & arriving.get(new, False)).any())
            arriving[new] = has | arriving.get(new, False)
            if new not in moves and len(clashing := records.only(has & records.has(new))):
                require(self.overwrite)
                clashing.remove(new)
        records.rename(moves)

    def role(self, name: str) -> Role:
        is_involved = name in self._plain_names or any(
            each.match(name) is not None for pair in self._wild for each in pair
        )
        return max(super().role(name), Role.PLACEHOLDER if is_involved else Role.ABSENT)

    def new_name(self, name: str) -> str:
        new = self._match(name)
        return name if new is None else new

    def names_after(self, names: set[str]) -> set[str]:
        return set(map(self.new_name, names)) | (names if self.where else set())

    def required(self) -> Iterable[Pattern]:
        return [*super().required(), *(old for old, _ in self.pairs)]

    def _match(self, name: str) -> str | None:
        if name in self._plain:
            return self._plain[name]
        return next((new.fill(stars) for old, new in self._wild if (stars := old.match(name)) is not None), None)
