"""Many records as expressions read them and operations edit them: the counterpart of `records.draft.Draft`."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping

import numpy as np

from tfredit.columns.lists import Array, Lists, Mask, scatter
from tfredit.columns.packed import Packed
from tfredit.columns.sheet import FeatureState, Sheet
from tfredit.errors import require
from tfredit.kernel.types import Role
from tfredit.records.descriptions import Description
from tfredit.records.values import Kind


class Verdicts:
    """What one operation made of all records of a sheet."""

    def __init__(self, sheet: Sheet) -> None:
        self.matched = self.deleted = sheet.nowhere
        self.notes: dict[Hashable, Mask] = {}
        self.marks: list[int] = []


class ColumnDraft:
    """Some records of a sheet. Each list and mask that it takes or gives has an item for each of them."""

    def __init__(self, sheet: Sheet, mask: Mask, verdicts: Verdicts) -> None:
        self._sheet, self.mask, self._verdicts = sheet, mask, verdicts
        self._count = np.count_nonzero(mask)
        self._nonzero: Array | None = None
        self._packed: dict[tuple[FeatureState, Description], Packed] = {}
        self.file = sheet.batch.chunk.path

    def __len__(self) -> int:
        return int(self._count)

    @property
    def index(self) -> Array:
        return self._own(self._sheet.records).astype(np.int64) + self._sheet.batch.index

    @property
    def position(self) -> Array:
        return self._own(self._sheet.records).astype(np.int64) + self._sheet.batch.chunk.position

    def digests(self) -> list[bytes]:
        """Of the records as they were read."""
        require(not self._sheet.batch.chunk.adapter)  # Its digests take in more than a Draft shows.
        digests = self._sheet.batch.digests()
        return [digests[record] for record in self._own(self._sheet.records).tolist()]

    def everywhere(self) -> Mask:
        return np.ones(len(self), bool)

    def only(self, mask: Mask) -> ColumnDraft:
        return self if mask.all() else ColumnDraft(self._sheet, self._in_sheet(mask), self._verdicts)

    def names(self) -> list[str]:
        """The names that any of the records has."""
        return sorted(name for name, state in self._sheet.states.items() if (state.present & self.mask).any())

    def has(self, name: str) -> Mask:
        require(self._sheet.role(name))
        return self._own(self._sheet.state(name).present)

    def is_typed(self, name: str) -> Mask:
        return self._own(self._sheet.state(name).typed)

    def kind(self, name: str) -> Kind | None:
        """The type that the feature has wherever it has one."""
        state = self._sheet.state(name)
        return state.kind if (state.typed & self.mask).any() else None

    def read(self, name: str) -> Lists:
        require(self._sheet.role(name) == Role.VALUE)
        return self._sheet.state(name).lists.only(self.mask)

    def packed(self, name: str, description: Description) -> Packed:
        """The arrays in its values, which are unpacked only once for reading and for writing."""
        key = self._sheet.state(name), description
        if key not in self._packed:
            self._packed[key] = Packed(self.read(name), description)
        return self._packed[key]

    def touch(self, name: str) -> None:
        """As `Draft.edit` of a feature that is there, which need not change."""
        self._sheet.change(name, self.mask, self._sheet.state(name))

    def write(self, name: str, lists: Lists, exact: bool = False) -> None:
        """Give each record its list, which already fits its kind. Unless `exact`, a NaN may keep its old bits."""
        if len(self):
            require(self._sheet.role(name) == Role.VALUE)
            if lists.kind == "float" and not exact:
                lists = lists.keeping_nans(self.read(name))
            self._put(name, lists.kind, self.mask, lists, written=self._sheet.state(name).written | self.mask)

    def remove(self, name: str) -> None:
        state, others = self._sheet.state(name), ~self.mask
        origin = _where(self.mask & state.moved, self._sheet.absent.origin, state.origin)
        lists = self._sheet.absent.lists
        if (state.typed & others).any():
            lists = state.lists.only(others).among(others)
        changes = {"present": state.present & others, "typed": state.typed & others, "lists": lists, "origin": origin}
        self._sheet.change(name, self.mask, state.but(**changes))

    def rename(self, new_names: Mapping[str, str]) -> None:
        """Rename features all at once, wherever they are. Each new name is free there, or is itself renamed."""
        sheet = self._sheet
        lifted = [(self.only(self.has(old)), old, new, sheet.state(old)) for old, new in new_names.items()]
        for records, old, _, state in lifted:
            sheet.states[old] = state.but(moved=state.moved | records.mask)
            records.remove(old)
        for records, _, new, state in lifted:
            there, mask = sheet.state(new), records.mask
            changes = {"origin": _where(mask, state.origin, there.origin), "moved": there.moved | mask}
            changes["written"] = _where(mask, state.written, there.written)
            if np.array_equal(mask & sheet.alive, (state.present | there.present) & sheet.alive):
                sheet.change(new, mask, state.but(**changes))
            else:
                records._put(new, state.kind, state.typed & mask, state.lists.only(mask), **changes)

    def match(self) -> None:
        self._verdicts.matched = self._verdicts.matched | self.mask

    def delete(self) -> None:
        self._verdicts.deleted = self._verdicts.deleted | self.mask

    def note(self, note: Hashable) -> None:
        if len(self):
            self._verdicts.notes[note] = self._verdicts.notes.get(note, self._sheet.nowhere) | self.mask

    def mark(self, numbers: Iterable[int]) -> None:
        self._verdicts.marks += numbers

    def _put(self, name: str, kind: Kind | None, typed: Mask, lists: Lists, **changes: object) -> None:
        """`typed` is a mask of the sheet."""
        sheet, mask = self._sheet, self.mask
        state = sheet.state(name)
        stays = state.typed & ~mask & sheet.alive
        if stays.any():
            require(state.kind == kind or not typed.any())
            kind, lists = state.kind, state.lists.replaced(mask, lists)
        else:
            lists = lists.among(mask)
        changes |= {"kind": kind, "present": state.present | mask, "typed": stays | typed, "lists": lists}
        sheet.change(name, mask, state.but(**changes))

    def _own(self, each: Array) -> Array:
        return each if len(self) == len(each) else each.take(self._rows())

    def _in_sheet(self, mask: Mask) -> Mask:
        return mask if len(mask) == len(self.mask) else scatter(self._sheet.nowhere.copy(), self._rows(), mask)

    def _rows(self) -> Array:
        if self._nonzero is None:
            self._nonzero = self.mask.nonzero()[0]
        return self._nonzero


def _where(mask: Mask, yes: Array, no: Array) -> Array:
    return yes if mask.all() else np.where(mask, yes, no) if mask.any() else no
