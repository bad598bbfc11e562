"""What comes from a float feature is rounded to float32 before its fraction is cut off.

Formulas compute in doubles, where the float 0.7 times 10 is just below 7.
"""

from __future__ import annotations

from typing import Any

from tfredit.expr.operands import Operand, Type, Typed
from tfredit.expr.tree import Arithmetic, Node, is_call
from tfredit.records.values import WHOLE_FLOATS, to_float32

_LARGEST_SUM = 4096  # A larger one, such as `start + offset`, may owe its size to an exact integer.


def argument_limit(node: Node) -> int:
    """Below which size the argument of this call is rounded."""
    cuts = is_call(node, "floor", "ceil", "int", "round") and len(node.children) == 1
    return _limit(node.children[0]) if cuts else 0


def side_limits(node: Arithmetic) -> list[tuple[int, int]]:
    """The same for the two sides of each operator."""
    lefts = [node.children[0], *[node] * len(node.symbols)]
    sides = zip(lefts, node.symbols, node.children[1:], strict=False)
    return [(_limit(left), _limit(right)) if symbol in ("//", "%") else (0, 0) for left, symbol, right in sides]


def rounded(type_: Type, numbers: list[Any], limit: int) -> list[Any]:
    return [to_float32(each) if abs(each) < limit else each for each in numbers] if type_ == "float" else numbers


def rounding(operand: Operand, limit: int) -> Operand:
    def compute(source: Any) -> Typed:
        type_, values = operand(source)
        return type_, values and rounded(type_, values, limit)

    return compute if limit else operand


def _limit(node: Node) -> int:
    return _LARGEST_SUM if isinstance(node, Arithmetic) and node.symbols[0] in "+-" else WHOLE_FLOATS
