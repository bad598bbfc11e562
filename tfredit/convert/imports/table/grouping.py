"""Gathering the rows of a table that share a key, wherever they stand."""

from __future__ import annotations

import marshal
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any, TypeAlias

from tfredit.convert.imports.table.fields import Rows
from tfredit.storage.scratch import scratch_database
from tfredit.tables.cells import Column

Row: TypeAlias = tuple[int, tuple[Any, ...]]  # its number and its cells

_IN_GROUPS = "SELECT min(number) OVER (PARTITION BY key) AS first, number, cells FROM rows ORDER BY first, number"


def groups(runs: Iterable[Rows], key: int, column: Column) -> Iterator[list[Row]]:
    """The rows with each value of the field at `key`, in order of first appearance."""
    with scratch_database("grouping", "A row of 1 GB or more cannot be grouped.") as database:
        database.execute("CREATE TABLE rows (key, number INTEGER, cells BLOB)")
        for numbers, cells in runs:
            for number, value in zip(numbers, cells[key], strict=True):
                if value is None or isinstance(value, list):
                    message = "the rows are grouped by this, so it needs one value"
                    raise column.error(number, message, "Fill the cell, or remove the row.")
            rows = zip(cells[key], numbers, map(marshal.dumps, zip(*cells, strict=True)), strict=True)
            database.executemany("INSERT INTO rows VALUES (?, ?, ?)", rows)
        for _, group in groupby(database.execute(_IN_GROUPS), itemgetter(0)):
            yield [(number, marshal.loads(row)) for _, number, row in group]
