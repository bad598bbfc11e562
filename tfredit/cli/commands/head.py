"""The head command."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Any

import typer

from tfredit.cli.options import Inputs, TableFlags, Where, option, option_groups
from tfredit.cli.terminal import Line, print_json_lines, print_lines
from tfredit.cli.words import inputs_from
from tfredit.engine.scan import read
from tfredit.errors import describe_place
from tfredit.records.content import as_text
from tfredit.records.display import show_entry
from tfredit.records.record import Record
from tfredit.records.values import format_float


@option_groups
def head_command(
    context: typer.Context,
    table: TableFlags,
    inputs: Inputs = None,
    where: Where = None,
    limit: Annotated[int, option("--limit", "-n", metavar="N", min=0, help="How many records. By default, 5.")] = 5,
    json: Annotated[bool, option("--json", help="Print JSON Lines: each feature is a list, each blob base64.")] = False,
) -> None:
    """Show the first records.

    Examples:

      tfredit head a.tfrecord
      tfredit head --where label=3 --limit 100 --json a.tfrecord | jq -r '.filename[0]'
    """
    records = islice(read(inputs_from(inputs, context.obj), where=table.condition(where)), limit)
    if json:
        print_json_lines({name: _for_json(values) for name, values in record.items()} for record in records)
    else:
        print_lines(line for record in records for line in _lines(record))


def _lines(record: Record) -> Iterator[Line]:
    yield [(describe_place(record.path, record.position), "bold")]
    for _, name, entry in record._draft.entries():
        yield ["  ", (name, "cyan"), f": {show_entry(entry)}"]


def _for_json(value: Any) -> object:
    if isinstance(value, list):
        return [_for_json(item) for item in value]
    if isinstance(value, float):
        return float(format_float(value)) if math.isfinite(value) else str(value)
    if isinstance(value, bytes):
        import base64

        text = as_text(value)
        return {"base64": base64.b64encode(value).decode()} if text is None else text
    return value
