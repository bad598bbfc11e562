"""Rows below the header that are no data: units, totals, and the header again."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from tfredit.errors import Error
from tfredit.records.values import ConversionError
from tfredit.tables.batches import RowBatch
from tfredit.tables.cells import Cell, Column, is_missing, is_number, is_placeholder, split_list
from tfredit.tables.grids import Layout
from tfredit.tables.headers import fold, is_datum, shown, text_of

_TOTALS = (
    *("total", "totals", "grand total", "subtotal", "sum", "overall", "summe", "gesamt", "gesamtergebnis", "somme"),
    *("suma", "soma", "totale", "totaal", "summa", "razem", "celkem", "итого", "合计", "总计", "合計", "합계", "Σ"),
)
_MEANS = ("average", "avg", "mean", "mittelwert", "moyenne", "promedio")
_MEAN = re.compile(rf"\W*({'|'.join(_MEANS)})\W*", re.IGNORECASE)
_TOTAL = re.compile(rf"\W*({'|'.join(_TOTALS)})\b.{{0,30}}|.{{1,30}} totals?\W*", re.IGNORECASE)
_UNIT = re.compile(
    r"[(\[].{1,20}[)\]]|(in )?([%‰$€£¥]|°[CF]?|[kcmµμn]?(m[²³23]?|g|l|s|Hz|Pa|Wh?)(/\w{1,3})?|[kKMGT]i?B|px|pixels?"
    r"|lbs?|oz|ft|inch(es)?|mph|mL|dB|ppm|deg(rees)?|sec(onds)?|min(utes)?|h|hours|days|years|percent|USD|EUR|GBP"
    r"|count|units?|int(eger|32|64)?|float(32|64)?|number)"
)
_ROWS_SAMPLED = 50
_LAST_ROWS = 3  # Notes may follow the totals.
_FEWEST_UNMARKED_TERMS = 5


class _Row(NamedTuple):
    number: int
    cells: list[Any]


class DataRows:
    """The rows of a layout. The first pass over them ends in an Error if one of them is no data."""

    def __init__(self, layout: Layout, path: str) -> None:
        self.columns = layout.columns
        self._layout, self._path = layout, path
        self._is_checked = False

    def batches(self) -> Iterator[RowBatch]:
        yield from self._layout.batches() if self._is_checked else _checked(self._layout.batches, self._path)
        self._is_checked = True


def _checked(read: Callable[[], Iterator[RowBatch]], path: str) -> Iterator[RowBatch]:
    """Sums are costly, so they are taken in a second pass, and only if some row could hold them."""
    first: list[_Row] = []
    last: list[_Row] = []
    suspects: dict[int, int] = {}
    for batch in read():
        if not first:
            first = _rows(batch, range(len(batch.numbers))[:_ROWS_SAMPLED])
            names = [column.name or "" for column in batch.columns]
            words = _spellings([*_TOTALS, *_MEANS, *names])
        for row in _rows(batch, _places_of(words, batch)):
            if _repeats_header(row, names, first):
                raise _refusal(row, "repeats the header", path)
            if _names(row, _TOTAL, _MEAN):
                suspects[row.number] = 2
        if not last and _holds_units(first[0], first[1:], batch.columns):
            raise _refusal(first[0], "looks like units or a second header, since the rows below hold numbers", path)
        last = [*last, *_rows(batch, range(len(batch.numbers))[-_LAST_ROWS:])][-_LAST_ROWS:]
        yield batch
    for row in [*first[:1], *last]:
        others = [other for other in first if other.number != row.number]
        if _names(row, _TOTAL):
            suspects[row.number] = 1 if row is last[-1] and {"Total", "TOTAL", "Sum"} & {*row.cells} else 2
        elif row is last[-1] and others and (terms := _terms_needed(row, others, batch.columns)):
            suspects[row.number] = terms
    if suspects and (total := _find_total(read(), suspects, first[0])):
        raise _refusal(total, "looks like totals, since its numbers are the sums or means of their columns", path)


def _rows(batch: RowBatch, places: Iterable[int]) -> list[_Row]:
    return [_Row(batch.numbers[at], [values[at] for values in batch.data]) for at in places]


def _spellings(words: Iterable[str]) -> set[str]:
    cased = {
        spelled for word in words for spelled in (word, word.lower(), word.upper(), word.title(), word.capitalize())
    }
    return {form.format(word) for word in cased for form in ("{}", "{}:", " {}", "{} ", "\ufeff{}")}


def _places_of(words: set[str], batch: RowBatch) -> list[int]:
    holding = [values for values in batch.data if not words.isdisjoint(values)]
    return sorted({at for values in holding for at, value in enumerate(values) if value in words})


def _repeats_header(row: _Row, names: Sequence[str], sample: Sequence[_Row]) -> bool:
    texts = [fold(text_of(cell)).strip('"') for cell in row.cells]
    if sorted(texts) != sorted(map(fold, names)) or all(map(is_number, texts)):
        return False
    # A lone column of words may well hold its own heading.
    return len(names) > 1 or all(is_datum(other.cells[0]) for other in sample if other.cells != row.cells)


def _holds_units(row: _Row, below: Sequence[_Row], columns: Sequence[Column]) -> bool:
    filled = {at: cell for at, cell in enumerate(row.cells) if cell is not None}
    if any(_is_numeric(cell, columns[at]) for at, cell in filled.items()):
        return False
    over_numbers = []
    for at, cell in filled.items():
        values = [other.cells[at] for other in below if other.cells[at] is not None and not is_missing(other.cells[at])]
        is_word = type(cell) is str and not is_missing(cell)
        if is_word and values and all(_is_numeric(value, columns[at]) for value in values):
            over_numbers.append(cell.strip())
    stands_alone = len(over_numbers) == len(filled) < len(columns)
    words = [text for text in over_numbers if not is_placeholder(text)]
    return len(words) > 1 or stands_alone or any(map(_UNIT.fullmatch, over_numbers))


def _is_numeric(value: object, column: Column) -> bool:
    if type(value) is not str:
        return isinstance(value, float)
    cell = Cell(value, 0, column)
    return is_number(value) or cell.spelled_kind() != "bytes" or split_list(cell) is not None


def _names(row: _Row, *words: re.Pattern[str]) -> bool:
    return any(type(cell) is str and word.fullmatch(cell) for cell in row.cells for word in words)


def _terms_needed(row: _Row, others: Sequence[_Row], columns: Sequence[Column]) -> int:
    """How many terms make it no accident if a row with no text adds up; 0 if it cannot be a row of totals."""
    numbers = [_number(cell, column) for cell, column in zip(row.cells, columns, strict=True)]
    if any(cell is not None and number is None for cell, number in zip(row.cells, numbers, strict=True)):
        return 0
    above = list(zip(*(other.cells for other in others), strict=True))
    gaps = [cell is None and None not in cells for cell, cells in zip(row.cells, above, strict=True)]
    if any(gaps):
        return 2 if gaps[0] else 3  # The ids 1, 2 and 3 add up too.
    for number, cells, column in zip(numbers, above, columns, strict=True):
        terms = [_number(cell, column) or 0.0 for cell in cells]
        if number and (abs(number) <= max(map(abs, terms)) or abs(number) < 0.9 * abs(sum(terms))):
            return 0
    return _FEWEST_UNMARKED_TERMS


class _Sum:
    """The sum of a column so far. Each term may have been rounded for display, so it has a margin."""

    def __init__(self) -> None:
        self.value = self.margin = 0.0
        self.terms = self.count = 0

    def add(self, cell: object, number: float) -> None:
        self.value, self.terms = self.value + number, self.terms + bool(number)
        self.count += 1
        if type(cell) is str and (fraction := re.search(r"[.,]([0-9]{1,20})\s*\Z", cell)):
            self.margin = max(self.margin, 10.0 ** -len(fraction[1]))

    def is_about(self, number: float) -> bool:
        margin = min(self.margin * math.sqrt(self.terms), abs(number) / 50)
        return math.isclose(self.value, number, abs_tol=margin)

    def has_mean(self, number: float) -> bool:
        """The mean may have been rounded to a decimal or more."""
        decimals = len(repr(number).partition(".")[2])
        return self.count > 1 and math.isclose(self.value / self.count, number, abs_tol=0.51 * 10.0**-decimals)


def _find_total(batches: Iterable[RowBatch], suspects: dict[int, int], top: _Row) -> _Row | None:
    """`suspects` gives the terms needed, by row. Each is held against the rows above, and `top` against the rest."""
    sums, below_top = [_Sum() for _ in top.cells], [_Sum() for _ in top.cells]
    top_numbers: list[float | None] = []
    for batch in batches:
        for row in _rows(batch, range(len(batch.numbers))):
            numbers = list(map(_number, row.cells, batch.columns))
            if row.number in suspects and _adds_up(row, numbers, sums, suspects[row.number]):
                return row
            top_numbers = top_numbers or numbers
            for at, number in enumerate(numbers):
                if number is not None:
                    sums[at].add(row.cells[at], number)
                    if top.number in suspects and row.number != top.number:
                        below_top[at].add(row.cells[at], number)
    return top if top.number in suspects and _adds_up(top, top_numbers, below_top, 2) else None


def _adds_up(row: _Row, numbers: Sequence[float | None], sums: Sequence[_Sum], terms: int) -> bool:
    """Beside a word such as Total, one sum is enough, since other columns may be averaged or counted."""
    pairs = [(number, total) for number, total in zip(numbers, sums, strict=True) if number is not None]
    matching = [total for number, total in pairs if total.is_about(number)]
    if _names(row, _MEAN):
        return bool(pairs) and all(total.terms > 1 and total.has_mean(number) for number, total in pairs)
    if _names(row, _TOTAL):
        return any(total.terms >= terms for total in matching)
    return len(matching) == len(pairs) and sum(total.terms for total in matching if total.terms > 1) >= terms


def _number(value: object, column: Column) -> float | None:
    if type(value) is not str:
        return value if isinstance(value, float) else None
    value = value.strip(" $€£%")
    try:
        return Cell(value, 0, column).as_double() if is_number(value) else None
    except (ConversionError, ValueError):
        return None


def _refusal(row: _Row, problem: str, path: str) -> Error:
    hint = "Remove it, and any rows like it. If it is data, add --all-rows."
    return Error(f"row {row.number} ({shown(row.cells)}) {problem}", hint=hint, path=path)
