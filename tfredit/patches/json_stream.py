"""The JSON text of a line in parts, so that a large value is never in memory as text or as Python objects."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator

from tfredit.changes.json_values import entry_to_json, to_base64
from tfredit.changes.wire_views import BYTES_LIST, FLOAT_LIST, LARGE, Data, canonical_fields, repeated
from tfredit.kernel import wire
from tfredit.kernel.types import CONTEXT, LISTS
from tfredit.patches.contents import parse_value
from tfredit.records.content import as_text

to_text = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False).encode

_BLOCK_SIZE = 3 * 16 * 1024  # whole groups of base64, and whole floats
_LONGEST_VARINT = 10


class Deferred:
    """Stands for a JSON value whose text is made as it is written."""

    def __init__(self, parts: Iterator[str]) -> None:
        self.parts = parts


def value_to_json(section: int, value: Data) -> object:
    """A serialised Feature or FeatureList in the canonical encoding."""
    if isinstance(value, bytes):
        return entry_to_json(parse_value(section, value))
    return Deferred(_value_parts(section, value))


def base64_to_json(data: Data) -> object:
    return to_base64(data) if len(data) < LARGE else Deferred(_base64_parts(data))


def text_parts(form: object) -> Iterable[str]:
    if isinstance(form, Deferred):
        return form.parts
    try:
        return [to_text(form)]
    except TypeError:  # It holds a Deferred.
        if isinstance(form, dict):
            return _joined("{", (_joined(f"{to_text(key)}: ", [text_parts(form[key])], "") for key in form), "}")
        assert isinstance(form, list)
        return _joined("[", map(text_parts, form), "]")


def _joined(opening: str, members: Iterable[Iterable[str]], closing: str) -> Iterator[str]:
    yield opening
    for number, parts in enumerate(members):
        if number:
            yield ", "
        yield from parts
    yield closing


def _value_parts(section: int, value: memoryview) -> Iterator[str]:
    if len(value) <= _BLOCK_SIZE:
        yield to_text(value_to_json(section, bytes(value)))
    elif section == LISTS:
        yield from _joined("[", (_value_parts(CONTEXT, step) for step in repeated(value)), "]")
    else:
        ((kind, values),) = canonical_fields(value)
        if kind == BYTES_LIST:
            yield from _joined('{"bytes": [', map(_bytes_parts, repeated(values)), "]}")
        else:
            (packed,) = repeated(values)
            yield from _number_parts(kind, packed)


def _number_parts(kind: int, packed: memoryview) -> Iterator[str]:
    name, runs = ("float", _blocks(packed)) if kind == FLOAT_LIST else ("int64", _blocks(packed, _ends_varint))
    opening, closing = f'{{"{name}": [', "]}"
    texts = (to_text(value_to_json(CONTEXT, wire.delimited(kind, wire.delimited(1, run)))) for run in runs)
    return _joined(opening, ([text[len(opening) : -len(closing)]] for text in texts), closing)


def _bytes_parts(value: memoryview) -> Iterator[str]:
    if any(as_text(block) is None for block in _blocks(value, _ends_character)):
        yield from _joined('{"base64": ', [_base64_parts(value)], "}")
        return
    yield '"'
    yield from (to_text(block.decode())[1:-1] for block in _blocks(value, _ends_character))
    yield '"'


def _base64_parts(data: Data) -> Iterator[str]:
    yield '"'
    yield from map(to_base64, _blocks(data))
    yield '"'


def _blocks(data: Data, is_boundary: Callable[[int, int], bool] = lambda before, after: True) -> Iterator[bytes]:
    start = 0
    while start < len(data):
        ends = range(start + _BLOCK_SIZE, min(start + _BLOCK_SIZE + _LONGEST_VARINT, len(data)))
        end = next((end for end in ends if is_boundary(data[end - 1], data[end])), ends.stop)
        yield bytes(data[start:end])
        start = end


def _ends_varint(before: int, after: int) -> bool:
    return before < 0x80


def _ends_character(before: int, after: int) -> bool:
    return after & 0xC0 != 0x80
