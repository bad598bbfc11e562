"""Undoing a conversion of LF to CRLF, with the frames' checksums as the proof.

Some tools convert every LF, so removing the CR of each CRLF undoes their work. Others leave a CRLF as it is, and then
some of the removed CRs belong to the data: a record's length tells how many, and its checksum tells which.
"""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Sequence
from itertools import combinations, islice
from math import comb
from typing import NamedTuple

from tfredit import kernel
from tfredit.kernel.types import FRAME_OVERHEAD, HEADER_SIZE, MAX_RECORD_SIZE, Buffer, claimed_length
from tfredit.storage.compression import is_frame_header
from tfredit.storage.file_types import before_bare_line_feed

CONVERTED_HEADER_SIZE = 2 * HEADER_SIZE + 1

_FOOTER_SIZE = FRAME_OVERHEAD - HEADER_SIZE
# Among many more, a 32-bit checksum would fit a wrong choice as well.
_MAX_CHOICES = 2**24
_MAX_BYTES_CHECKED = 2**31  # for one record
# In an Example, a length of 13 before a field 1 is a CRLF too. It shows in the lengths around it: those of a Feature,
# of a list, or of a map entry. Each match ends where the CR was.
_ENTRY_OF_13 = b"|".join(b"\\x%02x.{%d}\\x12\\x%02x" % (size, size, 9 - size) for size in range(1, 10))
_LENGTH_OF_13 = rb"(?s)\x12(?=\n\x0b)|\x12\x0f[\n\x12\x1a](?=\n)|\n(?=\n(?:%s))" % _ENTRY_OF_13


class Restored(NamedTuple):
    frames: bytes  # empty for a record whose own CRs cannot be told from the added ones
    converted_size: int


def bytes_needed(head: Buffer) -> int | None:
    """How much `restore` needs of the bytes that start with `head`, or None if this is no header, even converted."""
    header = _header_at(bytes(head[:CONVERTED_HEADER_SIZE]).replace(b"\r\n", b"\n"), 0)
    return header and 2 * (claimed_length(header[0]) + FRAME_OVERHEAD) + CONVERTED_HEADER_SIZE


def restore(data: Buffer) -> Restored | None:
    """The frames at the start of `data` as they were, or None if a conversion does not explain their damage."""
    converted = before_bare_line_feed(data)
    stripped = converted.replace(b"\r\n", b"\n")
    if len(stripped) == len(converted):
        return None
    end = kernel.scan(stripped)[0][-1]
    frames, end = (stripped[:end], end) if end else _with_own_returns(stripped)
    return Restored(frames, end + stripped.count(b"\n", 0, end)) if end else None


def _with_own_returns(stripped: bytes) -> tuple[bytes, int]:
    """The first frame, with the CRs put back that were its own, and where it ends in `stripped`."""
    found = _header_at(stripped, 0)
    if not found:
        return b"", 0
    header, start = found
    length = claimed_length(header)
    latest = start + length + _FOOTER_SIZE
    for end in range(min(latest, len(stripped)), latest - stripped.count(b"\n", start, latest + 1) - 1, -1):
        if len(stripped) - end >= HEADER_SIZE and not _header_at(stripped, end):
            continue
        for stop in range(max(start, end - _FOOTER_SIZE), min(end, start + length + 1)):
            for footer in (footer for footer, after in _readings(stripped, stop, _FOOTER_SIZE) if after == end):
                payloads = _likely_payloads(stripped[start : stop + 1], length, int.from_bytes(footer, "little"))
                if payloads is None or len(payloads) > 1:
                    return b"", end
                if payloads:
                    return header + payloads[0] + footer, end
    return b"", 0


def _header_at(stripped: bytes, at: int) -> tuple[bytes, int] | None:
    for header, end in _readings(stripped, at, HEADER_SIZE):
        if is_frame_header(header) and claimed_length(header) <= MAX_RECORD_SIZE:
            return header, end
    return None


