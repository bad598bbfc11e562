"""What `schema` finds."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class FeatureSchema:
    """One feature. Counts are of records; in a feature list, all but `no_key` are of steps."""

    name: str
    is_list: bool  # a feature list of a SequenceExample
    types: dict[str, int]  # the commonest first
    min_length: int | None  # of those that have values
    max_length: int | None
    min_steps: int | None
    max_steps: int | None
    present: int  # with at least one value
    no_key: int
    no_type: int
    empty_list: int
    content: dict[str, int]  # bytes values by what they hold: "text", "JPEG", "tensor", "binary", "empty" and so on
    problem: str | None  # why no feature_description can read it in every record


@dataclass(frozen=True, kw_only=True)
class Description:
    records: int
    is_partial: bool  # a condition or a limit chose the records, so others may differ
    compressions: dict[str, str]  # by path; a pipe is left out
    features: list[FeatureSchema]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
