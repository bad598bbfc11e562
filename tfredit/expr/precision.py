"""Whether the last digits of a formula's result mean anything, as those of `timestamp / 1000` do."""

from __future__ import annotations

from tfredit.expr.compiler import common_type
from tfredit.expr.constants import is_magnitude
from tfredit.expr.operands import HALVES
from tfredit.expr.tree import CUTS, Arithmetic, Constant, Feature, Node, is_call, is_condition
from tfredit.records.values import WHOLE_FLOATS


def is_approximate(node: Node) -> bool | None:
    """None for what takes after its neighbours: a condition, a small constant, or a magnitude such as 1e9."""
    if isinstance(node, Feature):
        return common_type(node) in ("float", *HALVES)
    if isinstance(node, Constant):
        is_spelled_out = not node.quoted and not is_magnitude(node.text) and abs(float(node.text)) > WHOLE_FLOATS
        return False if is_spelled_out else None
    if is_call(node, "exp", "log", "log1p", "sqrt"):
        return True
    if is_condition(node):
        return None
    sources = (
        node.children[:1] if is_call(node, *CUTS) else node.children[::2] if is_call(node, "pad") else node.children
    )
    parts = set(map(is_approximate, sources)) - {None}
    # One approximate factor spoils every digit of a product, but an exact term keeps its digits in a sum.
    is_product = isinstance(node, Arithmetic) and node.symbols[0] not in "+-"
    return (any if is_product else all)(parts) if parts else None
