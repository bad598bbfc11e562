"""Telling a caller how much of the input has been read."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeAlias

from tfredit.storage.store import Shard

# Called with the bytes read so far and their total, both as stored. A pipe has no total.
Progress: TypeAlias = Callable[[int, int | None], object]

# Called with the bytes read since the last call.
Advance: TypeAlias = Callable[[int], object]


def total_size(shards: Iterable[Shard]) -> int | None:
    sizes = [shard.size for shard in shards]
    return None if None in sizes else sum(size or 0 for size in sizes)


def meter(progress: Progress | None, shards: Iterable[Shard]) -> Advance:
    done, total = 0, total_size(shards)

    def advance(size: int) -> None:
        nonlocal done
        done += size
        if progress:
            progress(done, total)

    advance(0)
    return advance
