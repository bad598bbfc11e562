"""Saying why the frames of a shard end where they do."""

from __future__ import annotations

from tfredit.errors import DamageError
from tfredit.kernel.types import FRAME_OVERHEAD, HEADER_SIZE, MAX_RECORD_SIZE, Stop
from tfredit.records.content import as_text
from tfredit.records.forms import is_example
from tfredit.storage import impostors

REPAIR_HINT = "Fetch the file again if you can; otherwise `tfredit repair FILE -o OUT` saves every intact record."
_STOPPED_EARLY = "a download or a writer stopped early"
_NEXT_STEPS = {
    impostors.LFS_POINTER: "Run `git lfs pull` to fetch the real file.",
    impostors.WEB_PAGE: "Read it to see why the download failed, and fetch the file again.",
    impostors.SNAPPY: "Convert it with the program that wrote it: write it again with no compression, or with GZIP.",
    impostors.ZEROS: REPAIR_HINT,
    impostors.GZIP: REPAIR_HINT,
}


def claimed_length(header: bytes | bytearray) -> int:
    return int.from_bytes(header[:8], "little")


def diagnose(rest: bytes | bytearray, stop: Stop, at_start: bool) -> DamageError:
    """The error for `rest`, which follows the last intact frame: `stop` is what the scan made of it."""
    if stop == Stop.BAD_DATA:
        return DamageError("the checksum of the record's data is wrong", hint=REPAIR_HINT)
    if stop == Stop.NEEDS_DATA and len(rest) >= HEADER_SIZE:
        length = claimed_length(rest)
        if length > MAX_RECORD_SIZE:
            cause = f"the header claims a record of {length:,} bytes, and the limit is {MAX_RECORD_SIZE:,}"
        else:
            cause = f"the file ends {length + FRAME_OVERHEAD - len(rest):,} bytes before its last record does"
            cause += f": {_STOPPED_EARLY}"
        return DamageError(cause, hint=REPAIR_HINT)
    if at_start and (impostor := _describe_impostor(bytes(rest))):
        if impostor == impostors.GZIP:
            return DamageError("gzip was applied twice", hint="Undo one with `gzip -d`, or run `tfredit repair`.")
        hint = _NEXT_STEPS.get(impostor, "Check the path, or unpack or convert the file first.")
        return DamageError(f"this is not a TFRecord file but {impostor}", hint=hint)
    if stray := impostors.describe_foreign_bytes(bytes(rest[:1024])):
        return DamageError(f"the records are followed by {stray}", hint=REPAIR_HINT)
    if stop == Stop.NEEDS_DATA:
        return DamageError(f"the file ends inside a record's header: {_STOPPED_EARLY}", hint=REPAIR_HINT)
    doubt = ", so this may not be a TFRecord file" if at_start else ""
    return DamageError(f"the checksum of the record's length is wrong{doubt}", hint=REPAIR_HINT)


def _describe_impostor(content: bytes) -> str | None:
    if known := impostors.describe_foreign_bytes(content):
        return known
    if is_example(content):
        return "one bare Example, without the frame that TFRecordWriter adds"
    if _is_snappy(content):
        return impostors.SNAPPY
    return "a text file" if len(content) > 3 and as_text(content[:1024].decode(errors="ignore").encode()) else None


def _is_snappy(content: bytes) -> bool:
    """TensorFlow writes `u32be size | block`, and Hadoop one more u32be in front.

    A block starts with its size as a varint and then a literal, which holds the start of the first frame's length.
    """
    for start in (4, 8):
        size, block = int.from_bytes(content[start - 4 : start]), content[start : start + 16]
        literal = next((at + 1 for at, byte in enumerate(block[:5]) if byte < 0x80), len(block))
        if 0 < size < 2**24 and literal + 4 < len(block) and block[0] and block[literal] & 3 == 0:
            return True
    return False
