"""Telling from a file's content whether it holds TFRecord frames, even if the first of them is damaged."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Literal

from tfredit import kernel
from tfredit.kernel import wire
from tfredit.kernel.types import FRAME_OVERHEAD, HEADER_SIZE, claimed_length
from tfredit.storage import file_types
from tfredit.storage.compression import is_frame_header
from tfredit.storage.files import read_bytes
from tfredit.storage.outputs import compression_in_name
from tfredit.storage.store import Shard

_HEAD_BYTES = 4096
_SEARCHED_BYTES = 4 * 1024 * 1024
# The upper half of a length is zero. The checksum after it hardly ever ends in zeros, as raw numbers do.
_UPPER_HALF_OF_LENGTH = rb"(?s)\0(?=\0\0\0..(?!\0\0))"


def sniff(file: Shard) -> Literal["frames", "placeholder", "other"]:
    """A placeholder is what a failed download or checkout leaves in place of a file of any kind."""
    stored = read_bytes(file, _HEAD_BYTES)
    head = _inflated(stored, _HEAD_BYTES)
    if is_frame_header(head) or is_frame_header(_inflated(stored, HEADER_SIZE)):  # Damage can follow the header.
        return "frames"
    foreign = file_types.describe_foreign_bytes(head)
    if foreign in (file_types.LFS_POINTER, file_types.WEB_PAGE, file_types.GZIP):
        return "placeholder"
    if foreign not in (None, file_types.ZEROS) or not re.search(rb"[\0-\x08]", head):
        return "other"
    data = _inflated(read_bytes(file, min(file.size or 0, _SEARCHED_BYTES)), _SEARCHED_BYTES)
    if _has_frames(data) or _starts_with_large_record(file, head):
        return "frames"
    is_unreadable = compression_in_name(file.path) and head == stored
    return "placeholder" if is_unreadable or not data.strip(b"\0") else "other"


def _inflated(data: bytes, limit: int) -> bytes:
    """The start of the content, under up to two layers of compression."""
    import zlib

    with suppress(zlib.error):
        for _ in range(2):
            if not is_frame_header(data):
                data = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(data, limit) or data
    return data


def _has_frames(data: bytes) -> bool:
    """Whether a later header is intact, or else the data of the only record."""
    starts = (match.start() - 4 for match in re.compile(_UPPER_HALF_OF_LENGTH).finditer(data, 4))
    if any(is_frame_header(data[start : start + HEADER_SIZE]) for start in starts):
        return True
    return len(data) > FRAME_OVERHEAD and kernel.checksum(data[HEADER_SIZE:-4]) == int.from_bytes(data[-4:], "little")


def _starts_with_large_record(file: Shard, head: bytes) -> bool:
    """Whether a frame or the file's end follows the first record, by its header's length or by its Example's."""
    lengths = [claimed_length(head)] if len(head) > HEADER_SIZE else []
    with suppress(wire.Malformed):
        if head.startswith(b"\n", HEADER_SIZE):
            size, start = wire.read_varint(head, HEADER_SIZE + 1)
            lengths.append(start + size - HEADER_SIZE)
    ends = [length + FRAME_OVERHEAD for length in lengths if _HEAD_BYTES < length < (file.size or 0)]
    return any(end == file.size or _has_header_at(file, end) for end in ends)


def _has_header_at(file: Shard, start: int) -> bool:
    if start + HEADER_SIZE > (file.size or 0):
        return False
    return is_frame_header(read_bytes(file, HEADER_SIZE, start))
