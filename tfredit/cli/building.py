"""The commands that make new files of records, and those that turn records into tables."""

from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from tfredit.cli import options
from tfredit.cli.options import TableFlags, option, option_groups, unique, words
from tfredit.cli.terminal import Line, print_json, progress_bar, refuse_terminal, report_file, tell, warn
from tfredit.cli.words import inputs_from, take_edits, unmarked
from tfredit.errors import Error, plural
from tfredit.storage.outputs import is_stream

if TYPE_CHECKING:
    from tfredit.convert.results import Written

_SPLIT_EXAMPLE = "split train=0.8 val=0.2 a.tfrecord -o splits/"
_MOST_CLASSES_SHOWN = 20


class Writing(NamedTuple):
    output: Annotated[str | None, option("--output", "-o", metavar="OUT", help="Where to write.")] = None
    force: options.Force = False
    json: options.Json = False
    quiet: options.Quiet = False

    def destination(self, example: str, is_binary: bool = True) -> str:
        if self.output is None:
            raise Error("there is no output", hint=f"Add -o, as in -o {example}.")
        if is_binary:
            refuse_terminal(self.output)
        return self.output

    def report(self, result: "Written", *details: Line, extra: str = "") -> None:
        warn(*result.warnings)
        if self.json:
            print_json(result.to_dict(), file=report_file(self.output))
        elif not self.quiet:
            first, *others = result.files
            place = f"{plural(len(result.files), 'file')}, {first} to {others[-1]}" if others else first
            place = "standard output" if first == "-" else place
            tell(*details, f"Wrote {plural(result.records, 'record')} to {place}{extra}.")


class Shaping(NamedTuple):
    shards: Annotated[int | None, option("--shards", metavar="N", help="Write N shards, even in records.")] = None
    size: Annotated[
        str | None, option("--size", metavar="SIZE", help="Write shards of at most this, before compression: 150MB.")
    ] = None
    compression: options.Compression = None
    level: options.Level = None
    jobs: options.Jobs = None


def _pairs(metavar: str, name: str, help: str) -> Any:
    return option(name, metavar=metavar, help=f"{help} Repeat it, or use commas.")


@option_groups
def import_command(
    source: Annotated[str, words("SOURCE", "A table, a folder of class folders, an .npz file, an export, or -.")],
    writing: Writing,
    shaping: Shaping,
    table: TableFlags,
    names: Annotated[
        str | None, option("--names", metavar="A,B", help="The columns of a table with no header.")
    ] = None,
    all_rows: options.AllRows = False,
    columns: Annotated[list[str] | None, _pairs("FEATURE[=COLUMN]", "--columns", "Pick and rename.")] = None,
    types: options.Types = None,
    embed: Annotated[
        list[str] | None, _pairs("FEATURE=COLUMN", "--embed", "Store the file that a column names.")
    ] = None,
    root: Annotated[
        str | None, option("--root", metavar="DIR", help="Where paths start, and stay. By default, beside the source.")
    ] = None,
    skip_bad: Annotated[
        bool, option("--skip-bad", help="Leave out and list records with a bad file or box, instead of failing.")
    ] = False,
    group_by: Annotated[
        str | None, option("--group-by", metavar="COLUMN", help="Gather the rows with one value here into lists.")
    ] = None,
    boxes: Annotated[
        bool, option("--boxes", help="Make the Object Detection layout from a row for each box, in pixels.")
    ] = False,
    label_map: Annotated[
        str | None, option("--label-map", metavar="FILE", help="The ids of the classes, for boxes or class folders.")
    ] = None,
) -> None:
    """Make records from a table, class folders, arrays or an export.

    Examples:

      tfredit import labels.csv --embed image=filename --root images/ -o train.tfrecord --shards 4
      tfredit import boxes.csv --boxes --root images/ -o train.tfrecord
      tfredit import mnist.npz --columns image=x_train,label=y_train -o train.tfrecord
    """
    from tfredit.convert.imports.importing import import_

    output = writing.destination("data.tfrecord")
    with progress_bar(writing.quiet) as progress:
        result = import_(
            unmarked(source),
            output,
            columns=_by_feature(columns, "--columns"),
            types=options.parse_types(types),
            embed=_by_feature(embed, "--embed"),
            root=root,
            group_by=group_by,
            boxes=boxes,
            label_map=label_map,
            skip_bad=skip_bad,
            names=names,
            all_rows=all_rows,
            force=writing.force,
            progress=progress,
            **table._asdict(),
            **shaping._asdict(),
        )
    if not writing.json:
        warn(*(f"left out: {reason}" for reason in result.skipped))
    raw = {name: f" (raw {dtype}, little-endian)" for name, dtype in result.dtypes.items()}
    details: list[Line] = [[(name, "cyan"), f": {kind}{raw.get(name, '')}"] for name, kind in result.types.items()]
    if result.classes:
        shown = [f"{name}={number}" for name, number in result.classes.items()][:_MOST_CLASSES_SHOWN]
        shown += [f"… ({len(result.classes):,} in all)"] if len(shown) < len(result.classes) else []
        details.append(f"Classes{f' in {result.label_map}' if result.label_map else ''}: {', '.join(shown)}")
    writing.report(result, *details, extra=f", and left out {len(result.skipped):,}" if result.skipped else "")


