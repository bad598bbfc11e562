"""Finding a table's columns from all records or from the first, and holding later records to them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing

from tfredit.convert.exports.flat_columns import Decoded, FlatColumn, Key
from tfredit.convert.exports.selection import Selection, columns_beyond_doubt
from tfredit.convert.exports.shapes import array_in
from tfredit.engine.scan import Picked
from tfredit.errors import Error
from tfredit.kernel.types import LISTS, Column
from tfredit.records.descriptions import Descriptions
from tfredit.storage.progress import Advance

SURVEYED_BYTES = 16 * 1024 * 1024


class TypesTooNarrow(Error):
    """A record needs other columns than the first ones did."""


class Survey:
    """`columns` are in the order in which they were named, and then by name."""

    def __init__(
        self,
        selection: Selection,
        descriptions: Descriptions,
        full_scan: bool,
        jobs: int | None = None,
        advance: Advance = lambda size: None,
    ) -> None:
        self._descriptions, self._found = descriptions, dict[Key, FlatColumn]()
        self.records, self._is_complete = 0, True
        wanted, filled, size = selection.wanted, Counter[Key](), 0
        with closing(selection.map(lambda picked: (picked, columns_beyond_doubt(picked)), jobs, advance)) as batches:
            for picked, decoded in batches:
                _visit_features(self._widen, picked, decoded)
                filled.update({key: sum(len(each.rows) for each in decoded[key] if each.kind) for key in decoded})
                self.records += len(picked.records)
                size += len(picked.batch.chunk.data) * len(picked.records) // len(picked.batch)
                if not full_scan and size >= SURVEYED_BYTES and self._found and not wanted.missing(self._names()):
                    self._is_complete = False
                    break
        if self.records:
            wanted.check_found(self._names())
        for key, column in self._found.items():
            self._found[key] = column._replace(has_nulls=key[1] == LISTS or filled[key] < self.records)
        self.columns = sorted(self._found.values(), key=lambda column: (wanted.rank(column.name), column.key))

    def decode(self, picked: Picked) -> Decoded:
        """The features of records that fit the columns."""
        decoded = columns_beyond_doubt(picked)
        if not self._is_complete:
            _visit_features(self._check, picked, decoded)
        return decoded

    def _names(self) -> list[str]:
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
