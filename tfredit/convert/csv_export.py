"""Records as CSV that a spreadsheet opens safely, and that `update` and `import` read back."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any

from tfredit.convert.flat_columns import FlatColumn
from tfredit.errors import plural
from tfredit.records.draft import Draft
from tfredit.records.values import format_float
from tfredit.storage.slots import StagingFile
from tfredit.tables.formulas import protect

# Other delimiters too, so that no reader takes one of them for this file's.
_NEEDS_QUOTES = re.compile(r'[",;|\t\r\n]|^\s')


def fitting_columns(columns: list[FlatColumn], warnings: list[str]) -> list[FlatColumn]:
    """Without those that CSV cannot hold. A stand-in for their values would replace them at the next `update`."""
    lists = [column for column in columns if column.has_steps]
    binary = [column for column in columns if column.has_binary and not column.blobs and not column.has_steps]
    misnamed = [column for column in columns if not re.fullmatch(r"(?s)(?!Unnamed: \d)\S(.*\S)?", column.name)]
    for found, message in (
        (lists, "CSV cannot hold feature lists, so it leaves out {}; .jsonl and .parquet can"),
        (binary, "CSV cannot hold binary values, so it leaves out {}; --blobs DIR writes them as files"),
        (misnamed, "a CSV header cannot hold the name of {}, so that is left out; .jsonl can"),
    ):
        if found:
            warnings.append(message.format(", ".join(repr(column.name) for column in found)))
    left_out = {*lists, *binary, *misnamed}
    return [column for column in columns if column not in left_out]


def write_csv(file: StagingFile, columns: list[FlatColumn], runs: Iterable[list[Draft]], warnings: list[str]) -> None:
    file.write(_line(protect(column.heading) for column in columns).encode())
    empty_rows = 0
    for drafts in runs:
        rows = [[_cell(column.cell(draft)) for column in columns] for draft in drafts]
        empty_rows += sum(not any(row) for row in rows)
        file.write("".join(map(_line, rows)).encode())
    if empty_rows:
        warnings.append(f"{plural(empty_rows, 'record')} gave an empty row, which readers pass over")


def _line(cells: Iterable[str]) -> str:
    return (
        ",".join('"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell for cell in cells) + "\n"
    )


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_item, value))}]"
    return "" if value is None else protect(value.decode()) if isinstance(value, bytes) else _item(value)


def _item(value: Any) -> str:
    if isinstance(value, bytes):
        return json.dumps(value.decode(), ensure_ascii=False)
    return format_float(value) if isinstance(value, float) else str(value)
