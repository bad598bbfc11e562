"""What a compiled expression reads and passes around."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter
from typing import Any, Literal, Protocol, TypeAlias

from tfredit.errors import Error
from tfredit.records.arrays.dtypes import DTYPES
from tfredit.records.values import ConversionError, Kind, to_float32


class Source(Protocol):
    """What an expression is evaluated against: a record, or a view of part of one."""

    @property
    def index(self) -> int:
        """The record's number in the whole input."""

    @property
    def position(self) -> int:
        """The record's number in its file."""

    @property
    def file(self) -> str:
        """The file's path, as given."""

    def __contains__(self, name: str, /) -> bool:
        """Whether the record has the feature, even if it is empty."""

    def read(self, name: str) -> tuple[Kind | None, list[Any]]:
        """The type and values of a feature. A missing feature has no values."""


# "float" is what comes from a float feature, and is compared at that precision. "double" is any other fraction, such
# as `timestamp / 1000`, whose digits a float32 would lose. Arrays bring the two 16-bit floats.
Type: TypeAlias = Kind | Literal["double", "float16", "bfloat16"] | None
Typed: TypeAlias = tuple[Type, list[Any]]
Operand: TypeAlias = Callable[[Source], Typed]

# True or False, or None where a missing feature leaves it open.
Truth: TypeAlias = bool | None
Predicate: TypeAlias = Callable[[Source], Truth]
Flags: TypeAlias = Callable[[Source], Sequence[Truth]]

MISSING: Typed = (None, [])
# This very object stands for a list that a formula has left empty. That is a result, which no other lack of values is.
EMPTY: list[Any] = []

# Significant bits, the least exponent and the largest number.
HALVES: dict[Type, tuple[int, int, float]] = {"bfloat16": (8, -125, 3.39e38), "float16": (11, -13, 65504)}
_FRACTIONS: tuple[Type, ...] = (*HALVES, "float", "double")


def nothing(*lists: Sequence[Any]) -> Typed:
    """The result of pairing lists of which some have no values."""
    if any(not values and values is not EMPTY for values in lists):
        return MISSING
    aligned(*lists)
    return None, EMPTY


def aligned(*lists: Sequence[Any]) -> list[Sequence[Any]]:
    """The lists at one length, with a single value repeated to match the others."""
    lengths = {len(values) for values in lists} - {1}
    if len(lengths) > 1:
        raise Error(
            f"lists of different lengths ({' and '.join(map(str, sorted(lengths)))}) cannot be paired value by value",
            hint="Pick one value, as in x[0] or max(x), or only the records where len(a) = len(b).",
        )
    length = max(lengths, default=1)
    return [values if len(values) == length else [values[0]] * length for values in lists]


def combine(verdicts: Iterable[Truth], decisive: bool) -> Truth:
    """`or` if True is decisive, `and` if False is."""
    result: Truth = not decisive
    for verdict in verdicts:
        if verdict is decisive:
            return decisive
        if verdict is None:
            result = None
    return result


def given_operands(count: int) -> list[Any]:
    """Operands for a closure that is to be called with a list of their values, in place of a source."""
    return list(map(itemgetter, range(count)))


def widest(*types: Type) -> Type:
    """The type of a result that is computed from numbers of these types."""
    for type_ in _FRACTIONS:
        if type_ in types:
            return type_
    return "int64"


def as_type(type_: Type, numbers: list[Any]) -> list[Any]:
    """An integer among fractions becomes one, if it loses nothing."""
    return numbers if type_ == "int64" else [float(each) if float(each) == each else each for each in numbers]


def type_of_dtype(dtype: str) -> Type:
    return "double" if dtype == "float64" else next((each for each in HALVES if each == dtype), DTYPES[dtype].kind)


def at_precision(type_: Type, number: float) -> float:
    """`number` as a feature or an array of this type would store it. Beyond a 16-bit range, it stays as it is."""
    if type_ not in HALVES:
        return as_float32(number) if type_ == "float" else number
    bits, least, largest = HALVES[type_]
    if not abs(number) <= largest:
        return number
    exponent = max(math.frexp(number)[1], least) - bits
    return math.ldexp(round(math.ldexp(number, -exponent)), exponent)


def as_float32(number: float) -> float:
    try:
        return to_float32(float(number))
    except (ConversionError, OverflowError):
        return math.inf if number > 0 else -math.inf


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def needs_numbers(user: str, what: str) -> Error:
    return Error(
        f"{user} needs numbers, but {what} is bytes",
        hint="Read text as a number with int() or float(), or join texts with concat().",
    )


def needs_bytes(user: str, what: str) -> Error:
    return Error(
        f"{user} needs bytes, but {what} is a number", hint="text() turns a number into text; len() counts values."
    )


def compile_pattern(pattern: str) -> re.Pattern[str]:
    if "[[:" in pattern:  # Python would take [[:digit:]] for a few letters and a bracket.
        raise Error("a regular expression cannot hold a POSIX class", hint=r"Use \d, \w, \s or a range such as [a-z].")
    try:
        return re.compile(pattern)
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        raise Error(
            f"bad regular expression ({getattr(error, 'msg', error)})",
            hint=r"Patterns are Python's regular expressions, not wildcards: '\.jpg$' finds what *.jpg would.",
        ) from None
