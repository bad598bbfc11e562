"""The stats command."""

from collections.abc import Iterator
from typing import Annotated

import typer

from tfredit.cli.options import Cluster, Inputs, Jobs, Json, Quiet, TableFlags, Where, option, option_groups
from tfredit.cli.terminal import Line, aligned, print_json, print_lines, progress_bar
from tfredit.cli.words import inputs_from
from tfredit.errors import plural
from tfredit.inspect.stats.survey import DEFAULT_TOP, DEFAULT_TOP_OF_CHOSEN, FeatureStats, Stats, stats
from tfredit.records.display import format_size
from tfredit.records.names import split_names

_BAR_WIDTH = 30


@option_groups
def stats_command(
    context: typer.Context,
    table: TableFlags,
    inputs: Inputs = None,
    of: Annotated[
        list[str] | None, option("--of", metavar="NAMES", help="Only these features, as in label,'image/*'.")
    ] = None,
    where: Where = None,
    top: Annotated[
        int | None,
        option(
            "--top",
            metavar="N",
            min=0,
            help=f"How many values to list. By default, {DEFAULT_TOP}; with --of, {DEFAULT_TOP_OF_CHOSEN}.",
        ),
    ] = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Show each feature's range and its commonest values.

    Example:

      tfredit stats --of label data/
    """
    paths, names = inputs_from(inputs, context.obj), [name for word in of or () for name in split_names(word)]
    with progress_bar(quiet) as progress:
        found = stats(
            paths, of=names, where=table.condition(where), top=top, jobs=jobs, cluster=cluster, progress=progress
        )
    if json:
        print_json(found.to_dict())
    else:
        print_lines(_stats_lines(found, is_chosen=bool(names or top)))


def _stats_lines(found: Stats, is_chosen: bool) -> Iterator[Line]:
    yield plural(found.records, "record")
    for feature in found.features:
        yield ""
        yield [(feature.name, "bold cyan"), f"  {', '.join(_counts(feature))}"]
        if feature.min is not None and feature.max is not None:
            yield f"  {_range(feature, feature.min, feature.max)}"
        if is_chosen or feature.distinct != feature.values:
            yield from _bars(feature)


def _counts(feature: FeatureStats) -> Iterator[str]:
    yield (feature.type or "no type") + (" feature list" if feature.is_list else "")
    yield plural(feature.values, "value")
    if feature.values > 1:
        is_unique = feature.distinct == feature.values
        many = "too many distinct to count"
        yield many if feature.distinct is None else "all distinct" if is_unique else f"{feature.distinct:,} distinct"
    yield from (f"{count:,} {name}" for name, count in feature.not_finite.items())
    if feature.missing:
        yield f"missing in {plural(feature.missing, 'record')}"


def _range(feature: FeatureStats, low: float, high: float) -> str:
    if feature.type == "bytes":
        return f"size {format_size(low)}" + ("" if low == high else f" to {format_size(high)}")
    return f"min {low}, max {high}, mean {feature.mean:.6g}, std {feature.std:.6g}"


def _bars(feature: FeatureStats) -> Iterator[Line]:
    top = feature.top
    if not top:
        return
    if feature.type != "bytes" and len(top) == feature.distinct:
        top = sorted(top, key=lambda each: each.value or 0)
    most, sign = feature.top[0].count, "≥" if feature.undercount else ""
    width = len(f"{sign}{most:,}")
    rows = [(each.shown, f"{sign}{each.count:,}".rjust(width), f"{each.count / feature.values:6.1%}") for each in top]
    for cells, each in zip(aligned(rows), top, strict=True):
        yield ["  ", *cells, "  ", ("█" * round(_BAR_WIDTH * each.count / most) or "▏", "green")]
    if feature.undercount:
        yield f"  inexact: each count may be up to {feature.undercount:,} too low"
    elif others := (feature.distinct or 0) - len(feature.not_finite) - len(top):
        yield f"  and {others:,} more; --top lists them"
