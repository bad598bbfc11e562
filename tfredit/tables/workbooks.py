"""The sheets of an xlsx workbook, as grids."""

from __future__ import annotations

import datetime
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import compress, islice, repeat
from operator import is_not
from typing import Any, BinaryIO

from tfredit.errors import Error, did_you_mean, import_extra
from tfredit.tables.batches import BATCH_ROWS
from tfredit.tables.cells import Fault
from tfredit.tables.grids import Grid
from tfredit.tables.headers import Row, count_named, fold, row_naming, used_positions, width
from tfredit.tables.merged_cells import Merged
from tfredit.tables.sources import Source

_DIGITS_KEPT = 15
# Only line breaks and the escaped underscore: openpyxl leaves no way to tell other codes from `tile_x0009_y0001`.
_ESCAPE = re.compile("_x(000[ADad]|005F)_")
_MERGE_CELL = re.compile(rb"""mergeCell\s[^<>]*?\bref=["']([A-Z]+[0-9]+:[A-Z]+[0-9]+)["'][^<>]*>""")


def read_sheet(source: Source, sheet: str | int | None, expect: Sequence[str]) -> Grid:
    with _workbook(source, results=False) as book:
        titles = [each.title for each in book.worksheets]
        visible = [each.title for each in book.worksheets if each.sheet_state == "visible"]
    if sheet is not None:
        return _grid(source, _title(str(sheet), titles, source.path))
    candidates = visible or titles
    if len(candidates) == 1:
        return _grid(source, candidates[0])
    ranks = {title: _rank(next(_runs(source, title), []), expect) for title in candidates}
    best = [title for title, rank in ranks.items() if rank == max(ranks.values())]
    if not best:
        raise Error("the workbook has no sheet of cells", hint="Check the path.", path=source.path)
    if len(best) > 1 and any(ranks[best[0]]):
        raise Error(
            f"several sheets could hold the table: {', '.join(map(repr, best))}",
            hint="Choose one with --sheet.",
            path=source.path,
        )
    return _grid(source, best[0])


def _grid(source: Source, title: str) -> Grid:
    return Grid(source.path, partial(_runs, source, title), merged=list(_merged_cells(source, title)))


def _merged_cells(source: Source, title: str) -> Iterator[Merged]:
    """openpyxl tells them only if it holds the whole sheet in memory, so they are picked from the sheet's XML."""
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.utils import range_boundaries

    with _opened(source) as file, warnings.catch_warnings(action="ignore"):
        reader = ExcelReader(file, read_only=True, keep_links=False)
        reader.read_manifest()
        reader.read_workbook()
        member = next(link.target for sheet, link in reader.parser.find_sheets() if sheet.name == title)
        with reader.archive.open(member) as xml:
            rest = b""
            while block := xml.read(1 << 20):
                tags, _, rest = (rest[:200] + block).rpartition(b"<")
                yield from (Merged(*range_boundaries(cells.decode())) for cells in _MERGE_CELL.findall(tags))


def _rank(rows: Sequence[Row], expect: Sequence[str]) -> tuple[int, bool, bool]:
    header = row_naming(rows, expect)
    is_table = sum(width(row) > 1 for row in rows) > 1
    return 0 if header is None else count_named(rows[header], expect), is_table, bool(used_positions(rows))


def _title(wanted: str, titles: list[str], path: str) -> str:
    found = [title for title in titles if title == wanted] or [title for title in titles if fold(title) == fold(wanted)]
    if found:
        return found[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(titles):
        return titles[int(wanted) - 1]
    hint = did_you_mean(wanted, titles) or f"The sheets are {', '.join(map(repr, titles))}."
    raise Error(f"there is no sheet {wanted!r}", hint=hint, path=path)


@contextmanager
def _workbook(source: Source, results: bool) -> Iterator[Any]:
    openpyxl = import_extra("openpyxl", "tables")
    with _opened(source) as file:
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=results, keep_links=False)
        yield book


@contextmanager
def _opened(source: Source) -> Iterator[BinaryIO]:
    with source.binary() as file:
        try:
            yield file
        except Error:
            raise
        except Exception as error:  # openpyxl passes on whatever zipfile, zlib and the XML parser raise.
            raise Error(
                f"the file is damaged, or not an xlsx workbook: {error}",
                hint="Open it in a spreadsheet, and save it as .xlsx or CSV.",
                path=source.path,
            ) from error


def _runs(source: Source, title: str) -> Iterator[list[Row]]:
    rows = _rows(source, title)
    while True:
        with warnings.catch_warnings(action="ignore"):
            run = list(islice(rows, BATCH_ROWS))
        if not run:
            return
        yield run


def _rows(source: Source, title: str) -> Iterator[Row]:
    """openpyxl gives either formulas or their results, so a second reader follows from the first formula on."""
    from openpyxl.cell.read_only import EMPTY_CELL

    with ExitStack() as books:

        def numbered(results: bool) -> Iterator[tuple[int, Any]]:
            sheet = books.enter_context(_workbook(source, results))[title]
            sheet.reset_dimensions()  # Some programs state a size that is too small.
            yield from enumerate(sheet.iter_rows())

        computed = numbered(results=True)
        for number, cells in numbered(results=False):
            if not cells:
                yield ()
                continue
            # A cell that is only formatted can stand 16,000 columns to the right.
            stored = compress(range(len(cells)), map(is_not, cells, repeat(EMPTY_CELL)))
            cells = cells[: 1 + max((at for at in stored if cells[at].value is not None), default=-1)]
            if any(cell.data_type == "f" for cell in cells):
                results = next(row for at, row in computed if at == number)
                yield [_result(cell, result) for cell, result in zip(cells, results, strict=False)]
            else:
                yield [_value(cell) for cell in cells]


def _result(cell: Any, result: Any) -> object:
    if cell.data_type == "f" and result.value is None and result.data_type != "str":
        formula = str(getattr(cell.value, "text", cell.value))
        return Fault(
            formula,
            f"the formula {formula!r:.60} was saved without its result",
            "Open the workbook in a spreadsheet, and save it again.",
        )
    return _value(result)


def _value(cell: Any) -> object:
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "e":
        return Fault(value, f"the cell holds the error {value}", "Correct the cell, or leave it empty.")
    if isinstance(value, str):
        return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, cell.number_format)
    return _date(value, cell.number_format)


def _number(number: int | float, style: str) -> object:
    if isinstance(number, float) and not number.is_integer():
        return number
    digits = str(int(number))
    if abs(number) >= 10**_DIGITS_KEPT and (isinstance(number, float) or len(digits.strip("-0")) <= _DIGITS_KEPT):
        # Excel keeps 15 digits and fills up with zeros. In this spelling it fits a float, and is refused as an id.
        return f"{number:.{_DIGITS_KEPT - 1}E}"
    return digits.zfill(len(style)) if re.fullmatch("0+", style) else digits


def _date(moment: object, style: str) -> object:
    """A date in another style may be what Excel made of `1-2` or `MARCH1`, and its spelling depends on the reader."""
    style = style.lower().replace("\\", "")
    if isinstance(moment, datetime.datetime):
        if style == "yyyy-mm-dd":
            return moment.date().isoformat()
        if style in ("yyyy-mm-dd h:mm:ss", "yyyy-mm-dd hh:mm:ss"):
            return moment.isoformat(" ")
    return Fault(
        str(moment),
        f"the cell holds a date or time ({moment}), whose spelling is not stored",
        "Format the column as text and enter the values again, or give real dates the format yyyy-mm-dd.",
    )
