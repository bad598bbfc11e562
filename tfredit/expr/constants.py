"""How a constant takes the type of what it is compared with."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

from tfredit.errors import Error
from tfredit.expr.operands import Type, at_precision
from tfredit.expr.scanner import brace
from tfredit.expr.tree import Among, Bound, Constant, Feature, label
from tfredit.records.values import ConversionError, Value, Word, encode_text, has_few_digits

NUMBER = r"[-+]?(?:[0-9]{1,400}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,4})?"

_NUMBER = re.compile(NUMBER)
_MOST_OPERATORS = 10
_T = TypeVar("_T")


class ByType(dict[Type, _T]):
    """Something that is worked out once for each type that turns up."""

    def __init__(self, work_out: Callable[[Type], _T]) -> None:
        self._work_out = work_out

    def __missing__(self, type_: Type) -> _T:
        result = self[type_] = self._work_out(type_)
        return result


class _WithNaN(frozenset[Any]):
    """Makes `x = nan` find a NaN, although no NaN equals another."""

    def __contains__(self, value: object) -> bool:
        return value != value or super().__contains__(value)

    def isdisjoint(self, values: Iterable[Any]) -> bool:
        return not any(value in self for value in values)


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def is_magnitude(text: str) -> bool:
    """As `1e12` is, whose last digits nobody means."""
    return is_number(text) and "e" in text.lower() and has_few_digits(float(text))


def with_spaces(word: str, is_operand: Callable[[str], bool]) -> str | None:
    """`width / 2` for `width/2`, which reads as one name. None if the word is no such arithmetic."""
    parts, spaced = re.split(r"(-|//?)", word, maxsplit=_MOST_OPERATORS), list[str]()
    while parts:
        longest_first = ((end, "".join(parts[:end])) for end in range(len(parts), 0, -2))
        if not (found := next((each for each in longest_first if is_number(each[1]) or is_operand(each[1])), None)):
            return None
        end, operand = found
        spaced, parts = [*spaced, operand, *parts[end : end + 1]], parts[end + 1 :]
    return " ".join(spaced) if len(spaced) > 1 else None


def spelled_number(value: object) -> int | float | None:
    """The number that a constant is, or that a Word spells."""
    if isinstance(value, Word) and is_number(value.text):
        return int(value.text) if value.text.lstrip("+-").isdigit() else float(value.text)
    return value if isinstance(value, int | float) else None


def own_value(constant: Constant) -> tuple[Type, Value]:
    """A number or a quoted text, where nothing else gives it a type."""
    if constant.quoted:
        return "bytes", encode_text(constant.text)
    if constant.text.lstrip("+-").isdigit():
        return "int64", int(constant.text)
    return "double", float(constant.text)


def members(node: Among, type_: Type) -> frozenset[Any]:
    """The values of `type_` that `node` lists."""
    values = [_typed(constant, type_, node) for constant in node.constants]
    numbers = [value for value in values if value == value]
    return frozenset(values) if len(numbers) == len(values) else _WithNaN(numbers)


def limit(node: Bound, type_: Type) -> Any:
    """The value of `type_` that `node` compares with."""
    constant = node.limit
    if constant.quoted:
        return _typed(constant, type_, node)
    if type_ == "bytes":
        raise unordered(label(node.subject))
    if type_ != "int64":
        return _typed(constant, type_, node)
    own_type, value = own_value(constant)
    if own_type == "int64":
        return value
    from decimal import Decimal

    return (math.ceil if node.symbol in ("<", ">=") else math.floor)(Decimal(constant.text))


def unordered(what: str) -> Error:
    return Error(
        f"{what} is bytes, which cannot be ordered against a number",
        hint='Read it as a number with int() or float(), or order it against text in quotes: "10".',
    )


def _typed(constant: Constant, type_: Type, node: Among | Bound) -> Value:
    text = constant.text
    if type_ == "bytes":
        return encode_text(text)
    if constant.quoted:
        raise Error(
            f"{label(node.subject)} is {_shown(type_)}, and cannot be compared with the text {label(constant)}",
            hint="Write a number without quotes, or turn the number into text with text().",
        )
    described = node.subject.description if isinstance(node.subject, Feature) else None
    if described and described.dtype == "uint64" and text.isdecimal() and len(text) <= 20:
        return int(text)
    try:
        if type_ == "int64":
            return Word(text).as_kind("int64")
        if not is_number(text):
            return Word(text).as_kind("float")
        if type_ != "float":
            return at_precision(type_, cast(float, own_value(constant)[1]))
        # Spelled as a fraction, an integer is rounded like any other number, where storing it would be refused.
        return Word(text + "." if text.lstrip("+-").isdigit() else text).as_kind("float")
    except ConversionError as conversion_error:
        cause = f"{label(node.subject)} is {_shown(type_)}, and {conversion_error.message}"
        if isinstance(node, Among) and node.path:
            raise Error(f"{cause} (listed in {node.path!r})", hint="Correct or remove that line.") from None
        hint = "Give a number that it can hold."
        if not is_number(text):
            hint = f"Give a number, or write {brace(text[:60])} for a feature. `tfredit stats` shows the values."
        raise Error(cause, hint=hint) from None


def _shown(type_: Type) -> str:
    return "int64" if type_ == "int64" else "float"
