"""A Record that is not deserialised for as long as a function only reads and sets plain features."""

from __future__ import annotations

import struct
import weakref
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, Protocol

from tfredit.records.descriptions import Descriptions
from tfredit.records.draft import Draft
from tfredit.records.messages import Feature, has_nan, store
from tfredit.records.python.record import LiveList, Record
from tfredit.records.values import INT64_MAX, INT64_MIN, ConversionError, Kind, common_kind, fit_all

_ONE_FLOAT = struct.Struct("<4sf").pack


class Cells(Protocol):
    """The features of many records. A feature that is not plain in one has None for its values there."""

    kinds: Mapping[str, Kind]  # for new features
    descriptions: Descriptions
    draft: Callable[[int], Draft]

    def __getitem__(self, name: str) -> tuple[Kind | None, list[Any]]:
        """Its type, and its values in each record. They are `ABSENT` if no record has it."""


ABSENT: list[Any] = []


class LazyRecord(Record):
    """`written` has the new type and values of features, and becomes None once the record has a draft."""

    __slots__ = ("_cells", "_row", "written")

    _cells: Cells
    _row: int
    written: dict[str, tuple[Kind, list[Any]]] | None

    def __getattr__(self, name: str) -> Any:
        """Python asks this for the slots of Record that are still unset."""
        if name not in Record.__slots__ or (written := self.written) is None:
            raise AttributeError(f"'Record' object has no attribute {name!r}")
        cells, self.written = self._cells, None
        whole = Record._of(cells.draft(self._row), cells.kinds, cells.descriptions)
        for slot in Record.__slots__:
            setattr(self, slot, getattr(self if slot == "_lent" else whole, slot))
        for feature, (kind, values) in written.items():
            self._draft.write(feature, kind, values)
        return getattr(self, name)

    def __getitem__(self, name: str) -> list[Any]:
        written = self.written
        if written is not None and (name not in self._lent or self._lent[name]() is None):
            values = written[name][1] if name in written else self._cells[name][1][self._row]
            if values is not None and values is not ABSENT:
                live = LiveList(values)
                live.owner = self, name, None
                self._lent[name] = weakref.ref(live)
                return live
        return super().__getitem__(name)

    def __contains__(self, name: object) -> bool:
        if (
            self.written is not None
            and isinstance(name, str)
            and (values := self._cells[name][1][self._row]) is not None
        ):
            return values is not ABSENT or name in self.written
        return super().__contains__(name)

    def __setitem__(self, name: str, value: Any) -> None:
        if (written := self.written) is not None:
            kind, column = self._cells[name]
            if column[self._row] is not None:
                if kind == "int64" and type(value) is int and INT64_MIN <= value <= INT64_MAX:
                    new: tuple[Kind, list[Any]] | None = kind, [value]
                else:
                    new = _fitted(value, kind or (written[name][0] if name in written else self._cells.kinds.get(name)))
                if new:
                    written[name] = new
                    self._lent.pop(name, None)
                    return
        super().__setitem__(name, value)

    def _is_feature_list(self, name: str) -> bool:
        return self.written is None and super()._is_feature_list(name)


def _fitted(value: Any, kind: Kind | None) -> tuple[Kind, list[Any]] | None:
    """None leaves it to Record, which knows more ways and words the errors."""
    values = list(value) if isinstance(value, list) else [value]
    try:
        kind = kind or common_kind(values)
        return (kind, values) if kind and not has_nan(values := fit_all(values, kind)) else None
    except ConversionError:
        return None


def serialised_feature(kind: Kind, values: list[Any]) -> bytes:
    if len(values) == 1 and kind != "bytes":
        return _one_integer(values[0]) if kind == "int64" else _ONE_FLOAT(b"\x12\x06\x0a\x04", values[0])
    return _serialised(kind, values)


def _serialised(kind: Kind, values: list[Any]) -> bytes:
    store(feature := Feature(), kind, values)
    data: bytes = feature.SerializeToString()
    return data


@lru_cache(4096)
def _one_integer(value: int) -> bytes:
    return _serialised("int64", [value])
