"""The head command."""

import math
from typing import Annotated, Any

import typer

from tfredit.cli import options
from tfredit.cli.options import As, Inputs, MessageFlags, TableFlags, Where, option, option_groups
from tfredit.cli.terminal import print_json_lines, print_lines
from tfredit.cli.words import inputs_from
from tfredit.inspect.head import DEFAULT_LIMIT, FirstRecords
from tfredit.records.content import as_text
from tfredit.records.descriptions import PLAIN
from tfredit.records.values import format_float


@option_groups
def head_command(
    context: typer.Context,
    table: TableFlags,
    messages: MessageFlags,
    inputs: Inputs = None,
    where: Where = None,
    limit: Annotated[
        int, option("--limit", "-n", metavar="N", min=0, help=f"How many records. By default, {DEFAULT_LIMIT}.")
    ] = DEFAULT_LIMIT,
    columns: Annotated[
        list[str] | None, option("--columns", metavar="NAMES", help="Only these features, as in label,'image/*'.")
    ] = None,
    as_: As = None,
    json: Annotated[bool, option("--json", help="Print JSON Lines: each feature is a list, each blob base64.")] = False,
) -> None:
    """Show the first records.

    Examples:

      tfredit head a.tfrecord
      tfredit head --columns filename,label a.tfrecord
      tfredit head --where label=3 --limit 100 --json a.tfrecord | jq -r '.filename[0]'
    """
    names = options.parse_names(columns)
    first = FirstRecords(
        messages.of(inputs_from(inputs, context.obj)), limit, table.condition(where), names, options.parse_as(as_)
    )
    if json:
        print_json_lines(
            {name: _for_json(values, record._descriptions.get(name, PLAIN).is_wide) for name, values in record.items()}
            for record in first
        )
    else:
        print_lines(line for record in first for line in record.lines())


def _for_json(value: Any, is_wide: bool) -> object:
    if isinstance(value, list):
        return [_for_json(item, is_wide) for item in value]
    if isinstance(value, float):
        return str(value) if not math.isfinite(value) else value if is_wide else float(format_float(value))
    if isinstance(value, bytes):
        import base64

        text = as_text(value)
        return {"base64": base64.b64encode(value).decode()} if text is None else text
    return value
