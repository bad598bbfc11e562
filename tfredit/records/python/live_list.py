"""The lists that a Record gives, which change the record when they are changed."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Self

from tfredit.errors import Error
from tfredit.records.python.values import plain
from tfredit.records.values import as_list, encode_text

if TYPE_CHECKING:
    from tfredit.records.python.record import Record

_SHORT = 16  # Such a list is written back whole, for which a lazy record needs no draft.


def _writing_back(method: Callable[..., Any]) -> Callable[..., Any]:
    def change(self: LiveList, /, *arguments: Any, **keywords: Any) -> Any:
        record, name, whole = self.owner
        whole, lent, before = self if whole is None else whole, record._lent.get(name), self[:]
        result = method(self, *arguments, **keywords)
        if lent and lent() is whole:
            try:
                record[name] = whole
            except Error:
                list.__setitem__(self, slice(None), before)
                raise
            record._lent[name] = lent
            if record._is_feature_list(name):
                whole.enliven_steps()
        if str in map(type, self):
            list.__setitem__(self, slice(None), _as_stored(self))
        return result

    return change


class LiveList(list[Any]):
    """The values of a feature. As with a dict of lists, `record["box"][0] = 0.5` changes the record."""

    __slots__ = ("__weakref__", "owner", "step")

    owner: tuple[Record, str, LiveList | None]  # with, for a step, the list of all steps
    step: int  # and its place in that list

    def enliven_steps(self) -> None:
        seen = set()
        for at, step in enumerate(self):
            if not isinstance(step, LiveList) or step.owner[2] is not self or id(step) in seen:
                step = LiveList(as_list(_as_stored(plain(step))))
                step.owner = *self.owner[:2], self
                list.__setitem__(self, at, step)
            step.step = at
            seen.add(id(step))

    def __setitem__(self, at: Any, value: Any) -> None:
        if type(at) is int and -len(self) <= at < len(self) and self._store_one(at % len(self), value):
            list.__setitem__(self, at, _as_stored(value))
        else:
            _set_items(self, at, value)

    def append(self, value: Any) -> None:
        if self._store_one(len(self), value):
            list.append(self, _as_stored(value))
        else:
            _append(self, value)

    def _store_one(self, position: int, value: Any) -> bool:
        """Without this, a loop over a long list would write all of it back each time."""
        record, name, steps = self.owner
        if steps is None:
            is_long = len(self) > _SHORT and name in record._lent and record._lent[name]() is self
            return is_long and record._store_one(name, None, position, value)
        is_lent = name in record._lent and record._lent[name]() is steps
        is_in_place = is_lent and self.step < len(steps) and steps[self.step] is self
        return is_in_place and record._store_one(name, self.step, position, value)

    def __eq__(self, other: object) -> bool:
        # Otherwise `record["label"] != 3` would quietly hold for every record.
        if isinstance(other, int | float | str | bytes):
            name = self.owner[1]
            one = f"record.text({name!r})" if isinstance(other, str) else f"record[{name!r}][0]"
            raise Error(f"record[{name!r}] is a list, and never equals {other!r:.60}", hint=f"Compare {one}.")
        return list.__eq__(self, _as_stored(other) if self and isinstance(self[0], bytes) else other)

    def __contains__(self, value: object) -> bool:
        return list.__contains__(self, _as_stored(value))

    def count(self, value: Any) -> int:
        return list.count(self, _as_stored(value))

    def index(self, value: Any, *bounds: Any) -> int:
        return list.index(self, _as_stored(value), *bounds)

    def remove(self, value: Any) -> None:
        del self[self.index(value)]

    def __mul__(self, times: object) -> Any:
        if getattr(times, "shape", ()):  # An array multiplies value by value.
            return NotImplemented
        values = f"record[{self.owner[1]!r}]"
        hint = f"Write [value * {times!r} for value in {values}]. To repeat it, write list({values}) * {times!r}."
        raise Error(f"{values} is a list, which * would repeat", hint=hint)

    __rmul__ = __imul__ = __mul__

    def extend(self, values: Iterable[Any]) -> None:
        if isinstance(values, str | bytes):
            name = self.owner[1]
            hint = f"Write record.text({name!r}) + ... for a longer text, or use append for one more value."
            raise Error(f"record[{name!r}] is a list, which would get each character as a value", hint=hint)
        _extend(self, values)

    def __iadd__(self, values: Iterable[Any]) -> Self:  # type: ignore[misc]
        self.extend(values)
        return self

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def _as_stored(value: Any) -> Any:
    """Text is stored as bytes, and would otherwise never be found."""
    if isinstance(value, list):
        return list(map(_as_stored, value))
    return encode_text(value) if isinstance(value, str) else value


_set_items, _append, _extend = _writing_back(list.__setitem__), _writing_back(list.append), _writing_back(list.extend)
for _name in ("__delitem__", "clear", "insert", "pop", "reverse", "sort"):
    setattr(LiveList, _name, _writing_back(getattr(list, _name)))
