"""The reshard command."""

from typing import TYPE_CHECKING, Annotated

import typer

from tfredit.cli import options
from tfredit.cli.options import option, option_groups
from tfredit.cli.terminal import progress_bar
from tfredit.cli.words import inputs_from
from tfredit.cli.write_options import Shaping, Writing

if TYPE_CHECKING:
    pass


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
