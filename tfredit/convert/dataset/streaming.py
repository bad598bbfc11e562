"""A Dataset as Arrow batches, whose types are settled before the first."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any

from tfredit.convert.exports.flat_columns import FlatColumn, Key, Survey, check_headings, visit_features
from tfredit.convert.exports.selection import Selection, columns_beyond_doubt
from tfredit.convert.exports.to_arrow import arrow_schema, arrow_type, pa, record_batch
from tfredit.engine.scan import Picked
from tfredit.errors import Error
from tfredit.kernel.types import Column

SURVEYED_BYTES = 16 * 1024 * 1024


class TypesTooNarrow(Error):
    """A record needs other columns than the first ones did."""


class Stream:
    def __init__(self, selection: Selection, full_scan: bool) -> None:
        survey, size = Survey(selection.wanted, selection.descriptions()), 0
        with closing(selection.map(lambda picked: (picked, columns_beyond_doubt(picked)))) as batches:
            for picked, decoded in batches:
                survey.add(picked, decoded)
                size += len(picked.batch.chunk.data) * len(picked.records) // len(picked.batch)
                is_enough = size >= SURVEYED_BYTES and not selection.wanted.missing(name for name, _ in survey.found)
                if is_enough and not full_scan:
                    break
        self._selection, self._columns = selection, {column.key: column for column in survey.columns()}
        check_headings(self._columns.values())
        self.schema = arrow_schema(list(self._columns.values()))

    def batches(self) -> Generator[Any, None, None]:
        with closing(self._selection.map(self._batch)) as batches:
            yield from filter(len, batches)

    def _batch(self, picked: Picked) -> Any:
        decoded = columns_beyond_doubt(picked)
        visit_features(self._check, picked, decoded)
        return record_batch(list(self._columns.values()), self.schema, decoded, len(picked.records))

    def _check(self, key: Key, columns: Sequence[Column]) -> None:
        known = self._columns.get(key)
        needed = (known or FlatColumn(*key)).widened(columns)
        if needed != known and (known is None or _layout(needed) != _layout(known)):
            first = arrow_type(known) if known else "missing"
            raise TypesTooNarrow(
                f"{key[0]!r} needs the type {arrow_type(needed)} here, but is {first} in the first records",
                hint="Pass full_scan=True to choose the types from all records, or leave it out with columns=.",
            )


def _layout(column: FlatColumn) -> object:
    return arrow_type(column), column.array


def in_sizes(batches: Iterable[Any], size: int) -> Iterator[Any]:
    """The same rows, so many at a time."""
    held, count = [], 0
    for batch in batches:
        while count + len(batch) >= size:
            yield _joined([*held, batch.slice(0, size - count)])
            batch, held, count = batch.slice(size - count), [], 0
        if len(batch):
            held.append(batch)
            count += len(batch)
    if held:
        yield _joined(held)


def _joined(batches: list[Any]) -> Any:
    joined, *more = batches if len(batches) == 1 else pa.Table.from_batches(batches).combine_chunks().to_batches()
    if more:
        raise Error("a batch of this size would hold more than 2 GiB in one column", hint="Give a smaller size.")
    return joined
