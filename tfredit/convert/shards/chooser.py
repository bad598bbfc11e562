"""Which split each record goes to. That must never change between versions: it would leak test data into training."""

from __future__ import annotations

import math
import re
import shlex
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate, compress, repeat
from typing import cast

from tfredit import kernel
from tfredit.columns.batch import Batch
from tfredit.columns.cells import to_cells
from tfredit.columns.classes import spell, values_in
from tfredit.errors import Error, did_you_mean, plural
from tfredit.kernel.types import CONTEXT
from tfredit.records.draft import Draft
from tfredit.records.forms import open_draft
from tfredit.records.frames.reader import Chunk

_EXAMPLE = "For example: tfredit split train=0.8 val=0.2 data.tfrecord -o splits/"
_FEW_KEYS, _MANY_RECORDS = 20, 10


class Chooser:
    def __init__(self, shares: Mapping[str, float], keys: Sequence[str], seed: int) -> None:
        _check_shares(shares)
        bounds = [int(share * 2**64) for share in accumulate(shares.values())][:-1]
        self.part: Callable[[int], int] = partial(bisect_right, bounds)  # of a hash
        self.shares, self.keys, self._seed = dict(shares), keys, seed
        self._first_hashes: set[int] = set()

    def hashes(self, batch: Batch) -> list[int]:
        from xxhash import xxh3_64_intdigest

        identities = self._keys_of(batch) if self.keys else batch.sorted_payloads()
        return list(map(xxh3_64_intdigest, identities, repeat(self._seed)))

    def parts(self, chunk: Chunk) -> list[int]:
        """The split of each record."""
        hashes = self.hashes(Batch(chunk))
        if len(self._first_hashes) < _FEW_KEYS:
            self._first_hashes.update(hashes)
        return list(map(self.part, hashes))

    def refuse_few_keys(self, counts: Mapping[str, int]) -> None:
        """After the pass, with the records in each split: few keys, each shared by many, and a share badly missed."""
        total, keys = sum(counts.values()), len(self._first_hashes)
        if not 0 < keys < _FEW_KEYS or total < _MANY_RECORDS * keys:
            return
        if all(abs(counts[name] / total - share) <= share / 4 for name, share in self.shares.items()):
            return
        named, got = ",".join(self.keys), ", ".join(f"{name} {counts[name] / total:.0%}" for name in self.shares)
        raise Error(
            f"the key {named!r} has only {plural(keys, 'value')}, and each would go whole into one split: {got}",
            hint="If they are groups that must stay whole, such as patients, add --allow-uneven or try another --seed."
            f"\nIf they are classes, use --stratify {shlex.quote(named)} and not --key.",
        )

    def identities(self, chunk: Chunk) -> Iterator[bytes]:
        """What no two splits may share: the keys that occur, or else the records."""
        batch = Batch(chunk)
        if not self.keys:
            yield from batch.sorted_payloads()
            return
        with suppress(Error):  # Records that are not Examples have no keys.
            groups = batch.project(self.keys.__contains__)
            for draft, record in zip(batch.drafts_of(groups), groups.firsts, strict=True):
                if all(draft.read(name)[1] for name in self.keys):
                    yield self._identity(draft, chunk, record)

    def _keys_of(self, batch: Batch) -> list[bytes]:
        spelled = [] if batch.noncanonical else [_spell_column(batch, name) for name in self.keys]
        if spelled and all(spelled):
            return list(map(b"\1".join, zip(*spelled, strict=True)))
        drafts = enumerate(batch.drafts(self.keys.__contains__))
        return [self._identity(draft, batch.chunk, record) for record, draft in drafts]

    def _identity(self, draft: Draft, chunk: Chunk, record: int) -> bytes:
        spelled = []
        try:
            for name in self.keys:
                if not (values := values_in(draft, name)):
                    similar = did_you_mean(name, set(open_draft(chunk.payload(record)).names()) - {name})
                    hint = similar or "Give it one with `tfredit set --if-missing`, or choose another key."
                    raise Error(f"this record has no value for the key {name!r}", hint=hint)
                spelled.append(b"\0".join(map(spell, values)))
        except Error as error:
            raise chunk.locate(error, record) from None
        return b"\1".join(spelled)


def share_out(chunk: Chunk, parts: Sequence[int], count: int) -> list[Chunk]:
    """The records of each of `count` splits."""
    frames = kernel.split(chunk.data, cast(memoryview, chunk.offsets))
    return [Chunk.of(b"".join(compress(frames, map(part.__eq__, parts)))) for part in range(count)]


def _spell_column(batch: Batch, name: str) -> list[bytes]:
    """The key of each record; nothing unless all have values of one type there."""
    columns = batch.columns(name.__eq__)
    if [(each.section, len(each.rows)) for each in columns] != [(CONTEXT, len(batch))] or not columns[0].kind:
        return []
    [column] = columns
    if column.offsets.tolist() != list(range(len(batch) + 1)):
        cells = to_cells(columns, len(batch))
        return [b"\0".join(map(spell, values)) for values in cells] if all(cells) else []
    return list(map(spell, column.values)) if column.bounds is None else kernel.split(column.values, column.bounds)


def _check_shares(shares: Mapping[str, float]) -> None:
    if not isinstance(shares, Mapping) or len(shares) < 2:
        raise Error("a split needs two or more names, each with its share", hint=_EXAMPLE)
    for name, share in shares.items():
        if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]*", name):
            raise Error(f"{name!r} cannot name a split", hint="Use letters, digits, _, - and dots.")
        if not isinstance(share, int | float) or not 0 < share < 1:
            raise Error(f"the share of {name} must be between 0 and 1, not {share!r}", hint=_EXAMPLE)
    if not math.isclose(total := sum(shares.values()), 1, abs_tol=1e-6):
        raise Error(f"the shares add up to {total:g}, not 1", hint="Every record needs a split: name one for the rest.")
