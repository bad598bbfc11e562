"""What an expression does with the single values of its lists."""

from __future__ import annotations

from collections.abc import Iterator

from tfredit.expr.tree import And, Comparison, Feature, Node, Not, Or, is_call, is_reduction


def paired(tree: Node) -> Iterator[frozenset[str]]:
    """The groups of features whose values meet position by position."""
    for node in tree.walk():
        if (
            is_reduction(node)
            or isinstance(node, Comparison)
            or (node is tree and not isinstance(node, And | Or | Not))
        ):
            yield frozenset(_whole_lists(node.children[0] if is_reduction(node) else node))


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
