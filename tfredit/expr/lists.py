"""The functions that make a list or choose between lists, and so have rules of their own for what is missing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any, NamedTuple

from tfredit.errors import Error, plural
from tfredit.expr.operands import EMPTY, MISSING, Operand, Source, Type, Typed, aligned, as_type, nothing, widest
from tfredit.expr.tree import Call
from tfredit.kernel.types import MAX_RECORD_SIZE
from tfredit.records.values import MAX_ELEMENTS


def compile_cut(node: Call, operands: Sequence[Operand], stride: int | None) -> Operand:
    """`x[1:3]`, `x[x > 0]` or `(x * 2)[0]`. A slice or an index applies to each run of `stride` values."""

    def cut(source: Source) -> Typed:
        (type_, values), *others = arguments = [operand(source) for operand in operands]
        if not all(each for _, each in arguments):
            return MISSING if node.function == "item" else nothing(*(each for _, each in arguments))
        if node.function == "pick":
            flags = others[0][1] * len(values) if len(others[0][1]) == 1 else others[0][1]
            return type_, list(compress(values, _as_long(flags, len(values)))) or EMPTY
        numbers, size = [_whole(each, "a slice") for each in others], stride or len(values)
        if node.function == "item":
            return (type_, values[numbers[0] % size :: size]) if -size <= numbers[0] < size else MISSING
        part, runs = slice(*numbers), range(0, len(values), size)
        return type_, [value for start in runs for value in values[start : start + size][part]] or EMPTY

    return cut


def compile_join(node: Call, operands: Sequence[Operand], common: Type) -> Operand:
    """`pad`, `chain` or `coalesce`. Integers become fractions if their `common` type is one."""

    def pad(source: Source) -> Typed:
        (type_, values), count, filler = (operand(source) for operand in operands)
        if not count[1] or not filler[1]:
            return MISSING
        if (length := _whole(count, "pad()")) < 0 or len(filler[1]) > 1:
            raise Error("pad() takes a length of 0 or more, and one value to fill with", hint="Write pad(ids, 512, 0).")
        type_, (*values, value) = _joined(node, [(type_, values[:length]), filler], common)
        _check_size(length, (length - len(values)) * len(value) if type_ == "bytes" else 0)
        return type_, values + [value] * (length - len(values)) or EMPTY

    def chain(source: Source) -> Typed:
        parts, count = [], 0
        for operand in operands:
            parts.append(operand(source))
            _check_size(count := count + len(parts[-1][1]))
        return _joined(node, parts, common)

    def coalesce(source: Source) -> Typed:
        parts = []
        for operand in operands:
            parts.append(operand(source))
            if parts[-1][1]:
                break
        return _joined(node, parts, common)

    return {"pad": pad, "chain": chain, "coalesce": coalesce}[node.function]


class Positions(NamedTuple):
    """The positions of a record's lists for which a branch of `if` is computed, after each condition's `masks`."""

    source: Source
    masks: tuple[Sequence[Any], ...] = ()

    def of(self, operand: Operand) -> Typed:
        type_, values = operand(self.source)
        for mask in self.masks:
            values = list(compress(values, _as_long(mask, len(values)))) if len(values) > 1 else values
        return type_, values


def compile_if(node: Call, operands: Sequence[Callable[[Positions], Typed]], common: Type) -> Callable[..., Typed]:
    condition, yes, no = operands

    def choose(positions: Positions) -> Typed:
        flags = condition(positions)[1]
        if not flags:
            return nothing(flags)
        if len(flags) == 1:
            return _joined(node, [(yes if flags[0] else no)(positions)], common)
        parts: list[Typed] = []
        for branch, mask in (yes, flags), (no, [not flag for flag in flags]):
            if any(mask):
                type_, values = branch(Positions(positions.source, (*positions.masks, mask)))
                if not values:
                    return MISSING
                parts.append((type_, list(aligned(values, range(sum(mask)))[0])))
        type_, values = _joined(node, parts, common)
        taken = iter(values[sum(flags) :]), iter(values)
        return type_, [next(taken[flag]) for flag in flags]

    return choose


def _joined(node: Call, parts: Sequence[Typed], common: Type) -> Typed:
    types = {type_ for type_, values in parts if values}
    if not types:
        return (None, EMPTY) if any(values is EMPTY for _, values in parts) else MISSING
    if "bytes" in types and len(types) > 1:
        hint = "Put text in quotes, or convert with int(), float() or text()."
        raise Error(f"{node.function}() cannot make one list of bytes and numbers", hint=hint)
    type_ = "bytes" if "bytes" in types else widest(common, *types)
    return type_, [value for own, values in parts for value in (values if own == type_ else as_type(type_, values))]


def _whole(argument: Typed, user: str) -> int:
    type_, values = argument
    if type_ != "int64" or len(values) > 1:
        found = plural(len(values), "value") if len(values) > 1 else f"{values[0]!r:.60}"
        raise Error(f"{user} needs one integer, not {found}", hint="// divides to an integer, and int() makes one.")
    return int(values[0])


def _as_long(flags: Sequence[Any], count: int) -> Sequence[Any]:
    if len(flags) != count:
        cause = f"a condition on {plural(len(flags), 'value')} cannot pick from a list of {count:,}"
        raise Error(cause, hint="Give them one length, with a slice or pad().")
    return flags


def _check_size(count: int, size: int = 0) -> None:
    if count > MAX_ELEMENTS or size >= MAX_RECORD_SIZE:
        raise Error(f"a list would be longer than the limit of {MAX_ELEMENTS:,} values or 2 GiB")
