"""The split command."""

from typing import Annotated

import typer

from tfredit.cli.options import MessageFlags, option, option_groups, parse_names, words
from tfredit.cli.terminal import progress_bar
from tfredit.cli.words import inputs_from, take_edits
from tfredit.cli.write_options import Shaping, Writing
from tfredit.errors import Error

_SPLIT_EXAMPLE = "split train=0.8 val=0.2 a.tfrecord -o splits/"


@option_groups
def split_command(
    context: typer.Context,
    writing: Writing,
    shaping: Shaping,
    messages: MessageFlags,
    arguments: Annotated[
        list[str] | None,
        words("NAME=SHARE... [INPUT]...", "The splits, with shares that add up to 1; then the inputs."),
    ] = None,
    key: Annotated[
        list[str] | None,
        option("--key", metavar="FEATURE", help="Keep records with equal values here together. It can be repeated."),
    ] = None,
    stratify: Annotated[
        list[str] | None, option("--stratify", metavar="FEATURES", help="Meet the shares within each class.")
    ] = None,
    allow_uneven: Annotated[
        bool, option("--allow-uneven", help="Accept a key that is a class, or too coarse to meet the shares.")
    ] = False,
    seed: Annotated[int, option("--seed", metavar="N", help="Chooses another division. By default, 0.")] = 0,
) -> None:
    """Divide records into train, val and other splits, by a stable hash.

    Examples:

      tfredit split train=0.8 val=0.2 a.tfrecord --key filename -o splits/
      tfredit split train=0.8 val=0.2 a.tfrecord --stratify label -o splits/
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
            messages.of(paths),
            shares,
            output,
            key=key,
            stratify=parse_names(stratify),
            allow_uneven=allow_uneven,
            seed=seed,
            force=writing.force,
            progress=progress,
            **shaping._asdict(),
        )
    writing.report(result)


def _parse_share(text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise Error(f"{text!r} is not a share", hint="Write a fraction such as 0.8, or 80%.") from None
