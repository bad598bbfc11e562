"""Nested dicts from Python, such as episodes with their steps, taken apart into the features that TFDS stores."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tfredit.errors import Error
from tfredit.records.arrays.codec import Array

Keys: TypeAlias = tuple[str, ...]

STEPS = "steps"

_MODES_KEPT = ("L", "RGB", "RGBA", "I", "I;16", "F")


class Value(NamedTuple):
    array: Array  # of Python objects for text and bytes
    has_dtype: bool  # Python's own numbers have none.


class Leaf(NamedTuple):
    """One feature of one record. Outside a `sequence`, it has one value."""

    sequence: str | None
    values: list[Value]


def peek_nested(source: object) -> tuple[object, bool]:
    """`source`, still whole, and whether it yields dicts that are more than the rows of a table."""
    if not isinstance(source, Iterable) or isinstance(source, str | bytes | Mapping) or hasattr(source, "columns"):
        return source, False
    records = iter(source)
    first = list(islice(records, 1))
    values = first[0].values() if first and isinstance(first[0], Mapping) else ()
    return chain(first, records), not first or not all(map(_is_cell, values))


def leaves_of(record: object) -> dict[Keys, Leaf]:
    """An empty list is a leaf without values, since nothing shows what it is a list of."""
    if not isinstance(record, Mapping):
        raise Error(f"expected a dict, not {type(record).__name__}", hint="Give one dict for each record.")
    leaves: dict[Keys, Leaf] = {}
    for keys, value in _flattened(record, ()):
        if keys[0] == STEPS and len(keys) > 1:  # As in TFDS, steps may come as a dict of arrays too.
            if not isinstance(value, Iterable) or isinstance(value, str | bytes) or getattr(value, "shape", 1) == ():
                raise Error(
                    f"{_name(keys)!r} is one value", hint="Give one for each step, or a list of dicts as steps."
                )
            leaves[keys] = Leaf(STEPS, [_value(keys, each) for each in value])
        elif _is_sequence(value):
            leaves |= _in_sequence(keys, value)
        else:
            leaves[keys] = Leaf(None, [_value(keys, value)])
    if len(set(map(_name, leaves))) < len(leaves):
        raise Error("two features would have one name, since nested keys are joined with /", hint="Rename one.")
    return leaves


def _in_sequence(keys: Keys, items: Iterable[object]) -> dict[Keys, Leaf]:
    leaves: dict[Keys, Leaf] = {}
    for number, item in enumerate(items):
        if not isinstance(item, Mapping):
            raise Error(f"{_name(keys)}[{number}] is not a dict", hint="Give a list of dicts, or a NumPy array.")
        values = {inner: _value(inner, value) for inner, value in _flattened(item, keys)}
        if number and (odd := sorted(values.keys() ^ leaves.keys())):
            raise Error(
                f"only one of {_name(keys)}[0] and {_name(keys)}[{number}] has {_name(odd[0])!r}",
                hint="TFDS needs the same features in each. Give zeros where there is no value.",
            )
        for inner, value in values.items():
            leaves.setdefault(inner, Leaf(_name(keys), [])).values.append(value)
    return leaves or {keys: Leaf(None, [])}


def _flattened(record: Mapping[Any, object], outer: Keys) -> Iterator[tuple[Keys, Any]]:
    for key, value in record.items():
        if not isinstance(key, str) or not key:
            raise Error(f"{key!r:.60} cannot name a feature", hint="Use text as keys.")
        yield from _flattened(value, (*outer, key)) if isinstance(value, Mapping) else [((*outer, key), value)]


def _value(keys: Keys, value: Any) -> Value:
    if value is None:
        raise Error(f"{_name(keys)!r} is None", hint="TFDS needs a value everywhere. Give zeros, or empty text.")
    if _is_sequence(value) and value:
        raise Error(f"{_name(keys)!r} is a sequence within a sequence", hint="Give a NumPy array for each of its keys.")
    if hasattr(value, "getbands"):  # an image of Pillow's
        shown = value if value.mode in _MODES_KEPT else value.convert("RGBA" if value.has_transparency_data else "RGB")
        return Value(np.atleast_3d(np.array(shown)), True)
    try:
        array = np.asarray(value)
    except ValueError:
        raise Error(f"the rows of {_name(keys)!r} differ in length", hint="Pad them to one length.") from None
    if array.dtype.kind in "SUO":  # NumPy's own strings lose the zeros at their end.
        array = np.array(array if hasattr(value, "dtype") else value, object)
    if odd := _unstorable(array):
        raise Error(f"{_name(keys)!r} holds {odd:.60}", hint="Give numbers, text, arrays, or the bytes of a file.")
    if array.dtype.hasobject:
        return Value(array, True)
    while isinstance(value, list | tuple | range) and value:
        value = value[0]
    # A copy, since a simulator may fill one array again for each step.
    return Value(array.astype(array.dtype.newbyteorder("=")), hasattr(value, "dtype"))


def _unstorable(array: Array) -> str | None:
    if array.dtype.hasobject:
        return next((repr(item) for item in array.flat if not isinstance(item, str | bytes)), None)
    return None if array.dtype.kind in "biufc" or array.dtype.name == "bfloat16" else array.dtype.name


def _is_sequence(value: object) -> bool:
    if isinstance(value, list | tuple):
        return not value or isinstance(value[0], Mapping)
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | range) and not hasattr(value, "dtype")


def _is_cell(value: object) -> bool:
    items = value if isinstance(value, list | tuple) else [value]
    return not any(
        hasattr(item, "dtype") or hasattr(item, "getbands") or _is_sequence(item) or isinstance(item, list)
        for item in items
    )


def _name(keys: Keys) -> str:
    return "/".join(keys)
