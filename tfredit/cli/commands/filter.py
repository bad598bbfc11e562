"""The filter and delete commands."""

from tfredit.cli.edit_options import Editing, Rejects
from tfredit.cli.options import Inputs, TableFlags, option_groups
from tfredit.ops.filter import Delete, Filter


@option_groups
def filter_command(editing: Editing, table: TableFlags, inputs: Inputs = None, rejects: Rejects = None) -> None:
    """Keep the records that match.

    Example:

      tfredit filter --where 'score >= 0.5' a.tfrecord -o b.tfrecord --rejects low.tfrecord
    """
    editing.run([Filter(editing.condition(table))], inputs, rejects=rejects)


@option_groups
def delete_command(editing: Editing, table: TableFlags, inputs: Inputs = None, rejects: Rejects = None) -> None:
    """Remove the records that match.

    Example:

      tfredit delete --where 'filename in @bad.txt' data/ -i
    """
    editing.run([Delete(editing.condition(table))], inputs, rejects=rejects)
