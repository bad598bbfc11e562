"""Statistics as lines of text, with bars."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from tfredit.errors import plural
from tfredit.inspect.contents import spell_contents
from tfredit.inspect.stats.result import FeatureStats, Group, Statistics
from tfredit.records.display import format_size
from tfredit.records.lines import Line, aligned

_BAR_WIDTH = 30
_HEIGHTS = " ▁▂▃▄▅▆▇█"
_PERCENTS_SHOWN = (1, 25, 50, 75, 99)
_COMMONEST_IN_A_GROUP = 3
_MAX_WITHOUT_HISTOGRAM = 10  # different values


def stats_lines(found: Statistics, lists_unique_values: bool) -> Iterator[Line]:
    yield plural(found.records, "record")
    if found.by is not None and found.groups:
        yield from ("", *_group_sizes(found))
    in_groups = defaultdict(list)
    for group in found.groups:
        for feature in group.features:
            in_groups[_identity(feature)].append((group, feature))
    for feature in found.features:
        if feature.name == found.by and not _groups_overlap(found):  # The sizes of the groups say it all.
            continue
        yield ""
        yield [(feature.name, "bold cyan"), f"  {', '.join(_counts(feature))}"]
        if feature.type == "bytes" and feature.contents:
            yield f"  {spell_contents(feature.contents, feature.description, is_bytes=True)}"
        yield from _measures(feature)
        if found.by is not None:
            yield from _by_group(found.by, feature, in_groups[_identity(feature)])
        elif lists_unique_values or feature.distinct != feature.values:
            yield from _bars(feature)


def _identity(feature: FeatureStats) -> tuple[object, ...]:
    return feature.name, feature.is_list, feature.type, feature.dtype


def _is_numbers(feature: FeatureStats) -> bool:
    return feature.type != "bytes" or feature.dtype is not None


def _is_classes(feature: FeatureStats) -> bool:
    description = feature.description
    return description is not None and (description.form == "class" or description.dtype == "bool")


def _counts(feature: FeatureStats) -> Iterator[str]:
    yield (feature.dtype or feature.type or "no type") + (" feature list" if feature.is_list else "")
    description = feature.description
    if feature.type != "bytes" and description and (described := spell_contents((), description, is_bytes=False)):
        yield described.partition(":")[0]
    yield plural(feature.values, "value")
    if feature.values > 1:
        is_unique = feature.distinct == feature.values
        many = "too many distinct to count"
        yield many if feature.distinct is None else "all distinct" if is_unique else f"{feature.distinct:,} distinct"
    yield from (f"{count:,} {name}" for name, count in feature.not_finite.items())
    if feature.missing:
        yield f"missing in {plural(feature.missing, 'record')}"


def _measures(feature: FeatureStats) -> Iterator[Line]:
    low, high = feature.min, feature.max
    if low is None or high is None:
        return
    if not _is_numbers(feature):
        yield f"  size {format_size(low)}" + ("" if low == high else f" to {format_size(high)}")
        return
    yield f"  min {low}, max {high}, mean {feature.mean:.6g}, std {feature.std:.6g}"
    if _is_classes(feature) or (feature.distinct is not None and feature.distinct <= 2):
        return
    quantiles = (f"{'median' if at == 50 else f'{at}%'} {feature.quantiles[at]}" for at in _PERCENTS_SHOWN)
    margin = f" (each within {_rounded_up(feature.quantile_error)})" if feature.quantile_error else ""
    yield f"  {', '.join(quantiles)}{margin}"
    if feature.distinct is None or feature.distinct > _MAX_WITHOUT_HISTOGRAM:
        most = max(each.count for each in feature.histogram)
        heights = (_HEIGHTS[math.ceil(8 * each.count / most)] for each in feature.histogram)
        yield [f"  {low} |", ("".join(heights), "green"), f"| {high}"]


def _rounded_up(number: float) -> str:
    from decimal import ROUND_UP, Context

    return f"{float(Context(1, ROUND_UP).create_decimal(number)):g}"


def _bars(feature: FeatureStats) -> Iterator[Line]:
    top = feature.top
    if not top or (_is_numbers(feature) and len(top) < feature.values == feature.distinct):
        return
    if _is_numbers(feature) and len(top) == feature.distinct:
        top = sorted(top, key=lambda each: each.value or 0)
    yield from _chart([(each.shown, each.count) for each in top], feature.values, "≥" if feature.undercount else "")
    if feature.undercount:
        yield f"  inexact: each count may be up to {feature.undercount:,} too low"
    elif others := (feature.distinct or 0) - len(feature.not_finite) - len(top):
        yield f"  and {others:,} more; --top lists them"


def _chart(counts: Sequence[tuple[str, int]], total: int, sign: str = "") -> Iterator[Line]:
    most = max(count for _, count in counts)
    width = len(f"{sign}{most:,}")
    rows = [(shown, f"{sign}{count:,}".rjust(width), f"{count / total:6.1%}") for shown, count in counts]
    for cells, (_, count) in zip(aligned(rows), counts, strict=True):
        yield ["  ", *cells, "  ", ("█" * round(_BAR_WIDTH * count / most) or "▏", "green")]


def _groups_overlap(found: Statistics) -> bool:
    return sum(group.records for group in found.groups) > found.records


def _group_sizes(found: Statistics) -> Iterator[Line]:
    remark = "; a record with several values is in the group of each" if _groups_overlap(found) else ""
    yield [(f"by {found.by}", "bold cyan"), f"  {plural(len(found.groups), 'group')}{remark}"]
    yield from _chart([(_label(group), group.records) for group in found.groups], found.records)


def _by_group(by: str, whole: FeatureStats, parts: Sequence[tuple[Group, FeatureStats]]) -> Iterator[Line]:
    is_measured = _is_numbers(whole) and not _is_classes(whole)
    if whole.values:
        headings = ("min", "median", "max", "mean", "std") if is_measured else ("distinct", "commonest")
        cells = _figures if is_measured else _commonest
        rows = [(_label(group), f"{each.values:,}", *cells(each)) for group, each in parts]
        header, *lines = aligned([(by, "values", *headings), *rows])
        yield ["  ", ("".join(header), "bold")]
        yield from (f"  {''.join(line)}".rstrip() for line in lines)


def _figures(feature: FeatureStats) -> tuple[str, ...]:
    if feature.min is None:
        return ("",) * 5
    median = f"{'≈' if feature.quantile_error else ''}{feature.quantiles[50]}"
    return str(feature.min), median, str(feature.max), f"{feature.mean:.6g}", f"{feature.std:.6g}"


def _commonest(feature: FeatureStats) -> tuple[str, ...]:
    sign, is_unique = "≥" if feature.undercount else "", feature.distinct == feature.values > 1
    top = [] if is_unique else feature.top[:_COMMONEST_IN_A_GROUP]
    shares = ", ".join(f"{each.shown} {sign}{each.count / feature.values:.0%}" for each in top)
    return "many" if feature.distinct is None else f"{feature.distinct:,}", shares


def _label(group: Group) -> str:
    return "(missing)" if group.shown is None else group.shown
