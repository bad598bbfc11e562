"""What a user can say about a table, a map or a list."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


class TableOptions(NamedTuple):
    """What overrides the reader's findings. `names` are the columns of a table with no header."""

    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | int | None = None
    names: Sequence[str] | None = None


DEFAULT_OPTIONS = TableOptions()
