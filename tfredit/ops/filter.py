"""filter and delete: removing records."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Self

from tfredit.errors import Error, plural, require
from tfredit.kernel.types import Test
from tfredit.ops.interfaces import Concludes, Findings, RunsOnColumns
from tfredit.ops.operation import DELETED, MATCHED, Operation, Verdict
from tfredit.ops.where import Where, WhereLike
from tfredit.records.draft import Draft
from tfredit.records.items.boxes import OBJECT_PREFIX

if TYPE_CHECKING:
    from tfredit.columns.draft import ColumnDraft
    from tfredit.ops.recipes.step import RecipeStep

_REJECTED = Verdict(False, deleted=True)
_MISSING = "a feature was missing"


class _ByCondition(Operation, RunsOnColumns, Concludes):
    edits_features, changes_count = False, True
    where: Where

    def __init__(
        self,
        where: WhereLike,
        *,
        expect: int | None = None,
        allow_no_match: bool = False,
        as_: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(where=where, expect=expect, allow_no_match=allow_no_match, as_=as_)
        if not self.where:
            raise Error(f"{self.verb} needs a condition", hint=f"For example: tfredit {self.verb} --where label=3")

    @classmethod
    def from_recipe(cls, step: RecipeStep) -> Self:
        where = step.condition(step.argument, step.take("where"))
        return cls(
            where, expect=step.integer("expect"), allow_no_match=step.flag("allow_no_match"), as_=step.pairs("as")
        )

    def conclude(self, findings: Findings) -> Iterator[str]:
        names = sorted(name for each in self.expressions() for name in each.reads if name.startswith(OBJECT_PREFIX))
        if names and findings.deleted:
            yield (
                f"{names[0]} has a value for each object, and {self.verb} removes whole images. "
                f"To remove single objects, use `tfredit boxes {self.verb}`."
            )


class Delete(_ByCondition):
    """Removes the records that match."""

    verb = "delete"

    def apply(self, draft: Draft) -> Verdict:
        notes = self.where.removed_for_lack(draft, True) if self.where.may_pick_for_lack else ()
        return DELETED._replace(notes=notes) if notes else DELETED

    def apply_columns(self, records: ColumnDraft) -> None:
        require(not (self.where.may_pick_for_lack and self.where.hangs_on_lack(records, True).any()))
        records.match()
        records.delete()


class Filter(_ByCondition):
    """Keeps the records that match."""

    verb = "filter"

    def run(self, draft: Draft) -> Verdict:
        if self.where.holds(draft):
            return MATCHED
        if not self.where.undecided(draft):
            return _REJECTED
        return _REJECTED._replace(notes=self.where.removed_for_lack(draft, False) or (_MISSING,))

    def run_columns(self, records: ColumnDraft) -> None:
        holds = self.where.holds_in(records)
        records.only(holds).match()
        if len(rejected := records.only(~holds)):
            self.apply_columns(rejected)

    def apply_columns(self, records: ColumnDraft) -> None:
        """For the records that do not match."""
        records.delete()
        if len(undecided := records.only(self.where.undecided_in(records))):
            require(not self.where.hangs_on_lack(undecided, False).any())
            undecided.note(_MISSING)

    def tests(self) -> tuple[Test, ...]:
        return ()  # it acts on the records that do not match

    def conclude(self, findings: Findings) -> Iterator[str]:
        if count := findings.notes[_MISSING]:
            yield (
                f"{plural(count, 'record')} went only because a feature was missing. "
                "To keep such records, add `or not has(NAME)`."
            )
        yield from super().conclude(findings)
