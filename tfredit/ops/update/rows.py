"""The rows of an `update`, held column by column. A column is typed all at once, by the feature that meets it."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from tfredit.errors import Error, plural
from tfredit.expr.constants import is_number
from tfredit.records.values import ConversionError, Kind, Word, as_list, how_to_round
from tfredit.tables.batches import PrecisionLoss, RowBatch, fit_cell
from tfredit.tables.cells import Cell, Column, Fault, Text, split_list, split_lists
from tfredit.tables.headers import fold
from tfredit.tables.nested import depth_of, levels
from tfredit.tables.profiles import ColumnProfile
from tfredit.tables.table import Table

_MAX_LISTED = 20
_MAX_RUNS = 100


class Index(NamedTuple):
    """The positions of the rows by their typed key. A key of several parts is a tuple."""

    single: dict[Any, int]
    repeated: dict[Any, list[int]]  # the keys that several rows have

    def rows(self, key: object) -> Sequence[int]:
        return (self.single[key],) if key in self.single else self.repeated.get(key, ())

    def every_key(self) -> Iterable[Any]:
        return chain(self.single, self.repeated)


class Rows:
    """Only the `used` columns are kept. A row goes by its position; `numbers` has what the user calls it."""

    def __init__(self, table: Table, used: set[int]) -> None:
        self.path, self.headings = table.path, table.columns
        self._batches = [
            batch._replace(data=[batch.with_lists(at).data[at] if at in used else () for at in range(len(batch.data))])
            for batch in table.batches()
        ]
        self.numbers = [number for batch in self._batches for number in batch.numbers]
        self._has_numbers: dict[int, bool] = {}
        self._ids: dict[int, dict[str, int]] = {}
        self._typed: dict[Hashable, list[Any]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_typed": {}}

    def with_classes(self, names: Mapping[int, Sequence[str]]) -> Rows:
        """In these columns, the name of a class stands for its id."""
        rows = copy.copy(self)
        rows._typed, rows._ids = {}, {at: {name: id_ for id_, name in enumerate(names[at])} for at in names}
        return rows

    def values(self, column: int, kind: Kind, lossy: bool = False) -> list[Any]:
        """For each row None, a value, a list of values, or the ConversionError to raise if that cell is ever needed."""
        values = self._typed.get((column, kind, lossy))
        if values is None:
            values = [value for batch in self._batches for value in self._fit(batch, column, kind, lossy)]
            self._typed[column, kind, lossy] = values
        return values

    def untyped(self, column: int) -> list[Any]:
        """As `values`, for a feature that takes more than a list of its type can hold. Text spells its lists."""
        if column not in self._typed:
            self._typed[column] = [
                _untyped(value, row, batch.columns[column])
                for batch in self._batches
                for row, value in zip(batch.numbers, batch.data[column], strict=True)
            ]
        return self._typed[column]

    def nested_texts(self, column: int, row: int) -> object:
        """In a feature list, `[["a"], ["b"]]` is no text, unless its file says so. None for any other cell."""
        if self._batches[0].typed or depth_of(cell := self.untyped(column)[row]) < 2:
            return None
        return fit_cell(cell, "bytes", False, self.numbers[row], Column(self.path, self.headings[column]))

    def has_numbers(self, column: int) -> bool:
        """Whether its file marks some of its values as numbers."""
        if column not in self._has_numbers:
            typed = [value for batch in self._batches if batch.typed for value in batch.data[column]]
            self._has_numbers[column] = any({int, float} & set(map(type, items)) for items in levels(typed))
        return self._has_numbers[column]

    def profile(self, column: int) -> ColumnProfile:
        """What a new feature needs to hold the whole column."""
        profile = ColumnProfile(column)
        for batch in self._batches:
            profile.learn(batch)
        return profile

    def index(self, columns: Sequence[int], kinds: Sequence[Kind], strict: bool) -> Index:
        """Unless `strict`, a key that does not fit these types is left out instead of refused."""
        parts = [self._keys(column, kind, strict) for column, kind in zip(columns, kinds, strict=True)]
        keys = parts[0] if len(parts) == 1 else list(zip(*parts, strict=True))
        single = dict(zip(keys, range(len(keys)), strict=True))
        if len(single) == len(keys):
            return Index(single, {})
        groups: dict[Any, list[int]] = {}
        for row, key in enumerate(keys):
            groups.setdefault(key, []).append(row)
        repeated = {key: rows for key, rows in groups.items() if len(rows) > 1}
        return Index({key: row for key, row in single.items() if key not in repeated}, repeated)

    def check_agreement(self, index: Index, keys: Sequence[int], column: int, kind: Kind) -> None:
        """Refuse two rows with one key and two values. An empty cell agrees with any."""
        values = self.values(column, kind, lossy=True)
        for rows in index.repeated.values():
            filled = [row for row in rows if values[row] is not None]
            for row in filled:
                if isinstance(values[row], ConversionError):
                    raise values[row]
                if repr(as_list(values[row])) != repr(as_list(values[filled[0]])):  # NaN agrees with NaN
                    first, second = (f"{self.shown(each, [*keys, column])}" for each in (filled[0], row))
                    raise Error(
                        f"rows {self.numbers[filled[0]]} and {self.numbers[row]} have the same key, "
                        f"but disagree in column {self.headings[column]!r}: {first} against {second}",
                        hint="Remove one of them, or add a second --key that tells them apart.",
                        path=self.path,
                    )

    def error(self, row: int, column: int, message: str, hint: str | None) -> ConversionError:
        found, number = Column(self.path, self.headings[column]), self.numbers[row]
        return found.error(number, message.replace(f"{found.place(number)}: ", ""), hint)  # A cell names itself.

    def explained(self, error: ConversionError, name: str) -> ConversionError:
        """One of `values`, with the way ahead for the feature that it was meant for."""
        error.hint = how_to_round(name) if isinstance(error, PrecisionLoss) else error.hint
        return error

    def shown(self, row: int, columns: Sequence[int]) -> str:
        """Some cells of a row, as they were written."""
        for batch in self._batches:
            if row < len(batch.numbers):
                cells = [batch.data[column][row] for column in columns]
                return ", ".join(f"{cell.text if isinstance(cell, Cell) else cell!r:.200}" for cell in cells)
            row -= len(batch.numbers)
        raise IndexError(row)

    def listed(self, rows: Sequence[int], keys: Sequence[int]) -> str:
        """The first of `rows` with their keys, and the numbers of the rest."""
        shown = "; ".join(f"row {self.numbers[row]} ({self.shown(row, keys)})" for row in rows[:_MAX_LISTED])
        runs: list[list[int]] = []
        for number in (self.numbers[row] for row in rows[_MAX_LISTED:]):
            if runs and runs[-1][1] == number - 1:
                runs[-1][1] = number
            else:
                runs.append([number, number])
        rest = ", ".join(f"{first}–{last}" if last > first else str(first) for first, last in runs[:_MAX_RUNS])
        more = f"; and {len(rows) - _MAX_LISTED:,} more: {rest}{', …' * (len(runs) > _MAX_RUNS)}"
        return shown + (more if runs else "")

    def _keys(self, column: int, kind: Kind, strict: bool) -> list[Any]:
        keys = self.values(column, kind)
        if set(map(type, keys)) <= {bytes, int, float}:
            return keys
        return [self._key(key, row, column, strict) for row, key in enumerate(keys)]

    def _key(self, key: object, row: int, column: int, strict: bool) -> object:
        if isinstance(key, PrecisionLoss):
            key.hint = "A float feature cannot tell such keys apart. Choose another key, or write it as it is stored."
        if key is None and not strict:  # NA, which is text to most records
            return object()
        if key is None:
            raise self.error(row, column, "the key is empty", "Fill it in, or remove the row.")
        if isinstance(key, list) and depth_of(key) > 1:
            raise self.error(row, column, "the key has lists within a list", "Give each key its own row.")
        if isinstance(key, list) and len(key) != 1:
            raise self.error(row, column, f"the key has {plural(len(key), 'value')}", "Give each key its own row.")
        if strict and isinstance(key, ConversionError):
            raise key
        return key[0] if isinstance(key, list) else key

    def _fit(self, batch: RowBatch, column: int, kind: Kind, lossy: bool) -> list[Any]:
        if not _may_hold_lists(batch, column) and column not in self._ids:
            with suppress(ConversionError):
                return batch.values(column, kind, lossy)
        cells = (batch if kind == "bytes" else batch.without_missing(column)).cells(column)
        about = batch.columns[column]
        if kind == "int64" and column in self._ids:
            named = zip(batch.cells(column), cells, strict=True)  # A class may be called NA or None.
            cells = [_numbered(raw, self._ids[column], cell) for raw, cell in named]
        return [_fit_cell(cell, kind, lossy, row, about) for row, cell in zip(batch.numbers, cells, strict=True)]


def as_table(source: object, keys: Sequence[str], columns: Sequence[str]) -> tuple[object, Sequence[str]]:
    """`source` for the table reader, and the names of its key columns.

    `{key: {feature: value}}` and, for one column, `{key: value}` become rows. A dict of columns is told by its names.
    """
    if not isinstance(source, Mapping):
        return source, keys
    names = {fold(name).removesuffix("()") for name in (*keys, *columns)}
    has_named_column = any(
        isinstance(name, str) and fold(name).removesuffix("()") in names and _is_collection(values)
        for name, values in source.items()
    )
    is_nested = bool(source) and all(isinstance(values, Mapping) for values in source.values())
    if has_named_column or not (is_nested or len(columns) == 1):
        if not all(map(_is_collection, source.values())):
            raise Error(
                "the dict does not say which feature to set",
                hint="Add columns='label' for {key: value}, or give {key: {'label': value}}.",
            )
        return source, keys
    headings = [f"{key} (key)" for key in keys]
    rows = []
    for key, values in source.items():
        parts = key if isinstance(key, tuple) else (key,)
        if len(parts) != len(keys):
            raise Error(f"the key {key!r:.60} does not have {plural(len(keys), 'part')}", hint="Check key=.")
        rows.append({**dict(zip(headings, parts, strict=True)), **(values if is_nested else {columns[0]: values})})
    return rows or {name: [] for name in (*headings, *columns)}, headings


def _is_collection(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)


def _may_hold_lists(batch: RowBatch, column: int) -> bool:
    values = batch.data[column]
    try:
        return "[" in "".join(values)
    except TypeError:
        return any(isinstance(value, str) and "[" in value for value in values)


def _numbered(cell: object, ids: Mapping[str, int], otherwise: object) -> object:
    """As in `set`, a bare number is an id even where a class has it for a name."""
    if (items := split_list(cell)) is not None:
        return [_numbered(item, ids, item) for item in items]
    text = cell.text.strip() if isinstance(cell, Word) else cell
    return ids.get(text, otherwise) if isinstance(text, str) and not is_number(text) else otherwise


def _untyped(value: object, row: int, column: Column) -> object:
    if isinstance(value, Fault):
        return column.error(row, value.problem, value.hint)
    if not isinstance(value, str) or not (text := value.strip()):
        return value
    if text[0] + text[-1] != "[]":
        return Word(text)
    lists = split_lists(Cell(text, row, column))
    return [Word(each.strip()) for each in text[1:-1].split(",")] if lists is None else lists


def _fit_cell(cell: object, kind: Kind, lossy: bool, row: int, column: Column) -> object:
    """In a feature of text, only a list of quoted texts is a list."""
    items = split_list(cell) if kind == "bytes" else split_lists(cell)
    is_list = items is not None and (kind != "bytes" or all(isinstance(item, Text) for item in items))
    try:
        return fit_cell(items if is_list else cell, kind, lossy, row, column)
    except ConversionError as error:
        return error
