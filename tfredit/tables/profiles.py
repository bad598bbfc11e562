"""The type of a new feature that is to hold a whole column."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from tfredit.records.values import KINDS, Kind, as_list, changes_whole_part, common_kind
from tfredit.tables.batches import RowBatch
from tfredit.tables.cells import Cell, FaultyCell, Text, is_placeholder, split_list
from tfredit.tables.nested import levels

# With this many numbers for each cell of text, the text is likelier a mistake than the numbers are names.
_INTEGERS_PER_STRAY, _FRACTIONS_PER_STRAY = 20, 2
_WHOLE = re.compile(r"\s*([-+]?[0-9]{1,19})([.,]0*)?\s*")


class ColumnProfile:
    """What the cells of one column hold. It has lists only if no other cell is text, among which `[1]` is text too."""

    def __init__(self, column: int) -> None:
        self.column = column
        self._first_text: Cell | None = None
        self._words: set[str] = set()  # the texts that are no placeholders
        self._kinds: set[Kind | None] = set()
        self._item_kinds: set[Kind | None] = set()
        self._numbers = self._texts = self._placeholders = 0
        self._is_text = False  # beyond doubt
        self.is_settled = self.has_typed_lists = False
        self._has_missing = self._has_fraction = self._needs_int64 = False
        self.lengths: dict[int, set[int | None]] = {}  # of the lists within lists, by axis from 1; None for a null

    def learn(self, batch: RowBatch) -> None:
        if batch.typed and list in map(type, cells := batch.with_lists(self.column).data[self.column]):
            self.has_typed_lists = True
            batch = batch.with_column(self.column, list(map(self._learn_nested, cells)))
        if self._is_text:
            return
        batch, given = batch.without_missing(self.column), batch
        self._has_missing |= batch is not given
        kind = batch.kind(self.column)
        if kind == "bytes" and not batch.typed:
            self._learn_cells([cell for cell in batch.cells(self.column) if cell is not None])
            return
        self._kinds.add(kind)
        self._is_text = kind == "bytes"
        if kind in ("int64", "float"):
            present = batch.present(self.column)
            self._numbers += len(present)
            self._learn_numbers(present, kind)

    def learn_lengths(self, axis: int, lengths: Iterable[int | None]) -> None:
        self.lengths.setdefault(axis, set()).update(lengths)

    def settle(self, kind: Kind) -> None:
        """For a column whose file gives all its cells one type."""
        self._kinds.add(kind)
        self.is_settled = not self.lengths

    def learn_doubles(self, are_whole: bool, exceed_float32: bool) -> None:
        self._kinds.add("float")
        self._needs_int64 |= exceed_float32
        self._has_fraction |= not are_whole
        self.is_settled = self._has_fraction and not self.lengths

    @property
    def ragged_axes(self) -> set[int]:
        """Those whose lengths a flat list would not show."""
        return {axis for axis, lengths in self.lengths.items() if len(lengths) > 1 or not all(lengths)}

    @property
    def is_empty(self) -> bool:
        return (self._kinds | self._item_kinds) <= {None}

    @property
    def holds_text(self) -> bool:
        return "bytes" in self._kinds | self._item_kinds

    @property
    def odd_cell(self) -> Cell | None:
        """The first text in a column that is mostly numbers."""
        return self._first_text if not self._is_text and self._numbers > self._texts else None

    def kind(self, name: str) -> Kind | None:
        """None if all cells are empty. A column of numbers with some stray text is refused."""
        if self._first_text and self._has_strays():
            raise self._first_text.conversion_error(
                f"{self._first_text.text!r:.40} is not a number, as the other cells of its column are",
                f"Correct the cell, or leave it empty. To keep the column as text, add --type {name}=bytes.",
            )
        kind = next((each for each in reversed(KINDS) if each in self._kinds | self._item_kinds), None)
        if kind == "float" and self._needs_int64 and not self._has_fraction:
            return "int64"
        return kind or ("bytes" if self._has_missing else None)

    def has_lists(self, kind: Kind) -> bool:
        """Whether a feature of `kind` takes text such as `[1, 2]` for a list."""
        is_text = "bytes" in self._kinds or "bytes" not in self._item_kinds
        return bool(self._item_kinds) and not (is_text and kind == "bytes")

    def _has_strays(self) -> bool:
        if self._is_text or not self._numbers:
            return False
        words = self._texts - self._placeholders
        if "float" in self._kinds:
            return words * _FRACTIONS_PER_STRAY <= self._numbers
        # A word that comes again is a class, as X is among chromosomes.
        return words == len(self._words) and words * _INTEGERS_PER_STRAY <= self._numbers

    def _learn_nested(self, cell: object) -> object:
        """Gives its innermost values."""
        if type(cell) is not list:
            return cell
        *outer, elements = levels(cell)
        for axis, items in enumerate(outer, 1):
            self.learn_lengths(axis, (len(item) if type(item) is list else None for item in items))
        return [each for each in elements if each is not None] if None in elements else elements

    def _learn_cells(self, cells: Sequence[Any]) -> None:
        numbers = []
        for cell in cells:
            if (items := split_list(cell)) is not None:
                self._item_kinds.add(common_kind(items))
                numbers += items
            elif (kind := cell.spelled_kind()) != "bytes":
                self._kinds.add(kind)
                self._numbers += 1
                numbers.append(cell)
            elif isinstance(cell, FaultyCell):
                self._has_missing = True  # It is refused when it is used, whatever the type.
            else:
                self._kinds.add(kind)
                self._first_text = self._first_text or cell
                self._texts += 1
                if is_placeholder(cell.text):
                    self._placeholders += 1
                else:
                    self._words.add(cell.text)
                self._is_text = isinstance(cell, Text) or cell.text.strip().isdecimal()  # as 007 is
                if self._is_text or self._texts - self._placeholders > max(len(cells) // 10, self._numbers, 10):
                    self._is_text = True
                    return
        self._learn_numbers(numbers, "float")

    def _learn_numbers(self, values: Sequence[Any], kind: Kind | None) -> None:
        """pandas writes a column of ids as 123456789.0 as soon as one of them is missing."""
        if self._has_fraction or (kind == "int64" and (self._needs_int64 or max(map(len, map(str, values))) < 8)):
            return
        for value in chain.from_iterable(map(as_list, values)):
            if isinstance(value, int | float):
                whole = int(value) if value % 1 == 0 and abs(value) < 2**63 else None
            else:
                match = _WHOLE.fullmatch(value if isinstance(value, str) else value.text)
                whole = int(match[1]) if match else None
            if whole is not None:
                self._needs_int64 = self._needs_int64 or changes_whole_part(whole)
            elif kind == "float":
                self._has_fraction = True
                return
