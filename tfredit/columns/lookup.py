"""Finding many values at once among the keys of a map."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import repeat
from typing import Any

import numpy as np

from tfredit.columns.lists import Array, scatter

NOT_FOUND = -1

_MAX_TABLE = 1 << 20


class Lookup:
    def __init__(self, keys: Iterable[Any]) -> None:
        self._places = {key: place for place, key in enumerate(keys)}
        self._table: Array | None = None
        if self._places and all(type(key) is int and 0 <= key < _MAX_TABLE for key in self._places):
            # Class and token ids index a table, with one more item at each end for all that lies outside.
            table = np.full(max(self._places) + 3, NOT_FOUND)
            self._table = scatter(table, np.array(list(self._places)) + 1, np.array(list(self._places.values())))

    def find(self, values: Array) -> Array:
        """The place of each value among the keys, or NOT_FOUND."""
        if self._table is not None and values.dtype == np.int64:
            return self._table.take(values + 1, mode="clip")
        return np.fromiter(map(self._places.get, values.tolist(), repeat(NOT_FOUND)), np.intp, len(values))

    def used(self, places: Array) -> list[bool]:
        """For each key, whether it is among the places that were found."""
        used: list[bool] = (np.bincount(places - NOT_FOUND, minlength=len(self._places) + 1)[1:] > 0).tolist()
        return used
