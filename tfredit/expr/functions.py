"""The functions that compute values."""

from __future__ import annotations

import math
import re
import sys
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

from tfredit.errors import Error
from tfredit.expr.constants import is_number
from tfredit.expr.cutting import argument_limit, rounding
from tfredit.expr.operands import (
    EMPTY,
    MISSING,
    Operand,
    Source,
    Type,
    Typed,
    aligned,
    as_float32,
    as_type,
    at_precision,
    compile_pattern,
    decode,
    needs_bytes,
    needs_numbers,
    nothing,
    widest,
)
from tfredit.expr.tree import Call, is_reduction, label
from tfredit.records.images.decoding import decodes, stated_size
from tfredit.records.images.headers import any_format
from tfredit.records.values import encode_text, format_float, parse_number

_MANY = sys.maxsize
_MAX_DIGITS = 400


class Function(NamedTuple):
    """`compute` gets the type and values of each argument, none of them missing."""

    compute: Callable[..., Typed]
    takes: Literal["numbers", "bytes", "anything"]
    parameters: str = "x"
    fewest: int = 1
    most: int = 1


def compile_call(node: Call, operands: Sequence[Operand]) -> Operand:
    name = node.function
    compute, takes = _FUNCTIONS[name][:2]
    complain = needs_bytes if takes == "bytes" else needs_numbers
    operands = [rounding(operand, argument_limit(node)) for operand in operands]

    def call(source: Source) -> Typed:
        arguments: list[Typed] = []
        for operand in operands:
            type_, values = argument = operand(source)
            if not values and values is not EMPTY:
                return MISSING
            if values and takes != "anything" and (type_ == "bytes") != (takes == "bytes"):
                raise complain(f"{name}()", label(node.children[len(arguments)]))
            arguments.append(argument)
        if not all(values for _, values in arguments):
            return MISSING if is_reduction(node) else nothing(*(values for _, values in arguments))
        try:
            return compute(*arguments)
        except (ValueError, OverflowError):
            raise Error(
                f"{name}() met a NaN, an infinity or a number that is too large",
                hint="Leave out such records with a condition, such as abs(x) < 1e30.",
            ) from None

    return call


def call_on_texts(name: str, texts: list[bytes]) -> list[bytes]:
    return _FUNCTIONS[name].compute(("bytes", texts))[1]


def basename(path: bytes) -> bytes:
    # Datasets that were labelled on Windows hold its paths.
    return path[max(path.rfind(b"/"), path.rfind(b"\\")) + 1 :]


def _each(type_: Type, apply: Callable[..., Any]) -> Callable[..., Typed]:
    return lambda *arguments: (type_, _map(apply, arguments))


def _map(apply: Callable[..., Any], arguments: Sequence[Typed]) -> list[Any]:
    if len(arguments) == 1:
        return list(map(apply, arguments[0][1]))
    return list(map(apply, *aligned(*(values for _, values in arguments))))


def _picked(pick: Callable[..., Any], arguments: Sequence[Typed]) -> Typed:
    """For a function that returns one of its arguments."""
    type_ = widest(*(type_ for type_, _ in arguments))
    return type_, as_type(type_, _map(pick, arguments))


def _real(apply: Callable[[float], float], domain: str) -> Callable[..., Typed]:
    def compute(x: Typed) -> Typed:
        try:
            return widest(x[0], "double"), list(map(apply, x[1]))
        except (ValueError, OverflowError):
            name = apply.__name__
            raise Error(f"{name}() needs {domain}", hint=f"Guard it, as in if({domain}, {name}(x), 0).") from None

    return compute


def _bucketize(x: Typed, *arguments: Typed) -> Typed:
    type_, values = x
    bounds = [at_precision(type_, each[0]) for _, each in arguments]
    if any(value != value for value in values):
        raise Error("bucketize() has no bucket for a NaN", hint="Give it one, as in if(x = nan, -1, bucketize(x, 18)).")
    return "int64", [bisect_right(bounds, at_precision(type_, value)) for value in values]


def _extreme(choose: Callable[[Sequence[Any]], Any]) -> Callable[..., Typed]:
    def pick(*values: Any) -> Any:
        # Python's min and max keep or skip a NaN according to its position.
        return math.nan if any(value != value for value in values) else choose(values)

    def compute(*arguments: Typed) -> Typed:
        return (arguments[0][0], [pick(*arguments[0][1])]) if len(arguments) == 1 else _picked(pick, arguments)

    return compute


def _clip(value: float, low: float, high: float) -> float:
    if not low <= high:
        raise Error(f"clip() cannot keep a value between {low} and {high}", hint="Write clip(x, low, high).")
    return low if value < low else high if value > high else value


def _round(x: Typed, digits: Typed | None = None) -> Typed:
    if digits is None:
        return "int64", _map(round, [x])
    if digits[0] != "int64" or max(map(abs, digits[1])) > _MAX_DIGITS:
        raise Error(f"round() takes a whole number of digits, up to {_MAX_DIGITS}", hint="Write round(x, 2).")
    return x[0], _map(round, [x, digits])


def _int(x: Typed) -> Typed:
    return "int64", [_read_number(value, "int64") for value in x[1]] if x[0] == "bytes" else _map(int, [x])


def _float(x: Typed) -> Typed:
    if x[0] == "bytes":
        return "double", [_read_number(value, "float") for value in x[1]]
    return widest(x[0], "double"), _map(float, [x])


