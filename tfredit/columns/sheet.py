"""The features that a plan needs, in many records: as they were read, and as they are now."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tfredit.columns.batch import Batch
from tfredit.columns.lists import Array, Lists, Mask, scatter
from tfredit.errors import require
from tfredit.kernel.types import CONTEXT, Column, Role
from tfredit.records.values import Kind

NEW = -1  # the origin of a feature that takes no original's place

_MAX_CELLS = 1 << 20  # names times records, which sparse features would make quadratic


class FeatureState:
    """What every record has under one name, at one moment. An edit makes a new state."""

    def __init__(
        self, kind: Kind | None, present: Mask, typed: Mask, lists: Lists | Column, origin: Array, moved: Mask,
        written: Mask,
    ) -> None:  # fmt: skip
        self.kind, self.present, self.typed = kind, present, typed
        self._lists = lists
        self.origin = origin  # the number of the original feature whose place in the record it takes
        self.moved = moved  # by a rename, to or from here
        self.written = written
        self._differences: dict[FeatureState, Mask] = {}

    @property
    def lists(self) -> Lists:
        if isinstance(self._lists, Column):
            self._lists = Lists.decode(self._lists, len(self.present))
        return self._lists

    def but(self, **changes: object) -> FeatureState:
        own = {name: getattr(self, name) for name in ("kind", "present", "typed", "origin", "moved", "written")}
        return FeatureState(**own | {"lists": self._lists} | changes)  # type: ignore[arg-type]

    def by_kind(self, records: Mask) -> Iterator[tuple[Kind | None, Mask]]:
        parts = (self.kind, records & self.typed), (None, records & ~self.typed)
        return (part for part in parts if part[1].any())

    def by_origin(self, records: Mask) -> Iterator[tuple[int, Mask]]:
        """Those of `records` in which it takes the place of an original feature."""
        left = records & self.present & (self.origin != NEW)
        while left.any():
            origin = int(self.origin[left.argmax()])
            yield origin, left & (self.origin == origin)
            left = left & (self.origin != origin)

    def differs(self, other: FeatureState) -> Mask:
        """Where the Features differ, if both are present."""
        if other not in self._differences:
            differs = self.typed != other.typed if self.kind == other.kind else self.typed | other.typed
            if self._lists is not other._lists:
                differs |= self.lists.differs(other.lists)
            self._differences[other] = differs
        return self._differences[other]


class Touch(NamedTuple):
    """The records in which an edit came near this name for the first time. New features are added in this order."""

    name: str
    records: Mask


class Sheet:
    """Some records of a batch. Its masks have an item for each of them, and are never changed in place."""

    def __init__(self, batch: Batch, records: Sequence[int], role: Callable[[str], Role]) -> None:
        self.batch, self.records, self.role = batch, np.asarray(records, np.int32), role
        count = len(self.records)
        require(count * sum(role(name) != Role.ABSENT for _, name, _ in batch.canonical_census) <= _MAX_CELLS)
        self.nowhere = np.zeros(count, bool)
        self.absent = FeatureState(None, self.nowhere, self.nowhere, Lists.empty(count), np.full(count, NEW, np.int16),
                           self.nowhere, self.nowhere)  # fmt: skip
        self.originals: dict[str, FeatureState] = {}
        for column in batch.columns(role, self.records.data):
            self._add(column)
        self.states = dict(self.originals)
        self.alive = ~self.nowhere
        self.touches: list[Touch] = []
        self.touched: dict[str, Mask] = {}

    def state(self, name: str) -> FeatureState:
        return self.states.get(name, self.absent)

    def numbers(self, mask: Mask) -> memoryview:
        """Of these records, in their chunk."""
        return (self.records if mask.all() else self.records.compress(mask)).data

    def change(self, name: str, records: Mask, state: FeatureState) -> None:
        before = self.touched.get(name, self.nowhere)
        self.touches.append(Touch(name, records & ~before))
        self.touched[name], self.states[name] = before | records, state
        require(len(self.touches) * len(records) <= 4 * _MAX_CELLS)

    def changed_since(self, earlier: Mapping[str, FeatureState]) -> Mask:
        changed = self.nowhere
        for name, state in self.states.items():
            if state is not (old := earlier.get(name, self.absent)):
                changed = changed | (state.present != old.present)
                if (both := state.present & old.present).any():
                    changed |= both & ((state.origin != old.origin) | state.differs(old))
        return changed

    def _add(self, column: Column) -> None:
        state = self.originals.get(column.name)
        number = len(self.originals) if state is None else int(state.origin.max())
        state = state or self.absent
        require(column.section == CONTEXT and not (column.kind and state.kind))
        has = ~self.nowhere
        if len(column.rows) < len(has):
            has = scatter(self.nowhere.copy(), np.asarray(column.rows), np.ones(1, bool))
        present = state.present | has
        typed = {"kind": column.kind, "typed": has, "lists": column} if column.kind else {}
        origin = present * np.int16(number - NEW) + np.int16(NEW)
        self.originals[column.name] = state.but(present=present, origin=origin, **typed)
