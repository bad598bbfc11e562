"""What `repair` saved and lost. Offsets count bytes after decompression, and a range leaves out its end."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class LostRange:
    """With `compressed`, `start` and `end` count the bytes of the compressed stream instead."""

    start: int
    end: int
    kind: str
    cause: str
    hint: str
    compressed: bool


@dataclass(frozen=True, kw_only=True)
class SearchedRange:
    """Records that were found by searching. `first` is a position in the output; `start` and `end` are in the input."""

    first: int
    records: int
    start: int
    end: int


@dataclass(frozen=True, kw_only=True)
class RepairedFile:
    """`bytes_kept` + `bytes_lost` = `size`. The lists stop at 100,000 ranges, and the counts go on."""

    path: str
    output: str
    size: int
    records: int
    found_by_search: int
    bytes_kept: int
    bytes_lost: int
    compressed_bytes_lost: int
    ranges_lost: int
    lost: list[LostRange]
    searched: list[SearchedRange]
    undone: list[str]  # what had happened to the file without the loss of a record


@dataclass(frozen=True, kw_only=True)
class MissingShard:
    """A shard that a TFDS dataset lists with so many `records`, but that is gone."""

    path: str
    records: int


@dataclass(frozen=True, kw_only=True)
class Repair:
    records: int
    found_by_search: int
    bytes_kept: int
    bytes_lost: int
    compressed_bytes_lost: int
    files: list[RepairedFile]
    missing: list[MissingShard]
    warnings: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
