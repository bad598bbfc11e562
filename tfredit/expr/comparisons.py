"""Comparisons, in two forms: a flag for each value, and one verdict for the whole list."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from tfredit.errors import Error
from tfredit.expr.constants import ByType, limit, members, unordered
from tfredit.expr.operands import (
    EMPTY,
    Flags,
    Operand,
    Predicate,
    Source,
    Truth,
    Type,
    Typed,
    aligned,
    at_precision,
    compile_pattern,
    decode,
    needs_bytes,
    nothing,
    widest,
)
from tfredit.expr.tree import Among, Bound, Comparison, Constant, Feature, Node, Pairwise, label

OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def comparison_flags(node: Comparison, operands: Sequence[Operand]) -> Flags:
    found, negated = compile_matches(node, operands), node.negated
    return lambda source: [flag is not negated for flag in flags] if (flags := found(source)) else unknown(flags)


def unknown(no_values: list[Any]) -> list[Truth]:
    return [] if no_values is EMPTY else [None]


def comparison_predicate(node: Comparison, operands: Sequence[Operand]) -> Predicate:
    negated = node.negated
    subject = _at_stored_precision(node.subject, operands[0])

    if isinstance(node, Among):
        sets = ByType(partial(members, node))

        def among(source: Source) -> Truth:
            type_, values = subject(source)
            return sets[type_].isdisjoint(values) is negated if values or values is EMPTY else None

        return among

    if isinstance(node, Bound):
        limits, compare = ByType(partial(limit, node)), OPERATORS[node.symbol]

        def bounded(source: Source) -> Truth:
            type_, values = subject(source)
            for value in values:
                if compare(value, limits[type_]):
                    return True
            return False if values or values is EMPTY else None

        return bounded

    found = compile_matches(node, operands)
    return lambda source: (True in flags) is not negated if (flags := found(source)) or flags is EMPTY else None


def compile_matches(node: Comparison, operands: Sequence[Operand]) -> Callable[[Source], list[bool]]:
    """For each value, whether it passes the comparison before any negation. Empty if a feature is missing."""
    if isinstance(node, Pairwise):
        return (_searched if node.symbol == "~" else _paired)(node, *operands)
    subject = _at_stored_precision(node.subject, operands[0])
    tests = ByType(partial(_value_test, node))

    def matches(source: Source) -> list[bool]:
        type_, values = subject(source)
        return list(map(tests[type_], values)) if values else values

    return matches


def _value_test(node: Comparison, type_: Type) -> Callable[[Any], bool]:
    if isinstance(node, Among):
        return members(node, type_).__contains__
    assert isinstance(node, Bound)
    compare, bound = OPERATORS[node.symbol], limit(node, type_)
    return lambda value: compare(value, bound)


def _paired(node: Pairwise, left: Operand, right: Operand) -> Callable[[Source], list[bool]]:
    compare = OPERATORS[node.symbol]
    left, right = _at_stored_precision(node.subject, left), _at_stored_precision(node.other, right)

    def paired(source: Source) -> list[bool]:
        (type_, values), (other_type, others) = left(source), right(source)
        if not values or not others:
            return nothing(values, others)[1]
        if type_ != other_type:
            if "bytes" in (type_, other_type):
                raise _mismatch(node, node.subject if type_ == "bytes" else node.other)
            if "int64" not in (type_, other_type):
                narrowed = partial(at_precision, widest(type_, other_type))
                values, others = list(map(narrowed, values)), list(map(narrowed, others))
        if len(values) == len(others):
            return list(map(compare, values, others))
        return list(map(compare, *aligned(values, others)))

    return paired


def _searched(node: Pairwise, left: Operand, right: Operand) -> Callable[[Source], list[bool]]:
    fixed = compile_pattern(node.other.text) if isinstance(node.other, Constant) else None

    def searched(source: Source) -> list[bool]:
        (type_, texts), (pattern_type, patterns) = left(source), right(source)
        if not texts or not patterns:
            return nothing(texts, patterns)[1]
        if type_ != "bytes" or pattern_type != "bytes":
            raise needs_bytes("~", label(node.other if type_ == "bytes" else node.subject))
        if fixed:
            return [fixed.search(decode(text)) is not None for text in texts]
        pairs = zip(*aligned(texts, patterns), strict=True)
        return [compile_pattern(decode(pattern)).search(decode(text)) is not None for text, pattern in pairs]

    return searched


def _mismatch(node: Pairwise, text: Node) -> Error:
    if node.symbol != "=":
        return unordered(label(text))
    return Error(
        f"{label(text)} is bytes, and cannot be compared with a number",
        hint="Convert one side with int(), float() or text().",
    )


def _at_stored_precision(node: Node, operand: Operand) -> Operand:
    """Round what was computed from a float feature, as storing it would, so that `x * 3 = 0.3` holds for 0.1."""
    if isinstance(node, Feature):
        return operand

    def rounded(source: Source) -> Typed:
        type_, values = result = operand(source)
        is_exact = not values or type_ in ("int64", "bytes", "double")
        return result if is_exact else (type_, [at_precision(type_, value) for value in values])

    return rounded
