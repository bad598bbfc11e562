"""`+ - * / // %`, value by value."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from tfredit.expr.constants import ByType, own_value
from tfredit.expr.cutting import rounded, rounding, side_limits
from tfredit.expr.operands import MISSING, Operand, Source, Type, Typed, aligned, needs_numbers, nothing, widest
from tfredit.expr.tree import Arithmetic, Constant, Node, label

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
}


def compile_arithmetic(node: Arithmetic, operands: Sequence[Operand]) -> Operand:
    first, second = node.children[:2]
    limits = side_limits(node)
    if len(operands) == 2 and isinstance(second, Constant):
        return _with_constant(rounding(operands[0], limits[0][0]), first, node.symbols[0], second)
    start = operands[0]
    steps = [
        (OPERATORS[symbol], left, rounding(operand, right), _result_types(first, symbol, child))
        for symbol, (left, right), operand, child in zip(
            node.symbols, limits, operands[1:], node.children[1:], strict=True
        )
    ]

    def chain(source: Source) -> Typed:
        type_, values = start(source)
        for apply, limit, operand, result_types in steps:
            other_type, others = operand(source)
            if not values or not others:
                if (result := nothing(values, others)) is MISSING:
                    return result
                values = result[1]
                continue
            if limit:
                values = rounded(type_, values, limit)
            type_ = result_types[type_][other_type]
            if len(values) == 1 == len(others):
                values = [apply(values[0], others[0])]
            else:
                values = list(map(apply, *aligned(values, others)))
        return type_, values

    return chain


def _with_constant(operand: Operand, left: Node, symbol: str, right: Constant) -> Operand:
    apply = OPERATORS[symbol]
    constant_type, constant = own_value(right)
    result_types = ByType(lambda type_: _result_type(left, type_, symbol, right, constant_type))

    def compute(source: Source) -> Typed:
        type_, values = operand(source)
        if len(values) == 1:
            return result_types[type_], [apply(values[0], constant)]
        return (result_types[type_], [apply(value, constant) for value in values]) if values else nothing(values)

    return compute


def _result_types(left: Node, symbol: str, right: Node) -> ByType[ByType[Type]]:
    return ByType(lambda left_type: ByType(lambda right_type: _result_type(left, left_type, symbol, right, right_type)))


def _result_type(left: Node, left_type: Type, symbol: str, right: Node, right_type: Type) -> Type:
    if "bytes" in (left_type, right_type):
        raise needs_numbers("arithmetic", label(left if left_type == "bytes" else right))
    return widest(left_type, right_type, "double" if symbol == "/" else "int64")
