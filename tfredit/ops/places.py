"""Removing the records that a pass of its own has chosen."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from tfredit.errors import Error
from tfredit.expr import Condition, Formula
from tfredit.ops.interfaces import ReadsFiles, RunsOnColumns
from tfredit.ops.operation import DELETED, MATCHED, UNMATCHED, Operation, Verdict
from tfredit.records.draft import Draft
from tfredit.storage.store import Shard

if TYPE_CHECKING:
    from tfredit.columns.draft import ColumnDraft
    from tfredit.columns.lists import Array, Mask

_BLOCK = 1 << 16

_unpacked = lru_cache(16)(zlib.decompress)


class Places:
    """A set of records, by path and position. It takes at most a bit for each record of the input, and mostly less."""

    def __init__(self) -> None:
        self._blocks: dict[tuple[str, int], bytes] = {}

    def add(self, path: str, positions: Array) -> None:
        """`positions` rise."""
        import numpy as np

        for number, bits in _by_block(positions):
            mask = self._mask(path, number)
            mask[bits] = True
            self._blocks[path, number] = zlib.compress(np.packbits(mask, bitorder="little").data, 1)

    def has(self, path: str, position: int) -> bool:
        block = self._blocks.get((path, position // _BLOCK))
        return block is not None and bool(_unpacked(block)[position % _BLOCK // 8] >> position % 8 & 1)

    def has_each(self, path: str, positions: Array) -> Mask:
        """`positions` rise, and there are some."""
        import numpy as np

        return np.concatenate([self._mask(path, number)[bits] for number, bits in _by_block(positions)])

    def _mask(self, path: str, number: int) -> Mask:
        import numpy as np

        packed = _unpacked(block) if (block := self._blocks.get((path, number))) else bytes(_BLOCK // 8)
        return np.unpackbits(np.frombuffer(packed, np.uint8), bitorder="little").view(bool)


def _by_block(positions: Array) -> Iterable[tuple[int, Array]]:
    while len(positions):
        number = int(positions[0]) // _BLOCK
        end = positions.searchsorted((number + 1) * _BLOCK)
        yield number, positions[:end] - number * _BLOCK
        positions = positions[end:]


class DeletePlaces(Operation, RunsOnColumns, ReadsFiles):
    """Removes the records that `find` chooses among the edit's shards. Finding none is success.

    The edit calls `find` once it has accepted its outputs, and commits only if neither those shards nor the
    `other_inputs` have changed since.
    """

    edits_features, changes_count = False, True

    def __init__(
        self, verb: str, find: Callable[[Sequence[Shard]], Places], other_inputs: Sequence[Shard] = ()
    ) -> None:
        super().__init__(allow_no_match=True)
        self.verb = verb  # type: ignore[misc]
        self._other_inputs, self._find, self._found = other_inputs, find, Places()

    def accept(self, shards: Sequence[Shard]) -> Sequence[Shard]:
        return self._other_inputs

    def found_in(self, shards: Sequence[Shard]) -> DeletePlaces:
        """It leaves `find` behind, so that it can go to other processes."""
        for shard in shards:
            if shard.size is None:
                hint = "Save the records to a file first, with -o."
                raise Error(f"{self.verb} reads its input twice, so it cannot read a pipe", hint=hint, path=shard.path)
        found = type(self)(self.verb, _nowhere)
        found._found = self._find(shards)
        return found

    def expressions(self) -> list[Condition | Formula]:
        return [Condition("record() >= 0")]  # Records that look alike must not share a verdict.

    def apply(self, draft: Draft) -> Verdict:
        return DELETED if self._found.has(draft.file, draft.position) else UNMATCHED

    def apply_columns(self, records: ColumnDraft) -> None:
        found = records.only(self._found.has_each(records.file, records.position))
        found.match()
        found.delete()


class KeepPlaces(DeletePlaces):
    """Removes all other records. Finding none is a negative answer, as in `filter`."""

    def __init__(self, verb: str, find: Callable[[Sequence[Shard]], Places]) -> None:
        super().__init__(verb, find)
        self.allow_no_match = False

    def apply(self, draft: Draft) -> Verdict:
        return MATCHED if self._found.has(draft.file, draft.position) else Verdict(False, deleted=True)

    def apply_columns(self, records: ColumnDraft) -> None:
        is_kept = self._found.has_each(records.file, records.position)
        records.only(is_kept).match()
        records.only(~is_kept).delete()


def _nowhere(shards: Sequence[Shard]) -> Places:
    return Places()