def _read_number(data: bytes, kind: Literal["int64", "float"]) -> float:
    text = decode(data).strip()
    if kind == "float" and is_number(text) and math.isfinite(number := float(text)):
        return number
    try:
        return parse_number(text, kind)
    except Error as error:
        hint = "int(float(x)) drops a fraction. To skip other text, test it first, as in: x~'^[0-9]+$' and int(x) > 3"
        raise Error(error.message, hint=hint) from None


def _text(x: Typed) -> Typed:
    type_, values = x
    if type_ == "bytes":
        return x
    return "bytes", [(format_float(as_float32(v)) if type_ == "float" else repr(v)).encode() for v in values]


def _concat(*arguments: Typed) -> Typed:
    return "bytes", _map(lambda *parts: b"".join(parts), [_text(argument) for argument in arguments])


def _recase(change: Callable[[str], str]) -> Callable[..., Typed]:
    return _each("bytes", lambda data: encode_text(change(decode(data))))


def _replace(data: bytes, old: bytes, new: bytes) -> bytes:
    if not old:
        raise Error("replace() cannot look for empty text", hint="To add text, use concat().")
    return data.replace(old, new)


def _regex_replace(data: bytes, pattern: bytes, new: bytes) -> bytes:
    try:
        return encode_text(compile_pattern(decode(pattern)).sub(decode(new), decode(data)))
    except (re.error, IndexError) as error:
        hint = r"In it, \1 stands for the first group, and \\ for a backslash."
        raise Error(f"bad replacement in regex_replace() ({getattr(error, 'msg', error)})", hint=hint) from None


def _digest(name: str, data: bytes) -> bytes:
    import hashlib

    return hashlib.new(name, data, usedforsecurity=False).hexdigest().encode()


def _hash(x: Typed) -> Typed:
    import xxhash

    # One bit less, so that it is an int64 and never negative. People split datasets by it: it must never change.
    return "int64", [xxhash.xxh3_64_intdigest(data) >> 1 for data in _text(x)[1]]


def _side(name: str, x: Typed) -> Typed:
    sizes = list(map(stated_size, x[1]))
    return ("int64", [getattr(size, name) for size in sizes]) if all(sizes) else MISSING


def _format(x: Typed) -> Typed:
    names = [(any_format(data) or "").lower().encode() for data in x[1]]
    return ("bytes", names) if all(names) else MISSING


_FUNCTIONS = {
    "size": Function(_each("int64", len), "bytes"),
    "min": Function(_extreme(min), "numbers", "x, ...", most=_MANY),
    "max": Function(_extreme(max), "numbers", "x, ...", most=_MANY),
    "sum": Function(lambda x: (x[0], [sum(x[1])]), "numbers"),
    "mean": Function(lambda x: (widest(x[0], "double"), [sum(x[1]) / len(x[1])]), "numbers"),
    "log": Function(_real(math.log, "x > 0"), "numbers"),
    "log1p": Function(_real(math.log1p, "x > -1"), "numbers"),
    "exp": Function(_real(math.exp, "x < 709"), "numbers"),
    "sqrt": Function(_real(math.sqrt, "x >= 0"), "numbers"),
    "floor": Function(_each("int64", math.floor), "numbers"),
    "ceil": Function(_each("int64", math.ceil), "numbers"),
    "bucketize": Function(_bucketize, "numbers", "x, 18, 30, 65", 2, _MANY),
    "abs": Function(lambda x: (x[0], _map(abs, [x])), "numbers"),
    "round": Function(_round, "numbers", "x) or round(x, digits", most=2),
    "clip": Function(lambda *arguments: _picked(_clip, arguments), "numbers", "x, low, high", 3, 3),
    "int": Function(_int, "anything"),
    "float": Function(_float, "anything"),
    "text": Function(_text, "anything"),
    "lower": Function(_recase(str.lower), "bytes"),
    "upper": Function(_recase(str.upper), "bytes"),
    "basename": Function(_each("bytes", basename), "bytes"),
    "replace": Function(_each("bytes", _replace), "bytes", "x, old, new", 3, 3),
    "regex_replace": Function(_each("bytes", _regex_replace), "bytes", "x, pattern, new", 3, 3),
    "concat": Function(_concat, "anything", "x, ...", most=_MANY),
    **{name: Function(_each("bytes", partial(_digest, name)), "bytes") for name in ("sha256", "sha1", "md5")},
    "hash": Function(_hash, "anything"),
    "decodes": Function(_each("int64", decodes), "bytes"),
    **{name: Function(partial(_side, name), "bytes") for name in ("width", "height", "channels")},
    "format": Function(_format, "bytes"),
}

# For every function, also those that are part of the language: the fewest and most arguments, and how to call it.
ARGUMENT_COUNTS = {
    **{name: (f.fewest, f.most, f"{name}({f.parameters})") for name, f in _FUNCTIONS.items()},
    **{name: (0, 0, f"{name}()") for name in ("index", "record", "file", "file_version", "digest", "step", "steps")},
    **{name: (1, 1, f"{name}(x > 0)") for name in ("all", "any")},
    **{name: (2, _MANY, f"{name}(a, b, ...)") for name in ("chain", "coalesce")},
    "pad": (3, 3, "pad(x, length, value)"),
    "if": (3, 3, "if(x > 0, a, b)"),
    "len": (1, 1, "len(x)"),
    "has": (1, 1, "has(name)"),
}
