"""How TFDS lays out the values of a description in the list of a record's feature."""

from __future__ import annotations

from math import prod

from tfredit.records.descriptions import Description, Shape
from tfredit.sidecars.tfds.nodes import kind_of_dtype


def list_kind(description: Description) -> str:
    return kind_of_dtype(description.dtype) if _is_flattened(description) else "bytes"


def list_size(description: Description) -> int:
    """The number of values for one step, or for a record outside any sequence. An unknown dimension counts as 1."""
    return fixed_size(description.shape) if _is_flattened(description) else 1


def is_open(description: Description) -> bool:
    """Whether the list can have any multiple of its `list_size`."""
    return _is_flattened(description) and None in (description.shape or ())


def fixed_size(shape: Shape | None) -> int:
    return prod(size for size in shape or () if size is not None)


def divides(size: int, total: int, is_open: bool = True) -> bool:
    """Whether `total` is `size` or, if that is open, a multiple."""
    return total % size == 0 if size and is_open else total == size


def _is_flattened(description: Description) -> bool:
    return description.storage == "list" and description.form not in ("image", "mask")
