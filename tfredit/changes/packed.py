"""The arrays in bytes values, to compare. NumPy is imported only once there is one."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from tfredit.records.descriptions import Description, describe_value, spell_array
from tfredit.records.values import ConversionError

if TYPE_CHECKING:
    from tfredit.records.arrays.codec import Array

Described: TypeAlias = tuple[Description | None, Description | None]  # a feature on the old side and on the new


class Unpacked(NamedTuple):
    dtype: str
    array: Array

    @property
    def spelling(self) -> str:
        return spell_array(self.dtype, self.array.shape)

    @property
    def has_floats(self) -> bool:
        return self.array.dtype.kind in "fc"

    def differs_from(self, other: Unpacked, absolute: float = 0, relative: float = 0) -> Array:
        """For each element of two arrays of one spelling. Without a tolerance, floats count by their bits."""
        import numpy as np

        old, new = self.array.ravel(), other.array.ravel()
        if not self.has_floats:
            return np.asarray(old != new)
        if not (absolute or relative):
            return np.asarray(old.view(f"V{old.itemsize}") != new.view(f"V{old.itemsize}"))
        with np.errstate(all="ignore"):
            old, new = (each.astype(np.result_type(each, np.float64)) for each in (old, new))
            is_close = abs(old - new) <= absolute + relative * np.maximum(abs(old), abs(new))
        is_same = (old == new) | (np.isnan(old) & np.isnan(new))
        return np.asarray(~np.where(np.isfinite(old) & np.isfinite(new), is_close, is_same))


def packing_of(value: object, description: Description | None) -> Description | None:
    """How `value` holds an array, if it does. A serialised tensor needs no description."""
    if not isinstance(value, bytes):
        return None
    if description is None or (description.source != "user" and not description.is_packed):
        description = describe_value(value)
    return description.of_value(value) if description and description.is_packed else None


def unpacked(value: object, description: Description | None) -> Unpacked | None:
    """None too for bytes that do not fit their description, which then count as bytes."""
    if not (isinstance(value, bytes) and (packing := packing_of(value, description))):
        return None
    from tfredit.records.arrays.codec import unpack

    try:
        return Unpacked(packing.dtype or "uint8", unpack(value, packing))
    except ConversionError:
        return None
