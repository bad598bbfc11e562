"""Cells: text that knows where it stands, and how its table writes numbers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, NoReturn

from tfredit.records.values import ConversionError, Kind, Value, Word, encode_text, parse_number

MAX_DEPTH = 40  # of lists within lists
UNNAMED_INDEX = "__index_level_"  # how the heading of a pandas index without a name starts in Parquet

_MINUS = "\N{MINUS SIGN}"
_FIXED_SPACES = "\xa0\u202f"
_EITHER = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,])[0-9]{3}")
_FRACTION = re.compile(r"[-+]?[0-9]*([.,])[0-9]+([eE][-+]?[0-9]+)?")
_GROUPED = re.compile(
    rf"[-+]?[1-9][0-9]{{0,2}}([.,'’ {_FIXED_SPACES}])[0-9]{{3}}(?:\1[0-9]{{3}})*(?:(?!\1)([.,])[0-9]+)?"
)
_SCIENTIFIC = re.compile(r"-?[0-9](?:[.,]([0-9]+))?([eE])\+([0-9]{1,4})")
_ROUNDED_ID = re.compile(r"[1-9]([.,][0-9]{1,14})?E\+(1[1-9]|2[0-9])")
_NOT_FINITE = {"nan", "NaN", "inf", "-inf", "Inf", "-Inf"}
_TRUTH = {"true": "1", "false": "0"}
_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_NUMBER = r"[-+]?(?:(?:[0-9]++(?:\.[0-9]*+)?|\.[0-9]++)(?:[eE][-+]?[0-9]+)?|(?i:nan|infinity|inf))"
_ITEM = re.compile(f"{_QUOTED}|{_NUMBER}", re.DOTALL)
_FLAT = rf"\[\s*(?:(?:{_ITEM.pattern})(?:\s*,\s*|\s+|(?=\])))*+\]"
_LIST = re.compile(rf"\s*{_FLAT}\s*", re.DOTALL)
_TOKEN = re.compile(rf"{_FLAT}|[\[\]]", re.DOTALL)
_LISTS = re.compile(rf"\s*(?:(?:{_TOKEN.pattern})[\s,]*+)++", re.DOTALL)
_MISSING = {"NA", "N/A", "NULL", "na", "n/a", "null", "Null", "N/a"}
MISSING = frozenset({*_MISSING, *(f" {text}" for text in _MISSING), *(f"{text} " for text in _MISSING)})
_PLACEHOLDER = re.compile(r"\s*([-–—?.*]{1,3}|none|nil|missing|unknown|n\.[ad]\.?|\\N|<NA>|tbd)\s*", re.IGNORECASE)
_FORMAT_AS_TEXT = "Format the column as text in the spreadsheet, and enter the values again."


class Column(NamedTuple):
    """A column's place, and the marks that are known to start a fraction and to group thousands in it ("": unknown)."""

    path: str | None
    name: str | None
    decimal: str = "."
    thousands: str = ""

    def place(self, row: int) -> str:
        return f"line {row}" if self.name is None else f"row {row}, column {self.name!r}"

    def error(self, row: int, message: str, hint: str | None = None) -> ConversionError:
        return ConversionError(f"{self.place(row)}: {message}", hint=hint, path=self.path)


