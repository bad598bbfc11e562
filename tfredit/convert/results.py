"""What reshard, split, import and export have written."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Written:
    """`files` gives the number of records in each file."""

    records: int
    files: dict[str, int]
    warnings: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, kw_only=True)
class Split(Written):
    """`splits` gives the number of records in each split."""

    splits: dict[str, int]


@dataclass(frozen=True, kw_only=True)
class Exported(Written):
    """`blobs` counts the values that became files."""

    blobs: int


@dataclass(frozen=True, kw_only=True)
class Imported(Written):
    """`skipped` says why each bad record was left out. `classes` gives ids by name, as kept in `label_map` if any.

    `dtypes` names the dtype of each array that was stored as raw bytes.
    """

    types: dict[str, str]
    dtypes: dict[str, str]
    skipped: list[str]
    classes: dict[str, int]
    label_map: str | None
