"""Finding a table's columns from all records or from the first, and holding later records to them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property

from tfredit.engine.flat.columns import Decoded, FlatColumn, Key
from tfredit.engine.flat.doubts import columns_beyond_doubt
from tfredit.engine.flat.shapes import array_in
from tfredit.engine.flat.wanted import Wanted
from tfredit.engine.scan import Picked
from tfredit.errors import Error
from tfredit.kernel.types import Column
from tfredit.records.descriptions import Descriptions

SURVEYED_BYTES = 16 * 1024 * 1024


class TypesTooNarrow(Error):
    """A record needs other columns than the first ones did."""


class TableTypes:
    def __init__(self, wanted: Wanted, descriptions: Descriptions) -> None:
        self._wanted, self._descriptions = wanted, descriptions
        self._found, self._filled = dict[Key, FlatColumn](), Counter[Key]()
        self.records = self._size = 0
        self.is_complete = False

    def add(self, picked: Picked, decoded: Decoded) -> None:
        _visit_features(self._widen, picked, decoded)
        self._filled.update({key: sum(len(each.rows) for each in decoded[key] if each.kind) for key in decoded})
        self.records += len(picked.records)
        self._size += len(picked.batch.chunk.data) * len(picked.records) // len(picked.batch)

    def has_enough(self) -> bool:
        return self._size >= SURVEYED_BYTES and bool(self._found) and not self._wanted.missing(self.names())

    @cached_property
    def columns(self) -> list[FlatColumn]:
        """In the order in which they were named, and then by name."""
        found = sorted(self._found.values(), key=lambda column: (self._wanted.rank(column.name), column.key))
        return [each._replace(has_nulls=each.has_steps or self._filled[each.key] < self.records) for each in found]

    def decode(self, picked: Picked) -> Decoded:
        """The features of records that fit the columns."""
        return self.checked(picked, columns_beyond_doubt(picked))

    def checked(self, picked: Picked, decoded: Decoded) -> Decoded:
        if not self.is_complete:
            _visit_features(self._check, picked, decoded)
        return decoded

    def names(self) -> list[str]:
        return [name for name, _ in self._found]

    def _widen(self, key: Key, columns: Sequence[Column]) -> None:
        if key not in self._found:
            described = self._descriptions.get(key[0])
            is_list = bool(described and described.sequences)
            self._found[key] = FlatColumn(*key, is_list=is_list, array=array_in(described))
        self._found[key] = self._found[key].widened(columns)

    def _check(self, key: Key, columns: Sequence[Column]) -> None:
        known = self._found.get(key)
        needed = (known or FlatColumn(*key)).widened(columns)
        if needed != known and (known is None or needed.spelled() != known.spelled()):
            first = known.spelled() if known else "missing"
            raise TypesTooNarrow(
                f"{key[0]!r} is {needed.spelled()} here, but {first} in the first records",
                hint="Pass full_scan=True to choose the types from all records, or leave it out with columns=.",
            )


def _visit_features(visit: Callable[[Key, Sequence[Column]], None], picked: Picked, decoded: Decoded) -> None:
    """After an error, the records are visited one by one, to name the one that is to blame."""
    try:
        for key, columns in decoded.items():
            visit(key, columns)
    except Error:
        for record in picked.records:
            try:
                for column in picked.batch.columns(picked.features, [record]):
                    visit((column.name, column.section), [column])
            except Error as error:
                raise picked.batch.chunk.locate(error, record) from None
        raise


def check_headings(columns: Sequence[FlatColumn]) -> None:
    headings: set[str] = set()
    for column in columns:
        if column.heading in headings:
            raise Error(
                f"two features would both be the column {column.heading!r}", hint="Rename one, or export to .jsonl."
            )
        headings.add(column.heading)
