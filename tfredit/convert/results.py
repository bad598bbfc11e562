"""What reshard, split, import and export have written."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tfredit.convert.shards.output import ShardedOutput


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

    @classmethod
    def of(cls, outputs: Mapping[str, ShardedOutput], warnings: list[str]) -> Split:
        splits = {name: output.records for name, output in outputs.items()}
        files = {path: count for output in outputs.values() for path, count in output.files.items()}
        own = [warning for output in outputs.values() for warning in output.warnings]
        return cls(records=sum(splits.values()), files=files, warnings=own + warnings, splits=splits)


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
