"""Laying a shard's lines against its records, and refusing a shard that they were not made for."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import TypeAlias

from tfredit.changes.wire_views import payload_view
from tfredit.errors import plural
from tfredit.patches.contents import Contents
from tfredit.patches.features import Conflict
from tfredit.patches.file import Line, Part, PatchFile
from tfredit.patches.lines import Edit, apply_change, check_same, record_from_json, with_keys
from tfredit.records.frames.reader import Chunk

# Whether to apply the line about the record with this position and payload.
Picks: TypeAlias = Callable[[int, bytes], bool]

_OPPOSITE = {"add": "remove", "remove": "add"}
_CHECK_INPUT = "Check that the input is the data that the patch was saved for, with its shards in the same order."


def edits_by_chunk(
    patch: PatchFile, shard: int, path: str, chunks: Iterator[Chunk], reverse: bool, picks: Picks | None
) -> Generator[tuple[Chunk, Iterator[Edit]], None, None]:
    """Each chunk with its edits, which must be used up in turn. A last, empty chunk has the additions at the end.

    The lines are also tried in the other direction, for as long as they fit: if that fits better, they are applied
    already. Otherwise removing one of two equal neighbours would work twice.
    """
    with (
        closing(_Walk(patch, shard, path, reverse, picks)) as walk,
        closing(_Walk(patch, shard, path, not reverse, None)) as undoing,
    ):
        is_undoable = shard in patch.parts
        rest = _ended(chunks, path)

        def try_undoing(chunk: Chunk) -> None:
            nonlocal is_undoable
            try:
                deque(undoing.through(chunk, makes_additions=False) if is_undoable else (), maxlen=0)
            except Conflict:
                is_undoable = False

        def edits(chunk: Chunk) -> Iterator[Edit]:
            try_undoing(chunk)
            try:
                yield from walk.through(chunk)
            except Conflict:
                while is_undoable and (later := next(rest, None)):
                    try_undoing(later)
                if is_undoable:
                    raise _already_done(patch, shard, path, reverse) from None
                raise
            if not chunk.records and is_undoable and undoing.fit > walk.fit:
                raise _already_done(patch, shard, path, reverse)

        for chunk in rest:
            yield chunk, edits(chunk)


def _ended(chunks: Iterator[Chunk], path: str) -> Iterator[Chunk]:
    position = offset = 0
    for chunk in chunks:
        position, offset = chunk.position + chunk.records, chunk.offset + len(chunk.data)
        yield chunk
    yield Chunk(bytearray(), [0], path, position, offset, 0)


def _already_done(patch: PatchFile, shard: int, path: str, reverse: bool) -> Conflict:
    first = next(patch.lines(shard), None)
    return Conflict(
        f"{patch.file.path} is {'already undone, or was never applied' if reverse else 'already applied'}",
        hint="Without --reverse it applies." if reverse else "Add --reverse to undo it.",
        path=path,
        record=first and first.position,
    )


class _Walk:
    """The lines of one shard, in one direction."""

    def __init__(self, patch: PatchFile, shard: int, path: str, reverse: bool, picks: Picks | None) -> None:
        self._patch, self._path, self._reverse, self._picks = patch, path, reverse, picks
        part = patch.parts.get(shard, Part(0, 0))
        self._expected = part.records[reverse] if part.records else None
        self._landmarks = {mark.new if reverse else mark.old: mark.digest for mark in part.landmarks}
        self._lines = patch.lines(shard)
        self._steps = _reversed(self._lines) if reverse else self._lines
        self._line = next(self._steps, None)
        self._records = self._landmarks_found = 0
        self._last_known = -1  # the last position with a record that the patch recognises
        self._last_addition: Line | None = None

    def close(self) -> None:
        self._lines.close()

    @property
    def fit(self) -> tuple[int, bool]:
        return self._landmarks_found, self._records == self._expected

    def through(self, chunk: Chunk, makes_additions: bool = True) -> Iterator[Edit]:
        self._records = stop = chunk.position + chunk.records
        for position, digest in self._landmarks.items():
            if 0 <= (record := position - chunk.position) < chunk.records:
                is_found = Contents.of(payload_view(chunk.frames(record, record + 1))).digest() == digest
                self._landmarks_found += is_found
                self._last_known = max(self._last_known, position if is_found else -1)
        while (line := self._line) and (line.position < stop or not chunk.records):
            if line.position + (line.kind != "add") > stop:
                raise self._conflict(line, f"the file ends after {plural(stop, 'record')}")
            if line.kind == "add":
                self._last_addition = line
            if (makes_additions or line.kind != "add") and (edit := self._edit(line, chunk)):
                yield edit
            self._line = next(self._steps, None)
        if not chunk.records and self._last_addition:
            self._check_room(self._last_addition)

    def _edit(self, line: Line, chunk: Chunk) -> Edit | None:
        if line.kind == "add":
            with self._patch.blaming(line.number):
                added = self._whole_record(line)
            is_picked = not self._picks or self._picks(line.position, bytes(added.payload))
            return Edit(line.position, None, added) if is_picked else None
        payload = chunk.payload(line.position - chunk.position)
        if self._picks and not self._picks(line.position, payload):
            return None
        old = Contents.of(payload)
        try:
            with self._patch.blaming(line.number):
                new = self._after(line, old)
        except Conflict as conflict:
            raise chunk.locate(self._conflict(line, conflict.message), line.position - chunk.position) from None
        self._last_known = max(self._last_known, line.position)
        return Edit(line.position, old, new)

    def _after(self, line: Line, old: Contents) -> Contents | None:
        if line.kind == "change":
            return apply_change(line.form, old, self._reverse)
        if line.kind == "remove":
            check_same(old, self._whole_record(line))
            return None
        form = with_keys(line.form["replace"], ("old", "new"))
        sides = [record_from_json(form.get(side)) for side in ("old", "new")]
        check_same(old, sides[self._reverse])
        return sides[not self._reverse]

    def _whole_record(self, line: Line) -> Contents:
        return record_from_json(line.form[_OPPOSITE[line.kind] if self._reverse else line.kind])

    def _check_room(self, line: Line) -> None:
        """An addition has no old value to check, so the records around it must show that the place is right."""
        if self._records != self._expected and self._last_known < line.position:
            expected = f"{self._expected:,}"
            raise self._conflict(
                line, f"the file has {plural(self._records, 'record')}, and the patch expects {expected}"
            )
        if 2 * self._landmarks_found < len(self._landmarks):
            raise self._conflict(line, "the records around the addition are not those that the patch was made for")

    def _conflict(self, line: Line, cause: str) -> Conflict:
        message = f"conflict with line {line.number} of {self._patch.file.path}: {cause}"
        return Conflict(message, hint=_CHECK_INPUT, path=self._path, record=line.position)


def _reversed(lines: Iterator[Line]) -> Iterator[Line]:
    """The lines with their positions in the new shard, and with additions and removals swapped."""
    shift = 0
    for number, kind, position, form in lines:
        yield Line(number, _OPPOSITE.get(kind, kind), position + shift, form)
        shift += (kind == "add") - (kind == "remove")
