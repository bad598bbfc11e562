"""stats: each feature's range and its commonest values."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, Self

from tfredit.errors import Error, did_you_mean
from tfredit.inspect.stats.totals import LongValue, Totals
from tfredit.inspect.summary import Batch, Summary, check_feature_count, count_lengths, summarise, value_runs
from tfredit.kernel.types import LISTS, STEPS
from tfredit.ops.where import WhereLike
from tfredit.records.content import as_text
from tfredit.records.display import show_value
from tfredit.records.names import Names
from tfredit.records.values import format_float
from tfredit.storage.discovery.datasets import Inputs, find_dataset
from tfredit.storage.progress import Progress

# How many different values are counted exactly: of one feature, and of all together.
MAX_DISTINCT = 100_000
MAX_DISTINCT_IN_ALL = 250_000

DEFAULT_TOP, DEFAULT_TOP_OF_CHOSEN = 10, 50


@dataclass(frozen=True, kw_only=True)
class ValueCount:
    value: int | float | str | None  # None for a blob or a long text
    shown: str
    count: int


@dataclass(frozen=True, kw_only=True)
class FeatureStats:
    """The values that one feature has of one type. For bytes, the range, mean and deviation are of the sizes."""

    name: str
    is_list: bool
    type: str | None
    values: int
    missing: int  # records without a value of any type; for a feature list, records without a step
    min: float | None  # these four leave out NaN and the infinities
    max: float | None
    mean: float | None
    std: float | None
    not_finite: dict[str, int]
    distinct: int | None  # None if there are too many to count
    top: list[ValueCount]
    undercount: int  # how much too low a count in `top` can be; a value that is this rare can be overlooked


@dataclass(frozen=True, kw_only=True)
class Stats:
    records: int
    features: list[FeatureStats]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def stats(
    inputs: Inputs,
    *,
    of: str | Iterable[str] | None = None,
    where: WhereLike = None,
    top: int | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> Stats:
    """The statistics of the features `of`, by default all, each with its `top` commonest values."""
    names = Names(of) if of else None
    if top is None:
        top = DEFAULT_TOP_OF_CHOSEN if names else DEFAULT_TOP
    if not isinstance(top, int) or top < 0:
        raise Error(f"top must be 0 or more, not {top!r}")
    seen = summarise(partial(_Seen, names), find_dataset(inputs).shards, where, jobs, progress, cluster)
    for pattern in names.patterns if names and seen.records else ():
        if all(pattern.match(name) is None for _, name in seen.present):
            raise Error(
                f"no {'picked ' if where else ''}record has a feature {pattern.text!r}",
                hint=did_you_mean(pattern.text, seen.others) or "`tfredit schema` lists the features.",
            )
    features = [
        _describe(section, name, seen.records - present, totals, top)
        for (section, name), present in sorted(seen.present.items())
        for totals in seen.totals_of(section, name) or [Totals("")]
    ]
    return Stats(records=seen.records, features=features)


class _Seen(Summary):
    def __init__(self, names: Names | None) -> None:
        super().__init__()
        self.names = names
        self.others: set[str] = set()  # some of the features that were not asked for, to explain a slip
        self.present: Counter[tuple[int, str]] = Counter()
        self.totals: dict[tuple[int, str, str], Totals] = {}

    def add(self, batch: Batch) -> None:
        super().add(batch)
        for column in batch.columns:
            section, name, kind = column[:3]
            if self.names and name not in self.names:
                self._note_others([name])
                continue
            if section != LISTS or kind == STEPS:
                self.present[section, name] += len(column.rows) - count_lengths(column)[0]
            if kind and kind != STEPS:
                totals = self._totals((section, name, kind))
                for values in value_runs(column):
                    totals.add(values)
                    totals.trim(self._capacity())
        self._keep_bounded()

    def merge(self, other: Self) -> None:
        super().merge(other)
        self._note_others(sorted(other.others))
        self.present.update(other.present)
        for key, totals in other.totals.items():
            self._totals(key).merge(totals)
        self._keep_bounded()

    def totals_of(self, section: int, name: str) -> list[Totals]:
        keys = ((section, name, kind) for kind in ("int64", "float", "bytes"))
        return [self.totals[key] for key in keys if key in self.totals]

    def _totals(self, key: tuple[int, str, str]) -> Totals:
        return self.totals.get(key) or self.totals.setdefault(key, Totals(key[2]))

    def _note_others(self, names: list[str]) -> None:
        self.others.update(names[: max(0, 1000 - len(self.others))])

    def _capacity(self) -> int:
        return min(MAX_DISTINCT, MAX_DISTINCT_IN_ALL // max(1, len(self.totals)))

    def _keep_bounded(self) -> None:
        check_feature_count(len(self.present), "Choose some with --of.")
        capacity = self._capacity()
        for totals in self.totals.values():
            totals.trim(capacity)


def _describe(section: int, name: str, missing: int, totals: Totals, top: int) -> FeatureStats:
    moments, counts = totals.moments, totals.counts
    commonest = heapq.nsmallest(top, (counts or {}).items(), key=_commonest_then_lowest)
    return FeatureStats(
        name=name,
        is_list=section == LISTS,
        type=totals.kind or None,
        values=moments.count + totals.not_finite.total(),
        missing=missing,
        min=_plain_number(moments.lowest) if moments.count else None,
        max=_plain_number(moments.highest) if moments.count else None,
        mean=moments.mean if moments.count else None,
        std=moments.deviation if moments.count else None,
        not_finite=dict(sorted(totals.not_finite.items())),
        distinct=None if counts is None or totals.undercount else len(counts) + len(totals.not_finite),
        # A count within the margin of error says nothing about which values are the common ones.
        top=[_value_count(value, count) for value, count in commonest if count > totals.undercount],
        undercount=totals.undercount,
    )


def _commonest_then_lowest(item: tuple[Any, int]) -> tuple[Any, ...]:
    value, count = item
    return -count, isinstance(value, LongValue), value


def _value_count(value: Any, count: int) -> ValueCount:
    if isinstance(value, LongValue):
        return ValueCount(value=None, shown=value.shown, count=count)
    plain = as_text(value) if isinstance(value, bytes) else _plain_number(value)
    return ValueCount(value=plain, shown=show_value(value, digest=True), count=count)


def _plain_number(number: float) -> float:
    """0.1 rather than the 0.10000000149 that a float32 widens to."""
    return float(format_float(number)) if isinstance(number, float) else number