class Cell(Word):
    """A Word from a table. `row` counts as the user's spreadsheet or editor does."""

    __slots__ = ("column", "row")

    def __init__(self, text: str, row: int, column: Column) -> None:
        self.text = text
        self.row = row
        self.column = column

    def spelled_kind(self) -> Kind:
        """What is ambiguous counts as a number, so that it is reported once it is used as one."""
        text = self.text.strip().replace(_MINUS, "-")
        if _EITHER.fullmatch(text):
            return "int64" if text[-4] == self.column.thousands else "float"
        if grouped := _GROUPED.fullmatch(text):
            # 100,200,255 is as likely a colour as a number, and 212 555 100 a telephone's.
            return "float" if grouped[2] else "int64" if grouped[1] in _FIXED_SPACES else "bytes"
        if _ROUNDED_ID.fullmatch(text):
            return "int64"
        if text in _NOT_FINITE:
            return "float"
        return Word(text.replace(",", ".") if self.column.decimal != "." else text).spelled_kind()

    def as_kind(self, kind: Kind) -> Value:
        text = self.text.strip()
        if kind != "float" and "+" in text and _lost_digits(text, kind):
            raise self.conversion_error(
                f"{text!r} looks like an id that a spreadsheet has rounded",
                f"{_FORMAT_AS_TEXT} If it is meant, write it in full, put ' before text, or use a float.",
            )
        try:
            return encode_text(self.text) if kind == "bytes" else parse_number(self._plain_number(text), kind)
        except ConversionError as error:
            raise self.conversion_error(error.message, error.hint or "Correct the cell, or leave it empty.") from None

    def as_double(self) -> float:
        """The number before it is rounded to float32, for a cell that fits a float."""
        return float(self._plain_number(self.text.strip()))

    def check(self) -> None:
        """Refuse a cell that is wrong whatever type it meets."""
        if "E+" in self.text and _ROUNDED_ID.fullmatch(self.text.strip()):
            self.as_kind("bytes")

    def conversion_error(self, message: str, hint: str | None = None) -> ConversionError:
        return self.column.error(self.row, message, hint)

    def _plain_number(self, text: str) -> str:
        text = text.replace(_MINUS, "-")
        if _EITHER.fullmatch(text):
            mark = text[-4]
            if mark == self.column.decimal:
                return text.replace(mark, ".")
            if mark == self.column.thousands:
                return text.replace(mark, "")
            raise ConversionError(
                f"{text!r} is ambiguous: {mark!r} may start a fraction or group thousands",
                hint=f"Write {text.replace(mark, '')} for the whole number, or {text}0 for the fraction.",
            )
        if grouped := _GROUPED.fullmatch(text):
            return text.replace(grouped[1], "").replace(",", ".")
        return text.replace(",", ".") if _FRACTION.fullmatch(text) else _TRUTH.get(text.lower(), text)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.text, self.row, self.column)


class Text(Cell):
    """A cell that its file marks as text. It still fits a feature of numbers, but never makes a new one."""

    __slots__ = ()

    def spelled_kind(self) -> Kind:
        return "bytes"

    def as_kind(self, kind: Kind) -> Value:
        return encode_text(self.text) if kind == "bytes" else super().as_kind(kind)


class LargeDouble(Cell):
    """A double that would pass for an int64, though it may be an id that has lost its last digits."""

    __slots__ = ("_value",)

    def __init__(self, value: float, row: int, column: Column) -> None:
        super().__init__(f"{value:.14e}", row, column)
        self._value = value

    def as_double(self) -> float:
        return self._value

    def __reduce__(self) -> tuple[object, ...]:
        return LargeDouble, (self._value, self.row, self.column)


class Fault(NamedTuple):
    """Why a cell has no usable value. If that is for lists or None within a list, some callers can use the `lists`."""

    text: str
    problem: str
    hint: str = _FORMAT_AS_TEXT
    lists: list[Any] | None = None


class FaultyCell(Text):
    """A cell that is an error only once it is used, so that it does no harm in a column that nobody asked for."""

    __slots__ = ("fault",)

    def __init__(self, fault: Fault, row: int, column: Column) -> None:
        super().__init__(fault.text, row, column)
        self.fault = fault

    def as_kind(self, kind: Kind) -> Value:
        self.check()

    def check(self) -> NoReturn:
        raise self.conversion_error(self.fault.problem, self.fault.hint)

    def __reduce__(self) -> tuple[object, ...]:
        return FaultyCell, (self.fault, self.row, self.column)


def is_missing(value: object) -> bool:
    """Whether this stands for an empty cell where the column holds numbers."""
    return type(value) is str and value in MISSING


def is_placeholder(text: str) -> bool:
    """Whether this may stand for a missing number, though not surely enough to be read so."""
    return bool(_PLACEHOLDER.fullmatch(text))


