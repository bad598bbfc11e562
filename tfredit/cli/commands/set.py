"""The set command."""

from typing import Annotated

from tfredit.cli.edit_options import Editing, edits_then_inputs
from tfredit.cli.options import TableFlags, option, option_groups
from tfredit.cli.words import take_edits
from tfredit.ops.set.operation import Set
from tfredit.ops.set.parsing import parse_assignments


@option_groups
def set_command(
    editing: Editing,
    table: TableFlags,
    given: Annotated[list[str] | None, edits_then_inputs("NAME=VALUE")] = None,
    if_missing: Annotated[bool, option("--if-missing", help="Set only features that have no value.")] = False,
) -> None:
    """Set or add features.

    A value is typed by the feature that it meets. A list is [1,2], a file's bytes are @FILE, and := computes a value.

    Examples:

      tfredit set label=3 --where filename=x.jpg a.tfrecord -o b.tfrecord
      tfredit set 'box[0]=0.5' image=@new.jpg --where 'index() = 7' a.tfrecord -i
      tfredit set label:='label + 1' data/ -o fixed/
    """
    edits, inputs = take_edits(given, "set label=3 --where filename=x.jpg a.tfrecord -o b.tfrecord")
    values = parse_assignments(edits, table_options=table.options())
    editing.run([Set(values, if_missing=if_missing, where=editing.condition(table))], inputs)
