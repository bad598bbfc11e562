"""The reshard command."""

from typing import Annotated

import typer

from tfredit.cli import options
from tfredit.cli.options import option, option_groups
from tfredit.cli.terminal import progress_bar
from tfredit.cli.words import inputs_from
from tfredit.cli.write_options import AsTfds, Shaping, Writing


@option_groups
def reshard_command(
    context: typer.Context,
    writing: Writing,
    shaping: Shaping,
    as_tfds: AsTfds,
    inputs: options.Inputs = None,
    shuffle: Annotated[bool, option("--shuffle", help="Shuffle all records, also more than memory holds.")] = False,
    seed: Annotated[int | None, option("--seed", metavar="N", help="Chooses the order. By default, 0.")] = None,
    merge_classes: Annotated[
        bool, option("--merge-classes", help="Merge detection sets by class name, and write their label map.")
    ] = False,
) -> None:
    """Merge, append, cut or shuffle files of any records.

    With --shards or --size, -o name.ext gives name-00000-of-0000N.ext. TFDS data that goes to a folder stays a
    TFDS dataset, with its splits apart.

    Examples:

      tfredit reshard a.tfrecord b.tfrecord -o both.tfrecord
      tfredit reshard data/ -o shuffled/train.tfrecord --size 150MB --shuffle --seed 1
      tfredit reshard a/robot/1.0.0 b/robot/1.0.0 -o both/robot/1.0.0/ --shards 8
      tfredit reshard train.tfrecord test.tfrecord --tfds pets -o pets/1.0.0/
    """
    from tfredit.convert.shards.reshard import reshard

    output, paths = writing.destination("train.tfrecord"), inputs_from(inputs, context.obj)
    with progress_bar(writing.quiet) as progress:
        result = reshard(
            paths,
            output,
            shuffle=shuffle,
            seed=seed,
            merge_classes=merge_classes,
            force=writing.force,
            progress=progress,
            **shaping._asdict(),
            **as_tfds._asdict(),
        )
    writing.report(result)
