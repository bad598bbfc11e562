"""From a tree to closures over many records."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import TypeAlias, cast

import numpy as np

from tfredit.columns.draft import ColumnDraft
from tfredit.columns.lists import Array, Lists, Mask, aligned, scatter
from tfredit.errors import Fallback, require
from tfredit.expr.columnar.arithmetic import calculate, rounded
from tfredit.expr.columnar.comparisons import compile_comparison
from tfredit.expr.columnar.functions import compile_call
from tfredit.expr.columnar.lists import chained, chosen, padded, picked, sliced
from tfredit.expr.compiler import asks_for_none, common_type
from tfredit.expr.constants import own_value
from tfredit.expr.cutting import side_limits
from tfredit.expr.features import stride
from tfredit.expr.file_version import file_version
from tfredit.expr.functions import basename
from tfredit.expr.operands import type_of_dtype, widest
from tfredit.expr.tree import (
    JOINS,
    And,
    Arithmetic,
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
    may_be_missing,
)
from tfredit.records.arrays.tensors import has_tensor
from tfredit.records.descriptions import ANY_TENSOR
from tfredit.records.values import encode_text

Operand: TypeAlias = Callable[[ColumnDraft], Lists]
Predicate: TypeAlias = Callable[[ColumnDraft], Mask]
Result: TypeAlias = Callable[[ColumnDraft], tuple[Lists, Mask]]
Truths: TypeAlias = Callable[[ColumnDraft], Array]

# In this order, `and` is the least of its parts, `or` the greatest, and `not` the difference from TRUE.
FALSE, UNKNOWN, TRUE = np.int8(0), np.int8(1), np.int8(2)

_PLACES: dict[str, Operand] = {
    "index": lambda records: Lists("int64", records.index),
    "record": lambda records: Lists("int64", records.position),
    "file": lambda records: Lists.repeat("bytes", [basename(encode_text(records.file))], len(records)),
    "file_version": lambda records: Lists.repeat("bytes", [file_version(records.file).encode()], len(records)),
    "digest": lambda records: Lists.of("bytes", [[each.hex().encode()] for each in records.digests()]),
}


def compile_operand(node: Node, counts_missing: bool) -> Operand:
    if is_condition(node):
        return _as_numbers(_flags(node))
    if isinstance(node, Feature):
        return _feature(node)
    if isinstance(node, Constant):
        type_, value = own_value(node)
        return lambda records: Lists.repeat(type_, [value], len(records))
    if is_call(node, "slice", "pick", "if", *JOINS):
        return _never_empty(compile_result(node, counts_missing))
    if is_reduction(node):
        return _reduction(node, counts_missing)
    operands = [compile_operand(child, counts_missing) for child in node.children]
    if isinstance(node, Arithmetic):
        return _arithmetic(node, operands)
    assert isinstance(node, Call)
    if node.function in ("step", "steps"):
        raise Fallback
    return _PLACES.get(node.function) or _applied(compile_call(node), operands)


def _arithmetic(node: Arithmetic, operands: Sequence[Operand]) -> Operand:
    steps = list(zip(node.symbols, side_limits(node), operands[1:], strict=True))

    def compute(records: ColumnDraft) -> Lists:
        result = operands[0](records)
        for symbol, (left, right), operand in steps:
            result = calculate(rounded(result, left), symbol, rounded(operand(records), right))
        return result

    return compute


def compile_result(node: Node, counts_missing: bool) -> Result:
    """The lists, and where they are not missing, which an empty one need not be."""
    if not is_call(node, "slice", "pick", "if", *JOINS):
        operand = compile_operand(node, counts_missing)
        return lambda records: ((found := operand(records)), found.filled())
    assert isinstance(node, Call)
    name, common, parts = (
        node.function,
        common_type(node),
        [compile_result(each, counts_missing) for each in node.children],
    )

    def cut(records: ColumnDraft) -> tuple[Lists, Mask]:
        require(name != "slice" or stride(node) in (None, 1))
        (x, has_x), others = parts[0](records), [_never_empty(part)(records) for part in parts[1:]]
        require(name != "pick" or np.array_equal(x.filled(), has_x))
        known = np.logical_and.reduce([has_x | (name == "pad"), *(each.filled() for each in others)])
        x, *others = (each.only(known).widened() for each in (x, *others))
        if not known.any():
            return Lists.empty(len(records)), known
        if name == "slice":
            return sliced(x, others[0], others[1], int(others[2].values[0])).among(known), known
        made = padded(x, others[0], others[1], common) if name == "pad" else picked(x, others[0])
        return made.among(known), known

    def join(records: ColumnDraft) -> tuple[Lists, Mask]:
        found, known, asked = [], ~records.everywhere(), records.everywhere()
        for part in parts:
            values, is_known = _only_for(asked, part, records)
            found.append(values)
            known, asked = known | is_known, asked & ~values.filled() if name == "coalesce" else asked
        return chained(found, common), known

    def choose(records: ColumnDraft) -> tuple[Lists, Mask]:
        flags = parts[0](records)[0]
        rows = [flags.any(flags.values == flag) for flag in (1, 0)]
        (yes, yes_known), (no, no_known) = map(_only_for, rows, parts[1:], [records] * 2)
        require(not (rows[0] & rows[1] & ~(yes.filled() & no.filled())).any())
        return chosen(flags, [yes, no], rows, common), yes_known | no_known

    return choose if name == "if" else join if name in ("chain", "coalesce") else cut


def _only_for(rows: Mask, result: Result, records: ColumnDraft) -> tuple[Lists, Mask]:
    if not rows.any():
        return Lists.empty(len(rows)), rows
    found, known = result(records.only(rows))
    return found.among(rows), scatter(rows.copy(), rows, known)


def _never_empty(result: Result) -> Operand:
    def operand(records: ColumnDraft) -> Lists:
        found, known = result(records)
        require(np.array_equal(found.filled(), known))
        return found

    return operand


def _reduction(node: Node, counts_missing: bool) -> Operand:
    assert isinstance(node, Call)
    result, name = compile_result(node.children[0], counts_missing), node.function
    if name == "len":
        return _length(lambda records: result(records)[0], () if counts_missing else may_be_missing(node))
    if name == "item":
        position = int(cast(Constant, node.children[1]).text)
        return (lambda records: result(records)[0].item(position)) if stride(node) in (None, 1) else _leave_to_drafts
    call = compile_call(node)

    def reduced(records: ColumnDraft) -> Lists:
        found, known = result(records)
        if name != "sum" or not (is_empty := known & ~found.filled()).any():
            return call(found)
        return call(found).replaced(is_empty, Lists.repeat(widest(common_type(node)), [0], int(is_empty.sum())))

    return reduced


def compile_predicate(node: Node) -> Predicate:
    if isinstance(node, Not):
        part = compile_predicate(node.children[0])
        return lambda records: ~part(records)
    if not isinstance(node, And | Or):
        verdicts = _simple_verdicts(node)
        return lambda records: verdicts(records) == TRUE
    first, *others = map(compile_predicate, node.children)

    def joined(records: ColumnDraft) -> Mask:
        holds = first(records)
        for other in others:  # An earlier part can guard it: y != 0 and x / y > 1.
            if (is_open := holds if isinstance(node, And) else ~holds).any():
                holds = scatter(holds.copy(), is_open.nonzero()[0], other(records.only(is_open)))
        return holds

    return joined


def compile_verdicts(node: Node) -> Truths:
    if not isinstance(node, And | Or | Not):
        return _simple_verdicts(node)
    parts = list(map(compile_verdicts, node.children))
    if isinstance(node, Not):
        return lambda records: TRUE - parts[0](records)
    return lambda records: reduce(_combination(node), (part(records) for part in parts))


def _feature(node: Feature) -> Operand:
    name, item, description = node.name, node.item, node.description
    is_of_each_step = description and description.sequences and description.step_size != 1
    if isinstance(item, tuple) or (item is not None and is_of_each_step):
        return _leave_to_drafts

    def read(records: ColumnDraft) -> Lists:
        lists = records.read(name)
        is_tensor = node.may_be_tensor and lists.kind == "bytes" and has_tensor(lists.values.tolist())
        if is_tensor or (node.is_decoded and len(lists.values)):
            own = ANY_TENSOR if is_tensor or not description else description
            require(own.is_packed and not (is_tensor and description and description.sequences))
            packed = records.packed(name, own)
            lists = packed.elements()
            lists = lists.with_values(type_of_dtype(packed.dtype), lists.values)
        return lists if item is None else lists.item(item)

    return read


def _simple_verdicts(node: Node) -> Truths:
    if isinstance(node, Comparison):
        matches = _matches(node)

        def compared(records: ColumnDraft) -> Array:
            found = matches(records)
            verdicts = (found.any(found.values) != node.negated) * TRUE
            return verdicts if found.lengths is None else np.where(found.filled(), verdicts, UNKNOWN)

        return compared
    assert isinstance(node, Call)
    if node.function == "has":
        feature = compile_operand(node.children[0], counts_missing=False)
        return lambda records: feature(records).filled() * TRUE
    flags = _flags(node if node.function == "decodes" else node.children[0])
    return lambda records: flags(records).reduce(np.minimum if node.function == "all" else np.maximum).values


def _flags(node: Node) -> Operand:
    """The condition `node`, value by value. No list is empty."""
    if isinstance(node, Comparison):
        matches = _matches(node)
        return lambda records: _or_unknown(matches(records), node.negated)
    if isinstance(node, Not):
        part = _flags(node.children[0])
        return lambda records: (flags := part(records)).with_values("verdict", TRUE - flags.values)
    if isinstance(node, And | Or):

        def joined(*parts: Lists) -> Lists:
            lists = aligned(*parts)
            return lists[0].with_values("verdict", reduce(_combination(node), (each.values for each in lists)))

        return _applied(joined, list(map(_flags, node.children)))
    if isinstance(node, Call) and node.function == "decodes":
        return _leave_to_drafts  # Decoding images is so slow that it wants every core, which only processes give.
    verdicts = _simple_verdicts(node)
    return lambda records: Lists("verdict", verdicts(records))


def _leave_to_drafts(records: ColumnDraft) -> Lists:
    raise Fallback


def _matches(node: Comparison) -> Operand:
    sides = [compile_operand(child, counts_missing=asks_for_none(node)) for child in node.children]
    return _applied(compile_comparison(node), sides)


def _applied(function: Callable[..., Lists], operands: Sequence[Operand]) -> Operand:
    return lambda records: function(*(operand(records) for operand in operands))


def _combination(node: And | Or) -> np.ufunc:
    return np.minimum if isinstance(node, And) else np.maximum


def _or_unknown(found: Lists, negated: bool) -> Lists:
    flags, missing = found.with_values("verdict", (found.values != negated) * TRUE), ~found.filled()
    return flags.replaced(missing, Lists("verdict", np.full(np.count_nonzero(missing), UNKNOWN)))


def _as_numbers(operand: Operand) -> Operand:
    def numbers(records: ColumnDraft) -> Lists:
        flags = operand(records)
        is_known = ~flags.any(flags.values == UNKNOWN)
        return flags.with_values("int64", (flags.values == TRUE).astype(np.int64)).only(is_known).among(is_known)

    return numbers


def _length(operand: Operand, needed: Sequence[str]) -> Operand:
    def length(records: ColumnDraft) -> Lists:
        lists = operand(records)
        is_known = lists.filled() | np.logical_and.reduce([records.everywhere(), *map(records.has, needed)])
        return Lists("int64", lists.sizes()).only(is_known).among(is_known)

    return length
