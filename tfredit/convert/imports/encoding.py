"""Examples encoded a column at a time: the bytes that protobuf would write, without a message for each row."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from tfredit.kernel import wire
from tfredit.records.messages import Feature, store
from tfredit.records.values import Kind, Value

_TAGS: dict[Kind, bytes] = {"bytes": b"\x0a", "float": b"\x12", "int64": b"\x1a"}
_FIELD_1, _FIELD_2 = b"\x0a", b"\x12"
_MOST_HEADS_KEPT = 4096


def _varint(number: int) -> bytes:
    number &= 2**64 - 1
    digits = bytearray()
    while number >= 0x80:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    digits.append(number)
    return bytes(digits)


class _Heads(dict[int, bytes]):
    """By the size of a body: the tags and lengths of the fields that nest around it, whose `starts` go inside out."""

    def __init__(self, *starts: bytes) -> None:
        self._starts = starts

    def __missing__(self, size: int) -> bytes:
        head = b""
        for start in self._starts:
            head = start + _varint(size + len(head)) + head
        if len(self) < _MOST_HEADS_KEPT:
            self[size] = head
        return head


class FeatureEncoder:
    """Makes the map entries of one feature, from values that already fit `kind`."""

    def __init__(self, name: str, kind: Kind) -> None:
        self._name, self._kind = name, kind
        self._heads = _Heads(_FIELD_1, _TAGS[kind], wire.delimited(1, name.encode()) + _FIELD_2, _FIELD_1)

    def column(self, cells: Sequence[Any]) -> list[bytes]:
        """An entry for each value or list of values, and nothing for None."""
        if not set(map(type, cells)).isdisjoint((list, type(None))):
            return list(map(self.entry, cells))
        if self._kind == "int64":
            distinct = set(cells)
            return list(map(dict(zip(distinct, self.packed(map(_varint, distinct)), strict=True)).__getitem__, cells))
        return self.packed(map(_BODY[self._kind], cells))

    def packed(self, bodies: Iterable[bytes]) -> list[bytes]:
        """An entry for each bytes value, or for each run of numbers that is packed already and not empty."""
        heads = self._heads
        return [heads[len(body)] + body for body in bodies]

    def entry(self, cell: Value | list[Any] | None) -> bytes:
        if cell is None:
            return b""
        if not isinstance(cell, list):
            body = _BODY[self._kind](cell)
            return self._heads[len(body)] + body
        feature = Feature()
        store(feature, self._kind, cell)
        return wire.entry(self._name, feature.SerializeToString())


_BODY: dict[Kind, Callable[[Any], bytes]] = {"bytes": bytes, "float": struct.Struct("<f").pack, "int64": _varint}
_EXAMPLE_HEADS = _Heads(_FIELD_1)


def example(entries: Iterable[bytes]) -> bytes:
    body = b"".join(entries)
    return _EXAMPLE_HEADS[len(body)] + body


def examples(columns: Sequence[Sequence[bytes]]) -> Iterator[bytes]:
    return map(example, zip(*columns, strict=True))
