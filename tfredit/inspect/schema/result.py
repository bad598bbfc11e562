"""What `schema` finds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from tfredit.inspect.contents import Content, as_dict
from tfredit.records.descriptions import Description


@dataclass(frozen=True, kw_only=True)
class FeatureSchema:
    """One feature. Counts are of records; in a feature list, all but `no_key` are of steps."""

    name: str
    is_list: bool  # a feature list of a SequenceExample
    types: dict[str, int]  # the commonest first
    min_length: int | None  # of those that have values
    max_length: int | None
    min_steps: int | None  # also of a feature in a TFDS sequence
    max_steps: int | None
    present: int  # with at least one value
    no_key: int
    no_type: int
    empty_list: int
    content: dict[str, int]  # bytes values by what they hold: "text", "JPEG", "tensor", "binary", "empty" and so on
    contents: list[Content]  # the same, with dtypes and sizes
    description: Description | None  # what features.json or the user says that it holds
    misfit: str | None  # how the records contradict that
    problem: str | None  # why no feature_description can read it in every record


@dataclass(frozen=True, kw_only=True)
class Structure:
    records: int
    is_partial: bool  # a condition or a limit chose the records, so others may differ
    compressions: dict[str, str]  # by path; a pipe is left out
    features: list[FeatureSchema]

    def to_dict(self) -> dict[str, Any]:
        return as_dict(self)

    @property
    def warnings(self) -> list[str]:
        problems = [f"cannot parse {each.name!r}: {each.problem}" for each in self.features if each.problem]
        return problems + [f"{each.name!r} is {each.misfit}" for each in self.features if each.misfit]
