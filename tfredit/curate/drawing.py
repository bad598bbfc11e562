"""Drawing so many records of each class, in memory that does not grow with their number."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import accumulate
from typing import IO

import numpy as np

from tfredit.columns.batch import Batch
from tfredit.columns.classes import ClassNumbers
from tfredit.columns.lists import Array
from tfredit.engine.scan import Picked, Scan
from tfredit.kernel.types import Projection
from tfredit.ops.places import Places
from tfredit.storage.progress import Advance

# Records are drawn so many at a time, wherever chunks and shards end. Another number would give other samples.
_BLOCK = 1 << 16


class Population:
    """The records that a scan picks. `scratch` holds each one's class number plus 1, and 0 for all others."""

    def __init__(self, scan: Scan, classes: ClassNumbers, scratch: IO[bytes]) -> None:
        self._scan, self._classes, self._scratch = scan, classes, scratch
        self._lengths = dict.fromkeys((shard.path for shard in scan.shards), 0)
        self._sizes: Array = np.zeros(2, np.int64)

    def survey(self, jobs: int | None, advance: Advance) -> list[int]:
        """The size of each class."""

        def project(picked: Picked) -> tuple[Batch, Sequence[int], Projection | None]:
            batch, records, _ = picked.removable()
            return batch, records, self._classes.project(batch, records) if self._classes.names and records else None

        with closing(self._scan.map(project, jobs, advance)) as projected:
            for batch, records, projection in projected:
                self._lengths[batch.chunk.path] += len(batch)
                labels = np.zeros(len(batch), np.uint32)
                picked = slice(None) if len(records) == len(batch) else np.asarray(records, np.intp)
                labels[picked] = self._classes.numbers(batch, projection) + 1 if projection else 1
                self._scratch.write(labels.data)
                sizes = np.bincount(labels, minlength=len(self._sizes))
                sizes[: len(self._sizes)] += self._sizes
                self._sizes = sizes
        return list(map(int, self._sizes[1:]))

    def draw(self, quotas: Sequence[int], seed: int) -> Places:
        """So many records of each class. Every such choice is equally likely."""
        places, paths, starts = Places(), list(self._lengths), [0, *accumulate(self._lengths.values())]
        for drawn in filter(len, self._indexes(np.array([0, *quotas]), seed)):
            for shard in range(bisect_right(starts, drawn[0]) - 1, bisect_right(starts, drawn[-1])):
                first, last = drawn.searchsorted(starts[shard : shard + 2])
                places.add(paths[shard], drawn[first:last] - starts[shard])
        return places

    def _indexes(self, wanted: Array, seed: int) -> Iterator[Array]:
        # NumPy promises that this generator, unlike its newer ones, stays the same in every version.
        random, left = np.random.RandomState(divmod(seed, 2**32)), self._sizes.copy()
        self._scratch.seek(0)
        for start in range(0, int(self._sizes.sum()), _BLOCK):
            labels = np.frombuffer(self._scratch.read(4 * _BLOCK), np.uint32)
            sizes = np.bincount(labels)
            present = np.flatnonzero(sizes)
            sizes = sizes[present]
            taken = random.hypergeometric(wanted[present], left[present] - wanted[present], sizes)
            wanted[present] -= taken
            left[present] -= sizes
            if taken.any():
                order = random.permutation(len(labels))
                if len(present) > 1:  # Small integers sort by radix.
                    order = order[labels.astype(np.min_scalar_type(present[-1]))[order].argsort(kind="stable")]
                is_drawn = np.zeros(len(labels), bool)
                is_drawn[order] = np.repeat([True, False] * len(present), np.ravel([taken, sizes - taken], "F"))
                yield start + np.flatnonzero(is_drawn)
