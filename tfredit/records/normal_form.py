"""A record's normal form: bytes that are equal exactly when two records hold the same features.

It is the record with its features in order of name, each as protobuf writes it, and without empty sections. What
features cannot express goes into two more fields, as a digest of the payload.
"""

from __future__ import annotations

from collections.abc import Callable

from xxhash import xxh3_128_digest

from tfredit.kernel import wire
from tfredit.kernel.types import CONTEXT, LISTS
from tfredit.records.draft import Draft
from tfredit.records.forms import NotAnExample, examine

DISPUTED = 3  # protobuf and TensorFlow read the record differently
OPAQUE = 4  # the record is not an Example

digest: Callable[[bytes], bytes] = xxh3_128_digest


def normal_form(payload: bytes, is_wanted: Callable[[str], object] = lambda name: True, disputes: bool = True) -> bytes:
    """Of the wanted features. Without `disputes`, a disputed record is what protobuf reads."""
    try:
        form = examine(payload)
    except NotAnExample:
        return wire.delimited(OPAQUE, digest(payload))
    sections: dict[int, list[bytes]] = {CONTEXT: [], LISTS: []}
    for section, name, entry in Draft(form.canonical).entries():
        if is_wanted(name):
            sections[section].append(wire.entry(name, entry.SerializeToString()))
    if disputes and (form.rejection or any(map(is_wanted, form.disputed))):
        sections[DISPUTED] = [digest(payload)]
    return b"".join(wire.delimited(section, b"".join(entries)) for section, entries in sections.items() if entries)


def is_opaque(form: bytes) -> bool:
    return form[:1] == bytes([OPAQUE << 3 | wire.DELIMITED])
