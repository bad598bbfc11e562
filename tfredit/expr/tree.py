"""A parsed expression. Chains of one precedence are flat, so only nesting makes a tree deep."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from tfredit.records.descriptions import Description
from tfredit.records.values import Kind


class Node:
    def __init__(self, *children: Node) -> None:
        self.children = children

    def walk(self) -> Iterator[Node]:
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.children))


class Feature(Node):
    """`name`, or one of its values: `name[item]`."""

    def __init__(self, name: str, item: int | tuple[int, ...] | None = None) -> None:
        super().__init__()
        self.name = name
        self.item = item
        self.description: Description | None = None
        self.common_kind: Kind | None = None
        self.may_be_tensor = False  # Each value then speaks for itself.

    @property
    def is_decoded(self) -> bool:
        """Whether its values, or their precision, are other than the stored ones. A list holds a uint64 by its bits."""
        description = self.description
        return bool(description and (description.is_packed or description.dtype in ("uint64", "float16", "bfloat16")))


class Constant(Node):
    """Quoted text, a number, or a bare word, which only a comparison can give a type."""

    def __init__(self, text: str, quoted: bool = False) -> None:
        super().__init__()
        self.text = text
        self.quoted = quoted


class Call(Node):
    """Brackets too: slice(x, start, stop, step), pick(x, condition) and, unless x is a feature, item(x, 0)."""

    def __init__(self, function: str, *arguments: Node) -> None:
        super().__init__(*arguments)
        self.function = function


class Arithmetic(Node):
    """Children joined from left to right, with one of `symbols` between each pair."""

    def __init__(self, symbols: Sequence[str], *operands: Node) -> None:
        super().__init__(*operands)
        self.symbols = symbols


class Comparison(Node):
    """`negated` turns `=` and `~` into `!=` and `!~`, which unlike `not` are false of a missing feature."""

    def __init__(self, *operands: Node, negated: bool = False) -> None:
        super().__init__(*operands)
        self.subject = operands[0]
        self.negated = negated


class Among(Comparison):
    """`=` or `in` against constants. `path` is the file that lists them, if one does."""

    def __init__(self, subject: Node, constants: Sequence[Constant], negated: bool, path: str | None = None) -> None:
        super().__init__(subject, negated=negated)
        self.constants = constants
        self.path = path


class Bound(Comparison):
    """`<`, `<=`, `>` or `>=` against a constant."""

    def __init__(self, subject: Node, symbol: str, limit: Constant) -> None:
        super().__init__(subject)
        self.symbol = symbol
        self.limit = limit


class Pairwise(Comparison):
    """Any other comparison: `~`, or one whose sides are both read from the record."""

    def __init__(self, subject: Node, symbol: str, other: Node, negated: bool) -> None:
        super().__init__(subject, other, negated=negated)
        self.symbol = symbol
        self.other = other


class Not(Node):
    pass


class And(Node):
    pass


class Or(Node):
    pass


ConstantComparison: TypeAlias = Among | Bound

CONDITION_FUNCTIONS = ("has", "decodes", "all", "any")
CUTS = ("slice", "pick", "item")
JOINS = ("pad", "chain", "coalesce")
_REDUCTIONS = ("len", "sum", "mean", "min", "max", "all", "any")


def is_condition(node: Node) -> bool:
    if isinstance(node, Call):
        return node.function in CONDITION_FUNCTIONS
    return isinstance(node, Comparison | Not | And | Or)


def is_call(node: Node, *functions: str) -> bool:
    return isinstance(node, Call) and node.function in functions


def is_reduction(node: Node) -> bool:
    return is_call(node, "item") or (is_call(node, *_REDUCTIONS) and len(node.children) == 1)


def list_makers(node: Node) -> Iterator[Node]:
    """The parts that give the result a length of their own."""
    if is_call(node, "slice", "pick", "pad", "chain"):
        yield node
    for child in () if is_reduction(node) else node.children:
        yield from list_makers(child)


def whole_feature(node: Node) -> str | None:
    """The name, if `node` is a feature with nothing done to it."""
    return node.name if isinstance(node, Feature) and node.item is None and not node.is_decoded else None


def feature_names(tree: Node) -> Iterator[str]:
    return (node.name for node in tree.walk() if isinstance(node, Feature))


def may_be_missing(tree: Node) -> list[str]:
    """A message's list that has no values is empty, though no feature shows it."""
    features = (node for node in tree.walk() if isinstance(node, Feature))
    return [each.name for each in features if not (each.description and each.description.is_list_field)]


def label(node: Node) -> str:
    """What to call `node` in a message."""
    if isinstance(node, Feature):
        return repr(node.name)
    if isinstance(node, Constant):
        return f"{node.text!r:.60}"
    return f"{node.function}()" if isinstance(node, Call) and node.function not in CUTS else "the result"
