"""What every operation has in common."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from tfredit.errors import Error
from tfredit.expr import Condition, Formula
from tfredit.kernel.types import Role, Test
from tfredit.ops.options import checked_count, parse_types
from tfredit.ops.where import Where, WhereLike
from tfredit.records.descriptions import Descriptions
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


class Operation:
    """A validated, picklable value that edits one record at a time, and knows nothing of files or threads.

    Unless it calls a user's function, `apply` must be a pure function of the features that have a `role`, and of the
    places that its `expressions` read: the engine shows it nothing else, and calls it once for all records that look
    alike. What only some operations do is in `interfaces`.
    """

    verb: ClassVar[str]
    edits_features: ClassVar[bool] = True
    calls_function: ClassVar[bool] = False  # a user's, which needs every record, whole
    changes_count = False  # whether it may remove or add records
    assigns_values: ClassVar[bool] = False  # of the user's choosing, so that classes may change their ids

    def __init__(
        self,
        *,
        where: WhereLike = None,
        expect: int | None = None,
        allow_no_match: bool = False,
        types: Mapping[str, str] | None = None,
        as_: Mapping[str, str] | None = None,
    ) -> None:
        self.where = Where.of(where)
        self.expect = checked_count(expect)
        self.allow_no_match = allow_no_match
        self.types = parse_types(types)  # chosen by the user
        self.common_kinds: Mapping[str, Kind] = {}  # seen in the first records
        self.as_ = dict(as_ or {})  # in a plan, it holds from this operation on
        self.descriptions: Descriptions = {}  # of the features as they reach this operation

    @property
    def is_opaque(self) -> bool:
        """Whether it may change any feature in any way, as a function or a patch may."""
        return self.calls_function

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

    def described(self, descriptions: Descriptions) -> Self:
        """This operation for features that hold such things. It comes before `bound`."""
        described = copy.copy(self)
        described.descriptions = descriptions
        described.where = self.where and self.where.described(descriptions)
        return described

    def bound(self, types: Mapping[str, Kind], common_kinds: Mapping[str, Kind]) -> Self:
        """This operation for one input."""
        bound = copy.copy(self)
        bound.types = {name: kind for name, kind in types.items() if self.writes(name)} | self.types
        bound.common_kinds = common_kinds
        return bound

    def kinds_made(self) -> Mapping[str, Kind]:
        """The types that features are known to have after it, once it is bound."""
        return self.types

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

    def required(self) -> Iterable[Pattern]:
        """The features that some record must have, or the user has mistyped one."""
        return [exactly(name) for expression in self.expressions() for name in sorted(expression.reads)]


def as_pairs(pairs: object, what: str) -> list[tuple[Any, Any]]:
    """The items of a mapping or a list of pairs, of which there must be some. `what` shows an example."""
    items = list(pairs.items() if isinstance(pairs, Mapping) else pairs if isinstance(pairs, list) else ())
    if not items or not all(isinstance(item, tuple) and len(item) == 2 for item in items):
        raise Error(f"expected a mapping such as {what}, not {pairs!r:.60}")
    return items
