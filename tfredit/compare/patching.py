"""Turning what a comparison finds into a patch for the old dataset."""

from __future__ import annotations

from collections.abc import Sequence

from tfredit.changes.features import FeatureChange, Keep
from tfredit.compare.cursor import Found
from tfredit.compare.sides import Side
from tfredit.errors import Error
from tfredit.kernel import wire
from tfredit.patches.sidecars import SidecarChange
from tfredit.patches.writer import PatchWriter
from tfredit.records.forms import examine
from tfredit.sidecars.carried import Carrier
from tfredit.sidecars.tfds.descriptions import tfds_descriptions


class Patching:
    """With `is_partial`, some differences do not count, and the patch leaves those features alone."""

    def __init__(self, writer: PatchWriter, old: Side, is_partial: bool) -> None:
        self._writer, self._old, self._is_partial = writer, old, is_partial

    def change(self, old: Found, new: Found, changes: Sequence[FeatureChange]) -> None:
        payload = new.payload
        if self._is_partial and (old.adapter or new.adapter):
            raise Error("a patch of messages holds whole records", hint="Leave out --ignore, --atol and --rtol.")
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


def sidecar_changes(old: Side, new: Side, keep: Keep) -> list[SidecarChange]:
    changes = Carrier.of(old.shards).changes_to(Carrier.of(new.shards))
    before, after = (tfds_descriptions(side.shards) if changes else {} for side in (old, new))
    for name in sorted(before.keys() | after.keys()) if before and after else ():
        if not keep(name) and before.get(name) != after.get(name):
            raise Error(
                f"a patch cannot leave out {name!r}, since it carries TFDS's metadata, in which that differs too",
                hint="Take it out of --ignore.",
            )
    return changes


def _has_disputes(example: bytes) -> bool:
    form = examine(example)
    return bool(form.disputed or form.rejection)
