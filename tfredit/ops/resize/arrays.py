"""Resizing arrays that have a value for each pixel. Nothing says what the values mean, so none are blended."""

from __future__ import annotations

from typing import Any

from tfredit.errors import Error
from tfredit.ops.resize.pixels import Goal, Size
from tfredit.records.descriptions import Description, Shape


def plane_at(shape: Shape) -> int:
    """Where the height and the width are: channels, classes and objects are fewer than those."""
    sizes = [size or 2**31 for size in shape]
    return max(range(len(shape) - 1), key=lambda at: sizes[at] * sizes[at + 1])


def resized_shape(shape: Shape, goal: Goal) -> Shape:
    at = plane_at(shape)
    height, width = shape[at : at + 2]
    new = goal.size_for(width, height) if width and height else goal.size or (None, None)
    sides = (new[1] if height else None, new[0] if width else None)
    return (*shape[:at], *sides, *shape[at + 2 :])


def resize_arrays(values: list[Any], description: Description, goal: Goal) -> tuple[list[Any], dict[Size, Size]]:
    """The new values of one Feature, and what became of each size."""
    from tfredit.records.arrays.codec import from_array, pack, to_array, unpack

    sizes: dict[Size, Size] = {}

    def resized(array: Any, rank: int) -> Any:
        if min(rank, array.ndim) < 2:
            raise Error("it has no height and width", hint="State them, as in --as NAME=float32[480,640].")
        at = array.ndim - rank + plane_at(array.shape[-rank:])
        old = array.shape[at + 1], array.shape[at]
        new = sizes[old] = goal.size_for(*old) if all(old) else old
        for axis, before, after in zip((at + 1, at), old, new, strict=True):
            array = array.take([(2 * place + 1) * before // (2 * after) for place in range(after)], axis)
        return array

    if not description.is_packed:
        array = resized(to_array(values, description), len(description.shape or ()))
        return from_array(array, description._replace(shape=None))[1], sizes
    arrays = ((unpack(value, description), description.of_value(value)._replace(shape=None)) for value in values)
    return [pack(resized(array, array.ndim), own) for array, own in arrays], sizes
