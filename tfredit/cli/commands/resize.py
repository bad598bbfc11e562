"""The resize command."""

from typing import Annotated

from tfredit.cli.edit_options import Editing, Features
from tfredit.cli.options import TableFlags, option, option_groups, parse_names
from tfredit.cli.words import take_features
from tfredit.ops.resize.operation import DEFAULT_QUALITY, Resize
from tfredit.records.names import split_names


@option_groups
def resize_command(
    editing: Editing,
    table: TableFlags,
    given: Features = None,
    to: Annotated[str | None, option("--to", metavar="WIDTHxHEIGHT", help="The new size, such as 224x224.")] = None,
    max_side: Annotated[
        int | None, option("--max-side", metavar="N", help="Shrink to at most N pixels a side, keeping the aspect.")
    ] = None,
    format: Annotated[
        str | None,
        option("--format", metavar="FORMAT", help="jpeg, png, raw, or decodable: PNG only where TensorFlow needs it."),
    ] = None,
    channels: Annotated[int | None, option("--channels", metavar="1|3|4", help="Grey, RGB or RGBA.")] = None,
    quality: Annotated[
        int, option("--quality", metavar="N", help=f"Of a JPEG, 1 to 100. By default, {DEFAULT_QUALITY}.")
    ] = DEFAULT_QUALITY,
    nearest: Annotated[bool, option("--nearest", help="Treat the images as masks: never blend values.")] = False,
    leave: Annotated[
        list[str] | None, option("--leave", metavar="NAMES", help="Features that are not in the images' pixels.")
    ] = None,
) -> None:
    """Resize images, with their masks, pixel boxes and size features.

    Examples:

      tfredit resize image --to 224x224 a.tfrecord -o b.tfrecord
      tfredit resize image/encoded --max-side 640 data/ -o small/
      tfredit resize image --to 28x28 --format raw --channels 1 a.tfrecord -o b.tfrecord
    """
    names, inputs = take_features(given, "resize image --to 224x224 a.tfrecord -o b.tfrecord")
    resize = Resize(
        split_names(names),
        to,
        max_side=max_side,
        format=format,
        channels=channels,
        quality=quality,
        nearest=nearest,
        leave=parse_names(leave),
        where=editing.condition(table),
    )
    editing.run([resize], inputs)
