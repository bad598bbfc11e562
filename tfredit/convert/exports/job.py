"""What the writer of each format is given."""

from __future__ import annotations

from typing import NamedTuple

from tfredit.convert.blobs import Blobs
from tfredit.convert.exports.selection import Selection
from tfredit.storage.commit.slots import Slot
from tfredit.storage.progress import Advance, Progress, meter
from tfredit.storage.terminals import is_terminal


class Job(NamedTuple):
    slot: Slot
    selection: Selection
    blobs: Blobs | None
    jobs: int
    progress: Progress | None

    @property
    def to_terminal(self) -> bool:
        return is_terminal(self.slot.path)

    def meter(self, passes: int = 1) -> Advance:
        return meter(self.progress, self.selection.shards * passes)
