"""Turning what a comparison finds into a patch for the old dataset."""

from __future__ import annotations

from collections.abc import Sequence

from tfredit.changes.features import Change
from tfredit.compare.cursor import Found
from tfredit.compare.sides import Side
from tfredit.kernel import wire
from tfredit.patches.writer import PatchWriter
from tfredit.records.forms import examine


class Patching:
    """With `is_partial`, some differences do not count, and the patch leaves those features alone."""

    def __init__(self, writer: PatchWriter, old: Side, is_partial: bool) -> None:
        self._writer, self._old, self._is_partial = writer, old, is_partial

    def change(self, old: Found, new: Found, changes: Sequence[Change]) -> None:
        payload = new.payload
        if self._is_partial and changes and not (_has_disputes(old.payload) or _has_disputes(new.payload)):
            splices = [
                (section, None if before is None else name, None if after is None else name, after)
                for name, section, before, after in changes
            ]
            payload = wire.splice(old.payload, splices)
        self._writer.change(*self._place(old), old.payload, payload)

    def remove(self, old: Found) -> None:
        self._writer.remove(*self._place(old), old.payload)

    def add(self, new: Found, before: Found | None) -> None:
        shard, position = self._place(before) if before else (len(self._old.shards) - 1, self._old.last_shard_records)
        self._writer.add(shard, position, new.payload)

    def _place(self, record: Found) -> tuple[int, int]:
        return self._old.shard_numbers[record.path], record.position


def _has_disputes(example: bytes) -> bool:
    form = examine(example)
    return bool(form.disputed or form.rejection)
