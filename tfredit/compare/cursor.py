"""Moving through a dataset by records, with a look ahead, whatever its chunks and shards."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from tfredit.changes.features import Keep
from tfredit.columns.batch import Batch
from tfredit.records.frames.reader import Chunk
from tfredit.records.normal_form import digest

if TYPE_CHECKING:
    from tfredit.records.adapters.adapter import Adapter

# A larger normal form is made again when it is needed, or a block would be in memory twice.
_MAX_KEPT_FORM = 2000
# However large the records are, one that was removed is seen as such.
_MIN_BLOCK_RECORDS = 2


class Found(NamedTuple):
    """A record and its place."""

    path: str
    position: int
    payload: bytes
    adapter: Adapter | None = None

    @property
    def shown(self) -> bytes:
        return self.adapter.shown(self.payload) if self.adapter else self.payload


def found_in(chunk: Chunk, record: int) -> Found:
    return Found(chunk.path, chunk.position + record, chunk.payload(record), chunk.adapter)


def part_of(chunk: Chunk, start: int, stop: int) -> Chunk:
    return chunk._replace(offsets=chunk.offsets[start : stop + 1], position=chunk.position + start)


class Block:
    """Some records in a row. `is_last` says that the dataset ends with them."""

    def __init__(self, chunks: Sequence[Chunk], is_last: bool, keep: Keep) -> None:
        self.is_last = is_last
        self._batches, self._keep = list(map(Batch, chunks)), keep
        self._starts = [0, *accumulate(chunk.records for chunk in chunks)]

    def __len__(self) -> int:
        return self._starts[-1]

    def normal_forms(self, keep: Keep) -> list[bytes]:
        return [form for batch in self._batches for form in batch.normal_forms(keep)]

    @cached_property
    def marks(self) -> list[bytes]:
        """For each record its normal form or, if that is large, a zero byte and its digest."""
        return [
            form if len(form) <= _MAX_KEPT_FORM else b"\0" + digest(form)
            for batch in self._batches
            for form in batch.normal_forms(self._keep)
        ]

    def normal_form(self, record: int) -> bytes:
        if not self.marks[record].startswith(b"\0"):
            return self.marks[record]
        chunk, record = self._find(record)
        return Batch(chunk.only([record])).normal_forms(self._keep)[0]

    def found(self, record: int) -> Found:
        return found_in(*self._find(record))

    def _find(self, record: int) -> tuple[Chunk, int]:
        number = bisect_right(self._starts, record) - 1
        return self._batches[number].chunk, record - self._starts[number]


class Cursor:
    """`index` counts the records that have been passed."""

    def __init__(self, chunks: Iterator[Chunk], keep: Keep) -> None:
        self.index = 0
        self._chunks, self._keep = chunks, keep
        self._ahead: deque[Chunk] = deque()

    def head(self) -> Chunk | None:
        """What is left of the current chunk; None at the end."""
        return self._ahead[0] if self._has(0) else None

    def rest(self) -> Iterator[Chunk]:
        while chunk := self.head():
            self.advance(chunk.records)
            yield chunk

    def advance(self, records: int) -> None:
        self.index += records
        while records:
            chunk = self._ahead.popleft()
            if records < chunk.records:
                self._ahead.appendleft(part_of(chunk, records, chunk.records))
            records -= min(records, chunk.records)

    def peek(self, max_records: int, max_bytes: int) -> Block:
        parts: list[Chunk] = []
        records = 0
        while self._has(len(parts)):
            chunk = self._ahead[len(parts)]
            fitting = bisect_right(chunk.offsets, chunk.offsets[0] + max_bytes) - 1
            taken = min(max(fitting, _MIN_BLOCK_RECORDS - records, 0), max_records - records, chunk.records)
            if taken:
                parts.append(part_of(chunk, 0, taken))
            if taken < chunk.records:
                return Block(parts, False, self._keep)
            records, max_bytes = records + taken, max_bytes - (chunk.offsets[-1] - chunk.offsets[0])
        return Block(parts, True, self._keep)

    def _has(self, number: int) -> bool:
        if number == len(self._ahead) and (chunk := next(self._chunks, None)):
            self._ahead.append(chunk)
        return number < len(self._ahead)


def skip_identical(old: Cursor, new: Cursor) -> int:
    """Pass the records that have the same bytes on both sides, and count them."""
    start = old.index
    while (left := old.head()) and (right := new.head()):
        records = min(left.records, right.records)
        same = _identical_records(left, right, records)
        old.advance(same)
        new.advance(same)
        if same < records:
            break
    return old.index - start


def _identical_records(left: Chunk, right: Chunk, records: int) -> int:
    # Both start at a frame, so equal bytes are equal frames. `startswith` is a memcmp, which `==` on views is not.
    known = 0

    def differs_within(count: int) -> bool:
        nonlocal known
        same = left.data.startswith(right.frames(known, count), left.offsets[known])
        known = count if same else known
        return not same

    return bisect_left(range(1, records), True, key=differs_within) if differs_within(records) else records
