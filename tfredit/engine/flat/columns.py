"""The columns that records need in a table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from tfredit import kernel
from tfredit.engine.flat.shapes import fitted
from tfredit.errors import Error
from tfredit.kernel.types import LISTS, STEPS, Column
from tfredit.records.content import count_contents
from tfredit.records.descriptions import Description, spell_array
from tfredit.records.images import image_format
from tfredit.records.values import ConversionError
from tfredit.tables.marks import FILE_COLUMN

Key: TypeAlias = tuple[str, int]  # a feature's name and section
Decoded: TypeAlias = Mapping[Key, Sequence[Column]]

_SIGNATURE_SIZE = 32
_COUNTING = np.arange(1 << 16).tobytes()


class FlatColumn(NamedTuple):
    name: str
    section: int
    kind: str | None = None
    is_list: bool = False
    is_binary: bool = False
    array: Description | None = None  # if the values have a dtype and a shape of their own
    has_empty_array: bool = False
    has_nulls: bool = False
    has_images: bool = False
    has_files: bool = False  # It holds paths in place of the values.

    @property
    def key(self) -> Key:
        return self.name, self.section

    @property
    def has_steps(self) -> bool:
        return self.section == LISTS

    @property
    def holds_lists(self) -> bool:
        """Whether a Feature is a list of its values, or of its packed arrays."""
        return bool(self.kind) and self.is_list and (self.array is None or self.array.is_packed)

    @property
    def is_wide(self) -> bool:
        return self.array is not None and self.array.is_wide

    @property
    def heading(self) -> str:
        return self.name + FILE_COLUMN if self.has_files else self.name

    def spelled(self) -> str:
        """Its type in words, which differ wherever the types do."""
        if not self.kind:
            return "without a type"
        value = self.kind if self.kind != "bytes" else "binary" if self.is_binary else "text"
        if self.array:
            value = spell_array(self.array.dtype, self.array.shape).replace("string", value)
        return f"a list of {value}" if self.holds_lists else value

    def widened(self, columns: Iterable[Column]) -> FlatColumn:
        """So that it holds these Features too."""
        for column in columns:
            if column.kind not in (None, STEPS):
                self = self._holding(column)
        return self

    def _holding(self, column: Column) -> FlatColumn:
        if self.kind not in (None, column.kind):
            raise Error(
                f"{self.name!r} is {' and '.join(sorted([str(self.kind), str(column.kind)]))}, "
                "but a column has one type",
                hint="Give it one with `tfredit retype`, pick the others with --columns, or export to .jsonl.",
            )
        if self.is_wide:
            return self._replace(kind=column.kind)
        has_images = self.has_images
        is_binary = has_images or (column.bounds is not None and not _is_text(column))
        if is_binary and not has_images:
            heads = (column.values[start:end][:_SIGNATURE_SIZE] for start, end in pairwise(column.bounds or ()))
            has_images = any(map(image_format, map(bytes, heads)))
        array, has_empty_array = self._array_holding(column)
        return self._replace(
            kind=column.kind,
            is_list=self.is_list or not _has_single_values(column),
            is_binary=self.is_binary or is_binary,
            has_images=has_images,
            array=array,
            has_empty_array=has_empty_array,
        )

    def _array_holding(self, column: Column) -> tuple[Description | None, bool]:
        """Only the user's word is binding. What other descriptions do not fit is shown as it is stored."""
        try:
            return fitted(self.array, column, self.has_empty_array) if self.array else (None, False)
        except ConversionError as error:
            if self.array and self.array.source == "user":
                raise Error(f"{self.name!r}: {error.message}", hint=error.hint or "Correct --as.") from None
            return None, False


def _has_single_values(column: Column) -> bool:
    return _COUNTING.startswith(column.offsets) or np.array_equal(column.offsets, np.arange(len(column.offsets)))


def _is_text(column: Column) -> bool:
    assert column.bounds
    data = np.asarray(column.values)
    if not len(data) or (data.min() >= ord(" ") and data.max() <= ord("~")):
        return True
    return count_contents(kernel.split(column.values, column.bounds)).keys() <= {"text", "empty"}
