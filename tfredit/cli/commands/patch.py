"""The command that applies and undoes patches."""

from typing import Annotated

from tfredit.cli.edit_options import Editing, Rejects
from tfredit.cli.options import INPUT_HELP, TableFlags, option, option_groups, words
from tfredit.cli.words import take_first
from tfredit.ops.patch import Patch


@option_groups
def patch_command(
    editing: Editing,
    table: TableFlags,
    given: Annotated[list[str] | None, words("FILE [INPUT]...", f"A patch, then inputs. {INPUT_HELP}")] = None,
    reverse: Annotated[bool, option("--reverse", "-R", help="Undo the patch.")] = False,
    rejects: Rejects = None,
) -> None:
    """Apply or undo a patch that --save-patch wrote.

    Shards are matched by order, and records by position. If a record is not the one that the patch was made for,
    nothing is committed. With --where, only the changes to records that match are applied.

    Examples:

      tfredit patch fix.patch a.tfrecord -o b.tfrecord
      tfredit patch fix.patch --reverse data/ -i
    """
    path, inputs = take_first(given, "the patch", "patch fix.patch a.tfrecord -o b.tfrecord")
    editing.run([Patch(path, reverse=reverse, where=editing.condition(table))], inputs, rejects=rejects)
