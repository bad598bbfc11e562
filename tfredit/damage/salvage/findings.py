"""What a salvaging reader finds: runs of intact frames, and the bytes between them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tfredit.kernel.types import FOOTER_SIZE, HEADER_SIZE, Buffer
from tfredit.records.frames.damage import REPAIR_HINT


class Run(NamedTuple):
    """Intact frames that follow each other."""

    frames: Buffer
    offsets: Sequence[int]  # in `frames`: where each starts, and the last one ends
    start: int  # in the file, after decompression
    size: int  # there, which is more than that of `frames` if line ends had been converted
    record: int = 0  # the first one's position; a damaged record with a header counts too
    searched: bool = False  # whether only a search tells that these are records of the file

    @property
    def records(self) -> int:
        return len(self.offsets) - 1

    @property
    def is_converted(self) -> bool:
        return self.size != len(self.frames)

    def payload(self, number: int) -> bytes:
        start, end = self.offsets[number], self.offsets[number + 1]
        return bytes(self.frames[start + HEADER_SIZE : end - FOOTER_SIZE])

    def place(self, number: int) -> tuple[int, int]:
        """The position and the offset in the file of one of the records."""
        before = self.offsets[number]
        added = bytes(self.frames[:before]).count(b"\n") if self.is_converted else 0
        return self.record + number, self.start + before + added


class Loss(NamedTuple):
    """Bytes that hold no intact record. With `compressed`, they are bytes of the stream that does not decompress."""

    kind: str
    cause: str
    start: int
    end: int
    record: int = 0
    offset: int = 0  # after decompression, in either case
    compressed: bool = False
    hint: str = REPAIR_HINT


class Flaw(NamedTuple):
    """Something about a file's compression that loses no record here, but does in TensorFlow."""

    kind: str
    cause: str
    hint: str
