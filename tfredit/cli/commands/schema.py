"""The schema command."""

from collections.abc import Iterator
from typing import Annotated

import typer

from tfredit.cli.options import Inputs, Jobs, Json, Quiet, TableFlags, Where, option, option_groups
from tfredit.cli.terminal import Line, aligned, print_json, print_lines, progress_bar, warn
from tfredit.cli.words import inputs_from
from tfredit.errors import Error, plural
from tfredit.inspect.schema.description import FeatureSchema
from tfredit.inspect.schema.survey import Schema, schema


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


def _schema_lines(found: Schema) -> Iterator[Line]:
    compressions = sorted(set(found.compressions.values()))
    files = f" in {plural(len(found.compressions), 'file')}" if len(found.compressions) > 1 else ""
    compressed = f" ({', '.join(compressions)})" if set(compressions) - {"none"} else ""
    partial = "; the others were left out, and may differ" if found.is_partial else ""
    yield f"{plural(found.records, 'record')}{files}{compressed}{partial}"
    rows = [(each.name, _types(each), _lengths(each), _presence(each), _content(each)) for each in found.features]
    if rows:
        header, *lines = aligned([("feature", "type", "length", "present", "content"), *rows])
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
