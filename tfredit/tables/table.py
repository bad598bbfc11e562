"""One reader for tables as people save them."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol, cast

from tfredit.errors import Error, did_you_mean, plural
from tfredit.tables.batches import RowBatch
from tfredit.tables.cells import Column
from tfredit.tables.delimited import read_delimited
from tfredit.tables.extra_rows import DataRows
from tfredit.tables.first_row import may_be_data
from tfredit.tables.grids import Grid, Layout, under_header, under_names
from tfredit.tables.headers import find_header, fold, row_naming, shown
from tfredit.tables.marks import ExportMarks
from tfredit.tables.options import DEFAULT_OPTIONS, TableOptions
from tfredit.tables.sources import Source

if TYPE_CHECKING:
    from tfredit.tables.arrow import ArrowTable

_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*("(?:[^"\\]|\\.)*"\s*:|\})')


class TableSource(Protocol):
    @property
    def columns(self) -> list[Column]: ...

    def batches(self) -> Iterator[RowBatch]: ...


class Table:
    """Named columns, and rows that can be streamed any number of times. `path` is None for data from Python."""

    def __init__(self, path: str | None, contents: TableSource) -> None:
        self.path = path
        self.columns = [column.name or "" for column in contents.columns]
        self._contents = contents
        for name, count in Counter(self.columns).items():
            if count > 1:
                raise Error(f"{count} columns are named {name!r}", hint="Rename or remove all but one.", path=path)

    @property
    def arrow(self) -> ArrowTable | None:
        return cast("ArrowTable", self._contents) if hasattr(self._contents, "schema") else None

    @property
    def marks(self) -> ExportMarks:
        return ExportMarks.parse(getattr(self._contents, "marks", None), self.path)

    def column(self, name: str) -> int:
        """The position of the column of that name, or else of the one that differs only in case and spaces."""
        if name in self.columns:
            return self.columns.index(name)
        alike = [column for column in self.columns if fold(column) == fold(name)]
        if len(alike) == 1:
            return self.columns.index(alike[0])
        listed = f"The columns are {', '.join(map(repr, self.columns)):.400}."
        if isinstance(self._contents, DataRows):
            listed += " If the table has no header, name its columns with --names a,b."
        raise Error(
            f"there is no column {name!r}",
            hint=did_you_mean(name, self.columns) or listed,
            path=self.path,
        )

    def about(self, column: int) -> Column:
        return self._contents.columns[column]

    def rows(self) -> Iterator[tuple[int, list[Any]]]:
        """Each row's number, and for each column None (empty), a Cell, a float, bytes, or a list of those."""
        for batch in self.batches():
            yield from batch.rows()

    def batches(self, wanted: Collection[int] | None = None) -> Iterator[RowBatch]:
        """The same rows, a few thousand at a time, with no Cell made until one is asked for.

        Only the `wanted` columns need have values.
        """
        return self.arrow.batches(wanted) if self.arrow else self._contents.batches()


def read_table(source: object, options: TableOptions = DEFAULT_OPTIONS, *, expect: Sequence[str] = ()) -> Table:
    """A table from a path, a dict of columns, a list of dicts, a pandas DataFrame or an Arrow stream.

    `expect` holds names of columns that the caller wants. They help to find the header, the delimiter and the sheet.
    """
    if not isinstance(source, str | os.PathLike | Source):
        if hasattr(source, "__arrow_c_stream__") and not hasattr(source, "iloc"):  # pandas needs no pyarrow.
            from tfredit.tables.arrow import from_arrow

            return _named_table(None, from_arrow(source), options)
        from tfredit.tables.typed import from_python

        return _named_table(None, from_python(source), options)
    found = open_table(source if isinstance(source, Source) else Source(source, options), options, expect)
    if isinstance(found, Table):
        return found
    if options.names:
        return _checked_table(found, under_names(found, options.names), options)
    header = find_header(found.sample, expect)
    if header is None:
        raise Error("the table is empty", hint="Check the path, and that the file was saved.", path=found.path)
    if row_naming(found.sample, expect) is None and may_be_data(found.sample, header, os.path.dirname(found.path)):
        raise Error(
            f"row {header + 1} looks like data, but it may be the header: {shown(found.sample[header])}",
            hint="If it is data, name the columns with --names a,b. "
            "If it is the header, list its names with --columns.",
            path=found.path,
        )
    return _checked_table(found, under_header(found, header), options)


def _checked_table(grid: Grid, layout: Layout, options: TableOptions) -> Table:
    return Table(grid.path, layout if options.all_rows else DataRows(layout, grid.path))


def open_table(source: Source, options: TableOptions, expect: Sequence[str], is_map: bool = False) -> Table | Grid:
    """The table of a format that names its columns; otherwise the grid in which it is still to be found."""
    form = table_format(source)
    if form == "xlsx":
        from tfredit.tables.workbooks import read_sheet

        return read_sheet(source, options.sheet, expect)
    if options.sheet is not None:
        raise Error("the file is not a workbook, so it has no sheets", hint="Leave out --sheet.", path=source.path)
    if form == "text":
        width = len(options.names) if options.names else 2 if is_map else None
        return read_delimited(source, options.delimiter, expect, width, trimmed=is_map)
    if form == "parquet":
        from tfredit.tables.arrow import from_parquet

        return _named_table(source.path, from_parquet(source), options)
    from tfredit.tables.typed import from_json

    return _named_table(source.path, from_json(source), options)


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


def _named_table(path: str | None, contents: TableSource, options: TableOptions) -> Table:
    if options.names:
        count = plural(len(contents.columns), "column")
        raise Error(f"the table already names its {count}", hint="Leave out --names; --columns renames.", path=path)
    return Table(path, contents)
