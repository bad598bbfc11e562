"""Arrow batches of a size that the user chose."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from tfredit.errors import Error, import_extra

pa = import_extra("pyarrow", "tables")


def in_sizes(batches: Iterable[Any], size: int) -> Iterator[Any]:
    """The same rows, so many at a time."""
    held, count = list[Any](), 0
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
