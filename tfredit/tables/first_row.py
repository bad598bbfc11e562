"""Whether what is taken for the header, or for a title above it, may be data instead."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from itertools import filterfalse

from tfredit.tables.cells import is_missing, is_number
from tfredit.tables.headers import (
    Row,
    filled_at,
    fold,
    is_datum,
    reads_as_data,
    text_of,
    used_positions,
    width,
    words_in,
)

COMMON_HEADINGS = {"label", "class", "category", "id", "index", "idx", "name", "key", "value", "text", "code"}

_HEADINGS = COMMON_HEADINGS | {
    *("word", "token", "tag", "type", "title", "file", "filename", "path", "image", "source", "target", "split"),
    *("score", "date", "url", "data", "list", "description", "sentence"),
}
_SENTENCE_OR_ADDRESS = re.compile(r"(\S++\s++){4,}+\S*[.!]|\w++://.*|[-+.\w]++@[-\w]++\.[-.\w]+", re.DOTALL)
_DIGEST = re.compile(r"(?=\D*[0-9])(?=.*[a-f])[-0-9a-f]{8,}", re.IGNORECASE)
_YEAR = re.compile(r"(19|20)[0-9]{2}")
_ROWS_SAMPLED = 200


def may_be_data(rows: Sequence[Row], index: int, folder: str) -> bool:
    """`folder` is that of the table."""
    row, body = rows[index], rows[index + 1 : index + 1 + _ROWS_SAMPLED]
    if reads_as_data(row):
        return True
    columns = _columns(row, body)
    names = [name for name, _ in columns]
    if all(map(is_number, names)):
        # 0, 1, 2 is what pandas calls columns that have no names.
        return len(row) == len(names) <= 3 and all(_is_among_integers(*column) for column in columns)
    if any(_is_a_heading(*column) for column in columns):
        return False
    numbers = [name for name in names if is_number(name)]
    if len(numbers) > 2 and numbers == [str(number) for number in range(len(numbers))]:
        columns = [column for column in columns if not is_number(column[0])]
    repeats = sum(list(below) == list(row) for below in body)
    if any(_is_like_those_below(*column, repeats) or _name_files(*column, folder) for column in columns):
        return True
    return _is_prose(columns) or _has_rare_class(row, rows[index + 1 :])


def data_above(rows: Sequence[Row], header: int) -> int | None:
    """The first row that could be one of the table's own, among those above the header up to an empty one."""
    body = [row for row in rows[header + 1 : header + 1 + _ROWS_SAMPLED] if width(row)] if header else []
    least = max(min(map(width, [rows[header], *body])), min(2, width(rows[header])))
    start = next((at + 1 for at in reversed(range(header)) if not width(rows[at])), 0)
    return next((at for at in range(start, header) if width(rows[at]) >= least and _fits(rows[at], body)), None)


def _fits(row: Row, body: Sequence[Row]) -> bool:
    """A title has words where the table has numbers or files, or phrases where it has only single words."""
    cells = [(text, below) for text, below in _columns(row, body) if below and not is_missing(text)]
    if any(is_datum(text) not in map(is_datum, below) for text, below in cells):
        return False
    return any(is_datum(text) for text, _ in cells) or all(
        " " not in text or " " in "".join(below) for text, below in cells
    )


def _columns(row: Row, body: Sequence[Row]) -> list[tuple[str, list[str]]]:
    """Each text of `row`, with those that stand below it in `body`."""
    below = {at: (text_of(value).strip() for value in filled_at(body, at)) for at in used_positions([row])}
    return [(text_of(row[at]).strip(), list(filterfalse(is_missing, texts))) for at, texts in below.items()]


def _is_among_integers(name: str, below: Sequence[str]) -> bool:
    is_whole = all(re.fullmatch(r"-?[0-9]{1,18}", text) for text in below)
    return bool(below) and is_whole and min(map(int, below)) <= int(name) + 1


def _is_a_heading(name: str, below: Sequence[str]) -> bool:
    if is_number(name) or is_missing(name):
        return False
    others = [text for text in below if text != name]
    return set() < words_in(name) <= _HEADINGS or (bool(others) and all(map(is_datum, others)))


def _is_like_those_below(name: str, below: Sequence[str], repeats: int) -> bool:
    """`repeats` is how often the whole row comes again, which is no sign of data."""
    if _YEAR.fullmatch(name):
        return any(map(_YEAR.fullmatch, below))
    if is_number(name) or is_missing(name) or _SENTENCE_OR_ADDRESS.fullmatch(name) or _DIGEST.fullmatch(name):
        return True
    ending = os.path.splitext(name)[1]
    if ending[1:2].isalpha() and 2 * sum(text.endswith(ending) for text in below) > len(below):
        return True
    shape = _shape(name)
    if "0" in shape and 2 * sum(_shape(text) == shape for text in below) > len(below):
        return True
    return below.count(name) > repeats or (fold(name) in ("true", "false") and bool(below))


def _name_files(name: str, below: Sequence[str], folder: str) -> bool:
    return bool(below) and all(os.path.lexists(os.path.join(folder, text)) for text in (name, below[0]))


def _has_rare_class(row: Row, body: Sequence[Row]) -> bool:
    """Whether a cell comes again far below, among classes. A dictionary's column may well hold its own heading."""
    columns = _columns(row, [each for each in body if each != row])
    return any(name in below and 2 * len(set(below)) <= len(below) for name, below in columns)


def _is_prose(columns: Sequence[tuple[str, Sequence[str]]]) -> bool:
    """Whether a cell is a phrase like those below it, in a row in which nothing speaks for a header."""
    for name, below in columns:
        heads_classes = name not in below and len(set(below)) <= len(below) / 10
        if heads_classes or (len(name.split()) <= 3 and words_in(name) & _HEADINGS):
            return False
    return any(_is_among_phrases(name, below) for name, below in columns if len(set(below)) > 0.9 * len(below))


def _is_among_phrases(name: str, below: Sequence[str]) -> bool:
    if name.endswith((".", "!", "?")):
        endings = "?" if name.endswith("?") else ".!?"  # A form's questions are the headings of its answers.
        return 2 * sum(text[-1] in endings for text in below) > len(below)
    words = len(name.split())
    alike = (text for text in below if 1 < len(text.split()) <= 2 * words and text[0].isupper() == name[0].isupper())
    return words > 1 and not name.istitle() and 2 * sum(1 for _ in alike) > len(below)


def _shape(text: str) -> str:
    """`img_017` and `img_5` have one shape, and so have any two lists of numbers."""
    return re.sub(r"[0-9][-0-9., ]*", "0", text[:200])