def is_number(value: object) -> bool:
    if not isinstance(value, str):
        return isinstance(value, int | float)
    text = value.strip()
    return text.lstrip("-+").isdecimal() or bool(_FRACTION.fullmatch(text) or _GROUPED.fullmatch(text))


def split_list(cell: object) -> list[Any] | None:
    """The values of a cell that is a list, or text such as `[1, 2]`, `["a", "b"]` or numpy's `[1 2]`; else None.

    Text in a list needs quotes: `[UNK]` and `[citation needed]` are no lists. Nor is what its file marks as text.
    """
    if isinstance(cell, list):
        return cell
    if not isinstance(cell, Word) or isinstance(cell, Text) or "[" not in cell.text or not _LIST.fullmatch(cell.text):
        return None
    row, column = (cell.row, cell.column) if isinstance(cell, Cell) else (1, Column(None, None))
    column = column._replace(decimal=".", thousands="")
    try:
        return [
            Text(_unquote(item), row, column) if item[0] in "\"'" else Cell(item, row, column)
            for item in _ITEM.findall(cell.text)
        ]
    except (ValueError, SyntaxError):
        return None


def split_lists(cell: object) -> list[Any] | None:
    """As `split_list`, and for text such as `[[1, 2], [3]]` too."""
    if (items := split_list(cell)) is not None or type(cell) is not Cell or not _LISTS.fullmatch(cell.text):
        return items
    stack: list[list[Any]] = [[]]
    for token in _TOKEN.findall(cell.text):
        if token == "[" and len(stack) < MAX_DEPTH:
            stack.append([])
        elif token == "]" and len(stack) > 1:
            closed = stack.pop()
            stack[-1].append(closed)
        elif (items := split_list(Cell(token, cell.row, cell.column))) is not None:
            stack[-1].append(items)
        else:
            return None
    return stack[0][0] if len(stack) == len(stack[0]) == 1 else None


def _unquote(item: str) -> str:
    if "\\" not in item:
        return item[1:-1]
    import ast
    import json
    import warnings

    with warnings.catch_warnings(action="ignore"):
        text: str = json.loads(item, strict=False) if item[0] == '"' else ast.literal_eval(item)
    return text


def describe_columns(
    path: str | None, names: Sequence[str | None], samples: Sequence[Iterable[object]], delimiter: str | None
) -> list[Column]:
    """Columns with the number convention that their own cells show, or else the other columns' cells."""
    shown = [_marks_shown(sample) for sample in samples]
    decimals = {mark for decimal, _ in shown for mark in decimal}
    groupings = {mark for decimal, thousands in shown if decimal for mark in thousands} - decimals
    if delimiter == "," and "," in decimals:
        # Between commas, a quoted 1,2 may be a pair, so it says nothing sure about another column.
        decimals = decimals - {","}
    elif not decimals and delimiter != ";":
        decimals = {"."}
    return [
        Column(path, name, _only((decimal or decimals) - thousands), _only((thousands or groupings) - decimal))
        for name, (decimal, thousands) in zip(names, shown, strict=True)
    ]


def _marks_shown(values: Iterable[object]) -> tuple[set[str], set[str]]:
    decimal: set[str] = set()
    thousands: set[str] = set()
    for value in values:
        if not isinstance(value, str) or len(value) > 60 or (text := value.strip()).isalnum():
            continue
        if not text[-1:].isdigit() or _EITHER.fullmatch(text):
            continue
        if fraction := _FRACTION.fullmatch(text):
            decimal.add(fraction[1])
        elif grouped := _GROUPED.fullmatch(text):
            thousands.add(grouped[1])
            decimal.update(grouped[2] or "")
    return decimal, thousands


def _only(marks: set[str]) -> str:
    return next(iter(marks)) if len(marks) == 1 else ""


def _lost_digits(text: str, kind: Kind) -> bool:
    """Spreadsheets write a capital E. R and numpy write round numbers with a small one, which is safe while short."""
    match = _SCIENTIFIC.fullmatch(text)
    if not match:
        return False
    exponent = int(match[3])
    if match[2] == "E":
        return exponent > len(match[1] or "")
    return kind == "int64" and exponent > max(10, len(match[1] or ""))
