"""The commands that describe a whole dataset: schema, stats and view."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from tfredit.cli.options import Cluster, Force, Inputs, Jobs, Json, Quiet, TableFlags, Where, option, option_groups
from tfredit.cli.terminal import Line, print_json, print_lines, progress_bar, tell, warn
from tfredit.cli.words import inputs_from
from tfredit.errors import Error, plural
from tfredit.inspect.schema.survey import FeatureSchema, Schema, schema
from tfredit.inspect.stats.survey import DEFAULT_TOP, DEFAULT_TOP_OF_CHOSEN, FeatureStats, Stats, stats
from tfredit.inspect.view.page import DEFAULT_LIMIT, view
from tfredit.records.display import escape, format_size
from tfredit.records.names import split_names

_BAR_WIDTH = 30
_MAX_PADDING = 44


@option_groups
def schema_command(
    context: typer.Context,
    table: TableFlags,
    inputs: Inputs = None,
    where: Where = None,
    limit: Annotated[
        int | None, option("--limit", "-n", metavar="N", min=1, help="Look only at the first N records.")
    ] = None,
    code: Annotated[bool, option("--code", help="Print TensorFlow code that parses the records.")] = False,
    jobs: Jobs = None,
    json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Show each feature's type, lengths, presence and content.

    Examples:

      tfredit schema data/
      tfredit schema --code data/ > parser.py
    """
    if code and json:
        raise Error("--code and --json are two kinds of output", hint="Give one of them.")
    paths = inputs_from(inputs, context.obj)
    with progress_bar(quiet) as progress:
        found = schema(paths, where=table.condition(where), limit=limit, jobs=jobs, progress=progress)
    if json:
        print_json(found.to_dict())
    else:
        print_lines(found.code().splitlines() if code else _schema_lines(found))
        warn(*(f"cannot parse {each.name!r}: {each.problem}" for each in found.features if each.problem))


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


@option_groups
def view_command(
    context: typer.Context,
    table: TableFlags,
    inputs: Inputs = None,
    output: Annotated[
        str | None, option("--output", "-o", metavar="PAGE", help="The HTML file; - for standard output.")
    ] = None,
    where: Where = None,
    limit: Annotated[
        int, option("--limit", "-n", metavar="N", min=1, help=f"How many records. By default, {DEFAULT_LIMIT}.")
    ] = DEFAULT_LIMIT,
    shape: Annotated[
        str | None, option("--shape", metavar="WxH[xC]", help="Show raw pixels of this width, height and channels.")
    ] = None,
    label_map: Annotated[str | None, option("--label-map", metavar="FILE", help="Name class ids by this map.")] = None,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Write one self-contained web page with a card for each record: its picture, boxes and values.

    Examples:

      tfredit view --where label=3 data/ -o page.html
      tfredit view --shape 28x28 mnist.tfrecord -o page.html
    """
    paths = inputs_from(inputs, context.obj, [] if output else ["-o", "page.html"])
    if not output:
        raise Error("the page needs a name", hint="Add -o page.html.")
    with progress_bar(quiet) as progress:
        page = view(
            paths,
            output,
            where=table.condition(where),
            limit=limit,
            shape=shape,
            label_map=label_map,
            force=force,
            progress=progress,
        )
    if not quiet:
        shown = plural(page.records, "record")
        shown = f"the first {shown}; --limit shows more" if page.has_more else shown
        tell(f"{'The page' if output == '-' else output} shows {shown}.")


def _schema_lines(found: Schema) -> Iterator[Line]:
    compressions = sorted(set(found.compressions.values()))
    files = f" in {plural(len(found.compressions), 'file')}" if len(found.compressions) > 1 else ""
    compressed = f" ({', '.join(compressions)})" if set(compressions) - {"none"} else ""
    partial = "; the others were left out, and may differ" if found.is_partial else ""
    yield f"{plural(found.records, 'record')}{files}{compressed}{partial}"
    rows = [(each.name, _types(each), _lengths(each), _presence(each), _content(each)) for each in found.features]
    if rows:
        header, *lines = _aligned([("feature", "type", "length", "present", "content"), *rows])
        yield [("".join(header), "bold")]
        for name, *rest in lines:
            yield [(name, "cyan"), "".join(rest)]


def _types(feature: FeatureSchema) -> str:
    return _shares(feature.types) or "no type"


def _lengths(feature: FeatureSchema) -> str:
    length = _span(feature.min_length, feature.max_length)
    return f"{_span(feature.min_steps, feature.max_steps)} steps × {length}" if feature.is_list else length


def _presence(feature: FeatureSchema) -> str:
    gaps = {"no key": feature.no_key, "no type": feature.no_type, "empty list": feature.empty_list}
    listed = ", ".join(f"{gap} {count:,}" for gap, count in gaps.items() if count)
    present = plural(feature.present, "step") if feature.is_list else f"{feature.present:,}"
    return f"{present} ({listed})" if listed else "all" if feature.present else present


def _content(feature: FeatureSchema) -> str:
    return _shares(feature.content)


def _shares(counts: dict[str, int]) -> str:
    return ", ".join(name if len(counts) == 1 else f"{name} {count:,}" for name, count in counts.items())


def _span(low: int | None, high: int | None) -> str:
    return "0" if low is None else f"{low:,}" if low == high else f"{low:,}–{high:,}"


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
    for cells, each in zip(_aligned(rows), top, strict=True):
        yield ["  ", *cells, "  ", ("█" * round(_BAR_WIDTH * each.count / most) or "▏", "green")]
    if feature.undercount:
        yield f"  inexact: each count may be up to {feature.undercount:,} too low"
    elif others := (feature.distinct or 0) - len(feature.not_finite) - len(top):
        yield f"  and {others:,} more; --top lists them"


def _aligned(rows: Sequence[Sequence[str]]) -> list[list[str]]:
    """The cells, padded into columns. A very long one does not widen its column."""
    from rich.cells import cell_len

    rows = [[escape(cell) for cell in row] for row in rows]
    widths = [min(max(map(cell_len, column)), _MAX_PADDING) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        *cells, last = row if row[-1] else row[:-1]
        padded = (cell + " " * max(0, width - cell_len(cell)) for cell, width in zip(cells, widths, strict=False))
        lines.append([*(f"{cell}  " for cell in padded), last])
    return lines
