"""The bytes of a record that its features do not determine, as pieces: literals, and spans of a related record."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple, TypeAlias

from tfredit.changes.json_values import from_base64
from tfredit.changes.wire_views import Data, fingerprint
from tfredit.errors import Error
from tfredit.kernel import wire
from tfredit.kernel.types import MAX_RECORD_SIZE
from tfredit.patches.json_stream import base64_to_json

_SHORTEST_SPAN = 8
_DEEPEST_FIELD = 5  # section, entry, value, step, list, bytes

_Message: TypeAlias = tuple[int, memoryview]  # with its offset in the record


class _Field(NamedTuple):
    offset: int
    size: int
    fingerprint: bytes
    message: _Message | None  # what it may hold


def to_pieces(source: Data, target: Data) -> list[object]:
    """`target` as base64 texts and [offset, length] spans of `source`."""
    source, target = memoryview(source), memoryview(target)
    spans: list[list[int]] = []  # the offset in the target, the offset in the source, the length
    for start, offset, length in sorted(_shared_spans(source, target)):
        if spans and (start - spans[-1][0], offset - spans[-1][1]) == (spans[-1][2],) * 2:
            spans[-1][2] += length
        elif not spans or start >= spans[-1][0] + spans[-1][2]:
            spans.append([start, offset, length])
    pieces: list[object] = []
    end = 0
    for start, offset, length in spans:
        pieces += [base64_to_json(target[end:start]), [offset, length]]
        end = start + length
    return list(filter(None, [*pieces, base64_to_json(target[end:])]))


def from_pieces(source: Data, pieces: object) -> bytes:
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


def _shared_spans(source: memoryview, target: memoryview) -> Iterator[tuple[int, int, int]]:
    """The largest fields that both have at the same depth: the offset in the target, that in the source, the length."""
    sources, targets = [(0, source)], [(0, target)]
    for _ in range(_DEEPEST_FIELD + 1):
        theirs, ours = list(_fields_in(sources)), list(_fields_in(targets))
        offsets = {field.fingerprint: field.offset for field in reversed(theirs)}
        shared = offsets.keys() & {field.fingerprint for field in ours}
        yield from (
            (field.offset, offsets[field.fingerprint], field.size) for field in ours if field.fingerprint in shared
        )
        sources, targets = (
            [field.message for field in fields if field.message and field.fingerprint not in shared]
            for fields in (theirs, ours)
        )


def _fields_in(messages: Iterable[_Message]) -> Iterator[_Field]:
    for offset, message in messages:
        with suppress(wire.Malformed):
            for _, wire_type, body, raw in wire.fields(message):  # type: ignore[arg-type]
                if len(raw) >= _SHORTEST_SPAN:
                    inner = (offset + len(raw) - len(body), memoryview(body)) if wire_type == wire.DELIMITED else None
                    yield _Field(offset, len(raw), fingerprint(raw), inner)
                offset += len(raw)
