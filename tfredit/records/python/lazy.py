"""A Record that is not deserialised for as long as a function only reads and sets plain features."""

from __future__ import annotations

import struct
import weakref
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Self

from tfredit import kernel
from tfredit.records.descriptions import Descriptions
from tfredit.records.draft import Draft
from tfredit.records.messages import Feature, has_nan, store
from tfredit.records.python.live_list import LiveList
from tfredit.records.python.record import Record
from tfredit.records.values import INT64_MAX, INT64_MIN, ConversionError, Kind, check_digits, common_kind, fit_all

_ONE_FLOAT = struct.Struct("<4sf").pack
_PLAIN = (int, float, str, bytes, list)


class LazyRecord(Record):
    """Reads from what is `stored` until it must have a draft. `written` has what was set, and then becomes None."""

    __slots__ = ("_opened", "stored", "written")

    _opened: Draft
    stored: kernel.Lookup
    written: dict[str, tuple[Kind, list[Any]]] | None

    @classmethod
    def looking_up(
        cls, stored: kernel.Lookup, place: tuple[str, int, int], types: Mapping[str, Kind], descriptions: Descriptions
    ) -> Self:
        record = object.__new__(cls)
        record.stored, record._place, record.written = stored, place, {}
        record._types, record._descriptions, record._lent = types, descriptions, {}
        return record

    @property
    def _draft(self) -> Draft:
        if (written := self.written) is not None:
            draft = Draft(bytes(self.stored.payload))
            draft.file, draft.position, draft.index = self._place
            for name, (kind, values) in written.items():
                draft.write(name, kind, values)
            self._draft = draft
        return self._opened

    @_draft.setter
    def _draft(self, draft: Draft) -> None:
        self._opened, self.written = draft, None

    def __getitem__(self, name: str) -> list[Any]:
        written, lent = self.written, self._lent
        if written is not None and (name not in lent or lent[name]() is None):
            found = written[name] if name in written else self.stored[name]
            if found and found[0] and not (name in self._descriptions and self._descriptions[name].is_wide):
                values = LiveList(found[1])
                values.owner = self, name, None
                lent[name] = weakref.ref(values)
                return values
        return super().__getitem__(name)

    def __contains__(self, name: object) -> bool:
        if self.written is not None and (is_stored := self.stored.has(name)) is not None:
            return is_stored or name in self.written
        return super().__contains__(name)

    def __setitem__(self, name: str, value: Any) -> None:
        written, is_packed = self.written, name in self._descriptions and self._descriptions[name].is_packed
        if written is not None and isinstance(value, _PLAIN) and not is_packed and (old := self.stored[name]):
            if old[0] == "int64" and type(value) is int and INT64_MIN <= value <= INT64_MAX:
                new: tuple[Kind, list[Any]] | None = "int64", [value]
            else:
                kind = old[0] or (written[name][0] if name in written else self._writable_types().get(name))
                new = _fitted(name, value, kind)
            if new:
                written[name] = new
                self._lent.pop(name, None)
                return
        super().__setitem__(name, value)

    def _names(self) -> list[str]:
        if self.written is not None and (entries := self.stored.entries()) is not None:
            return sorted(entries | self.written)
        return super()._names()

    def _is_feature_list(self, name: str) -> bool:
        return self.written is None and super()._is_feature_list(name)


def _fitted(name: str, value: Any, kind: Kind | None) -> tuple[Kind, list[Any]] | None:
    """None leaves it to Record, which knows more ways and words the errors."""
    values = list(value) if isinstance(value, list) else [value]
    try:
        is_new, kind = kind is None, kind or common_kind(values)
        if not kind or has_nan(fitted := fit_all(values, kind)):
            return None
        if is_new and kind == "float":
            check_digits(name, values)
        return kind, fitted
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
