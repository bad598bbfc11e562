"""One record as expressions read it and operations edit it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any

from tfredit.errors import Error
from tfredit.kernel import wire
from tfredit.kernel.types import CONTEXT, LISTS, Role, Splice
from tfredit.records.messages import KIND_OF_FIELD, Message, SequenceExample, elements_of, kind_of, store, values_of
from tfredit.records.values import Kind, Value

_NOTHING: Mapping[Any, Any] = MappingProxyType({})


class Draft:
    """A deserialised record. The first edit copies it with `CopyFrom`, and the original stays beside the copy.

    A name means a context feature or a feature list. Both are seen as *steps*: a context feature has one.
    A noncanonical payload comes with its `canonical` form and its `disputed` features: see `forms.examine`.
    """

    __slots__ = (
        "_moved", "_originals", "_touched", "disputed", "features", "file", "index", "lists", "message", "original",
        "payload", "position", "role",
    )  # fmt: skip

    def __init__(self, payload: bytes, canonical: bytes | None = None, disputed: Mapping[str, str] = _NOTHING) -> None:
        self.payload = payload
        self.original = self.message = message = SequenceExample.FromString(payload if canonical is None else canonical)
        self.features = message.context.feature
        self.lists: Any = message.feature_lists.feature_list if message.HasField("feature_lists") else _NOTHING
        self._originals: tuple[Any, ...] = None, self.features, self.lists  # by section
        self.disputed = disputed
        self.file = ""
        self.index = self.position = 0
        self.role: Callable[[str], Role] | None = None  # how much of each feature was asked for, unless all
        # For every (section, name) that an edit came near: whether its value was written.
        self._touched: dict[tuple[int, str], bool] = {}
        # For every (section, name) that a rename filled or emptied: its name in the original, if it had one.
        self._moved: dict[tuple[int, str], str | None] = {}

    def __contains__(self, name: str) -> bool:
        self._check_role(name, Role.PLACEHOLDER)
        return name in self.features or name in self.lists

    def names(self) -> list[str]:
        return sorted({*self.features, *self.lists})

    def section(self, name: str) -> int:
        """Where `name` lives, or would be added."""
        if name not in self.lists:
            return CONTEXT
        if name in self.features:
            raise Error(f"{name!r} is both a context feature and a feature list", hint="tfredit.tf can edit it.")
        return LISTS

    def steps(self, name: str) -> Sequence[Message]:
        """The Feature messages under `name`, to read."""
        self._check_role(name, Role.VALUE)
        if self.section(name) == LISTS:
            return list(self.lists[name].feature)
        return (self.features[name],) if name in self.features else ()

    def read(self, name: str) -> tuple[Kind | None, list[Any]]:
        """The type of `name` and its values, those of all steps in a row. A missing feature has no values."""
        self._check_role(name, Role.VALUE)
        if name in self.lists:
            steps = self.steps(name)
            kinds = {kind_of(step) for step in steps} - {None}
            if len(kinds) > 1:
                raise Error(f"the steps of {name!r} have several types", hint="Give them one with `tfredit retype`.")
            return next(iter(kinds), None), [value for step in steps for value in values_of(step)]
        if name not in self.features:
            return None, []
        feature = self.features[name]
        field = feature.WhichOneof("kind")
        return KIND_OF_FIELD[field], getattr(feature, field).value[:] if field else []

    def edit(self, name: str) -> Sequence[Message]:
        """The Feature messages under `name`, to change. A new feature is added to the context."""
        section = self.section(name)
        entry = self.entry(section, name)
        return (entry,) if section == CONTEXT else list(entry.feature)

    def entry(self, section: int, name: str) -> Message:
        """The Feature or FeatureList under `name`, to change. It is added if it is absent."""
        self._check_role(name, Role.VALUE)
        self._touch(section, name, written=True)
        return (self.features if section == CONTEXT else self.lists)[name]

    def write(self, name: str, kind: Kind, values: Sequence[Value]) -> None:
        """Give every step of `name` these values, which already fit `kind`."""
        for step in self.edit(name):
            store(step, kind, values)

    def remove(self, name: str, section: int | None = None) -> None:
        self._check_role(name, Role.PLACEHOLDER)
        section = section or self.section(name)
        self._touch(section, name, written=False)
        del self._map(section)[name]
        if (section, name) in self._moved:
            self._moved[section, name] = None

    def rename(self, new_names: Mapping[str, str]) -> None:
        """Rename features all at once. Each new name is free, or is itself renamed."""
        moved = dict(self._moved)
        lifted = []
        for old, new in new_names.items():
            section = self.section(old)
            source = moved.get((section, old), old if old in self._originals[section] else None)
            entry = self._map(section)[old]
            copy = type(entry)()
            copy.CopyFrom(entry)
            lifted.append((section, new, source, copy, self._touched.get((section, old), False)))
            self.remove(old)
            moved[section, old] = None
        for section, new, source, copy, written in lifted:
            self._touch(section, new, written)
            self._map(section)[new].CopyFrom(copy)
            moved[section, new] = source
        self._moved = moved

    def splices(self) -> list[Splice]:
        """What turns the bytes of the original into the copy. Empty if the two mean the same."""
        splices: list[Splice] = []
        carried_on = {(section, source) for (section, _), source in self._moved.items()} if self._moved else ()
        for (section, name), written in self._touched.items():
            before, after = self._originals[section], self.features if section == CONTEXT else self.lists
            source = name if name in before else None
            stays = is_there = name in after
            was_there = source is not None
            if self._moved:
                stays = (is_there and (section, name) not in self._moved) or (section, name) in carried_on
                source = self._moved.get((section, name), source)
            if was_there and not stays:
                splices.append((section, name, None, None))
            if is_there:
                value = after[name].SerializeToString() if written else None
                if value is not None and source is not None and _is_same(before[source], after[name], value):
                    value = None
                if value is not None or source != name:
                    splices.append((section, source, name, value))
        return splices

    def become(self, other: Draft) -> None:
        """Take on the content of `other`, touching only what differs."""
        wanted = {(section, name): entry for section, name, entry in other.entries()}
        for section, name, entry in list(self.entries()):
            if (section, name) not in wanted:
                self.remove(name, section)
            elif wanted[section, name].SerializeToString() == entry.SerializeToString():
                del wanted[section, name]
        for (section, name), entry in wanted.items():
            self.entry(section, name).CopyFrom(entry)

    def to_bytes(self) -> bytes:
        """The payload with the edits so far."""
        splices = self.splices()
        return wire.splice(self.payload, splices) if splices else self.payload

    def unedited(self) -> Draft:
        """The record as it was read."""
        if not self.is_copied():
            return self
        draft = Draft(self.payload, self.original.SerializeToString())
        draft.file, draft.position, draft.index = self.file, self.position, self.index
        return draft

    def is_copied(self) -> bool:
        return self.message is not self.original

    def touched(self) -> tuple[str, ...]:
        """The names that edits have come near."""
        return tuple(name for _, name in self._touched)

    def original_entry(self, section: int, name: str) -> Message:
        return self._originals[section][name]

    def entries(self, original: bool = False) -> Iterator[tuple[int, str, Message]]:
        """(section, name, Feature or FeatureList) for everything in the record, to read."""
        for section in (CONTEXT, LISTS):
            entries = self._originals[section] if original else self._map(section)
            for name in sorted(entries):
                yield section, name, entries[name]

    def _check_role(self, name: str, needed: Role) -> None:
        """The kernel leaves out what has no role, and an operation would take that for missing."""
        if self.role and self.role(name) < needed:
            raise RuntimeError(f"an operation uses the feature {name!r} without giving it the role {needed.name}")

    def _touch(self, section: int, name: str, written: bool) -> None:
        if name in self.disputed:
            raise Error(
                f"protobuf and TensorFlow read {name!r} differently: {self.disputed[name]}",
                hint="An edit would have to pick one reading. Other features can be edited, and the record deleted.",
            )
        if self.message is self.original:
            self.message = SequenceExample()
            self.message.CopyFrom(self.original)
            self.features = self.message.context.feature
        if self.lists is not _NOTHING or section == LISTS:
            self.lists = self.message.feature_lists.feature_list
        self._touched[section, name] = written or self._touched.get((section, name), False)

    def _map(self, section: int) -> Message:
        return self.features if section == CONTEXT else self.lists


def _is_same(old: Message, new: Message, serialised: bytes) -> bool:
    """Counting first spares serialising the frames of an episode that has lost some."""
    may_be = len(serialised) < 4096 or len(elements_of(old)) == len(elements_of(new))
    return may_be and serialised == old.SerializeToString()
