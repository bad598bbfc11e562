"""What a user can say about a table, a map or a list."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


class TableOptions(NamedTuple):
    """What overrides the reader's findings. `names` are the columns of a table with no header.

    `all_rows` takes a row for data even if it looks like totals, units or the header again.
    """

    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | int | None = None
    names: Sequence[str] | None = None
    all_rows: bool = False


DEFAULT_OPTIONS = TableOptions()
