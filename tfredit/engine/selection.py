"""The records that a condition picks, found on the same fast path as an edit's."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

from tfredit.engine.checks import check_names
from tfredit.engine.plan import Plan
from tfredit.engine.stream import Cores, numbered_chunks, pieces
from tfredit.engine.tally import Tally
from tfredit.kernel import Layout
from tfredit.ops.filter import Pick
from tfredit.ops.where import WhereLike
from tfredit.records.census import EVERY_RECORD, placed_draft, sample
from tfredit.records.draft import Draft
from tfredit.records.reader import Chunk, ShardReader
from tfredit.records.record import Record
from tfredit.storage.discovery.datasets import Inputs, find_dataset
from tfredit.storage.progress import Advance


class Selected(NamedTuple):
    chunk: Chunk
    first_index: int  # of the chunk
    records: Sequence[int]  # the picked ones, by their number in the chunk

    def drafts(self) -> Iterator[Draft]:
        if self.records:
            whole = Layout(self.chunk.data, self.chunk.offsets).project(None, EVERY_RECORD, 0, 0, False)
            for record in self.records:
                yield placed_draft(
                    self.chunk, record, self.first_index, whole.payloads[record], record in whole.noncanonical
                )


def picking_plan(where: WhereLike, readers: Sequence[ShardReader]) -> Plan | None:
    """A plan whose "deleted" records are those that `where` picks; None if it picks all."""
    if where is None or where in ([], ()):
        return None
    plan = Plan([Pick(where)])
    return plan.bound({}, sample(readers)) if plan.needs_examples else plan


def select(
    readers: Sequence[ShardReader], where: WhereLike, cores: Cores, advance: Advance
) -> Generator[Selected, None, None]:
    """The picked records of every chunk. A feature that no record has is an error, at the end."""
    plan = picking_plan(where, readers)
    if plan is None:
        for chunk, index in numbered_chunks(readers):
            yield Selected(chunk, index, range(chunk.records))
            advance(chunk.stored_size)
        return
    tally = Tally()
    with closing(pieces(plan, readers, 0, cores, tally, advance)) as stream:
        for piece in stream:
            yield Selected(piece.chunk, piece.projected.first_index, [record for record, _ in piece.changed()])
    check_names(plan, tally)


def read(inputs: Inputs, *, where: WhereLike = None) -> Generator[Record, None, None]:
    """The records of `inputs` that `where` picks, in order, with every checksum checked."""
    readers = [ShardReader(shard) for shard in find_dataset(inputs).shards]
    selections = select(readers, where, Cores(), lambda size: None)
    return (Record._of(draft, {}) for selected in selections for draft in selected.drafts())
