"""The command that compares two datasets."""

from typing import Annotated

import typer

from tfredit.cli.options import As, Force, Json, MessageFlags, option, option_groups, parse_as, parse_names, words
from tfredit.cli.terminal import print_json, print_lines, progress_bar, report_file
from tfredit.cli.words import unmarked
from tfredit.compare.diff import DEFAULT_LIMIT, diff
from tfredit.errors import Error

_DATASET = "a file, a folder, a quoted glob, a shard set such as name@16, a URL, or - for standard input."


@option_groups
def diff_command(
    messages: MessageFlags,
    datasets: Annotated[list[str] | None, words("A B", f"The old and the new dataset. Each is {_DATASET}")] = None,
    key: Annotated[
        list[str] | None, option("--key", metavar="NAMES", help="Pair records by these features, in any order.")
    ] = None,
    unordered: Annotated[bool, option("--unordered", help="Pair equal records, in any order.")] = False,
    ignore: Annotated[
        list[str] | None, option("--ignore", metavar="NAMES", help="Leave out these features: a,b,'debug/*'.")
    ] = None,
    atol: Annotated[float, option("--atol", metavar="X", help="Floats this close are the same.")] = 0,
    rtol: Annotated[float, option("--rtol", metavar="X", help="The same, as a share of the larger float.")] = 0,
    as_: As = None,
    summary: Annotated[bool, option("--summary", help="Print only the counts.")] = False,
    limit: Annotated[
        int, option("--limit", "-n", metavar="N", min=0, help=f"How many records to show. By default, {DEFAULT_LIMIT}.")
    ] = DEFAULT_LIMIT,
    html: Annotated[
        str | None, option("--html", metavar="FILE", help="Also write a page, with images side by side.")
    ] = None,
    save_patch: Annotated[
        str | None, option("--save-patch", metavar="FILE", help="Also write the patch that turns A into B.")
    ] = None,
    force: Force = False,
    json: Json = False,
    quiet: Annotated[bool, option("--quiet", "-q", help="Print nothing: the exit code is the answer.")] = False,
) -> None:
    """Compare two datasets, feature by feature. Exits with 0 if they are the same, and 1 if they differ.

    The order of features, compression and the boundaries of shards do not count. Records pair by position, and pair
    again after up to 5,000 records or 20 MB in a row were removed or added.

    Examples:

      tfredit diff a.tfrecord b.tfrecord
      tfredit diff --key filename --ignore 'debug/*' --html changes.html old/ new/
    """
    if len(datasets or ()) != 2:
        raise Error(
            f"diff compares two datasets, but got {len(datasets or ())}",
            hint="Put a glob in quotes. For example: tfredit diff 'old/train-*' 'new/train-*'",
        )
    with progress_bar(quiet) as progress:
        result = diff(
            *(messages.of(unmarked(word)) for word in datasets or ()),
            key=parse_names(key),
            unordered=unordered,
            ignore=parse_names(ignore),
            atol=atol,
            rtol=rtol,
            as_=parse_as(as_),
            limit=0 if summary and html is None else limit,
            html=html,
            save_patch=save_patch,
            force=force,
            progress=progress,
        )
    file = report_file(html, save_patch)
    if json:
        print_json(result.to_dict(), file=file)
    elif not quiet:
        print_lines(result.summary() if summary else result.lines(), file)
    if not result.same:
        raise typer.Exit(1)
