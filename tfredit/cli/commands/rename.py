"""The rename command."""

from typing import Annotated

from tfredit.cli.edit_options import Editing, edits_then_inputs
from tfredit.cli.options import TableFlags, option, option_groups, unique
from tfredit.cli.words import take_edits
from tfredit.ops.rename import Rename
from tfredit.ops.syntax import split_edits


@option_groups
def rename_command(
    editing: Editing,
    table: TableFlags,
    given: Annotated[list[str] | None, edits_then_inputs("OLD=NEW")] = None,
    overwrite: Annotated[bool, option("--overwrite", help="Replace a feature that has the new name.")] = False,
) -> None:
    """Rename features, all at once, so swaps work.

    Example:

      tfredit rename img=image 'old/*=new/*' a.tfrecord -o b.tfrecord
    """
    edits, inputs = take_edits(given, "rename img=image a.tfrecord -o b.tfrecord")
    names = unique(split_edits(edits), "rename")
    editing.run([Rename(names, overwrite=overwrite, where=editing.condition(table))], inputs)
