"""Saying why the frames of a shard end where they do."""

from __future__ import annotations

from tfredit.errors import DamageError
from tfredit.kernel import wire
from tfredit.kernel.types import FRAME_OVERHEAD, HEADER_SIZE, MAX_RECORD_SIZE, Stop, claimed_length
from tfredit.records.content import as_text
from tfredit.records.forms import is_example
from tfredit.storage import file_types
from tfredit.storage.compression import is_frame_header

REPAIR_HINT = "Fetch the file again if you can; otherwise `tfredit repair FILE -o OUT` saves every intact record."
UNDO_HINT = "`tfredit repair FILE -o OUT` undoes that."
STOPPED_EARLY = "a download or a writer stopped early"
BAD_DATA = "the checksum of the record's data is wrong"
BAD_HEADER = "the checksum of the record's length is wrong"
CUT_HEADER = f"the file ends inside a record's header: {STOPPED_EARLY}"
CUT_BY_PAGE = f"the record is cut short and followed by {file_types.WEB_PAGE}"
CUT_BY_ZEROS = f"the record ends in {file_types.ZEROS}: a part of the file was never written"
COMPRESSED_TWICE = "gzip was applied twice"

_BARE_EXAMPLE = "one bare Example, without the frame that TFRecordWriter adds"
_FROM_TENSORFLOW_SNAPPY = """Convert it with TensorFlow:
import tensorflow as tf
with tf.io.TFRecordWriter("OUT") as out:
    for record in tf.data.TFRecordDataset("FILE", "SNAPPY"):
        out.write(record.numpy())"""
_WITH_PYTHON_SNAPPY = """Convert it with python-snappy:
import snappy
with open("FILE", "rb") as source, open("OUT", "wb") as out:
"""
# Its own hadoop_stream_decompress silently loses data where Hadoop has split a large write into several blocks.
_FROM_HADOOP_SNAPPY = f"""{_WITH_PYTHON_SNAPPY}\
    while left := int.from_bytes(source.read(4)):
        while left > 0:
            left -= out.write(snappy.uncompress(source.read(int.from_bytes(source.read(4)))))"""
_NEXT_STEPS = {
    file_types.LFS_POINTER: "Run `git lfs pull` to fetch the real file.",
    file_types.WEB_PAGE: "Read it to see why the download failed, and fetch the file again.",
    file_types.TENSORFLOW_SNAPPY: _FROM_TENSORFLOW_SNAPPY,
    file_types.HADOOP_SNAPPY: _FROM_HADOOP_SNAPPY,
    file_types.FRAMED_SNAPPY: _WITH_PYTHON_SNAPPY + "    snappy.stream_decompress(source, out)",
    file_types.ZEROS: REPAIR_HINT,
    _BARE_EXAMPLE: "Pass its bytes to the `write` of a `tfredit.Writer`.",
}
SNAPPY_FORMATS = (file_types.TENSORFLOW_SNAPPY, file_types.HADOOP_SNAPPY, file_types.FRAMED_SNAPPY)


def diagnose(rest: bytes | bytearray, stop: Stop, at_start: bool) -> DamageError:
    """The error for `rest`, which follows the last intact frame: `stop` is what the scan made of it."""
    from tfredit.records.frames import line_ends

    needed = line_ends.bytes_needed(rest)
    if needed and line_ends.restore(rest[:needed]):
        return DamageError(file_types.CRLF, hint=UNDO_HINT)
    if needed and rest.count(b"\r\n") > 16 and file_types.has_only_crlf(rest):  # The proof lies past `rest`.
        return DamageError(f"{BAD_DATA}: probably {file_types.CRLF}", hint=REPAIR_HINT)
    if is_frame_header(bytes(rest[:HEADER_SIZE])):
        return DamageError(_describe_record(rest), hint=REPAIR_HINT)
    if at_start and (file_type := describe_file_type(bytes(rest))):
        if file_type == file_types.GZIP:
            return DamageError(COMPRESSED_TWICE, hint="Undo one with `gzip -d`, or run `tfredit repair`.")
        return not_a_tfrecord(file_type)
    if stray := file_types.describe_foreign_bytes(bytes(rest[:1024])):
        return DamageError(f"the records are followed by {stray}", hint=REPAIR_HINT)
    if stop == Stop.NEEDS_DATA:
        return DamageError(CUT_HEADER, hint=REPAIR_HINT)
    return DamageError(BAD_HEADER + (", so this may not be a TFRecord file" if at_start else ""), hint=REPAIR_HINT)


def not_a_tfrecord(file_type: str) -> DamageError:
    hint = _NEXT_STEPS.get(file_type, "Check the path, or unpack or convert the file first.")
    return DamageError(f"this is not a TFRecord file but {file_type}", hint=hint)


def describe_oversize(length: int) -> str:
    return f"the header claims a record of {length:,} bytes, and the limit is {MAX_RECORD_SIZE:,}"


def describe_cut(missing: int) -> str:
    return f"the file ends {missing:,} bytes before its last record does: {STOPPED_EARLY}"


def describe_file_type(content: bytes) -> str | None:
    """What a file is that starts with `content` instead of a frame."""
    # TensorFlow writes `u32be size | block`, and Hadoop one more u32be in front.
    for start, snappy in ((4, file_types.TENSORFLOW_SNAPPY), (8, file_types.HADOOP_SNAPPY)):
        if is_frame_header(_start_of_snappy_block(content[start : start + 128])):
            return snappy
    if known := file_types.describe_foreign_bytes(content[:1024]):
        return known
    if len(content) >= HEADER_SIZE and is_example(content):
        return _BARE_EXAMPLE
    text = content[:1024].decode(errors="ignore").encode()  # The last character may be cut.
    return "a text file" if len(text) > 3 and content.startswith(text) and as_text(text) else None


def _describe_record(rest: bytes | bytearray) -> str:
    length = claimed_length(rest)
    end = length + FRAME_OVERHEAD
    if length > MAX_RECORD_SIZE:
        return describe_oversize(length)
    if file_types.ends_with_page(rest) and not is_frame_header(bytes(rest[end : end + HEADER_SIZE])):
        return CUT_BY_PAGE
    if end > len(rest):
        return describe_cut(end - len(rest))
    return BAD_DATA if any(rest[end - 4 : end]) else CUT_BY_ZEROS


def _start_of_snappy_block(block: bytes) -> bytes:
    """Enough of a block's content for a header. After its size, a block holds literals and copies of earlier bytes."""
    content = b""
    try:
        at = wire.read_varint(block, 0, 5)[1]
    except wire.Malformed:
        return content
    while len(content) < HEADER_SIZE and at < len(block):
        kind, size, at = block[at] & 3, block[at] >> 2, at + 1
        width = (max(0, size - 59), 1, 2, 4)[kind]
        number, at = int.from_bytes(block[at : at + width], "little"), at + width
        if kind == 0:
            size = (number if width else size) + 1
            content, at = content + block[at : at + size], at + size
        elif 0 < number <= len(content):
            content += (content[-number:] * 64)[: size + (4 if kind == 1 else 1)]
        else:
            break
    return content
