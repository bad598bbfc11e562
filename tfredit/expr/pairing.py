"""What an expression does with the single values of its lists."""

from __future__ import annotations

from collections.abc import Iterator

from tfredit.expr.tree import And, Comparison, Feature, Node, Not, Or, is_call, is_reduction


def paired(node: Node, is_reduced: bool) -> Iterator[tuple[frozenset[str], bool]]:
    """The groups of features whose values meet position by position, and whether one value or verdict comes of it."""
    if is_reduced and isinstance(node, And | Or | Not):  # Each test of a condition has a verdict of its own.
        for child in node.children:
            yield from paired(child, is_reduced)
        return
    yield frozenset(_whole_lists(node)), is_reduced
    yield from ((frozenset(_whole_lists(each.children[0])), True) for each in node.walk() if is_reduction(each))


def decided_by_one(node: Node, verdict: bool) -> Iterator[str]:
    """The features of which one value is enough for this verdict, where no `any` or `all` says that it is meant."""
    if isinstance(node, And | Or | Not):
        for child in node.children:
            yield from decided_by_one(child, verdict != isinstance(node, Not))
    elif isinstance(node, Comparison) and verdict != node.negated:
        yield from _whole_lists(node)


def _whole_lists(node: Node) -> Iterator[str]:
    if isinstance(node, Feature) and node.item is None:
        yield node.name
    for child in () if is_reduction(node) or is_call(node, "has", "chain") else node.children:
        yield from _whole_lists(child)
