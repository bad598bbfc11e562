"""The three types of a feature, and the rules by which a value fits one."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, Literal, TypeAlias, cast, get_args

from tfredit.errors import Error, did_you_mean

Kind: TypeAlias = Literal["int64", "float", "bytes"]
Value: TypeAlias = int | float | bytes

KINDS: tuple[Kind, ...] = get_args(Kind)
INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1
# In one list. As Python objects they take tens of bytes each, and a tiny tensor or formula can ask for any number.
MAX_ELEMENTS = 50_000_000
WHOLE_FLOATS = 2**24  # A float32 holds every whole number up to here.
LOSSY = "Add --lossy to allow that."

_PYTHON_TYPES = {"int64": int, "float": float, "bytes": bytes}
# Past these, many a double has only three decimals by chance, or none.
_THOUSANDTHS_TELL, _WHOLE_TELLS = 1e10, 1e15
_UNIX_TIMES = [(1e9 * unit, 2.2e9 * unit) for unit in (1, 1e3, 1e6, 1e9)]  # 2001 to 2039, in s, ms, µs and ns
_FLOAT32 = struct.Struct("<f")
_PLAIN_INTEGER = re.compile(r"-?(0|[1-9][0-9]*)")
_PLAIN_FRACTION = re.compile(r"-?((0|[1-9][0-9]*)\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|-?[1-9][0-9]*[eE][-+][0-9]+")
_INTEGER = re.compile(r"[-+]?[0-9]{1,400}")
_DECIMAL = re.compile(r"[-+]?([0-9]++(\.[0-9]*+)?|\.[0-9]++)([eE][-+]?[0-9]{1,4})?")
_NOT_FINITE = re.compile(r"[-+]?(nan|inf|infinity)", re.IGNORECASE)


class ConversionError(Error):
    """A value that a type cannot hold."""


class Word:
    """Text as someone typed it, which has no type until it meets a feature: `007` is 7, 7.0 or b"007"."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text

    def spelled_kind(self) -> Kind:
        """The type that the spelling gives a new feature."""
        if _PLAIN_INTEGER.fullmatch(self.text):
            return "int64"
        return "float" if _PLAIN_FRACTION.fullmatch(self.text) else "bytes"

    def as_kind(self, kind: Kind) -> Value:
        return encode_text(self.text) if kind == "bytes" else parse_number(self.text, kind)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Word) and other.text == self.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return self.text


def parse_kind(name: object) -> Kind:
    text = name.text if isinstance(name, Word) else str(name)
    if text in KINDS:
        return text
    hint = "Text is stored as bytes." if text in ("str", "string", "text") else did_you_mean(text, KINDS)
    raise Error(f"{text!r} is not a type: the types are int64, float and bytes", hint=hint)


def encode_text(text: str) -> bytes:
    # Bytes that are not UTF-8 reach sys.argv as surrogates.
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        raise ConversionError(f"{text!r} cannot be stored as UTF-8") from None


def natural_kind(value: object) -> Kind:
    """The type of a new feature that is to hold `value`."""
    if isinstance(value, Word):
        return value.spelled_kind()
    if isinstance(value, int):
        return "int64"
    if isinstance(value, float):
        return "float"
    if isinstance(value, str | bytes | bytearray | memoryview):
        return "bytes"
    raise ConversionError(
        f"a feature cannot hold {value!r:.60}", hint="Give numbers, text or bytes, or a flat list of them."
    )


def common_kind(values: Iterable[object]) -> Kind | None:
    """The type of a new feature that is to hold all of `values`; None if there are none."""
    kinds = {natural_kind(value) for value in values}
    return next((kind for kind in reversed(KINDS) if kind in kinds), None)


def fit(value: object, kind: Kind) -> Value:
    """`value` as a feature of `kind` stores it. Only a fraction may be rounded, to float32."""
    if isinstance(value, float):
        if kind == "float":
            return to_float32(value)
        if kind == "int64" and value.is_integer():
            return _to_int64(int(value))
    elif isinstance(value, int):
        if kind == "int64":
            return _to_int64(int(value))
        if kind == "float":
            return _exact_float32(value)
    elif isinstance(value, Word):
        return value.as_kind(kind)
    elif natural_kind(value) == kind:
        return encode_text(value) if isinstance(value, str) else bytes(cast(bytes, value))
    if isinstance(value, float) and abs(value) < 3e38 and to_float32(value) == value:
        raise ConversionError(f"{format_float(value)} does not fit {kind}")
    raise ConversionError(f"{'the text ' if isinstance(value, str | bytes) else ''}{value!r:.60} does not fit {kind}")


def fit_all(values: list[Any], kind: Kind) -> list[Value]:
    """`fit` for each of `values`, at once where they are many numbers that plainly fit."""
    if len(values) > 8 and set(map(type, values)) == {_PYTHON_TYPES[kind]}:
        with suppress(OverflowError, struct.error):
            layout = struct.Struct(f"<{len(values)}{'f' if kind == 'float' else 'q'}")
            return values if kind == "bytes" else list(layout.unpack(layout.pack(*values)))
    return [fit(value, kind) for value in values]