@option_groups
def export_command(
    context: typer.Context,
    writing: Writing,
    table: TableFlags,
    inputs: options.Inputs = None,
    where: options.Where = None,
    format: Annotated[
        str | None, option("--format", metavar="jsonl|csv|parquet", help="By default, as the output's name ends.")
    ] = None,
    columns: Annotated[
        list[str] | None, _pairs("FEATURE", "--columns", "Write only these features; * is any run of characters.")
    ] = None,
    blobs: Annotated[str | None, option("--blobs", metavar="DIR", help="Write images as files in this folder.")] = None,
) -> None:
    """Write records as JSON Lines, which import restores exactly, or as CSV or Parquet.

    Examples:

      tfredit export a.tfrecord -o a.jsonl
      tfredit export a.tfrecord -o a.csv --blobs images/
      tfredit export a.tfrecord -o labels.csv --columns filename,label
    """
    from tfredit.convert.exports.export import export
    from tfredit.records.names import split_names

    output = writing.destination("data.jsonl", is_binary=False)
    names = [name for word in columns for name in split_names(word)] if columns else None
    paths = inputs_from(inputs, context.obj)
    with progress_bar(writing.quiet or is_stream(output)) as progress:
        result = export(
            paths,
            output,
            format=format,
            columns=names,
            blobs=blobs,
            where=table.condition(where),
            force=writing.force,
            progress=progress,
        )
    writing.report(result, extra=f", and {plural(result.blobs, 'file')} to {blobs}" if result.blobs else "")


@option_groups
def reshard_command(
    context: typer.Context,
    writing: Writing,
    shaping: Shaping,
    inputs: options.Inputs = None,
    shuffle: Annotated[bool, option("--shuffle", help="Shuffle all records, also more than memory holds.")] = False,
    seed: Annotated[int | None, option("--seed", metavar="N", help="Chooses the order. By default, 0.")] = None,
) -> None:
    """Merge, append, cut or shuffle files of any records.

    With --shards or --size, -o name.ext gives name-00000-of-0000N.ext.

    Examples:

      tfredit reshard a.tfrecord b.tfrecord -o both.tfrecord
      tfredit reshard data/ -o shuffled/train.tfrecord --size 150MB --shuffle --seed 1
    """
    from tfredit.convert.shards.reshard import reshard

    output, paths = writing.destination("train.tfrecord"), inputs_from(inputs, context.obj)
    with progress_bar(writing.quiet) as progress:
        result = reshard(
            paths, output, shuffle=shuffle, seed=seed, force=writing.force, progress=progress, **shaping._asdict()
        )
    writing.report(result)


@option_groups
def split_command(
    context: typer.Context,
    writing: Writing,
    shaping: Shaping,
    arguments: Annotated[
        list[str] | None,
        words("NAME=SHARE... [INPUT]...", "The splits, with shares that add up to 1; then the inputs."),
    ] = None,
    key: Annotated[
        list[str] | None,
        option("--key", metavar="FEATURE", help="Keep records with equal values here together. It can be repeated."),
    ] = None,
    seed: Annotated[int, option("--seed", metavar="N", help="Chooses another division. By default, 0.")] = 0,
) -> None:
    """Divide records into train, val and other splits, by a stable hash.

    Example:

      tfredit split train=0.8 val=0.2 a.tfrecord --key filename -o splits/
    """
    from tfredit.convert.shards.split import split
    from tfredit.ops.syntax import split_edits

    edits, inputs = take_edits(arguments, _SPLIT_EXAMPLE)
    pairs = split_edits(edits)
    if len(dict(pairs)) < len(pairs):
        raise Error("a split is named twice", hint=f"For example: tfredit {_SPLIT_EXAMPLE}")
    shares = {name: _parse_share(share) for name, share in pairs}
    output, paths = writing.destination("splits/", is_binary=False), inputs_from(inputs, context.obj)
    with progress_bar(writing.quiet) as progress:
        result = split(
            paths, shares, output, key=key, seed=seed, force=writing.force, progress=progress, **shaping._asdict()
        )
    writing.report(result, *(f"{name}: {plural(count, 'record')}" for name, count in result.splits.items()))


def _parse_share(text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise Error(f"{text!r} is not a share", hint="Write a fraction such as 0.8, or 80%.") from None


def _by_feature(given: list[str] | None, what: str) -> dict[str, str]:
    """`feature=column` pairs, in which one name stands for both."""
    from tfredit.ops.syntax import split_edit

    parts = [part.strip() for word in given or () for part in word.split(",")]
    return unique([split_edit(part) if "=" in part else (part, part) for part in parts], what)
