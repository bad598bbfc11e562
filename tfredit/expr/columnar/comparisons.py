"""Comparisons on arrays: for each value, whether it passes before any negation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from tfredit.columns.lists import Array, Lists, aligned, array_of, exact, map_values
from tfredit.errors import require
from tfredit.expr.comparisons import OPERATORS, compile_matches
from tfredit.expr.constants import ByType, limit, members
from tfredit.expr.operands import HALVES, Type, given_operands
from tfredit.expr.tree import Among, Bound, Comparison, Feature, Node, Pairwise


def compile_comparison(node: Comparison) -> Callable[..., Lists]:
    """A function of the values of its children."""
    in_python: Any = compile_matches(node, given_operands(len(node.children)))
    constants = ByType(partial(_constants, node))

    def compare(*sides: Lists) -> Lists:
        sides = tuple(aligned(*sides))
        if not len(sides[0].values):
            return sides[0].with_values("bool", np.empty(0, bool))
        kinds = [side.kind for side in sides]
        if any(kind == "bytes" or kind in HALVES for kind in kinds) or (
            isinstance(node, Pairwise) and node.symbol == "~"
        ):
            return map_values(lambda *lists: ("bool", in_python(list(zip(kinds, lists, strict=True)))), *sides)
        values = list(map(_at_stored_precision, node.children, sides))
        if isinstance(node, Among):
            return sides[0].with_values("bool", _among(values[0], constants[kinds[0]]))
        assert isinstance(node, Bound | Pairwise)
        left, right = (values[0], constants[kinds[0]]) if isinstance(node, Bound) else _paired(values, kinds)
        return sides[0].with_values("bool", np.asarray(OPERATORS[node.symbol](left, right)))

    return compare


def _constants(node: Comparison, type_: Type) -> Array:
    """Sorted, with a NaN last."""
    assert isinstance(node, Among | Bound)
    if isinstance(node, Bound):
        found = [limit(node, type_)]
    else:
        listed = members(node, type_)
        found = [*listed, *[np.nan] * (np.nan in listed)]
    numbers = array_of(type_, found)
    require(all(own == number or own != own for own, number in zip(found, numbers.tolist(), strict=True)))
    return np.sort(numbers.astype(np.float32) if type_ == "float" else numbers)


def _among(values: Array, listed: Array) -> Array:
    if len(listed) <= 8:
        found = np.zeros(len(values), bool)
        for each in listed:
            found |= values == each
    else:
        found = listed.take(listed.searchsorted(values), mode="clip") == values
    return found | np.isnan(values) if len(listed) and np.isnan(listed[-1]) else found


def _paired(values: Sequence[Array], kinds: Sequence[Type]) -> Sequence[Array]:
    if kinds[0] == kinds[1]:
        return values
    return list(map(exact, values)) if "int64" in kinds else [each.astype(np.float32) for each in values]


def _at_stored_precision(node: Node, side: Lists) -> Array:
    return side.values.astype(np.float32) if side.kind == "float" and not isinstance(node, Feature) else side.values
