"""Telling a header from the titles above it and the data below it."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias

from tfredit.tables.cells import Fault, is_number

Row: TypeAlias = Sequence[Any]

TITLE_ROWS = 50

_FILE_NAME = re.compile(r"\w\.(jpe?g|png|gif|bmp|tiff?|webp|dcm|wav|mp[34]|flac|npy|txt|xml)\b", re.IGNORECASE)


def find_header(rows: Sequence[Row], expect: Sequence[str] = ()) -> int | None:
    """The index of the header row; None if all rows are empty."""
    named = row_naming(rows, expect)
    if named is not None:
        return named
    filled = [index for index, row in enumerate(rows[: 4 * TITLE_ROWS]) if width(row)]
    if not filled:
        return next((index for index, row in enumerate(rows) if width(row)), None)
    usual = max(Counter(width(rows[index]) for index in filled).items(), key=lambda pair: pair[::-1])[0]
    first = filled[0]
    if (stands_over_data(rows, first) and width(rows[first]) >= usual) or _heads_index(rows, first):
        return first
    for place, index in enumerate(filled[1:TITLE_ROWS], 1):
        could_be = _heads_index(rows, index) or (_reads_as_names(rows[index]) and width(rows[index]) >= max(usual, 2))
        if could_be and _are_titles(rows, filled[:place], index):
            return index
    return first


def _are_titles(rows: Sequence[Row], above: Sequence[int], index: int) -> bool:
    """A row of several cells is passed over only on good evidence: it could be the header of ragged rows."""
    widest = max(width(rows[title]) for title in above)
    narrower, apart = widest < width(rows[index]), above[-1] < index - 1
    if not apart and _is_header_without_corner(rows, above[-1]):
        return False
    if widest == 1 or all(text_of(rows[title][0]).startswith("# ") for title in above):
        return True
    if len(above) > 5 and not narrower:
        return False
    return narrower + apart + (stands_over_data(rows, index) or _heads_index(rows, index)) >= 2


def _is_header_without_corner(rows: Sequence[Row], index: int) -> bool:
    return used_positions([rows[index]]) == used_positions([rows[index + 1]])[1:]


def _heads_index(rows: Sequence[Row], index: int) -> bool:
    """Whether this is a header as pandas writes it, with no name over the row numbers."""
    body = rows[index + 1 : index + 1 + TITLE_ROWS]
    used, named = used_positions(body), used_positions([rows[index]])
    return bool(used) and used[0] < named[0] and {*used[1:]} <= {*named} and counts_rows(body, used[0])


def counts_rows(rows: Sequence[Row], position: int) -> bool:
    return all(text_of(value).strip().isdecimal() for value in filled_at(rows, position))


def filled_at(rows: Sequence[Row], position: int) -> list[Any]:
    return [row[position] for row in rows if position < len(row) and is_filled(row[position])]


def _reads_as_names(row: Row) -> bool:
    """Several numbers after a word can be names: years, or the positions of a vector."""
    names = [text_of(value) for value in row if is_filled(value)]
    numbers = sum(map(is_number, names))
    return not is_number(names[0]) and not reads_as_data(row) and (numbers == 0 or numbers > 2)


def reads_as_data(row: Row) -> bool:
    """Whether the row cannot well be a header: it has a file's name, a fraction, or numbers other than 0, 1, 2, ..."""
    texts = [text_of(value).strip() for value in row if is_filled(value)]
    if all(map(is_number, texts)):
        return texts != [str(number) for number in range(len(texts))]
    return any(is_datum(text) and not text.isdecimal() for text in texts)


def stands_over_data(rows: Sequence[Row], index: int) -> bool:
    """Whether the row holds only words, and one of them has only numbers or names of files below it."""
    if any(map(is_datum, rows[index])):
        return False
    body = rows[index + 1 : index + 1 + TITLE_ROWS]
    columns = (filled_at(body, position) for position in used_positions([rows[index]]))
    return any(below and all(map(is_datum, below)) for below in columns)


def is_datum(value: object) -> bool:
    return is_number(value) or bool(_FILE_NAME.search(text_of(value)))


def row_naming(rows: Sequence[Row], expect: Sequence[str]) -> int | None:
    """The index of the first row near the top that holds the most of the names in `expect`, if any holds one."""
    counts = [count_named(row, expect) for row in rows[:TITLE_ROWS]] if expect else []
    return counts.index(max(counts)) if any(counts) else None


def count_named(row: Row, expect: Sequence[str]) -> int:
    return len({fold(value) for value in row if isinstance(value, str) and len(value) < 1000} & set(map(fold, expect)))


def fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().replace("\ufeff", "").split())


def words_in(value: object) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text_of(value))
    return set(re.findall(r"[^\W_]+", spaced.casefold()))


def used_positions(rows: Sequence[Row]) -> list[int]:
    return sorted({position for row in rows for position, value in enumerate(row) if is_filled(value)})


def width(row: Row) -> int:
    return sum(map(is_filled, row))


def is_filled(value: object) -> bool:
    return not isinstance(value, str) or not (value == "" or value.isspace())


def shown(row: Row) -> str:
    return f"{', '.join('' if value is None else text_of(value) for value in row)!r:.80}"


def text_of(value: object) -> str:
    return value.text if isinstance(value, Fault) else str(value)
