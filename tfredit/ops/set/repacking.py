"""The part of `set` that changes packed arrays."""

from __future__ import annotations

from itertools import accumulate, pairwise
from typing import Any

from tfredit.expr.constants import spelled_number
from tfredit.ops.set.assignments import Assignment
from tfredit.records.arrays.dtypes import SHORT_FLOATS
from tfredit.records.arrays.elements import as_array, read_elements, real_array, repack
from tfredit.records.values import ConversionError, Word


def repacked(assignment: Assignment, old: list[bytes], values: list[Any]) -> list[bytes]:
    """The packed arrays that take the place of `old`. Bytes, such as a file's, are taken for arrays themselves."""
    try:
        return _repacked(assignment, [value for value in old if value], values)
    except ConversionError as error:
        error.prefixed(f"cannot set {assignment.target}")
        error.hint = error.hint or "An array keeps its dtype and shape. `tfredit retype` casts or unpacks it."
        raise


def _repacked(assignment: Assignment, old: list[bytes], values: list[Any]) -> list[bytes]:
    description = assignment.description
    arrays = [real_array(value, description) for value in old]
    dtype, sizes = arrays[0][0] if arrays else description.dtype, [array.size for _, array in arrays]
    if not assignment.is_partial and dtype != "string" and values and all(isinstance(each, bytes) for each in values):
        read_elements(values, description, item=0)  # refuses what is no such array
        return values
    if dtype in SHORT_FLOATS:
        hint = f"`tfredit retype {assignment.name}=bytes --to-tensor float64` makes room for every digit."
        assignment.check_whole_parts(values, hint)
    if assignment.formula is None:
        values = [_element(value, dtype) for value in assignment.numbered(values)]
    if assignment.is_partial:
        elements = read_elements(old, description)[1]
        assignment.place(elements, values, arrays[0][1].shape if len(old) == 1 else None)
        values = elements
    else:
        assignment.check_whole(sum(sizes), len(values))
    if len(old) < 2:
        return [repack(b"".join(old), as_array(values), description)]
    if sum(sizes) != len(values):
        raise ConversionError(f"{len(values):,} values do not fill its {len(old)} arrays")
    spans = zip(old, pairwise(accumulate(sizes, initial=0)), strict=True)
    return [repack(value, as_array(values[start:end]), description) for value, (start, end) in spans]


def _element(constant: object, dtype: str | None) -> object:
    """For an array, whose dtype may hold more than any list does."""
    if not isinstance(constant, Word):
        return constant
    if dtype in ("string", "float32"):
        return constant.as_kind("bytes" if dtype == "string" else "float")
    return constant.as_kind("float") if (number := spelled_number(constant)) is None else number
