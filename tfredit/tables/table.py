"""One reader for tables as people save them."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from tfredit.errors import Error, did_you_mean, plural
from tfredit.records.values import Word
from tfredit.tables.batches import Batch
from tfredit.tables.cells import Cell, Column, Text
from tfredit.tables.delimited import read_delimited
from tfredit.tables.grids import Grid, under_header, under_names
from tfredit.tables.headers import find_header, fold, reads_as_data, row_naming, text_of
from tfredit.tables.options import DEFAULT_OPTIONS
from tfredit.tables.options import TableOptions as TableOptions
from tfredit.tables.sources import Source

_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*("(?:[^"\\]|\\.)*"\s*:|\})')
_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_NUMBER = r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:nan|infinity|inf))"
_ITEM = re.compile(f"{_QUOTED}|{_NUMBER}", re.DOTALL)
_LIST = re.compile(rf"\s*\[\s*(?:(?:{_ITEM.pattern})(?:\s*,\s*|\s+|(?=\])))*+\]\s*", re.DOTALL)


class Contents(Protocol):
    @property
    def columns(self) -> list[Column]: ...

    def batches(self) -> Iterator[Batch]: ...


class Table:
    """Named columns, and rows that can be streamed any number of times. `path` is None for data from Python."""

    def __init__(self, path: str | None, contents: Contents) -> None:
        self.path = path
        self.columns = [column.name or "" for column in contents.columns]
        self._contents = contents
        for name, count in Counter(self.columns).items():
            if count > 1:
                raise Error(f"{count} columns are named {name!r}", hint="Rename or remove all but one.", path=path)

    def column(self, name: str) -> int:
        """The position of the column of that name, or else of the one that differs only in case and spaces."""
        if name in self.columns:
            return self.columns.index(name)
        alike = [column for column in self.columns if fold(column) == fold(name)]
        if len(alike) == 1:
            return self.columns.index(alike[0])
        listed = ", ".join(map(repr, self.columns))
        raise Error(
            f"there is no column {name!r}",
            hint=did_you_mean(name, self.columns) or f"The columns are {listed:.400}.",
            path=self.path,
        )

    def rows(self) -> Iterator[tuple[int, list[Any]]]:
        """Each row's number, and for each column None (empty), a Cell, a float, bytes, or a list of those."""
        for batch in self.batches():
            yield from batch.rows()

    def batches(self) -> Iterator[Batch]:
        """The same rows, a few thousand at a time, with no Cell made until one is asked for."""
        return self._contents.batches()


def read_table(source: object, options: TableOptions = DEFAULT_OPTIONS, *, expect: Sequence[str] = ()) -> Table:
    """A table from a path, a dict of columns, a list of dicts, a pandas DataFrame or an Arrow table.

    `expect` holds names of columns that the caller wants. They help to find the header, the delimiter and the sheet.
    """
    if not isinstance(source, str | os.PathLike | Source):
        from tfredit.tables.typed import from_python

        return _named_table(None, from_python(source), options)
    found = open_table(source if isinstance(source, Source) else Source(source, options), options, expect)
    if isinstance(found, Table):
        return found
    if options.names:
        return Table(found.path, under_names(found, options.names))
    header = find_header(found.sample, expect)
    if header is None:
        raise Error("the table is empty", hint="Check the path, and that the file was saved.", path=found.path)
    if row_naming(found.sample, expect) is None and reads_as_data(found.sample[header]):
        shown = ", ".join(map(text_of, found.sample[header]))
        raise Error(
            f"row {header + 1} looks like data, not like a header: {shown!r:.80}",
            hint="Add a header, or name the columns with --names a,b.",
            path=found.path,
        )
    return Table(found.path, under_header(found, header))


def open_table(source: Source, options: TableOptions, expect: Sequence[str], width: int | None = None) -> Table | Grid:
    """The table of a format that names its columns; otherwise the grid in which it is still to be found."""
    form = table_format(source)
    if form == "xlsx":
        from tfredit.tables.workbooks import read_sheet

        return read_sheet(source, options.sheet, expect)
    if options.sheet is not None:
        raise Error("the file is not a workbook, so it has no sheets", hint="Leave out --sheet.", path=source.path)
    if form == "text":
        return read_delimited(source, options.delimiter, expect, len(options.names) if options.names else width)
    from tfredit.tables.typed import from_json, from_parquet

    return _named_table(source.path, from_parquet(source) if form == "parquet" else from_json(source), options)


def table_format(source: Source) -> str:
    """One of xlsx, parquet, json and text, by content."""
    if source.head.startswith(b"PK\x03\x04"):
        return "xlsx"
    if source.head.startswith(b"PAR1") and (b"\0" in source.head or source.suffix == ".parquet"):
        return "parquet"
    with source.text() as file:
        start = file.read(4096)
    named_json = source.suffix in (".json", ".jsonl", ".ndjson") and (
        '{"' in start or start.lstrip().startswith(("{", "["))
    )
    return "json" if named_json or _JSON_START.match(start) else "text"


def _named_table(path: str | None, contents: Contents, options: TableOptions) -> Table:
    if options.names:
        count = plural(len(contents.columns), "column")
        raise Error(f"the table already names its {count}", hint="Leave out --names; --columns renames.", path=path)
    return Table(path, contents)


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


def _unquote(item: str) -> str:
    if "\\" not in item:
        return item[1:-1]
    import ast
    import json
    import warnings

    with warnings.catch_warnings(action="ignore"):
        text: str = json.loads(item, strict=False) if item[0] == '"' else ast.literal_eval(item)
    return text
