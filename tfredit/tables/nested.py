"""Cells that hold lists within lists."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import Any

from tfredit.records.values import ConversionError

_NESTING = {list, type(None)}


def levels(items: list[Any]) -> Iterator[list[Any]]:
    """These items, then the items of those that are lists, and so on."""
    yield items
    while list in map(type, items):
        items = list(chain.from_iterable(item for item in items if type(item) is list))
        yield items


def depth_of(cell: object) -> int:
    if type(cell) is not list:
        return 0
    return len(list(levels(cell))) if list in map(type, cell) else 1


def flattened(cell: object) -> tuple[tuple[int, ...], list[Any]]:
    """The shape and the elements of an array. An empty list shows no sizes within it."""
    if type(cell) is list and _NESTING.isdisjoint(map(type, cell)):
        return (len(cell),), cell
    *outer, elements = levels([cell])
    if any(None in items for items in (*outer, elements)):
        raise ConversionError("a feature cannot hold None within a list", hint="Fill the gaps.")
    sizes = [{len(item) if type(item) is list else -1 for item in items} for items in outer]
    if any(len(each) > 1 for each in sizes):
        raise ConversionError("its inner lists differ in length", hint="Pad them, or give one flat list.")
    return tuple(map(min, sizes)), elements


def padded(shape: tuple[int, ...], known: tuple[int | None, ...] | None) -> tuple[int, ...]:
    """With the sizes that an empty list does not show."""
    return (*shape, *(size or 0 for size in (known or ())[len(shape) :])) if 0 in shape else shape
