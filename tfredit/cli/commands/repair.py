"""The repair command."""

from collections.abc import Iterator

import typer

from tfredit.cli.options import Compression, Force, Inputs, Jobs, Json, Level, Output, Quiet
from tfredit.cli.terminal import Line, print_json, print_lines, progress_bar, refuse_terminal, report_file, tell, warn
from tfredit.cli.words import inputs_from
from tfredit.damage.repair.report import MissingShard, Repair, RepairedFile
from tfredit.errors import Error, NotCommitted, describe_place, plural

_RANGES_SHOWN = 20  # for each file


def repair_command(
    context: typer.Context,
    inputs: Inputs = None,
    output: Output = None,
    force: Force = False,
    compression: Compression = None,
    level: Level = None,
    jobs: Jobs = None,
    json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Save every intact record, and list the byte ranges lost. The input is never changed.

    Example:

      tfredit repair broken.tfrecord -o saved.tfrecord
    """
    from tfredit.damage.repair.shards import repair

    paths = inputs_from(inputs, context.obj, () if output is not None else ("-o", "repaired.tfrecord"))
    if output is None and inputs:
        raise Error("the saved records have nowhere to go", hint="Add -o OUT. repair never changes its input.")
    output = "-" if output is None else output
    refuse_terminal(output)
    file = report_file(output)
    try:
        with progress_bar(quiet) as progress:
            result = repair(
                paths, output, force=force, compression=compression, level=level, jobs=jobs, progress=progress
            )
    except NotCommitted as error:
        if json and isinstance(error.report, Repair):
            print_json(error.report.to_dict(), file=file)
        raise
    if json:
        print_json(result.to_dict(), file=file)
    else:
        print_lines((line for each in result.files for line in _repair_lines(each)), file)
        print_lines(map(_missing_line, result.missing), file)
        if not quiet:
            tell(_repair_summary(result))
    warn(*result.warnings)


def _repair_lines(file: RepairedFile) -> Iterator[Line]:
    name = (describe_place(file.path), "bold")
    for cause in file.undone:
        yield [name, f": undone: {cause}"]
    for lost in file.lost[:_RANGES_SHOWN]:
        span = (
            f"lost {'compressed ' * lost.compressed}bytes {lost.start} to {lost.end}: " if lost.end > lost.start else ""
        )
        yield [name, ": ", (span, "red"), lost.cause]
    for found in file.searched[:_RANGES_SHOWN]:
        records = f"{plural(found.records, 'record')}, from record {found.first} of the output"
        yield [name, ": ", ("found by searching", "yellow"), f" in bytes {found.start} to {found.end}: {records}"]
    if max(file.ranges_lost, len(file.searched)) > _RANGES_SHOWN:
        yield [name, f": {plural(file.ranges_lost, 'range')} lost in all; --json lists more"]


def _missing_line(shard: MissingShard) -> Line:
    return [(shard.path, "bold"), ": ", (f"lost {plural(shard.records, 'record')}: ", "red"), "this shard is missing"]


def _repair_summary(result: Repair) -> str:
    searched = f", {result.found_by_search:,} of them found by searching" if result.found_by_search else ""
    compressed = (
        f" and {plural(result.compressed_bytes_lost, 'compressed byte')}" if result.compressed_bytes_lost else ""
    )
    lost = plural(result.bytes_lost, "byte") + compressed
    if result.missing:
        records = plural(sum(shard.records for shard in result.missing), "record")
        gone = f"{records} with {plural(len(result.missing), 'missing shard')}"
        lost = f"{gone}, and {lost}" if result.bytes_lost or compressed else gone
    return f"Saved {plural(result.records, 'record')}{searched}. Lost {lost}."
