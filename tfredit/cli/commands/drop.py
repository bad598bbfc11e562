"""The drop and keep commands."""

from tfredit.cli.edit_options import Editing, Features
from tfredit.cli.options import TableFlags, option_groups
from tfredit.cli.words import take_features
from tfredit.ops.drop import Drop, Keep
from tfredit.records.names import split_names


@option_groups
def drop_command(editing: Editing, table: TableFlags, given: Features = None) -> None:
    """Remove features.

    Example:

      tfredit drop 'notes,debug/*' a.tfrecord -o b.tfrecord
    """
    names, inputs = take_features(given, "drop a,b a.tfrecord -o b.tfrecord")
    editing.run([Drop(split_names(names), where=editing.condition(table))], inputs)


@option_groups
def keep_command(editing: Editing, table: TableFlags, given: Features = None) -> None:
    """Remove all features but these.

    Example:

      tfredit keep image,label a.tfrecord -o b.tfrecord
    """
    names, inputs = take_features(given, "keep image,label a.tfrecord -o b.tfrecord")
    editing.run([Keep(split_names(names), where=editing.condition(table))], inputs)
