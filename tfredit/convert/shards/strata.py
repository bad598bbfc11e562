"""split --stratify: a group goes where its hash sends it while there is room for its class, and else is moved."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from fractions import Fraction
from itertools import chain, islice
from typing import Any

import numpy as np

from tfredit.columns.batch import Batch
from tfredit.columns.classes import ClassNumbers
from tfredit.columns.lists import Array
from tfredit.convert.shards.chooser import Chooser
from tfredit.records.frames.reader import Chunk
from tfredit.storage.scratch import scratch_database

_SIGN = np.uint64(1 << 63)  # SQLite's integers have one.
_ROWS_AT_ONCE = 4096

# The large groups come first, so that the small ones can fill the gaps. A hash's high bits have chosen its split, so
# its low bits give the order. Its halves are stored swapped, and so the index has the single records in that order.
_GROUPS = """
    SELECT hash, group_concat(class || ' ' || size, ' ') FROM (
        SELECT hash, class, count(*) AS size FROM records
        WHERE hash IN (SELECT hash FROM records GROUP BY hash HAVING count(*) > 1) GROUP BY hash, class
    ) GROUP BY hash ORDER BY sum(size) DESC, hash
"""
_SINGLES = "SELECT hash, class FROM records GROUP BY hash HAVING count(*) = 1 ORDER BY hash"


class Strata:
    """A group is the records with one key or, without a key, equal records. It lasts as long as `stack`."""

    def __init__(self, chooser: Chooser, names: Sequence[str], chunks: Iterable[Chunk], stack: ExitStack) -> None:
        self._chooser, self._classes, self._sizes = chooser, ClassNumbers(names), Counter[int]()
        self._database = database = stack.enter_context(scratch_database("stratifying", ""))
        database.executescript("CREATE TABLE records (hash, class); CREATE TABLE moves (hash, part)")
        for batch in map(Batch, chunks):
            numbers = self._classes.numbers(batch, self._classes.project(batch)).tolist()
            hashes = _stored(np.array(chooser.hashes(batch), np.uint64)).tolist()
            database.executemany("INSERT INTO records VALUES (?, ?)", zip(hashes, numbers, strict=True))
            self._sizes.update(numbers)
        self.warnings = self._classes.check(self._sizes.total())
        in_order = [number for _, number in sorted(self._classes.identities.items())]
        self._quotas = dict(zip(in_order, _quotas(map(self._sizes.__getitem__, in_order), chooser.shares), strict=True))
        self._taken = {number: [0] * len(chooser.shares) for number in in_order}
        database.execute("CREATE INDEX hashes ON records (hash, class)")
        database.executemany("INSERT INTO moves VALUES (?, ?)", self._moves())
        database.execute("CREATE INDEX moved ON moves (hash, part)")
        self.warnings += self._misses()
        self._rows = database.execute(
            "SELECT hash, part FROM records LEFT JOIN moves USING (hash) ORDER BY records.rowid"
        )

    def parts(self, chunk: Chunk) -> list[int]:
        """The split of each record, in a second pass."""
        return [usual if moved is None else moved for (_, moved), usual in self._with_parts(self._rows, chunk.records)]

    def _with_parts(self, rows: Iterator[Any], count: int) -> list[tuple[Any, int]]:
        """The next rows, each with the split that its hash chooses."""
        taken = list(islice(rows, count))
        hashes = _restored(np.array([row[0] for row in taken], np.int64)).tolist()
        return list(zip(taken, map(self._chooser.part, hashes), strict=True))

    def _moves(self) -> Iterator[tuple[int, int]]:
        yield from self._moves_of_groups()
        rows, taken, quotas = self._database.execute(_SINGLES), self._taken, self._quotas
        while singles := self._with_parts(rows, _ROWS_AT_ONCE):
            for (hashed, number), usual in singles:
                part = usual if taken[number][usual] < quotas[number][usual] else self._best_part([(number, 1)])
                taken[number][part] += 1
                if part != usual:
                    yield hashed, part

    def _moves_of_groups(self) -> Iterator[tuple[int, int]]:
        rows = self._database.execute(_GROUPS)
        for (hashed, counts), usual in chain.from_iterable(iter(lambda: self._with_parts(rows, _ROWS_AT_ONCE), [])):
            numbers = map(int, counts.split())
            group, part = list(zip(numbers, numbers, strict=True)), usual
            number, size = group[0]
            # A group of several classes is always weighed: the last ones could not even out all classes at once.
            if len(group) > 1 or self._taken[number][part] + size > self._quotas[number][part]:
                part = self._best_part(group)
            for number, size in group:
                self._taken[number][part] += size
            if part != usual:
                yield hashed, part

    def _best_part(self, group: list[tuple[int, int]]) -> int:
        """The one where it adds least to the chi-squared distance from the quotas."""

        def cost(part: int) -> float:
            return math.fsum(
                size * (2 * self._taken[number][part] + size) / (self._quotas[number][part] or 0.25)
                for number, size in group
            )

        return min(range(len(self._chooser.shares)), key=cost)

    def _misses(self) -> list[str]:
        missed = [
            f"{name} has {taken:,} of the {self._sizes[number]:,} records with {self._classes.shown[number]}"
            for number, quotas in self._quotas.items()
            for name, taken, quota in zip(self._chooser.shares, self._taken[number], quotas, strict=True)
            if abs(taken - quota) > max(quota / 4, 1)
        ]
        together = "records with one key" if self._chooser.keys else "equal records"
        return [f"{together} stay together, so the shares are not met in every class: {missed[0]}"] if missed else []


def _stored(hashes: Array) -> Array:
    return ((hashes << np.uint64(32) | hashes >> np.uint64(32)) ^ _SIGN).view(np.int64)


def _restored(stored: Array) -> Array:
    swapped = stored.view(np.uint64) ^ _SIGN
    return swapped << np.uint64(32) | swapped >> np.uint64(32)


def _quotas(sizes: Iterable[int], shares: dict[str, float]) -> Iterator[list[int]]:
    """Each class's shares in whole records. The splits that have had too little so far are rounded up."""
    fractions = [Fraction(str(share)) for share in shares.values()]
    scale = math.lcm(*(each.denominator for each in fractions))
    weights = [int(each * scale) for each in fractions]
    whole, owed = sum(weights), [0] * len(weights)
    for size in sizes:
        quotas = [size * weight // whole for weight in weights]
        rests = {part: rest for part, weight in enumerate(weights) if (rest := size * weight % whole)}
        for part, rest in rests.items():
            owed[part] += rest
        for part in sorted(rests, key=owed.__getitem__, reverse=True)[: size - sum(quotas)]:
            quotas[part] += 1
            owed[part] -= whole
        yield quotas
