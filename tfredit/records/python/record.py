"""A record as Python programs see it: a mapping from names to lists of values."""

from __future__ import annotations

import re
import weakref
from collections.abc import Iterator, Mapping, MutableMapping
from typing import TYPE_CHECKING, Any, Self

from tfredit.errors import Error, describe_place, did_you_mean, plural
from tfredit.kernel.types import CONTEXT, LISTS
from tfredit.keywords import names_keywords
from tfredit.records.arrays.tensors import wide_numbers
from tfredit.records.descriptions import PLAIN, Descriptions
from tfredit.records.display import show_entry
from tfredit.records.draft import Draft
from tfredit.records.forms import open_draft
from tfredit.records.lines import Line, Printable
from tfredit.records.messages import FeatureList, elements_of, exact_values_of, kind_of, kind_of_entry, store
from tfredit.records.python.live_list import LiveList
from tfredit.records.python.values import SCALARS, as_held, assign, from_torch, is_bytes, message_name, to_entry
from tfredit.records.values import KINDS, ConversionError, Kind, fit, parse_kind

if TYPE_CHECKING:
    from numpy.typing import NDArray


class MissingFeature(Error, KeyError):
    """A name that a record does not have."""


class Record(Printable, MutableMapping[str, list[Any]]):
    """One Example or SequenceExample. A feature reads as a list, and a feature list as a list of lists.

    `source` is a mapping of names to values, a serialised record, or TensorFlow's Example or SequenceExample.
    """

    __slots__ = ("_descriptions", "_draft", "_lent", "_place", "_types")

    def __init__(self, source: object = b"") -> None:
        self._lent: dict[str, weakref.ref[LiveList]] = {}  # weak, or a cycle would keep large records alive
        self._types: Mapping[str, Kind] | None = {}
        self._descriptions: Descriptions = {}
        self._place = "", 0, 0  # its path, position and index
        if isinstance(source, Mapping) and not isinstance(source, Record):
            self._draft = Draft(b"")
            self.update(source)
        else:
            self._draft = open_draft(serialised(source))

    @classmethod
    def _of(cls, draft: Draft, types: Mapping[str, Kind] | None, descriptions: Descriptions | None = None) -> Self:
        """A view of `draft`, in which new features take their type from `types`. Without them it is read-only."""
        record = object.__new__(cls)
        record._draft, record._types, record._lent, record._descriptions = draft, types, {}, descriptions or {}
        record._place = draft.file, draft.position, draft.index
        return record

    @property
    def index(self) -> int:
        """The record's number in the whole input, from 0."""
        if self._place[2] < 0:
            raise Error("record.index is not known while shards run side by side", hint="Use record.position.")
        return self._place[2]

    @property
    def position(self) -> int:
        """The record's number in its file, from 0."""
        return self._place[1]

    @property
    def path(self) -> str:
        """The file that the record came from."""
        return self._place[0]

    def __getitem__(self, name: str) -> list[Any]:
        values = self._lent[name]() if name in self._lent else None
        if values is None:
            draft = self._draft
            if name in draft.lists:
                values = LiveList(exact_values_of(step) for step in draft.steps(name))
                values.owner = self, name, None
                values.enliven_steps()
            else:
                feature = draft.features[name] if name in draft.features else self._entry(name)
                values = LiveList(exact_values_of(feature))
                if name in self._descriptions and self._descriptions[name].is_wide and kind_of(feature) == "bytes":
                    values = LiveList(number for value in values for number in wide_numbers(value))
                values.owner = self, name, None
            self._lent[name] = weakref.ref(values)
        return values

    def __setitem__(self, name: str, value: object) -> None:
        # The common case, taken quickly: one number or string for a feature that has a type.
        draft = self._draft
        if (
            value.__class__ in SCALARS
            and value == value
            and name in draft.features
            and name not in draft.lists
            and self._types is not None
        ):
            feature = draft.entry(CONTEXT, name)
            try:
                if kind := kind_of(feature):
                    store(feature, kind, (fit(value, kind),))
                    self._lent.pop(name, None)
                    return
            except ConversionError:
                pass  # `set` words the error.
        self.set(name, value)

    def __delitem__(self, name: str) -> None:
        self._entry(name)
        self._writable_types()
        self._lent.pop(name, None)
        self._draft.remove(name)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._draft

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return len(self._names())

    def __repr__(self) -> str:
        return f"Record({{{', '.join(f'{name!r}: {show_entry(entry)}' for _, name, entry in self._draft.entries())}}})"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """One object, as a dict is. NumPy would take it for the list of its names."""
        import numpy as np

        return np.asarray(np.fromiter([self], object).reshape(()), dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return Record, (self.to_bytes(),), (None, {"_descriptions": dict(self._descriptions), "_place": self._place})

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def setdefault(self, name: str, default: Any = ()) -> list[Any]:
        if name not in self:
            self[name] = default
        return self[name]

    def set(self, name: str, value: object, type: str | None = None) -> None:
        """Like `record[name] = value`, but `type` ("int64", "float" or "bytes") can change the feature's type."""
        value, types = from_torch(value), self._writable_types()
        kind = parse_kind(type) if type else (name in self and self.type(name)) or types.get(name)
        section = self._draft.section(name) if name in self else None
        if not type and kind in ("bytes", None) and (packed := self._packed(name, value)) is not None:
            value, kind = packed, "bytes"
        elif getattr(value, "ndim", 0) > 1 and name in self._descriptions and section == CONTEXT:
            from tfredit.records.python.arrays import check_axes

            check_axes(name, self._entry(name), self._descriptions[name], value)
        try:
            entry = to_entry(name, value, kind if kind in KINDS else None, steps=section == LISTS)
        except ConversionError as error:
            error.hint = error.hint or f"To change the type, use record.set({name!r}, value, type=...)."
            raise
        new_section = LISTS if isinstance(entry, FeatureList) else CONTEXT
        if section not in (None, new_section):
            raise ConversionError(
                f"{name!r} cannot change between a feature and a feature list", hint="Delete it first."
            )
        self._lent.pop(name, None)
        assign(self._draft.entry(new_section, name), entry, exact=message_name(value) is not None)

    def type(self, name: str) -> str | None:
        """The feature's type: "int64", "float" or "bytes", or None if it has none."""
        return kind_of_entry(self._entry(name))

    def text(self, name: str) -> str:
        """The one value of a bytes feature, as text."""
        values = self[name]
        if len(values) != 1 or not isinstance(values[0], bytes):
            raise Error(f"{name!r} is not one bytes value", hint=f"Read it as a list, with record[{name!r}].")
        try:
            return values[0].decode()
        except UnicodeDecodeError:
            raise Error(f"{name!r} is not UTF-8 text", hint=f"Its bytes are record[{name!r}][0].") from None

    @names_keywords
    def array(self, name: str) -> NDArray[Any]:
        """A copy of the feature as a NumPy array of its own dtype and shape. Steps make the first axis."""
        from tfredit.records.python.arrays import read_array

        return read_array(name, self._entry(name), self._descriptions.get(name, PLAIN))

    def to_bytes(self) -> bytes:
        """The serialised record, in which whatever was not changed keeps its bytes."""
        return self._draft.to_bytes()

    def lines(self) -> Iterator[Line]:
        """As `tfredit head` shows it."""
        from tfredit.records.items.steps import steps_in

        steps = steps_in(self._draft, self._descriptions).count
        place = describe_place(self.path, self.position) if self.path else "record"
        yield [(place, "bold"), f": {plural(steps, 'step')}" if steps else ""]
        for _, name, entry in sorted(self._draft.entries(), key=lambda each: _numbers_in(each[1])):
            yield ["  ", (name, "cyan"), f": {show_entry(entry, description=self._descriptions.get(name))}"]

    def _packed(self, name: str, value: object, has_several: bool = False) -> list[Any] | None:
        """Numbers for a feature that holds packed arrays, as its values. None for anything else."""
        entry = self._entry(name) if name in self else None
        description = self._descriptions.get(name, PLAIN)
        if is_bytes(value) or message_name(value) or not as_held(description, entry).is_packed:
            return None
        from tfredit.records.python.arrays import pack_array

        return pack_array(name, entry, description, value, has_several)

    def _store_one(self, name: str, step: int | None, position: int, value: Any) -> bool:
        """Replace or append one value of a feature or of a step. False leaves it to `set`, which knows more ways."""
        draft, is_packed = self._draft, self._descriptions.get(name, PLAIN).is_packed
        if type(value) not in SCALARS or value != value or is_packed or self._types is None:
            return False
        if (step is None) != (draft.section(name) == CONTEXT):
            return False
        feature = draft.entry(CONTEXT, name) if step is None else draft.entry(LISTS, name).feature[step]
        if not (kind := kind_of(feature)):
            return False
        try:
            value = fit(value, kind)
        except ConversionError:
            return False
        if position < len(stored := elements_of(feature)):
            stored[position] = value
        else:
            stored.append(value)
        return True

    def _names(self) -> list[str]:
        return self._draft.names()

    def _is_feature_list(self, name: str) -> bool:
        return name in self._draft.lists

    def _writable_types(self) -> Mapping[str, Kind]:
        if self._types is None:
            raise Error("a condition cannot change the record", hint="Use ops.Map for that.")
        return self._types

    def _entry(self, name: str) -> Any:
        draft = self._draft
        if name not in self:
            raise MissingFeature(f"the record has no feature {name!r}", hint=did_you_mean(str(name), self))
        return draft.features[name] if draft.section(name) == CONTEXT else draft.lists[name]


def serialised(source: object) -> bytes:
    """The payload for a Record, serialised bytes, or TensorFlow's Example or SequenceExample."""
    if isinstance(source, Record):
        return source.to_bytes()
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if re.fullmatch("(Sequence)?Example", message_name(source) or ""):
        payload: bytes = source.SerializeToString(deterministic=True)  # type: ignore[attr-defined]
        return payload
    raise Error(
        f"{type(source).__name__} is not a record",
        hint="Give a dict of features, a Record, a tf.train.Example or SequenceExample, or its bytes.",
    )


def _numbers_in(name: str) -> list[int]:
    """So that a message's field 10 comes after its field 9."""
    return list(map(int, name.split("/"))) if re.fullmatch(r"[0-9]{1,9}(/[0-9]{1,9})*", name) else []
