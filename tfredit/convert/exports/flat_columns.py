"""The columns that records need in a table, which a survey of them finds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from tfredit import kernel
from tfredit.convert.blobs import FILE_COLUMN
from tfredit.convert.exports.shapes import array_in, fitted
from tfredit.convert.exports.wanted import Wanted
from tfredit.engine.scan import Picked
from tfredit.errors import Error
from tfredit.kernel.types import LISTS, STEPS, Column
from tfredit.records.content import count_contents
from tfredit.records.descriptions import Description, Descriptions
from tfredit.records.images import image_format
from tfredit.records.values import ConversionError

Key: TypeAlias = tuple[str, int]  # a feature's name and section
Decoded: TypeAlias = Mapping[Key, Sequence[Column]]

_EXACT = "export to .jsonl, which holds any record"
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
    def heading(self) -> str:
        return self.name + FILE_COLUMN if self.has_files else self.name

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
                hint=f"Give it one with `tfredit retype`, pick the others with --columns, or {_EXACT}.",
            )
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


class Survey:
    def __init__(self, wanted: Wanted, descriptions: Descriptions) -> None:
        self._wanted, self._descriptions = wanted, descriptions
        self.found: dict[Key, FlatColumn] = {}
        self.records, self._filled = 0, Counter[Key]()

    def add(self, picked: Picked, decoded: Decoded) -> None:
        self.records += len(picked.records)
        visit_features(self._widen, picked, decoded)
        for key, columns in decoded.items():
            self._filled[key] += sum(len(column.rows) for column in columns if column.kind)

    def columns(self) -> list[FlatColumn]:
        """In the order in which they were named, and then by name."""
        if self.records:
            self._wanted.check_found(name for name, _ in self.found)
        keys = sorted(self.found, key=lambda key: (self._wanted.rank(key[0]), key))
        return [self.found[key]._replace(has_nulls=key[1] == LISTS or self._filled[key] < self.records) for key in keys]

    def _widen(self, key: Key, columns: Sequence[Column]) -> None:
        if key not in self.found:
            described = self._descriptions.get(key[0])
            is_list = bool(described and described.sequences)
            self.found[key] = FlatColumn(*key, is_list=is_list, array=array_in(described))
        self.found[key] = self.found[key].widened(columns)


def visit_features(visit: Callable[[Key, Sequence[Column]], None], picked: Picked, decoded: Decoded) -> None:
    """After an error, the records are visited one by one, to name the one that is to blame."""
    try:
        for key, columns in decoded.items():
            visit(key, columns)
    except Error:
        for record in picked.records:
            try:
                for column in picked.batch.columns(picked.features, [record]):
                    visit((column.name, column.section), [column])
            except Error as error:
                raise picked.batch.chunk.locate(error, record) from None
        raise


def check_headings(columns: Iterable[FlatColumn]) -> None:
    headings: set[str] = set()
    for column in columns:
        if column.heading in headings:
            raise Error(f"two features would both be the column {column.heading!r}", hint=f"Rename one, or {_EXACT}.")
        headings.add(column.heading)


def _has_single_values(column: Column) -> bool:
    return _COUNTING.startswith(column.offsets) or np.array_equal(column.offsets, np.arange(len(column.offsets)))


def _is_text(column: Column) -> bool:
    assert column.bounds
    data = np.asarray(column.values)
    if not len(data) or (data.min() >= ord(" ") and data.max() <= ord("~")):
        return True
    return count_contents(kernel.split(column.values, column.bounds)).keys() <= {"text", "empty"}