def parse_number(text: str, kind: Kind) -> int | float:
    """Decimal text as an int64 or a float."""
    if _INTEGER.fullmatch(text):
        if kind == "int64":
            return _to_int64(int(text))
        return math.copysign(_exact_float32(int(text)), float(text))
    if _DECIMAL.fullmatch(text):
        return _parse_whole(text) if kind == "int64" else _parse_float32(text)
    if kind == "float" and _NOT_FINITE.fullmatch(text):
        return float(text)
    raise ConversionError(f"{text!r:.60} does not fit {kind}")


def to_float32(number: float) -> float:
    try:
        rounded: float = _FLOAT32.unpack(_FLOAT32.pack(number))[0]
    except OverflowError:
        raise ConversionError(f"{number!r:.60} does not fit float: the largest is about 3.4e38") from None
    return rounded


def changes_whole_part(number: int | float) -> bool:
    """Whether a float32 loses more of `number` than a fraction, as it does of a Unix time.

    Up to 2**24 it holds every whole number, so 0.999999999 is merely rounded. Past 64 bits, as in 1e30, a number is a
    magnitude whose last digits nobody means.
    """
    return WHOLE_FLOATS < abs(number) < 2**64 and to_float32(float(number)) != int(number)


def whole_part_error(number: int | float, hint: str | None = None) -> ConversionError:
    cause = f"a float keeps about 7 digits, and would turn {number} into {to_float32(number):.0f}"
    return ConversionError(cause, hint=hint)


def check_whole_part(number: int | float, hint: str | None = None) -> None:
    if changes_whole_part(number):
        raise whole_part_error(number, hint)


def check_digits(name: str, numbers: Sequence[float]) -> None:
    """Refuse to round a program's doubles if they all look like ids or times, which a model's outputs do not."""
    if not max(map(abs, numbers), default=0) <= WHOLE_FLOATS and all(map(looks_exact, numbers)):
        for number in numbers:
            if not has_few_digits(number):
                way = f"types={{{name!r}: 'float'}}, or type='float' in record.set"
                check_whole_part(number, f"An int or text keeps every digit. To round it, give {way}.")


def has_few_digits(number: float) -> bool:
    """9e9 has no last digits to lose."""
    return float(f"{number:.6g}") == number


def looks_exact(number: float) -> bool:
    if not math.isfinite(number) or any(first <= number < last for first, last in _UNIX_TIMES):
        return True
    return abs(number) < _WHOLE_TELLS and number == round(number, 3 if abs(number) < _THOUSANDTHS_TELL else 0)


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def how_to_round(name: str) -> str:
    return f"Add --type {name}=float to round it. An int64 or bytes feature can hold every digit."


def format_float(number: float) -> str:
    """The shortest text that reads back as the same float32, also for a reader that goes through a double."""
    if not math.isfinite(number):
        return repr(number)
    for digits in range(6 if abs(number) > 1e-37 else 1, 9):
        shorter = float(f"{number:.{digits}g}")
        if abs(shorter) < 3.4028235677e38 and to_float32(shorter) == number == _parse_float32(repr(shorter)):
            return repr(shorter)
    return repr(float(f"{number:.9g}"))


def _to_int64(number: int) -> int:
    if INT64_MIN <= number <= INT64_MAX:
        return number
    raise ConversionError(f"{_brief(number)} does not fit int64: it needs more than 64 bits")


def _exact_float32(number: int) -> float:
    if number.bit_length() <= 127 and to_float32(float(number)) == number:
        return float(number)
    raise ConversionError(f"the integer {_brief(number)} does not fit float exactly: a float32 keeps about 7 digits")


def _brief(number: int) -> str:
    return str(number) if number.bit_length() < 200 else f"of {number.bit_length()} bits"


def _parse_whole(text: str) -> int:
    from decimal import Decimal

    number = Decimal(text)
    if number and number.adjusted() > 18:  # Making an int of a million digits takes minutes.
        raise ConversionError(f"{text:.60} does not fit int64: it needs more than 64 bits")
    if number != number.to_integral_value():
        raise ConversionError(f"{text:.60} does not fit int64: it has a fraction")
    return _to_int64(int(number))


def _parse_float32(text: str) -> float:
    double = float(text)
    if math.isinf(double):
        raise ConversionError(f"{text:.60} does not fit float: the largest is about 3.4e38")
    if (math.frexp(double)[0] * 2**25) % 2 == 1:
        # Halfway between two float32s, where rounding a second time could go the wrong way.
        from decimal import Decimal

        if Decimal(text) != Decimal(double):
            double = math.nextafter(double, math.inf if Decimal(text) > Decimal(double) else -math.inf)
    return to_float32(double)
