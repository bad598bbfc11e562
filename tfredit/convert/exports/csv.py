"""Records as CSV that a spreadsheet opens safely, and that `update` and `import` read back."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from tfredit import kernel
from tfredit.columns.cells import to_cells
from tfredit.engine.flat.columns import Decoded, FlatColumn
from tfredit.engine.flat.shapes import arrays_of
from tfredit.engine.flat.wanted import columns_option
from tfredit.errors import Error
from tfredit.kernel.types import Column
from tfredit.records.arrays.tensors import wide_numbers
from tfredit.records.display import escape
from tfredit.records.values import WHOLE_FLOATS, format_float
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
    return _text([[_quoted(protect(column.heading)) for column in columns]], to_terminal)


def rows(columns: list[FlatColumn], to_terminal: bool, decoded: Decoded, records: int) -> bytes:
    return _text(zip(*(_cells(each, decoded.get(each.key, ()), records) for each in columns), strict=True), to_terminal)


def _cells(column: FlatColumn, parts: Sequence[Column], records: int) -> Iterable[str]:
    if column.is_list or len(parts) != 1 or len(parts[0].rows) != records or not parts[0].kind:
        return [_quoted(_cell(column, values)) for values in to_cells(parts, records)]
    [part] = parts  # It has one value for each record.
    if column.array and column.is_wide and not column.array.shape:
        return map(str, arrays_of(column.array, part).elements.tolist())
    if part.bounds is None:
        return map(str if part.kind == "int64" else _item, part.values.tolist())
    texts = kernel.split(part.values, part.bounds)
    return map({text: _quoted(_cell(column, [text])) for text in set(texts)}.__getitem__, texts)


def _text(rows: Iterable[Iterable[str]], to_terminal: bool) -> bytes:
    lines = [line or '""' for line in map(",".join, rows)]  # A blank line would be no row.
    return "\n".join([*(map(escape, lines) if to_terminal else lines), ""]).encode()


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell


def _cell(column: FlatColumn, values: list[Any] | None) -> str:
    if values is None:
        return ""
    if column.array and column.is_wide:
        numbers = wide_numbers(values[0])
        return str(numbers if column.array.shape else numbers[0])
    if column.is_list:
        return f"[{', '.join(map(_item, values))}]"
    return protect(values[0].decode()) if isinstance(values[0], bytes) else _item(values[0])


def _item(value: Any) -> str:
    if isinstance(value, bytes):
        return json.dumps(value.decode(), ensure_ascii=False)
    if isinstance(value, float):
        # The shortest text of a large float is another whole number, and would pass for an id.
        return f"{value:.1f}" if WHOLE_FLOATS < abs(value) < 2**64 else format_float(value)
    return str(value)
