"""Where a file of another compression begins, after `cat` has joined it to the one before."""

from __future__ import annotations

from tfredit.damage.salvage.findings import Flaw
from tfredit.damage.salvage.window import Window
from tfredit.kernel.types import HEADER_SIZE
from tfredit.storage.compression import Compression, detect_compression, is_frame_header

_HEAD_SIZE = 4096


def file_starting_at(window: Window, position: int) -> Compression | None:
    """The compression of the TFRecord file that begins at `position`, if one does."""
    head = bytes(window.take(position, _HEAD_SIZE))
    if (compression := detect_compression(head[:HEADER_SIZE])) == "none":
        return compression if is_frame_header(head) else None
    from tfredit.damage.salvage.inflater import new_inflater, try_inflating

    trial = try_inflating(new_inflater(compression), head, HEADER_SIZE)
    return compression if is_frame_header(trial.head) or (not trial.head and trial.unused is not None) else None


def join_flaw(first: Compression, second: Compression, position: int) -> Flaw:
    before, after = (name.replace("none", "plain") for name in (first, second))
    cause = f"a {after} file is joined to a {before} one at byte {position:,}, and TensorFlow cannot read both"
    return Flaw("joined", cause, "`tfredit repair FILE -o OUT` writes the records of both as one file.")
