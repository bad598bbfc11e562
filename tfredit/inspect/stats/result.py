"""What `stats` finds."""

from __future__ import annotations

from dataclasses import dataclass, field

from tfredit.inspect.contents import Content
from tfredit.records.descriptions import Description


@dataclass(frozen=True, kw_only=True, slots=True)
class ValueCount:
    value: int | float | str | None  # None for a blob or a long text
    shown: str
    count: int
    class_name: str | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Bin:
    """Integers from `low` to `high`. A float that equals `high` is in the next bin, if there is one."""

    low: float
    high: float
    count: int


@dataclass(frozen=True, kw_only=True, slots=True)
class FeatureStats:
    """The values that one feature or formula has of one type. For bytes, all that is measured is their sizes."""

    name: str
    is_list: bool
    type: str | None
    dtype: str | None  # of the arrays that bytes values hold, whose elements are then the values
    contents: list[Content]  # what bytes values hold
    description: Description | None  # what features.json or the user says that the feature holds
    values: int
    missing: int  # records without a value of any type; for a feature list, records without a step
    min: float | None  # from here to `histogram`, NaN and the infinities are left out
    max: float | None
    mean: float | None
    std: float | None
    quantiles: dict[int, float]  # by percent: the least value that so many do not exceed
    quantile_error: float  # how far from the truth one of them can be
    histogram: list[Bin]
    is_rounded: bool  # there were too many different values to keep, so one near an edge may be in the wrong bin
    not_finite: dict[str, int]
    distinct: int | None  # None if there are too many to count
    top: list[ValueCount]
    undercount: int  # how much too low a count in `top` can be; a value that is this rare can be overlooked


@dataclass(frozen=True, kw_only=True, slots=True)
class Group:
    """The records that have one value of `by`. With `shown` None, those that have none."""

    value: int | float | str | None
    shown: str | None
    records: int
    features: list[FeatureStats]


@dataclass(frozen=True, kw_only=True)
class Statistics:
    records: int
    features: list[FeatureStats]  # of all records
    by: str | None = None
    groups: list[Group] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