def _readings(stripped: bytes, at: int, size: int) -> Iterator[tuple[bytes, int]]:
    """Everything that the next `size` bytes may have been, and where each reading ends."""
    if at + size <= len(stripped):
        yield stripped[at : at + size], at + size
    feeds = [place for place in range(at, min(at + size, len(stripped))) if stripped[place] == 0x0A]
    # A header is mostly zeros, so no more than four of its own CRs fit into one.
    for count in range(1, min(len(feeds), 4) + 1):
        for places in combinations(feeds, count):
            if places[-1] <= (end := at + size - count) <= len(stripped):
                yield _insert_returns(stripped[at:end], [place - at for place in places]), end


def _likely_payloads(stripped: bytes, length: int, checksum: int) -> list[bytes] | None:
    """Like `_payloads`, but first with the CRs in place that an Example's lengths call for."""
    lengths = [match.end() for match in re.finditer(_LENGTH_OF_13, stripped)]
    if 0 < len(lengths) <= length - len(stripped) + 1:
        settled = {place + before for before, place in enumerate(lengths, 1)}
        if payloads := _payloads(_insert_returns(stripped, lengths), length, checksum, settled):
            return payloads
    return _payloads(stripped, length, checksum, ())


def _payloads(stripped: bytes, length: int, checksum: int, settled: Container[int]) -> list[bytes] | None:
    """Up to two payloads that fit; None if there are too many to try. The byte after the payload ends `stripped`."""
    data, missing = stripped[:-1], length - len(stripped) + 1
    feeds = [feed.start() for feed in re.finditer(b"\n", stripped) if feed.start() not in settled] if missing else []
    if len(feeds) * length > _MAX_BYTES_CHECKED:
        return None
    is_exhaustive = missing > len(feeds) or comb(len(feeds), min(missing, len(feeds) - missing, 32)) <= _MAX_CHOICES
    choices: Iterator[Sequence[int]]
    if is_exhaustive and 0 < missing <= len(feeds) // 2:
        choices = _solve(data, feeds, missing, checksum)
    elif is_exhaustive and comb(len(feeds), missing) * (length + 10_000) <= _MAX_BYTES_CHECKED:
        choices = combinations(feeds, missing)
    else:  # One text from Windows gives CRs that follow each other.
        is_exhaustive = False
        choices = (feeds[first : first + missing] for first in range(len(feeds) - missing + 1))
    payloads = (_insert_returns(data, places) for places in choices)
    fitting = list(islice((payload for payload in payloads if kernel.checksum(payload) == checksum), 2))
    return fitting if fitting or is_exhaustive else None


def _solve(data: bytes, feeds: list[int], missing: int, checksum: int) -> Iterator[Sequence[int]]:
    """The choices of `missing` places for a CR that give `checksum`.

    A CRC is linear, so a CR has the same effect on it wherever the others are, as long as the same number follow it.
    """
    from google_crc32c import extend, value

    effects: list[list[int]] = [[] for _ in range(missing)]  # by the CR's rank, then by its place
    for place in feeds:
        without, with_return = value(rest := data[place:]), extend(value(b"\r"), rest)
        for rank, row in enumerate(effects):
            row.append(extend(without, bytes(missing - rank)) ^ extend(with_return, bytes(missing - rank - 1)))
    last_by_effect: dict[int, list[int]] = {}
    for number, effect in enumerate(effects[-1]):
        last_by_effect.setdefault(effect, []).append(number)
    rotated = (checksum - 0xA282EAD8) & 0xFFFFFFFF
    wanted = (rotated << 15 | rotated >> 17) & 0xFFFFFFFF ^ value(data + bytes(missing))
    for chosen in combinations(range(len(feeds)), missing - 1):
        needed = wanted
        for row, number in zip(effects, chosen, strict=False):
            needed ^= row[number]
        for last in last_by_effect.get(needed, ()):
            if not chosen or last > chosen[-1]:
                yield [feeds[number] for number in (*chosen, last)]


def _insert_returns(data: bytes, places: Sequence[int]) -> bytes:
    return b"\r".join(data[start:stop] for start, stop in zip([0, *places], [*places, len(data)], strict=True))
