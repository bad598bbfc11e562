"""An edit's pass over its chunks, up to the point where each record's outcome is known."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from tfredit.engine.paths.decide import Decisions, decide
from tfredit.engine.paths.pieces import GroupPiece, Piece
from tfredit.engine.paths.stream import Cores, Routed, route, run_plan
from tfredit.engine.plan import Plan
from tfredit.engine.tally import Tally
from tfredit.kernel.types import MAX_NEW_BYTES, Outcome
from tfredit.records.frames.reader import Chunk, ShardReader
from tfredit.storage.progress import Advance

if TYPE_CHECKING:
    from tfredit.columns.sheet import Sheet
    from tfredit.records.adapters.adapter import Mender


def pieces(
    plan: Plan,
    readers: Sequence[ShardReader],
    index: int,
    cores: Cores,
    tally: Tally,
    advance: Advance,
) -> Generator[Piece, None, None]:
    """Run `plan` over the shards, whose first record has `index`, and add the counts to `tally`."""
    menders: dict[str, Mender | None] = {}
    with closing(run_plan(plan, readers, index, cores, _on_columns, decide)) as decided:
        for routed, decisions in decided:
            tally.count_read(routed.batch)
            found = _pieces_of(routed.plan, routed, decisions, tally)
            if routed.batch.chunk.adapter:
                from tfredit.engine.paths.adapting import mended

                found = mended(plan, routed.batch.chunk, found, menders, tally)
            yield from found
            advance(routed.batch.chunk.stored_size)


def _on_columns(plan: Plan, sheet: Sheet) -> tuple[Piece, Tally]:
    from tfredit.engine.paths.on_columns import edit_on_columns

    return edit_on_columns(plan, sheet)


def pieces_of_chunk(plan: Plan, chunk: Chunk, index: int, tally: Tally, on_columns: bool = False) -> Iterator[Piece]:
    """`pieces` for one chunk, in this thread. It leaves counting the records read to the caller."""
    routed = route(plan, chunk, index, _on_columns if on_columns else None)
    groups = routed.groups()
    return _pieces_of(plan, routed, groups and decide(plan, groups), tally)


def _pieces_of(plan: Plan, routed: Routed, decisions: Decisions | None, tally: Tally) -> Iterator[Piece]:
    tally.spellings.update(routed.searched.found)
    tally.totals["searched"] += routed.searched.records
    if decisions:
        yield from _cut(plan, routed, decisions, tally)
    else:
        piece, counts = routed.computed
        tally += counts
        yield piece


def _cut(plan: Plan, routed: Routed, decisions: Decisions, tally: Tally) -> Iterator[Piece]:
    """The chunk as one piece, or as several if its records grow too much to be held at once."""
    chunk, projection, groups = routed.batch.chunk, routed.projection, routed.groups()
    assert projection and groups
    firsts, weights = groups.firsts, groups.weights
    outcomes: list[Outcome] = []
    start = largest = 0
    while True:
        outcomes = [outcome if weight > 1 else None for outcome, weight in zip(outcomes, weights, strict=False)]
        outcomes += decisions.outcomes
        if decisions.failure:
            raise chunk.locate(decisions.failure, firsts[len(outcomes)])
        tally += decisions.tally
        stop = firsts[len(outcomes)] if len(outcomes) < len(firsts) else chunk.records
        largest = max(largest, decisions.largest)
        repeats = sum(weights) - len(weights)
        step = stop - start if largest * repeats <= MAX_NEW_BYTES else max(1, MAX_NEW_BYTES // largest)
        has_changes = outcomes.count(None) < len(outcomes)
        for first in range(start, stop, step):
            yield GroupPiece(routed.batch, projection, outcomes, first, min(first + step, stop), has_changes)
        if stop == chunk.records:
            return
        start, decisions = stop, decide(plan, groups, len(outcomes))
