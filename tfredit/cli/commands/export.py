"""The export command."""

from typing import Annotated

import typer

from tfredit.cli import options
from tfredit.cli.options import MessageFlags, TableFlags, option, option_groups, parse_names
from tfredit.cli.terminal import progress_bar
from tfredit.cli.words import inputs_from
from tfredit.cli.write_options import Writing, pairs
from tfredit.errors import plural
from tfredit.storage.outputs import is_stream


@option_groups
def export_command(
    context: typer.Context,
    writing: Writing,
    table: TableFlags,
    messages: MessageFlags,
    inputs: options.Inputs = None,
    where: options.Where = None,
    format: Annotated[
        str | None, option("--format", metavar="jsonl|csv|parquet|coco", help="By default, as the output's name ends.")
    ] = None,
    columns: Annotated[
        list[str] | None, pairs("FEATURE", "--columns", "Write only these features; * is any run of characters.")
    ] = None,
    blobs: Annotated[str | None, option("--blobs", metavar="DIR", help="Write images as files in this folder.")] = None,
    label_map: Annotated[
        str | None, option("--label-map", metavar="FILE", help="For COCO. By default, the map beside the input.")
    ] = None,
    as_: options.As = None,
    jobs: options.Jobs = None,
) -> None:
    """Write records as JSON Lines, which import restores exactly, or as CSV, Parquet or COCO.

    Examples:

      tfredit export a.tfrecord -o a.jsonl
      tfredit export a.tfrecord -o a.csv --blobs images/
      tfredit export a.tfrecord -o labels.csv --columns filename,label
      tfredit export a.tfrecord --format coco --blobs images/ -o annotations.json
    """
    from tfredit.convert.exports.export import export

    output = writing.destination("data.jsonl", is_binary=False)
    names = parse_names(columns) if columns else None
    paths = messages.of(inputs_from(inputs, context.obj))
    with progress_bar(writing.quiet or is_stream(output)) as progress:
        result = export(
            paths,
            output,
            format=format,
            columns=names,
            blobs=blobs,
            label_map=label_map,
            where=table.condition(where),
            as_=options.parse_as(as_),
            force=writing.force,
            jobs=jobs,
            progress=progress,
        )
    writing.report(result, extra=f", and {plural(result.blobs, 'file')} to {blobs}" if result.blobs else "")
