"""Bytes that identify a record whatever the order of its features, which TensorFlow changes on each run."""

from __future__ import annotations

from tfredit.kernel import wire
from tfredit.kernel.types import CONTEXT, LISTS
from tfredit.kernel.wire import DELIMITED, Field, Malformed


def sorted_by_name(payload: bytes) -> bytes:
    """`payload` with the entries of each map in order of the bytes of their names. Nothing else moves or changes.

    Entries of one name keep their order. A payload that is not made of maps, with a key and a value in each entry, is
    returned as it is. `split` hashes the result, so it must never change.
    """
    try:
        return b"".join(map(_sorted_map, wire.fields(payload)))
    except Malformed:
        return payload


def _sorted_map(section: Field) -> bytes:
    if section.number not in (CONTEXT, LISTS) or section.wire_type != DELIMITED:
        raise Malformed
    head = section.raw[: len(section.raw) - len(section.body)]
    return head + b"".join(entry.raw for entry in sorted(wire.fields(section.body), key=_name))


def _name(entry: Field) -> bytes:
    if (entry.number, entry.wire_type) != (1, DELIMITED):
        raise Malformed
    parts = sorted(wire.fields(entry.body))
    if [(part.number, part.wire_type) for part in parts] != [(1, DELIMITED), (2, DELIMITED)]:
        raise Malformed
    return parts[0].body
