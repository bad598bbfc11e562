"""What an edit learns from the input's first records, before the pass."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any

from tfredit.columns.batch import Batch
from tfredit.engine.checks.spellings import Spellings
from tfredit.expr import Condition, Formula
from tfredit.expr.expression import Subject
from tfredit.kernel.types import Test
from tfredit.ops.interfaces import ChecksConstants, name_after, sought_by
from tfredit.ops.operation import Operation
from tfredit.ops.where import Where, sought_in
from tfredit.records.census import Census, common_kinds
from tfredit.records.draft import Draft


class FirstLook:
    """`operations` are bound. Each sees the records as earlier ones left them, so only what those keep is judged."""

    def __init__(
        self, operations: Sequence[Operation], where: Where | None, batches: Sequence[Batch], census: Census
    ) -> None:
        self._operations, self._where, self._batches = operations, where, batches
        self._kinds = common_kinds(census)

    def check_constants(self) -> None:
        for number, operation in enumerate(self._operations):
            if isinstance(operation, ChecksConstants):
                operation.check_constants(partial(self._first_lists, number), self._where is not None)

    def spellings(self, is_piped: bool) -> Spellings:
        """The texts that the edit lists, to be looked for unless the first records have them."""
        listed: dict[Subject, set[bytes]] = defaultdict(set)
        wanted: dict[Subject, set[bytes]] = defaultdict(set)
        for subject, texts, must_match in self._lists():
            listed[subject] |= texts
            if must_match:
                wanted[subject] |= texts
        spellings = Spellings(listed, wanted, is_piped)
        batches = self._batches if spellings else ()
        return spellings.without([each for batch in batches for each in spellings.search_all(batch)])

    def _first_lists(self, number: int, name: str) -> Iterator[list[Any]]:
        if source := self._in_input(name, number):
            yield from (draft.read(source)[1] for draft in self._drafts)

    def _lists(self) -> Iterator[tuple[Subject, set[bytes], bool]]:
        if self._where:
            sought = sought_in(self._where)
            yield from self._lists_of(0, sought, self._where.conditions, self._where.tests, may_miss=False)
        for number, operation in enumerate(self._operations):
            tests = operation.where.tests if operation.where else ()
            may_miss = operation.allow_no_match or operation.expect == 0
            yield from self._lists_of(number, sought_by(operation), operation.expressions(), tests, may_miss)

    def _lists_of(
        self,
        number: int,
        sought: Sequence[tuple[str, bytes]],
        expressions: Sequence[Condition | Formula],
        tests: Sequence[Test],
        may_miss: bool,
    ) -> Iterator[tuple[Subject, set[bytes], bool]]:
        by_name: dict[str, set[bytes]] = defaultdict(set)
        for name, text in sought:
            by_name[name].add(text)
        lists = [(Subject(name), texts) for name, texts in by_name.items()]
        for expression in expressions:  # `sought` has only what conditions compare with a feature as it is stored
            lists += [each for each in expression.lists.items() if each[0].functions or isinstance(expression, Formula)]
        for subject, texts in lists:
            source = self._in_input(subject.name, number)
            if source is not None and self._kinds.get(source, "bytes") == "bytes":
                # Without the one text that a test asks for nothing matches, which is refused anyway.
                is_required = len(texts) == 1 and any(
                    test.name == subject.name and test.texts == frozenset(texts) for test in tests
                )
                yield subject._replace(name=source), texts, not (may_miss or is_required)

    def _in_input(self, name: str, number: int) -> str | None:
        """The input's name for the feature that an operation calls `name`; None if it may have been changed."""
        for operation in reversed(self._operations[:number]):
            if operation.writes(name) or operation.is_opaque:
                return None
            sources = [old for old in operation.common_kinds if old != name and name_after(operation, old) == name]
            if not sources and name_after(operation, name) != name and not operation.where:
                return None
            name = sources[0] if sources else name
        return name

    @cached_property
    def _drafts(self) -> list[Draft]:
        return [draft for batch in self._batches for draft in batch.drafts()]
