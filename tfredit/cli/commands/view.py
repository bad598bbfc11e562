"""The view command."""

from typing import Annotated

import typer

from tfredit.cli.options import (
    As,
    Force,
    Inputs,
    MessageFlags,
    Quiet,
    TableFlags,
    Where,
    option,
    option_groups,
    parse_as,
)
from tfredit.cli.terminal import progress_bar, tell
from tfredit.cli.words import inputs_from
from tfredit.errors import Error
from tfredit.inspect.view.page import DEFAULT_LIMIT, view


@option_groups
def view_command(
    context: typer.Context,
    table: TableFlags,
    messages: MessageFlags,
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
    as_: As = None,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Write one self-contained web page with a card for each record: its picture, boxes and values.

    Examples:

      tfredit view --where label=3 data/ -o page.html
      tfredit view --shape 28x28 mnist.tfrecord -o page.html
    """
    paths = messages.of(inputs_from(inputs, context.obj, [] if output else ["-o", "page.html"]))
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
            as_=parse_as(as_),
            force=force,
            progress=progress,
        )
    if not quiet:
        tell(*page.lines())
