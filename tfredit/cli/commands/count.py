"""The count command."""

from typing import Annotated

import typer

from tfredit.cli.options import (
    As,
    Cluster,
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
from tfredit.cli.terminal import print_json, print_lines, progress_bar
from tfredit.cli.words import inputs_from
from tfredit.inspect.count import count_per_file


@option_groups
def count_command(
    context: typer.Context,
    table: TableFlags,
    messages: MessageFlags,
    inputs: Inputs = None,
    where: Where = None,
    as_: As = None,
    per_file: Annotated[bool, option("--per-file", help="Print a count for each file.")] = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
    json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Print the number of records, with every checksum checked.

    Example:

      tfredit count --where label=3 data/
    """
    paths = messages.of(inputs_from(inputs, context.obj))
    with progress_bar(quiet) as progress:
        counts = count_per_file(
            paths, where=table.condition(where), as_=parse_as(as_), jobs=jobs, cluster=cluster, progress=progress
        )
    if json:
        print_json({"count": sum(counts.values()), "files": counts})
    elif per_file:
        width = len(str(max(counts.values())))
        print_lines(f"{count:<{width}} {path}" for path, count in counts.items())
    else:
        print_lines([str(sum(counts.values()))])
