"""Hadoop's `.NAME.crc`: a header, then a CRC-32 for each block of the file as it is stored."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator

from tfredit.storage.files import blocks_of, read_bytes
from tfredit.storage.store import Shard

_HEADER = struct.Struct(">4sI")
_MAGIC = b"crc\0"


def checksums_fit(checksums: Shard, file: Shard) -> bool:
    stored = read_bytes(checksums)
    if len(stored) < _HEADER.size or not stored.startswith(_MAGIC):
        return True  # Hadoop does not use a file that lacks its header.
    block = _HEADER.unpack_from(stored)[1]
    if not block or len(stored) != _HEADER.size + 4 * -(-(file.size or 0) // block):
        return False
    at = _HEADER.size
    for data in _whole_blocks(file, block):
        sums = [zlib.crc32(data[start : start + block]) for start in range(0, len(data), block)]
        if not stored.startswith(struct.pack(f">{len(sums)}I", *sums), at):
            return False
        at += 4 * len(sums)
    return True


def _whole_blocks(file: Shard, block: int) -> Iterator[bytearray]:
    data = bytearray()
    for more in blocks_of(file):
        data += more
        end = len(data) - len(data) % block
        yield data[:end]
        del data[:end]
    yield data
