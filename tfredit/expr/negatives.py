"""Negative tests, whose answer for a missing feature is a matter of taste: is a record without `x` one where x != 1?"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from tfredit.expr.compiler import compile_operand, compile_verdict
from tfredit.expr.operands import Source, Truth, combine
from tfredit.expr.scanner import feature_name
from tfredit.expr.tree import And, Call, Comparison, Feature, Node, Not, Or

if TYPE_CHECKING:
    from tfredit.columns.draft import ColumnDraft
    from tfredit.columns.lists import Mask


class OpenTest(NamedTuple):
    """A negative test as it was written, and a feature that it lacked."""

    test: str
    feature: str


class NegativeTests:
    """A condition in which a negative test of a missing feature is unknown. A positive one is false, as always.

    It is asked either about records for which the condition `holds`, or about the others.
    """

    def __init__(self, tree: Node, texts: Mapping[Node, str], holds: bool) -> None:
        self._tree, self._texts = tree, texts
        self._features = {
            test: [(feature, compile_operand(feature, counts_missing=False)) for feature in _compared(test)]
            for test in _tests(tree)
            if (isinstance(test, Not) if holds else _is_negative(test))  # Only `not` is true of a missing feature.
        }
        self._reads = [read for features in self._features.values() for _, read in features]
        self._verdicts = {test: compile_verdict(test) for test in _tests(tree)} if self._reads else {}

    def __bool__(self) -> bool:
        return bool(self._reads)

    def open_test(self, source: Source) -> OpenTest | None:
        """The test that leaves the whole condition open, if one does."""
        for read in self._reads:
            if not read(source)[1]:
                return self._judge(self._tree, source)[1]
        return None

    @cached_property
    def open_in(self) -> Callable[[ColumnDraft], Mask]:
        """Where `open_test` would find one."""
        from tfredit.expr.columnar.negatives import compile_open

        return compile_open(self._tree, {test: [each for each, _ in pairs] for test, pairs in self._features.items()})

    def _judge(self, node: Node, source: Source) -> tuple[Truth, OpenTest | None]:
        if isinstance(node, And | Or):
            verdicts, causes = zip(*(self._judge(child, source) for child in node.children), strict=True)
            verdict = combine(verdicts, decisive=isinstance(node, Or))
            return verdict, next(filter(None, causes)) if verdict is None else None
        verdict = self._verdicts[node](source)
        for feature, read in self._features.get(node, ()) if verdict is None else ():
            if not read(source)[1]:
                item = "" if feature.item is None else f"[{str(feature.item).strip('()')}]"
                return None, OpenTest(self._texts[node], feature_name(feature.name) + item)
        return bool(verdict), None


def _tests(node: Node) -> Iterator[Node]:
    """What `and` and `or` join."""
    if isinstance(node, And | Or):
        for child in node.children:
            yield from _tests(child)
    else:
        yield node


def _is_negative(test: Node) -> bool:
    return any(isinstance(node, Not) or (isinstance(node, Comparison) and node.negated) for node in test.walk())


def _compared(node: Node) -> Iterator[Feature]:
    """The features that can leave `node` open."""
    if isinstance(node, Feature):
        yield node
    elif not (isinstance(node, Call) and node.function == "has"):
        for child in node.children:
            yield from _compared(child)
