"""Records as CSV that a spreadsheet opens safely, and that `update` and `import` read back."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any

from tfredit.columns.cells import to_cells
from tfredit.convert.exports.flat_columns import Decoded, FlatColumn
from tfredit.convert.exports.wanted import columns_option
from tfredit.errors import Error
from tfredit.records.display import escape
from tfredit.records.values import format_float
from tfredit.tables.formulas import protect

# Other delimiters too, so that no reader takes one of them for this file's.
_NEEDS_QUOTES = re.compile(r'[",;|\t\r\n]|^\s')


def check_fit(columns: list[FlatColumn]) -> None:
    """Refuse what CSV cannot hold. A stand-in for such values would replace them at the next `update`."""
    lists = [column for column in columns if column.has_steps]
    binary = [column for column in columns if column.is_binary and not column.has_files and not column.has_steps]
    misnamed = [column for column in columns if not re.fullmatch(r"(?s)(?!Unnamed: \d)\S(.*\S)?", column.name)]
    unfit = {*lists, *binary, *misnamed}
    if not unfit:
        return
    causes = [
        f"the {what} of {', '.join(repr(column.name) for column in found):.400}"
        for what, found in (("binary values", binary), ("steps", lists), ("name", misnamed))
        if found
    ]
    ways = ["Export to .jsonl." if misnamed else "Export to .jsonl or .parquet."]
    if unfit == set(binary) and not misnamed:
        ways.append("Or write the values as files with --blobs DIR.")
    if others := [column.name for column in columns if column not in unfit]:
        ways.append(f"Or export only the other features with {columns_option(others)}")
    raise Error(f"CSV cannot hold {', nor '.join(causes)}", hint=" ".join(ways))


def header(columns: list[FlatColumn], to_terminal: bool) -> bytes:
    return _text([[protect(column.heading) for column in columns]], to_terminal)


def rows(columns: list[FlatColumn], to_terminal: bool, decoded: Decoded, records: int) -> bytes:
    def cells(column: FlatColumn) -> list[str]:
        lists = to_cells(decoded.get(column.key, ()), records)
        return [_cell(values if column.is_list or values is None else values[0]) for values in lists]

    return _text(zip(*map(cells, columns), strict=True), to_terminal)


def _text(rows: Iterable[Iterable[str]], to_terminal: bool) -> bytes:
    lines = map(_line, rows)
    return "".join(f"{line}\n" for line in (map(escape, lines) if to_terminal else lines)).encode()


def _line(cells: Iterable[str]) -> str:
    line = ",".join('"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell for cell in cells)
    return line or '""'  # A blank line would be no row.


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_item, value))}]"
    return "" if value is None else protect(value.decode()) if isinstance(value, bytes) else _item(value)


def _item(value: Any) -> str:
    if isinstance(value, bytes):
        return json.dumps(value.decode(), ensure_ascii=False)
    if isinstance(value, float):
        # The shortest text of a large float is another whole number, and would pass for an id.
        return f"{value:.1f}" if 2**24 < abs(value) < 2**64 else format_float(value)
    return str(value)
