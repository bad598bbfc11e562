"""Picking records, by expressions or by Python functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Any, TypeAlias

from tfredit.errors import Error
from tfredit.expr import Condition
from tfredit.expr.operands import Source
from tfredit.kernel.types import Test
from tfredit.ops.missing import RemovedForLack
from tfredit.records.descriptions import Descriptions
from tfredit.records.draft import Draft
from tfredit.records.python.live_list import LiveList
from tfredit.records.python.record import Record

if TYPE_CHECKING:
    from tfredit.columns.draft import ColumnDraft
    from tfredit.columns.lists import Mask

_Part: TypeAlias = str | Condition | Callable[[Record], object]
WhereLike: TypeAlias = _Part | Sequence[_Part] | None


class Where:
    """Conditions that must all hold. Expressions are tried before functions."""

    def __init__(self, parts: Sequence[_Part], descriptions: Descriptions | None = None) -> None:
        self._descriptions = descriptions
        texts = [part for part in parts if isinstance(part, str)]
        self.conditions = [Condition(*texts)] if texts else []
        self.conditions += [part for part in parts if isinstance(part, Condition)]
        self.functions = [part for part in parts if not isinstance(part, str | Condition)]
        self.may_pick_for_lack = any(condition.negative_tests[True] for condition in self.conditions)
        if not all(map(callable, self.functions)):
            raise Error(f"where is an expression or a function of a Record, not {self.functions[0]!r:.60}")

    @classmethod
    def of(cls, where: WhereLike) -> Where | None:
        parts: Any = [] if where is None else where if isinstance(where, list | tuple) else [where]
        return cls(parts) if parts else None

    def described(self, descriptions: Descriptions) -> Where:
        conditions = [condition.described(descriptions) for condition in self.conditions]
        return Where([*conditions, *self.functions], descriptions)

    def __str__(self) -> str:
        return " and ".join([condition.text for condition in self.conditions] + ["a function"] * len(self.functions))

    @property
    def tests(self) -> tuple[Test, ...]:
        return self.conditions[0].tests if self.conditions else ()

    def holds(self, draft: Draft) -> bool:
        for condition in self.conditions:
            if not condition.holds(draft):
                return False
        return not self.functions or all(
            _ask(each, Record._of(draft, None, self._descriptions)) for each in self.functions
        )

    def undecided(self, source: Source) -> bool:
        """For a record that it does not pick: whether that is only because a feature is missing."""
        failed = self._failed(source)
        return bool(failed) and all(condition.undecided(source) for condition in failed)

    def removed_for_lack(self, source: Source, is_picked: bool) -> tuple[RemovedForLack, ...]:
        """For a record that is to be removed: a note, if that hangs on a negative test of a missing feature."""
        notes: tuple[RemovedForLack, ...] = ()
        for condition in self.conditions if is_picked else self._failed(source):
            if test := condition.negative_tests[is_picked].open_test(source):
                notes = notes or (RemovedForLack(*test, is_picked),)
            elif not is_picked:
                return ()
        return notes

    def holds_in(self, records: ColumnDraft) -> Mask:
        holds = self.conditions[0].holds_in(records)
        for condition in self.conditions[1:]:
            holds = holds.copy()
            holds[holds] = condition.holds_in(records.only(holds))
        return holds

    def undecided_in(self, records: ColumnDraft) -> Mask:
        """`undecided` for many records."""
        undecided = records.everywhere()
        for condition in self.conditions:
            holds = condition.holds_in(records) if len(self.conditions) > 1 else False
            undecided &= condition.undecided_in(records) | holds
        return undecided

    def hangs_on_lack(self, records: ColumnDraft, is_picked: bool) -> Mask:
        """Where `removed_for_lack` may have a note."""
        return reduce(or_, (condition.negative_tests[is_picked].open_in(records) for condition in self.conditions))

    def _failed(self, source: Source) -> list[Condition]:
        """The conditions that do not hold, for a record that it does not pick."""
        if len(self.conditions) == 1 and not self.functions:
            return self.conditions
        return [condition for condition in self.conditions if not condition.holds(source)]


def sought_in(where: Where | None) -> list[tuple[str, bytes]]:
    """(feature, text) for what its conditions look for."""
    return [pair for condition in (where.conditions if where else ()) for pair in condition.sought]


def _ask(function: Callable[[Record], object], record: Record) -> bool:
    answer = call(function, record)
    if isinstance(answer, LiveList):  # [0] is true
        raise Error("the condition returned a feature's list", hint="Return its first value, [0], or test its len().")
    return bool(answer)


def call(function: Callable[[Any], object], argument: object) -> object:
    """Call a user's function. What it raises becomes the cause of an Error, to which the record's place is added."""
    try:
        return function(argument)
    except Error:
        raise
    except Exception as error:
        name = getattr(function, "__name__", "the function")
        raise Error(f"{name} raised {type(error).__name__}: {error}") from error
