"""The command that writes indexes."""

from typing import Annotated

import typer

from tfredit.cli.options import Force, Inputs, Json, Quiet, option
from tfredit.cli.terminal import print_json, progress_bar, report_file, tell
from tfredit.cli.words import inputs_from
from tfredit.errors import plural
from tfredit.sidecars.indexing import index


def index_command(
    context: typer.Context,
    inputs: Inputs = None,
    output: Annotated[str | None, option("--output", "-o", metavar="OUT", help="A file, a folder or -.")] = None,
    force: Force = False,
    json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Write the `offset length` index that DALI and the tfrecord package read.

    One file gets NAME.idx. The shards of a set get indexes/NAME.idx, where a pattern such as train-* does not match it.
    An index that a shard has already is rewritten where it is.

    Example:

      tfredit index data/
    """
    paths = inputs_from(inputs, context.obj)
    output = "-" if output is None and paths == ["-"] else output
    with progress_bar(quiet) as progress:
        report = index(paths, output=output, force=force, progress=progress)
    if json:
        print_json(report.to_dict(), file=report_file(output))
    elif not quiet and output != "-":
        place = report.files[0] if len(report.files) == 1 else plural(len(report.files), "file")
        unchanged = "" if report.files_changed else " Nothing had to change."
        tell(f"Indexed {plural(report.records, 'record')} in {place}.{unchanged}")
