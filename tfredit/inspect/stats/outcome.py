"""From running totals to the figures that `stats` reports."""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from tfredit.inspect.contents import ContentCounts
from tfredit.inspect.stats.blobs import Blobs
from tfredit.inspect.stats.numbers import Numbers
from tfredit.inspect.stats.result import Bin, FeatureStats, Group, ValueCount
from tfredit.inspect.stats.tally import EVERYONE, FORMULAS, WITHOUT_VALUE, GroupKey, Key, Request, StatsTally
from tfredit.kernel.types import LISTS
from tfredit.records.content import as_text
from tfredit.records.descriptions import Description
from tfredit.records.display import class_name, show_number, show_value
from tfredit.records.values import to_float32

PERCENTS = (1, 5, 25, 50, 75, 95, 99)
BINS = 20

_KINDS = ["int64", "float", "bytes", "none"]


def features_and_groups(tally: StatsTally, request: Request, top: int) -> tuple[list[FeatureStats], list[Group]]:
    tally.settle()
    keys, misfits = defaultdict(list), tally.misfits()
    for key in sorted(tally.totals, key=lambda key: (_KINDS.index(key.kind), key.dtype or "~")):
        keys[key[:3]].append(key)
    features: defaultdict[GroupKey, list[FeatureStats]] = defaultdict(list)
    for place in sorted(tally.present, key=lambda place: place[1:]):
        missing = tally.sizes[place[0]] - tally.present[place]
        description = None if place[1] == FORMULAS or place[2] in misfits else request.descriptions.get(place[2])
        for key in keys[place] or [Key(*place, "")]:
            features[place[0]].append(_feature(tally, key, missing, description, top))
    groups = []
    for group in sorted(tally.sizes.keys() - {EVERYONE}, key=_rising):
        assert request.by
        named = next((request.descriptions.get(name) for name in request.by.reads if request.by.is_copy), None)
        value = math.nan if group[1] is None else group[1]
        dtype = "bool" if named and named.dtype == "bool" and value in (0, 1) else None
        label = _value_count(value, 0, dtype if request.by.is_copy else "float64", named)
        groups.append(
            Group(
                value=label.value if value == value and value not in (math.inf, -math.inf) else None,
                shown=None if group == WITHOUT_VALUE else label.shown,
                records=tally.sizes[group],
                features=features[group],
            )
        )
    return features[EVERYONE], groups


def _rising(group: GroupKey) -> tuple[Any, ...]:
    return _KINDS.index(group[0]), group[1] is None, group[1]


def _feature(tally: StatsTally, key: Key, missing: int, description: Description | None, top: int) -> FeatureStats:
    totals = tally.totals.get(key) or Numbers()
    numbers = totals.sizes if isinstance(totals, Blobs) else totals
    moments, frequent = numbers.moments, totals.frequent
    is_bool = description and description.dtype == "bool" and {moments.lowest, moments.highest} <= {0, 1}
    dtype = key.dtype or ("float64" if key.section == FORMULAS else "bool" if is_bool and key.kind == "int64" else None)
    estimates = dict(zip(PERCENTS, _quantiles(numbers, dtype), strict=True)) if moments.size else {}
    is_counted = frequent is not None and not frequent.undercount
    return FeatureStats(
        name=key.name,
        is_list=key.section == LISTS,
        type=key.kind or None,
        dtype=key.dtype or None,
        contents=tally.contents.get(key, ContentCounts()).commonest_first(),
        description=description,
        values=moments.size + sum(numbers.not_finite.values()),
        missing=missing,
        min=_plain(moments.lowest, dtype) if moments.size else None,
        max=_plain(moments.highest, dtype) if moments.size else None,
        mean=moments.mean if moments.size else None,
        std=moments.deviation if moments.size else None,
        quantiles={percent: _plain(value, dtype) for percent, (value, _) in estimates.items()},
        quantile_error=max((error for _, error in estimates.values()), default=0),
        histogram=_histogram(numbers) if moments.size else [],
        is_rounded=numbers.distribution.dropped > 0,
        not_finite=dict(sorted(numbers.not_finite.items())),
        distinct=len(frequent.counts.values) + len(numbers.not_finite) if frequent and is_counted else None,
        top=[_value_count(value, count, dtype, description) for value, count in _commonest(totals, top)],
        undercount=frequent.undercount if frequent else 0,
    )


def _commonest(totals: Numbers | Blobs, top: int) -> list[tuple[Any, int]]:
    """Among equally common values, the lowest come first."""
    if totals.frequent is None:
        return []
    counts = totals.frequent.standing_out()
    if isinstance(totals, Numbers):
        values, times = counts.only((-counts.times).argsort(kind="stable")[:top])
        return list(zip(values.tolist(), times.tolist(), strict=True))
    pairs = zip(map(totals.examples.__getitem__, counts.values.tolist()), counts.times.tolist(), strict=True)
    return heapq.nsmallest(top, pairs, key=lambda pair: (-pair[1], isinstance(pair[0], str), pair[0]))


def _value_count(value: Any, count: int, dtype: str | None, description: Description | None) -> ValueCount:
    if isinstance(value, str):
        return ValueCount(value=None, shown=value, count=count)
    if isinstance(value, bytes):
        return ValueCount(value=as_text(value), shown=show_value(value, digest=True), count=count)
    name = class_name(value, description)
    shown = show_value(value, description=description) if name else show_number(value, dtype)
    return ValueCount(value=_plain(value, dtype), shown=shown, count=count, class_name=name)


def _quantiles(numbers: Numbers, dtype: str | None) -> Iterator[tuple[float, float]]:
    """Each with its greatest error. A rounded one has no more digits than are known."""
    lowest, highest = numbers.moments.lowest, numbers.moments.highest
    for low, high in numbers.distribution.quantile_bounds(PERCENTS):
        if isinstance(lowest, int) and isinstance(low, float):
            slack = int(math.ulp(min(max(-low, high), 2.0**64)) / 2)  # The integers were rounded to floats.
            low, high = math.ceil(max(low, lowest)) - slack, math.floor(min(high, highest)) + slack
        low, high = max(low, lowest), min(high, highest)
        fit = int if isinstance(low, int) else float if dtype == "float64" else to_float32
        rounded = (float(f"{low / 2 + high / 2:.{digits}g}") for digits in range(1, 16 if low < high else 0))
        candidates = (fit(each) for each in rounded if low <= each <= high)
        value = next((each for each in candidates if low <= each <= high), min(low, high, key=abs))
        yield value, max(value - low, high - value)


def _histogram(numbers: Numbers) -> list[Bin]:
    lowest, highest = numbers.moments.lowest, numbers.moments.highest
    starts: list[float]
    if isinstance(lowest, int) and isinstance(highest, int):
        starts = list(range(lowest, highest + 1, (highest - lowest) // BINS + 1))
        ends = [*(start - 1 for start in starts[1:]), highest]
    else:
        edges = (lowest * (1 - at / BINS) + highest * (at / BINS) for at in range(1, BINS))
        starts = [lowest, *sorted({edge for edge in edges if lowest < edge < highest})]
        ends = [*starts[1:], highest]
    counts = numbers.distribution.between(starts[1:])
    return [Bin(low=low, high=high, count=count) for low, high, count in zip(starts, ends, counts, strict=True)]


def _plain(number: float, dtype: str | None) -> float:
    """0.1 rather than the 0.10000000149 that a float32 widens to."""
    return float(show_number(number, dtype)) if isinstance(number, float) else number
