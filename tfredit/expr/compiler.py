"""From a tree to closures."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tfredit.errors import Error
from tfredit.expr.arithmetic import compile_arithmetic
from tfredit.expr.comparisons import comparison_flags, comparison_predicate, unknown
from tfredit.expr.constants import own_value
from tfredit.expr.features import compile_feature, of_all_steps, spans_steps, stride
from tfredit.expr.file_version import file_version
from tfredit.expr.functions import basename, compile_call
from tfredit.expr.lists import Positions, compile_cut, compile_if, compile_join
from tfredit.expr.operands import (
    EMPTY,
    MISSING,
    Flags,
    Operand,
    Predicate,
    Source,
    Truth,
    Type,
    Typed,
    aligned,
    as_type,
    combine,
    given_operands,
    type_of_dtype,
    widest,
)
from tfredit.expr.tree import (
    CUTS,
    JOINS,
    Among,
    And,
    Arithmetic,
    Bound,
    Call,
    Comparison,
    Constant,
    Feature,
    Node,
    Not,
    Or,
    is_call,
    is_condition,
    is_reduction,
    list_makers,
    may_be_missing,
)
from tfredit.records.normal_form import digest, normal_form
from tfredit.records.values import encode_text

FAILURES = (Error, ZeroDivisionError, OverflowError)

_PLACES: dict[str, Operand] = {
    "index": lambda source: ("int64", [source.index]),
    "record": lambda source: ("int64", [source.position]),
    "file": lambda source: ("bytes", [basename(encode_text(source.file))]),
    "file_version": lambda source: ("bytes", [file_version(source.file).encode()]),
    "digest": lambda source: _digest(getattr(source, "payload", None)),
    "step": lambda source: _about_step(source, "step"),
    "steps": lambda source: _about_step(source, "step_count"),
}


def _digest(payload: bytes | None) -> Typed:
    if payload is None:
        raise Error("digest() is that of a whole record", hint="Use it in --where, or to set a feature outside steps.")
    return "bytes", [digest(normal_form(payload)).hex().encode()]


def _about_step(source: Source, attribute: str) -> Typed:
    if (number := getattr(source, attribute, None)) is None:
        raise Error(
            "step() and steps() are for expressions about a single step",
            hint="Use them with `tfredit steps`. An episode's number of steps is len(steps/is_first), for example.",
        )
    return "int64", [number]


def compile_operand(node: Node, counts_missing: bool) -> Operand:
    """The values of `node`. The `len` of an empty list is 0; with `counts_missing`, so is that of an absent one."""
    if is_condition(node):
        return _as_numbers(_flags(node))
    if isinstance(node, Feature):
        return compile_feature(node)
    if isinstance(node, Constant):
        type_, value = own_value(node)
        return lambda source: (type_, [value])
    if is_call(node, "if"):
        choose = _at_positions(node, counts_missing)
        return lambda source: choose(Positions(source))
    operands = [compile_operand(child, counts_missing) for child in node.children]
    if is_call(node, "len"):
        call = _length(operands[0], () if counts_missing else may_be_missing(node))
    elif is_call(node, "sum") and any(list_makers(node.children[0])):
        call = _sum(_combined(node, given_operands(1)), operands[0], widest(common_type(node)))
    else:
        call = _combined(node, operands)
    return of_all_steps(call) if spans_steps(node) else call


def _combined(node: Node, operands: Sequence[Any]) -> Callable[[Any], Typed]:
    if isinstance(node, Arithmetic):
        return compile_arithmetic(node, operands)
    assert isinstance(node, Call)
    if node.function in CUTS:
        return compile_cut(node, operands, None if spans_steps(node) else stride(node))
    if node.function in JOINS:
        return compile_join(node, operands, common_type(node))
    if node.function == "if":
        return compile_if(node, operands, common_type(node))
    return _PLACES.get(node.function) or compile_call(node, operands)


def _at_positions(node: Node, counts_missing: bool) -> Callable[[Positions], Typed]:
    """What goes value by value is computed only where its branch is taken, so that if(x > 0, log(x), 0) works."""
    if not node.children or is_condition(node) or is_reduction(node) or is_call(node, *CUTS, *JOINS):
        whole = compile_operand(node, counts_missing)
        return lambda positions: positions.of(whole)
    return _combined(node, [_at_positions(child, counts_missing) for child in node.children])


def common_type(node: Node) -> Type:
    """The type of `node` in a record like the first ones, whichever branch it takes. None if that is not known."""
    if is_condition(node) or is_call(node, "len", *_PLACES):
        return "bytes" if is_call(node, "file", "file_version", "digest") else "int64"
    if isinstance(node, Constant):
        return own_value(node)[0]
    if isinstance(node, Feature):
        dtype = node.description.dtype if node.description and node.is_decoded else None
        return type_of_dtype(dtype) if dtype else node.common_kind
    if is_call(node, *CUTS):
        return common_type(node.children[0])
    types = list(map(common_type, node.children))
    if is_call(node, "if", *JOINS):
        known = set(types[1:] if is_call(node, "if") else types[::2] if is_call(node, "pad") else types) - {None}
        return None if not known else "bytes" if "bytes" in known else widest(*known)
    try:
        samples = [(type_, [b"1" if type_ == "bytes" else 1] if type_ else []) for type_ in types]
        return _combined(node, given_operands(len(types)))(samples)[0]
    except FAILURES:
        return None


def compile_predicate(node: Node) -> Predicate:
    """Whether the condition `node` holds. A comparison with a missing feature counts as false."""
    if not isinstance(node, And | Or | Not):
        return _simple_predicate(node)
    parts = [compile_predicate(child) for child in node.children]
    if isinstance(node, Not):
        return lambda source: not parts[0](source)

    def both(source: Source) -> Truth:
        for part in parts:  # noqa: SIM110 (a generator would double the time)
            if not part(source):
                return False
        return True

    def either(source: Source) -> Truth:
        for part in parts:  # noqa: SIM110
            if part(source):
                return True
        return False

    return both if isinstance(node, And) else either


def compile_verdict(node: Node) -> Predicate:
    """The condition `node` in three-valued logic, where a comparison with a missing feature is unknown.

    This reaches parts that `compile_predicate` never gets to, so a part that fails is unknown too.
    """
    if isinstance(node, And | Or | Not):
        parts = [compile_verdict(child) for child in node.children]
        if isinstance(node, Not):
            return lambda source: _opposite(parts[0](source))
        decisive = isinstance(node, Or)
        return lambda source: combine((part(source) for part in parts), decisive)
    predicate = _simple_predicate(node)

    def verdict(source: Source) -> Truth:
        try:
            return predicate(source)
        except FAILURES:
            return None

    return verdict


def _simple_predicate(node: Node) -> Predicate:
    if isinstance(node, Comparison):
        return comparison_predicate(node, _sides(node))
    assert isinstance(node, Call)
    if node.function == "has":
        feature = compile_operand(node.children[0], counts_missing=False)
        return lambda source: bool(feature(source)[1])
    flags = _flags(node if node.function == "decodes" else node.children[0])
    decisive = node.function != "all"

    def verdict(source: Source) -> Truth:
        return combine(flags(source), decisive)

    return of_all_steps(verdict) if spans_steps(node) else verdict


def _flags(node: Node) -> Flags:
    """The condition `node`, value by value."""
    if isinstance(node, Comparison):
        return comparison_flags(node, _sides(node))
    if isinstance(node, Not):
        flags = _flags(node.children[0])
        return lambda source: list(map(_opposite, flags(source)))
    if isinstance(node, And | Or):
        return _joined_flags([_flags(child) for child in node.children], decisive=isinstance(node, Or))
    if isinstance(node, Call) and node.function == "decodes":
        decodes = compile_call(node, [compile_operand(node.children[0], counts_missing=False)])
        return lambda source: (flags := decodes(source)[1]) or unknown(flags)
    predicate = _simple_predicate(node)
    return lambda source: [predicate(source)]


def _joined_flags(parts: Sequence[Flags], decisive: bool) -> Flags:
    def joined(source: Source) -> Sequence[Truth]:
        flags: Sequence[Truth] = [not decisive]
        for part in parts:
            # Every part runs, because it may set the length; but an earlier part can guard it: y != 0 and x / y > 1.
            try:
                flags = [combine(pair, decisive) for pair in zip(*aligned(flags, part(source)), strict=True)]
            except FAILURES:
                if any(flag is not decisive for flag in flags):
                    raise
        return flags

    return joined


def _opposite(verdict: Truth) -> Truth:
    return None if verdict is None else not verdict


def _as_numbers(flags: Flags) -> Operand:
    def numbers(source: Source) -> Typed:
        verdicts = flags(source)
        return MISSING if None in verdicts else ("int64", [1 if verdict else 0 for verdict in verdicts] or EMPTY)

    return numbers


def _length(operand: Operand, needed: Sequence[str]) -> Operand:
    def length(source: Source) -> Typed:
        count = len(operand(source)[1])
        return ("int64", [count]) if count or all(name in source for name in needed) else MISSING

    return length


def _sum(add: Callable[[Any], Typed], operand: Operand, common: Type) -> Operand:
    return lambda source: (common, as_type(common, [0])) if (found := operand(source))[1] is EMPTY else add([found])


def _sides(node: Comparison) -> list[Operand]:
    return [compile_operand(child, counts_missing=asks_for_none(node)) for child in node.children]


def asks_for_none(node: Comparison) -> bool:
    """Whether `node` is `len(x) = 0` in some spelling, which asks for an absent feature too."""
    if not (isinstance(node.subject, Call) and node.subject.function == "len"):
        return False
    if isinstance(node, Among):
        return not node.negated and any(constant.text == "0" for constant in node.constants)
    return isinstance(node, Bound) and (node.symbol, node.limit.text) in (("<", "1"), ("<=", "0"))
