"""The bytes of a record that its features do not determine, as pieces: literals, and spans of a related record."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from tfredit.changes.json_values import from_base64, to_base64
from tfredit.errors import Error
from tfredit.kernel import wire
from tfredit.kernel.types import MAX_RECORD_SIZE

_SHORTEST_SPAN = 8
_DEEPEST_FIELD = 5  # section, entry, value, step, list, bytes


def to_pieces(source: bytes, target: bytes) -> list[object]:
    """`target` as base64 texts and [offset, length] spans of `source`."""
    spans: list[list[int]] = []  # the offset in the target, the offset in the source, the length
    for start, offset, length in sorted(_shared_spans(source, 0, target, 0)):
        if spans and (start - spans[-1][0], offset - spans[-1][1]) == (spans[-1][2],) * 2:
            spans[-1][2] += length
        elif not spans or start >= spans[-1][0] + spans[-1][2]:
            spans.append([start, offset, length])
    pieces: list[object] = []
    end = 0
    for start, offset, length in spans:
        pieces += [to_base64(target[end:start]), [offset, length]]
        end = start + length
    return list(filter(None, [*pieces, to_base64(target[end:])]))


def from_pieces(source: bytes, pieces: object) -> bytes:
    if not isinstance(pieces, list):
        raise Error(f"{pieces!r:.60} is not a list of pieces")
    parts: list[bytes | memoryview] = []
    for piece in pieces:
        match piece:
            case [int(offset), int(length)] if 0 <= offset <= offset + length <= len(source):
                parts.append(memoryview(source)[offset : offset + length])
            case str():
                parts.append(from_base64(piece))
            case _:
                raise Error(f"{piece!r:.60} is neither base64 nor a span of the record")
    if sum(map(len, parts)) > MAX_RECORD_SIZE:
        raise Error("the pieces make a record of 2 GiB or more")
    return b"".join(parts)


def _shared_spans(message: bytes, offset: int, target: bytes, depth: int) -> Iterator[tuple[int, int, int]]:
    """The largest fields of `message`, which is at `offset` in the source, that `target` has too."""
    with suppress(wire.Malformed):
        for field in wire.fields(message):
            if len(field.raw) >= _SHORTEST_SPAN:
                if (start := target.find(field.raw)) >= 0:
                    yield start, offset, len(field.raw)
                elif field.wire_type == wire.DELIMITED and depth < _DEEPEST_FIELD:
                    yield from _shared_spans(field.body, offset + len(field.raw) - len(field.body), target, depth + 1)
            offset += len(field.raw)
