"""The retype command."""

from typing import Annotated

from tfredit.cli.edit_options import Editing, edits_then_inputs
from tfredit.cli.options import TableFlags, option, option_groups, unique
from tfredit.cli.words import take_edits
from tfredit.ops.retype.operation import Retype
from tfredit.ops.syntax import split_edits


@option_groups
def retype_command(
    editing: Editing,
    table: TableFlags,
    given: Annotated[list[str] | None, edits_then_inputs("NAME=TYPE")] = None,
    lossy: Annotated[
        bool, option("--lossy", help="Allow dropping a fraction or changing a number's whole part.")
    ] = False,
    from_raw: Annotated[
        str | None, option("--from-raw", metavar="DTYPE", help="Read bytes as packed numbers, such as float32.")
    ] = None,
    to_raw: Annotated[
        str | None, option("--to-raw", metavar="DTYPE", help="Pack numbers into bytes, such as uint8.")
    ] = None,
    to_tensor: Annotated[
        str | None, option("--to-tensor", metavar="DTYPE", help="Pack or cast numbers into a serialised tensor.")
    ] = None,
) -> None:
    """Convert features between int64, float and bytes.

    Bytes are decimal text or a serialised tensor, or with a raw type, packed little-endian numbers.

    Examples:

      tfredit retype label=int64 a.tfrecord -o b.tfrecord
      tfredit retype pixels=float --from-raw float32 a.tfrecord -o b.tfrecord
      tfredit retype embedding=bytes --to-tensor bfloat16 a.tfrecord -o b.tfrecord
    """
    example = "x=bytes --to-raw uint8" if to_raw else "x=float --from-raw uint8" if from_raw else "label=int64"
    example = "x=bytes --to-tensor float32" if to_tensor else example
    edits, inputs = take_edits(given, f"retype {example} a.tfrecord -o b.tfrecord")
    types = unique(split_edits(edits), "retype")
    retype = Retype(
        types, lossy=lossy, from_raw=from_raw, to_raw=to_raw, to_tensor=to_tensor, where=editing.condition(table)
    )
    editing.run([retype], inputs)
