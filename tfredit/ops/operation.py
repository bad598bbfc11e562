"""What every operation has in common."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from tfredit.errors import Error
from tfredit.expr import Condition, Formula
from tfredit.kernel.types import Role, Test
from tfredit.ops.options import checked_count, parse_types
from tfredit.ops.where import Where, WhereLike
from tfredit.records.census import Census
from tfredit.records.draft import Draft
from tfredit.records.names import Pattern, exactly
from tfredit.records.values import Kind

if TYPE_CHECKING:
    from tfredit.ops.recipes.step import RecipeStep


class Verdict(NamedTuple):
    """What an operation made of a record.

    `notes` are counted over all records, and `marks` are numbers that it ticks off. Both come back to `conclude`.
    """

    matched: bool
    deleted: bool = False
    notes: tuple[Hashable, ...] = ()
    marks: tuple[int, ...] = ()


MATCHED, UNMATCHED, DELETED = Verdict(True), Verdict(False), Verdict(True, deleted=True)


class Findings(NamedTuple):
    """What a whole pass showed, for one operation."""

    notes: Counter[Hashable]
    before: Census
    after: Census  # exact for the features that the plan writes
    changed: Collection[str]  # the features that any step changed
    deleted: int  # by this operation
    marks: Collection[int]
    allow_no_match: bool  # for this operation, or for the whole edit
    near_misses: Callable[[Sequence[tuple[str, bytes]]], list[str]]  # searches the input again, for a hint


class Operation:
    """A validated, picklable value that edits one record at a time, and knows nothing of files or threads.

    Unless it `runs_python`, `apply` must be a pure function of the features that have a `role`, and of the places that
    its `expressions` read: the engine shows it nothing else, and calls it once for all records that look alike.
    """

    verb: ClassVar[str]
    edits_features: ClassVar[bool] = True

    def __init__(
        self,
        *,
        where: WhereLike = None,
        expect: int | None = None,
        allow_no_match: bool = False,
        types: Mapping[str, str] | None = None,
    ) -> None:
        self.where = Where.of(where)
        self.expect = checked_count(expect)
        self.allow_no_match = allow_no_match
        self.types = parse_types(types)  # chosen by the user
        self.common_kinds: Mapping[str, Kind] = {}  # seen in the first records

    def __repr__(self) -> str:
        return f"<ops.{type(self).__name__}>"

    @classmethod
    def from_recipe(cls, step: RecipeStep) -> Self:
        raise NotImplementedError

    def run(self, draft: Draft) -> Verdict:
        return self.apply(draft) if self.where is None or self.where.holds(draft) else UNMATCHED

    def apply(self, draft: Draft) -> Verdict:
        """Edit a record that `where` has picked. It has matched if there was anything in it to work on."""
        raise NotImplementedError

    def among(self, earlier: Sequence[Operation], later: Sequence[Operation], narrowed: bool) -> Self:
        """This operation in a plan. `earlier` steps are bound; a `narrowed` plan shows it only some records."""
        return self

    def bound(self, types: Mapping[str, Kind], common_kinds: Mapping[str, Kind]) -> Self:
        """This operation for one input."""
        bound = copy.copy(self)
        bound.types = {name: kind for name, kind in types.items() if self.writes(name)} | self.types
        bound.common_kinds = common_kinds
        return bound

    def runs_python(self) -> bool:
        """Whether it calls a user's function, which needs every record, whole."""
        return self.where is not None and bool(self.where.functions)

    def expressions(self) -> list[Condition | Formula]:
        return list(self.where.conditions) if self.where else []

    def tests(self) -> tuple[Test, ...]:
        """A record that these rule out is left alone, without an error."""
        return self.where.tests if self.where else ()

    def writes(self, name: str) -> bool:
        """Whether it may give this feature new values."""
        return False

    def role(self, name: str) -> Role:
        """How much of this feature it needs to see."""
        is_read = any(name in expression.reads for expression in self.expressions())
        return Role.VALUE if is_read or self.writes(name) else Role.ABSENT

    def new_name(self, name: str) -> str:
        return name

    def names_after(self, names: set[str]) -> set[str]:
        """Which of `names` a record can still have after this step, and what they may have become."""
        return names

    def required(self) -> Iterable[Pattern]:
        """The features that some record must have, or the user has mistyped one."""
        return [exactly(name) for expression in self.expressions() for name in sorted(expression.reads)]

    def extra_files(self) -> Mapping[str, bytes]:
        """The content of files to commit with the edit, by path."""
        return {}

    def conclude(self, findings: Findings) -> Iterator[str]:
        """The warnings after a whole pass. An Error from here stops the commit."""
        return iter(())

    def sought(self) -> list[tuple[str, bytes]]:
        """(feature, text) for what it looks for, to suggest near misses."""
        return [pair for condition in (self.where.conditions if self.where else ()) for pair in condition.sought]

    def why_no_match(self) -> str | None:
        """What to add to "no record matches", if `where` may not be the reason."""
        return None


def as_pairs(pairs: object, what: str) -> list[tuple[Any, Any]]:
    """The items of a mapping or a list of pairs, of which there must be some. `what` shows an example."""
    items = list(pairs.items() if isinstance(pairs, Mapping) else pairs if isinstance(pairs, list) else ())
    if not items or not all(isinstance(item, tuple) and len(item) == 2 for item in items):
        raise Error(f"expected a mapping such as {what}, not {pairs!r:.60}")
    return items
