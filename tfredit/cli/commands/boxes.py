"""The boxes commands."""

from typing import Annotated, NamedTuple

from tfredit.cli.app import Command, new_app
from tfredit.cli.edit_options import Editing
from tfredit.cli.options import INPUT_HELP, Inputs, TableFlags, option, option_groups, words
from tfredit.cli.words import take_edits
from tfredit.ops.boxes.edits import BoxesClip, BoxesDedupe, BoxesDelete, BoxesFilter, BoxesSet
from tfredit.ops.boxes.operation import MapOptions
from tfredit.ops.boxes.relabel import BoxesRelabel
from tfredit.ops.relabel.value_map import parse_pairs
from tfredit.ops.set.parsing import parse_assignments
from tfredit.records.items.boxes import OBJECT_PREFIX

boxes_command = new_app(
    """Edit single objects of detection records.

In --where, each list under --prefix stands for one object's value, and a unique ending such as xmin names it.

Example:

  tfredit boxes delete --where 'xmax - xmin < 0.01' a.tfrecord -o b.tfrecord
"""
)


class BoxFlags(NamedTuple):
    prefix: Annotated[
        str, option("--prefix", metavar="TEXT", help=f"What the lists' names start with. By default, {OBJECT_PREFIX}.")
    ] = OBJECT_PREFIX
    label_map: Annotated[
        str | None, option("--label-map", metavar="FILE", help="Keep class text and id in step, by this map.")
    ] = None
    compact: Annotated[bool, option("--compact", help="Number the map's remaining classes from 1.")] = False
    save_label_map: Annotated[
        str | None, option("--save-label-map", metavar="FILE", help="Write the new map, in the same commit.")
    ] = None

    def options(self) -> MapOptions:
        return MapOptions(
            prefix=self.prefix, label_map=self.label_map, compact=self.compact, save_label_map=self.save_label_map
        )


@boxes_command.command("delete", cls=Command)
@option_groups
def _delete(flags: BoxFlags, editing: Editing, table: TableFlags, inputs: Inputs = None) -> None:
    """Remove the objects that match.

    Example:

      tfredit boxes delete --where text=dog --label-map m.pbtxt --compact --save-label-map new.pbtxt a.tfrecord -i
    """
    editing.run([BoxesDelete(editing.condition(table), **flags.options())], inputs)


@boxes_command.command("filter", cls=Command)
@option_groups
def _filter(flags: BoxFlags, editing: Editing, table: TableFlags, inputs: Inputs = None) -> None:
    """Keep the objects that match.

    Example:

      tfredit boxes filter --where 'text in (cat, dog)' a.tfrecord -o b.tfrecord
    """
    editing.run([BoxesFilter(editing.condition(table), **flags.options())], inputs)


@boxes_command.command("set", cls=Command)
@option_groups
def _set(
    flags: BoxFlags,
    editing: Editing,
    table: TableFlags,
    given: Annotated[list[str] | None, words("NAME=VALUE... [INPUT]...", f"Edits, then inputs. {INPUT_HELP}")] = None,
) -> None:
    """Set values of the objects that match.

    Examples:

      tfredit boxes set difficult=1 --where 'ymax - ymin < 0.05' a.tfrecord -o b.tfrecord
      tfredit boxes set xmin:=xmax xmax:=xmin --where 'xmin > xmax' a.tfrecord -i
    """
    edits, inputs = take_edits(given, "boxes set difficult=1 --where text=cat a.tfrecord -o b.tfrecord")
    values = parse_assignments(edits, table_options=table.options())
    editing.run([BoxesSet(values, where=editing.condition(table), **flags.options())], inputs)


@boxes_command.command("relabel", cls=Command)
@option_groups
def _relabel(
    flags: BoxFlags,
    editing: Editing,
    table: TableFlags,
    given: Annotated[list[str] | None, words("[OLD=NEW]... [INPUT]...", f"Pairs, then inputs. {INPUT_HELP}")] = None,
    map_file: Annotated[
        str | None, option("--map", metavar="FILE", help="Two columns of old and new classes, or JSON or YAML.")
    ] = None,
) -> None:
    """Rename, merge or swap classes, by name or by id.

    Example:

      tfredit boxes relabel cat=pet dog=pet --label-map m.pbtxt --save-label-map new.pbtxt a.tfrecord -o b.tfrecord
    """
    edits, inputs = take_edits(given)
    pairs = parse_pairs(edits)
    if map_file is not None:
        from tfredit.documents.mappings import read_mapping

        pairs = read_mapping(map_file, table.options(), pairs)
    editing.run([BoxesRelabel(pairs or None, where=editing.condition(table), **flags.options())], inputs)


@boxes_command.command("clip", cls=Command)
@option_groups
def _clip(flags: BoxFlags, editing: Editing, table: TableFlags, inputs: Inputs = None) -> None:
    """Move the edges of boxes into 0..1.

    Example:

      tfredit boxes clip a.tfrecord -o b.tfrecord
    """
    editing.run([BoxesClip(where=editing.condition(table), **flags.options())], inputs)


@boxes_command.command("dedupe", cls=Command)
@option_groups
def _dedupe(flags: BoxFlags, editing: Editing, table: TableFlags, inputs: Inputs = None) -> None:
    """Remove the objects that repeat an earlier one's box and class.

    Example:

      tfredit boxes dedupe a.tfrecord -o b.tfrecord
    """
    editing.run([BoxesDedupe(where=editing.condition(table), **flags.options())], inputs)
