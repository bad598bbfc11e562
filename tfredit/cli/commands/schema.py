"""The schema command."""

from typing import Annotated

import typer

from tfredit.cli.options import (
    As,
    Inputs,
    Jobs,
    Json,
    MessageFlags,
    Quiet,
    TableFlags,
    Where,
    option,
    option_groups,
    parse_as,
)
from tfredit.cli.terminal import print_json, print_lines, progress_bar, warn
from tfredit.cli.words import inputs_from
from tfredit.errors import Error
from tfredit.inspect.schema.survey import schema


@option_groups
def schema_command(
    context: typer.Context,
    table: TableFlags,
    messages: MessageFlags,
    inputs: Inputs = None,
    where: Where = None,
    limit: Annotated[
        int | None, option("--limit", "-n", metavar="N", min=1, help="Look only at the first N records.")
    ] = None,
    code: Annotated[bool, option("--code", help="Print TensorFlow code that parses the records.")] = False,
    as_: As = None,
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
    paths = messages.of(inputs_from(inputs, context.obj))
    with progress_bar(quiet) as progress:
        found = schema(
            paths, where=table.condition(where), limit=limit, as_=parse_as(as_), jobs=jobs, progress=progress
        )
    if json:
        print_json(found.to_dict())
    else:
        print_lines(found.code().splitlines() if code else found.lines())
        warn(*found.warnings)
