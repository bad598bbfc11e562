"""Files of old and new values, and files of single values."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from tfredit.documents.yaml_and_json import Entries, parse_document
from tfredit.errors import Error, plural
from tfredit.records.values import Word, encode_text
from tfredit.tables.batches import RowBatch
from tfredit.tables.cells import Cell, Column, describe_columns, is_number
from tfredit.tables.first_row import COMMON_HEADINGS
from tfredit.tables.grids import Grid, tidy, under_header, under_names
from tfredit.tables.headers import (
    TITLE_ROWS,
    Row,
    fold,
    is_filled,
    row_naming,
    shown,
    stands_over_data,
    text_of,
    used_positions,
    width,
    words_in,
)
from tfredit.tables.options import DEFAULT_OPTIONS, TableOptions
from tfredit.tables.sources import Path, Source
from tfredit.tables.table import Table, open_table, table_format

_DOCUMENTS = (".json", ".yaml", ".yml")
_TABLES = (".csv", ".tsv", ".jsonl", ".ndjson")
_OLD = {"old", "from", "source", "src", "before", "original", "orig", "current", "previous", "wrong"}
_NEW = {"new", "to", "target", "dst", "after", "replacement", "mapped", "corrected", "correct", "fixed"}
_HEADINGS = _OLD | _NEW | COMMON_HEADINGS
_SAMPLE_CHARACTERS = 1 << 16
_PAIR = ("old", "new")
_YAML_ENTRY = re.compile(r"""("[^"]*"|'[^']*'|[^,;\t"]+?)\s*+:(\s|$)""")


class Header(NamedTuple):
    """A first row such as wrong,correct. If the records have its first word as a value, it may as well be a pair."""

    row: Sequence[str]
    path: str

    def is_among(self, values: Collection[object], class_names: Sequence[str] = ()) -> bool:
        word = self.row[0]
        return encode_text(word) in values or (word in class_names and class_names.index(word) in values)

    def refusal(self) -> Error:
        return Error(
            f"{shown(self.row)} may be the map's header or a pair, since the records have the value {self.row[0]!r}",
            hint="If it is the header, remove it. If it is a pair, write the row twice.",
            path=self.path,
        )


class Pairs(list[tuple[object, object]]):
    header: Header | None = None


def read_mapping(path: Path, options: TableOptions | None = None, typed: Sequence[tuple[object, object]] = ()) -> Pairs:
    """Old and new values, from a table of two columns or from a JSON or YAML mapping. They follow the `typed` ones."""
    source, options, pairs = Source(path, options), options or DEFAULT_OPTIONS, Pairs(typed)
    if options.delimiter is None and _holds_document(source):
        pairs += _document_pairs(source)
    elif isinstance(found := open_table(source, options, _PAIR, is_map=True), Table):
        pairs += _table_pairs(found)
    elif options.names or (header := _pair_header(found)) is None:
        pairs += _table_pairs(Table(found.path, under_names(found, options.names or _PAIR)))
    else:
        pairs += _table_pairs(table := Table(found.path, under_header(found, header)))
        if header == 0 and len(table.columns) == 2 and not stands_over_data(found.sample, header):
            pairs.header = Header(table.columns, found.path)
    if len(pairs) == len(typed):
        raise Error("the map is empty", hint="Write an old and a new value on each line.", path=source.path)
    return pairs


def read_list(path: Path, options: TableOptions | None = None, *, header: str | None = None) -> list[Word]:
    """One value a line, one column of a table, or a JSON or YAML list. `header` names the column, and is no value."""
    source, options = Source(path, options), options or DEFAULT_OPTIONS
    form = table_format(source)
    if source.suffix in _DOCUMENTS and form in ("text", "json") and not _holds_json_rows(source):
        return _document_words(source)
    expect = [header] if header else []
    if form == "text" and source.suffix not in _TABLES and options.delimiter is None and not options.names:
        with source.text() as file:
            lines = [(number, line.strip()) for number, line in enumerate(file, 1) if not line.isspace()]
        headings = re.split(r'["\t,;]+', lines[0][1]) if lines else []
        if len(headings) < 2 or row_naming([headings], expect) is None:
            return _line_words(source.path, lines, header)
    found = open_table(source, options, expect)
    table = found if isinstance(found, Table) else _list_table(found, options, header)
    position = table.column(header) if header and len(table.columns) > 1 else 0
    if not header and len(table.columns) > 1:
        raise _several_columns(len(table.columns), header, source.path)
    return [word for number, cells in table.rows() for word in _words(cells[position], number, table.about(position))]


def _holds_document(source: Source) -> bool:
    if table_format(source) in ("xlsx", "parquet"):
        return False
    with source.text() as file:
        start = file.read(_SAMPLE_CHARACTERS) + file.readline(_SAMPLE_CHARACTERS)
    lines = [line.strip() for line in start.split("\n") if line.strip() and not line.startswith("#")]
    if not lines:
        return source.suffix in _DOCUMENTS
    if lines[0].startswith("{"):
        is_json_lines = len(lines) > 1 and lines[0].endswith("}") and lines[1].startswith("{")
        return not is_json_lines and source.suffix not in (".jsonl", ".ndjson")
    if _holds_json_rows(source):
        return False
    if source.suffix in _DOCUMENTS:
        return True
    return source.suffix not in _TABLES and all(line == "---" or _YAML_ENTRY.match(line) for line in lines)


def _holds_json_rows(source: Source) -> bool:
    with source.text() as file:
        return bool(re.match(r"\s*\[\s*\{", file.read(4096)))


def _document_pairs(source: Source) -> list[tuple[object, object]]:
    document = parse_document(source)
    if document is None:
        return []
    if not isinstance(document, Entries):
        raise Error("the file is not a mapping", hint='Write it as {"old": "new", ...}.', path=source.path)
    for old, new in document.items():
        if not isinstance(new, Word | str):
            problem = "has no new value" if new is None else "maps to more than one value"
            hint = "Give each old value one new value, with quotes around the word null."
            raise Error(f"{old!r:.60} {problem}", hint=hint, path=source.path)
    return [(Word(old), Word(new) if isinstance(new, str) else new) for old, new in document.items()]


def _pair_header(grid: Grid) -> int | None:
    """Only words that are known as headings make a header. Any other first row is kept, or else is an error."""
    rows = grid.sample
    wide = [index for index, row in enumerate(rows[:TITLE_ROWS]) if width(row) > 1]
    if not wide:
        return None
    first = wide[0]
    # Under a title that was split at its comma, the header is the first row after an empty one.
    spaced = [index for index in wide[1:3] if not width(rows[index - 1]) and _is_heading(rows[index])]
    if spaced and not _is_heading(rows[first]):
        return spaced[0]
    over_data = stands_over_data(rows, first)
    if over_data and any(words_in(value) & _HEADINGS for value in rows[first]):
        return first
    if _is_heading(rows[first]):
        below = {fold(text_of(value)) for row in rows[first + 1 :] for value in row}
        old = next(fold(text_of(value)) for value in rows[first] if is_filled(value))
        keys = {fold(text_of(next(filter(is_filled, row), ""))) for row in rows[first + 1 :]}
        # Where its first word is mapped again below, the row cannot be a pair itself.
        if old in keys or not any(fold(text_of(value)) in below for value in rows[first] if is_filled(value)):
            return first
    elif not over_data:
        return None
    raise Error(
        f"row {first + 1} ({shown(rows[first])}) may be a header or a pair of values",
        hint="If it is a header, change it to old,new. If it is a pair, put a row old,new above it.",
        path=grid.path,
    )


def _is_heading(row: Row) -> bool:
    known = [value for value in row if not is_number(value) and set() < words_in(value) <= _HEADINGS]
    return len(known) >= 2


def _table_pairs(table: Table) -> Iterator[tuple[object, object]]:
    olds = [at for at, name in enumerate(table.columns) if words_in(name) & _OLD]
    news = [at for at, name in enumerate(table.columns) if words_in(name) & _NEW]
    if len(olds) == len(news) == 1 and olds != news:
        positions = olds + news
    elif len(table.columns) == 2:
        positions = [0, 1]
    else:
        message = f"a map has two columns, and this has {len(table.columns)}"
        raise Error(message, hint="Name the two to use old and new.", path=table.path)
    for place, (number, cells) in enumerate(table.rows()):
        old, new = (cells[at] for at in positions)
        for at in positions:
            if cells[at] is None or isinstance(cells[at], list):
                problem = "the cell is empty" if cells[at] is None else "the cell holds a list"
                raise table.about(at).error(number, problem, "Give each row one old and one new value, or remove it.")
            if isinstance(cells[at], Cell):
                cells[at].check()
        if place and all(fold(text_of(cells[at])) == fold(table.columns[at]) for at in positions):
            hint = "Remove it. If it is a pair, move it up, to just below the header."
            raise Error(f"row {number} repeats the header", hint=hint, path=table.path)
        yield old, new


def _document_words(source: Source) -> list[Word]:
    document = parse_document(source)
    if not isinstance(document, list) or not all(isinstance(item, Word | str) for item in document):
        raise Error("the file is not a list of values", hint='Write it as ["a", "b", ...].', path=source.path)
    return [Word(item) if isinstance(item, str) else item for item in document]


def _line_words(path: str, lines: list[tuple[int, str]], header: str | None) -> list[Word]:
    if lines and header and fold(lines[0][1]) == fold(header):
        lines = lines[1:]
    [column] = describe_columns(path, [None], [[text for _, text in lines[:1000]]], None)
    numbers, texts = [number for number, _ in lines], [text for _, text in lines]
    cells = RowBatch(
        [column], numbers, [tidy(texts, numbers, column, is_text_file=True) if texts else []], typed=False
    ).cells(0)
    for cell in cells:
        cell.check()
    return cells


def _list_table(grid: Grid, options: TableOptions, header: str | None) -> Table:
    if options.names:
        return Table(grid.path, under_names(grid, options.names))
    named = row_naming(grid.sample, [header] if header else [])
    if named is not None:
        return Table(grid.path, under_header(grid, named))
    count = len(used_positions(grid.sample))
    if count > 1:
        raise _several_columns(count, header, grid.path)
    return Table(grid.path, under_names(grid, [header or "the list"]))


def _several_columns(count: int, header: str | None, path: str) -> Error:
    message = f"the table has {plural(count, 'column')}" + (f", and none is named {header!r}" if header else "")
    return Error(message, hint="Head one with the feature's name, or list one value a line in a .txt file.", path=path)


def _words(cell: Any, row: int, column: Column) -> Iterator[Word]:
    if isinstance(cell, list):
        for item in cell:
            yield from _words(item, row, column)
    elif isinstance(cell, Cell):
        cell.check()
        yield cell
    elif cell is not None:
        yield Cell(cell.decode(errors="surrogateescape") if isinstance(cell, bytes) else repr(cell), row, column)
