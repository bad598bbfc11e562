"""The import command."""

from typing import Annotated

from tfredit.cli import options
from tfredit.cli.options import TableFlags, option, option_groups, unique, words
from tfredit.cli.terminal import Line, progress_bar, warn
from tfredit.cli.words import unmarked
from tfredit.cli.write_options import AsTfds, Shaping, Writing, pairs

_MOST_CLASSES_SHOWN = 20


@option_groups
def import_command(
    source: Annotated[str, words("SOURCE", "A table, class folders, an .npz file, a COCO file, an export, or -.")],
    writing: Writing,
    shaping: Shaping,
    as_tfds: AsTfds,
    table: TableFlags,
    names: Annotated[
        str | None, option("--names", metavar="A,B", help="The columns of a table with no header.")
    ] = None,
    all_rows: options.AllRows = False,
    columns: Annotated[list[str] | None, pairs("FEATURE[=COLUMN]", "--columns", "Pick and rename.")] = None,
    types: options.Types = None,
    embed: Annotated[
        list[str] | None, pairs("FEATURE=COLUMN", "--embed", "Store the file that a column names.")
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
    clip: Annotated[bool, option("--clip", help="Also clip boxes that reach far outside their image.")] = False,
    no_masks: Annotated[bool, option("--no-masks", help="Leave out the masks of a COCO file.")] = False,
    label_map: Annotated[
        str | None, option("--label-map", metavar="FILE", help="The ids of the classes, for boxes or class folders.")
    ] = None,
) -> None:
    """Make records from a table, class folders, arrays, a COCO file or an export.

    Examples:

      tfredit import labels.csv --embed image=filename --root images/ -o train.tfrecord --shards 4
      tfredit import boxes.csv --boxes --root images/ -o train.tfrecord
      tfredit import annotations.json --root images/ -o train.tfrecord
      tfredit import mnist.npz --columns image=x_train,label=y_train -o train.tfrecord
      tfredit import photos/train/ --tfds pets -o pets/1.0.0/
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
            clip=clip,
            no_masks=no_masks,
            label_map=label_map,
            skip_bad=skip_bad,
            names=names,
            all_rows=all_rows,
            force=writing.force,
            progress=progress,
            **table._asdict(),
            **shaping._asdict(),
            **as_tfds._asdict(),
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


def _by_feature(given: list[str] | None, what: str) -> dict[str, str]:
    """`feature=column` pairs, in which one name stands for both."""
    from tfredit.ops.syntax import split_edit

    parts = [part.strip() for word in given or () for part in word.split(",")]
    return unique([split_edit(part) if "=" in part else (part, part) for part in parts], what)
