"""The stats command."""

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
from tfredit.cli.terminal import print_json, print_lines, progress_bar, warn
from tfredit.cli.words import inputs_from
from tfredit.inspect.stats.subjects import split_subjects
from tfredit.inspect.stats.survey import DEFAULT_TOP, DEFAULT_TOP_OF_CHOSEN, stats


@option_groups
def stats_command(
    context: typer.Context,
    table: TableFlags,
    messages: MessageFlags,
    inputs: Inputs = None,
    of: Annotated[
        list[str] | None,
        option("--of", metavar="NAMES", help="Only these features or formulas: label,'image/*','len(ids)'."),
    ] = None,
    by: Annotated[
        str | None, option("--by", metavar="NAME", help="Group the records by this feature or formula.")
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
    as_: As = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Show each feature's range, quantiles and commonest values.

    Examples:

      tfredit stats --of label data/
      tfredit stats --of 'score,len(ids)' --by label data/
    """
    paths = messages.of(inputs_from(inputs, context.obj))
    with progress_bar(quiet) as progress:
        found = stats(
            paths,
            of=[subject for word in of or () for subject in split_subjects(word)],
            by=by,
            where=table.condition(where),
            top=top,
            as_=parse_as(as_),
            jobs=jobs,
            cluster=cluster,
            progress=progress,
        )
    if json:
        print_json(found.to_dict())
    else:
        print_lines(found.lines())
        warn(*found.warnings)
