"""What a bytes value holds."""

from __future__ import annotations

import struct
import zlib
from collections import Counter
from typing import NamedTuple

from tfredit.records.arrays.tensors import tensor_header
from tfredit.records.images import image_format

_CONTROL = bytes([*range(0x01, 0x07), *range(0x0E, 0x1B), *range(0x1C, 0x20), 0x7F])
_PRINTABLE = bytes({*range(32, 256), *b"\t\n\r"} - {127})
_WAV_FORMATS = {1: "int", 3: "float", 6: "A-law", 7: "mu-law"}
_WAV_EXTENSIBLE = 0xFFFE


class Wav(NamedTuple):
    dtype: str  # of a sample: uint8, int16, int24, int32, float32, float64, A-law, mu-law or compressed
    channels: int
    rate: int


def as_text(data: bytes) -> str | None:
    """`data` as text, or None if it is binary. Raw numbers are often valid UTF-8, but full of control characters."""
    head = data[:1024]
    if 0 in data or 4 * len(head.translate(None, _CONTROL)) < 3 * len(head):
        return None
    try:
        return data.decode()
    except UnicodeDecodeError:
        return None


def content_of(data: bytes) -> str:
    """An image format such as "JPEG", or "tensor", "WAV", "text" or "binary"."""
    known = image_format(data) or ("tensor" if tensor_header(data) else "WAV" if wav_header(data) else None)
    return known or ("binary" if as_text(data) is None else "text")


def wav_header(data: bytes) -> Wav | None:
    fields = _wav_chunk(data, b"fmt ")
    if len(fields) < 16:
        return None
    tag, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", fields)
    tag = int.from_bytes(fields[24:26], "little") if tag == _WAV_EXTENSIBLE else tag
    dtype = _WAV_FORMATS.get(tag, "compressed") + (str(bits) if tag in (1, 3) else "")
    return Wav("uint8" if dtype == "int8" else dtype, channels, rate)


def wav_samples(data: bytes) -> bytes:
    return _wav_chunk(data, b"data")


def _wav_chunk(data: bytes, wanted: bytes) -> bytes:
    at = 12
    while data.startswith(b"RIFF") and data[8:12] == b"WAVE" and at + 8 <= len(data):
        name, size = struct.unpack_from("<4sI", data, at)
        if name == wanted:
            return data[at + 8 : at + 8 + size]
        at += 8 + size + size % 2
    return b""


def is_zlib(data: bytes) -> bool:
    """Whether `data` is one zlib stream or, if it expands to much, begins as one."""
    stream, enough = zlib.decompressobj(), 1 << 24
    try:
        return len(stream.decompress(data, enough)) == enough or (stream.eof and not stream.unused_data)
    except zlib.error:
        return False


def count_contents(values: list[bytes]) -> Counter[str]:
    """How many of `values` are "empty", and how many of the others have each content."""
    empty = values.count(b"")
    if _are_plainly_text(values):
        return +Counter(text=len(values) - empty, empty=empty)
    return Counter(map(content_of, filter(None, values))) + Counter(empty=empty)


def _are_plainly_text(values: list[bytes]) -> bool:
    """A quick check of many values at once, which may miss text but is never wrong."""
    if values and b"\0" in values[0]:
        return False
    joined = b"\n".join(values)
    return has_only_text_bytes(joined) and as_text(joined) is not None


def has_only_text_bytes(data: bytes) -> bool:
    """Whether any part of `data` that is UTF-8 holds text. Of all signatures, these two alone are printable."""
    return not data.translate(None, _PRINTABLE) and b"GIF8" not in data and b"WEBP" not in data
