"""Writing a patch: the lines of each shard, and the file around them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, Self

from tfredit.changes.wire_views import payload_view
from tfredit.errors import Error
from tfredit.patches.contents import Contents
from tfredit.patches.lines import (
    COUNTS,
    FORMAT,
    RECORDS_VERSION,
    SIDECARS_VERSION,
    Edit,
    Json,
    describe_change,
    line_parts,
    record_to_json,
    to_line,
)
from tfredit.patches.sidecars import SidecarChange, sidecar_to_json
from tfredit.records.frames.reader import Chunk, ShardReader
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.outputs import plain_name
from tfredit.storage.store import Shard

_BUFFER_SIZE = 256 * 1024
_LANDMARKS_AFTER_A_SHIFT = 2


def opening_line(shards: Sequence[Shard], sidecars: Sequence[SidecarChange]) -> bytes:
    version = SIDECARS_VERSION if sidecars else RECORDS_VERSION
    return to_line({"format": FORMAT, "version": version, "shards": [shard.name for shard in shards]})


def closing_lines(counts: Mapping[str, int], sidecars: Sequence[SidecarChange]) -> bytes:
    end = {name: counts.get(name, 0) for name in COUNTS} | ({"sidecars": len(sidecars)} if sidecars else {})
    return b"".join(map(to_line, [*map(sidecar_to_json, sidecars), {"end": end}]))


class ShardLines:
    """Writes the lines of one shard. If records are added or removed, the last one has the shard's landmarks.

    Landmarks are a few untouched records: those at 0, 1, 4, 16..., and those after the first and the last shift.
    """

    def __init__(self, number: int, write: Callable[[bytes], object], keeps_order: bool = False) -> None:
        self.number = number
        self.counts: Counter[str] = Counter()
        self._write, self._keeps_order = write, keeps_order
        self._next = self._shift = self._power = self._owed = 0
        self._marks: dict[int, list[Any]] = {}  # by old position: that, the new position and, once seen, the digest
        self._after_shift: dict[int, list[Any]] = {}
        self._has_first_shift = False

    @property
    def shifts(self) -> bool:
        return bool(self.counts["added"] or self.counts["removed"])

    def put(self, edit: Edit) -> None:
        position, old, new = edit
        if position < self._next:
            raise Error("the changes of a patch must come in order of position", record=position)
        self._pass_over(position)
        form: Json
        if old and new:
            count, form = "changed", describe_change(old, new, self._keeps_order)
        elif old:
            count, form = "removed", {"remove": record_to_json(old)}
        else:
            assert new
            count, form = "added", {"add": record_to_json(new)}
        if not form:
            return
        for part in line_parts({"shard": self.number, "record" if old else "before": position, **form}):
            self._write(part)
        self.counts[count] += 1
        self._next = position + 1 if old else position
        if not (old and new):
            self._note_shift(1 if new else -1)

    def see(self, chunk: Chunk, stop: int) -> None:
        """Take note of the records of `chunk` before `stop`, once their edits have been put."""
        self._pass_over(chunk.position + stop)
        self._take_digests(chunk)

    def finish(self, records: int) -> None:
        if self.shifts:
            marks = sorted(mark for mark in (self._marks | self._after_shift).values() if mark[0] < records)
            sizes = {"old": records, "new": records + self._shift}
            self._write(to_line({"shard": self.number, "records": sizes, "landmarks": marks}))

    def finish_by_reading(self, shard: Shard) -> None:
        """In place of `see` and `finish`, for a caller that has no chunks."""
        if not self.shifts:
            return
        if shard.size is None:
            raise Error(
                "a patch that adds or removes records needs a second look at this input, which is a pipe",
                hint="Save it as a file first.",
                path=shard.path,
            )
        records = 0
        for chunk in ShardReader(shard).chunks():
            self.see(chunk, chunk.records)
            records += chunk.records
        self.finish(records)

    def _take_digests(self, chunk: Chunk) -> None:
        for mark in (*self._marks.values(), *self._after_shift.values()):
            if len(mark) == 2 and 0 <= (record := mark[0] - chunk.position) < chunk.records:
                mark.append(Contents.of(payload_view(chunk.frames(record, record + 1))).digest())

    def _pass_over(self, stop: int) -> None:
        """The records from `_next` up to `stop` are untouched."""
        while self._power < stop:
            if self._power >= self._next:
                self._marks[self._power] = [self._power, self._power + self._shift]
            self._power = 4 * self._power or 1
        for position in range(self._next, min(stop, self._next + self._owed)):
            self._after_shift[position] = [position, position + self._shift]
            self._owed -= 1
        self._next = max(self._next, stop)

    def _note_shift(self, step: int) -> None:
        if self._after_shift and not self._has_first_shift:
            self._marks |= self._after_shift
            self._has_first_shift = True
        self._shift += step
        self._after_shift, self._owed = {}, _LANDMARKS_AFTER_A_SHIFT


class PatchWriter:
    """Stages a patch for `shards` in `transaction`. Call it in order of shard and position in the old data.

    At one position, additions come before a change. A changed record keeps the order of its old features.
    """

    def __init__(
        self, transaction: Transaction, path: str, shards: Sequence[Shard], sidecars: Sequence[SidecarChange] = ()
    ) -> None:
        self._transaction, self._slot, self._shards = transaction, transaction.create(plain_name(path)), shards
        self._buffer, self._sidecars = bytearray(opening_line(shards, sidecars)), sidecars
        self._lines = ShardLines(0, self._write, keeps_order=True)
        self._counts: Counter[str] = Counter()
        self._removed: tuple[int, int] | None = None

    def __enter__(self) -> Self:
        self._stack = ExitStack()
        self._file = self._stack.enter_context(self._slot.open())
        return self

    def __exit__(self, *failure: Any) -> None:
        if failure[0]:
            self._stack.__exit__(*failure)
            return
        with self._stack:
            self._finish_shard()
            self._file.write(self._buffer + closing_lines(self._counts, self._sidecars))
        self._transaction.add(self._file.staged)

    def change(self, shard_number: int, position: int, old_payload: bytes, new_payload: bytes) -> None:
        if old_payload != new_payload:
            self._put(shard_number, Edit(position, Contents.of(old_payload), Contents.of(new_payload)))

    def remove(self, shard_number: int, position: int, old_payload: bytes) -> None:
        self._put(shard_number, Edit(position, Contents.of(old_payload), None))
        self._removed = shard_number, position

    def add(self, shard_number: int, before_position: int, new_payload: bytes) -> None:
        """`before_position` is the number of records in the shard for an addition at its end."""
        position = before_position + (self._removed == (shard_number, before_position))
        self._put(shard_number, Edit(position, None, Contents.of(new_payload)))

    def _put(self, number: int, edit: Edit) -> None:
        if number != self._lines.number:
            if not self._lines.number < number < len(self._shards):
                raise Error("the changes of a patch must come in order of shard")
            self._finish_shard()
            self._lines = ShardLines(number, self._write, keeps_order=True)
        self._lines.put(edit)

    def _finish_shard(self) -> None:
        self._lines.finish_by_reading(self._shards[self._lines.number])
        self._counts.update(self._lines.counts)

    def _write(self, line: bytes) -> None:
        self._buffer += line
        if len(self._buffer) >= _BUFFER_SIZE:
            self._file.write(self._buffer)
            self._buffer.clear()
