"""The relabel command."""

from typing import Annotated

from tfredit.cli.edit_options import Editing
from tfredit.cli.options import INPUT_HELP, TableFlags, option, option_groups, words
from tfredit.cli.words import take_edits, take_features
from tfredit.errors import Error
from tfredit.ops.relabel.operation import Relabel
from tfredit.ops.relabel.value_map import parse_pairs
from tfredit.records.names import split_names


@option_groups
def relabel_command(
    editing: Editing,
    table: TableFlags,
    given: Annotated[
        list[str] | None, words("FEATURE [OLD=NEW]... [INPUT]...", f"The feature, pairs, then inputs. {INPUT_HELP}")
    ] = None,
    map_file: Annotated[
        str | None, option("--map", metavar="FILE", help="Two columns of old and new values, or JSON or YAML.")
    ] = None,
    offset: Annotated[int, option("--offset", metavar="N", help="Add N to every value.")] = 0,
    unmapped: Annotated[
        str, option("--unmapped", metavar="keep|error", help="For values that the map lacks. By default, keep.")
    ] = "keep",
    to_one_hot: Annotated[int | None, option("--to-one-hot", metavar="N", help="Make a one-hot list of N.")] = None,
    from_one_hot: Annotated[bool, option("--from-one-hot", help="Turn a one-hot list into its class.")] = False,
) -> None:
    """Map every value of a feature, all at once.

    Examples:

      tfredit relabel label 0=1 1=0 a.tfrecord -o b.tfrecord
      tfredit relabel label cat=0 dog=1 --type label=int64 a.tfrecord -o b.tfrecord
      tfredit relabel label --map classes.csv data/ -i
      tfredit relabel label fox=dog pets/1.0.0 -i
      tfredit relabel label 1=0 2=1 --class-names follow pets/1.0.0 -i
    """
    example = "relabel label 0=1 1=0 a.tfrecord -o b.tfrecord"
    names, rest = take_features(given, example)
    if "=" in names and not names.startswith("{"):
        raise Error(f"name the feature before {names!r}", hint=f"For example: tfredit {example}")
    edits, inputs = take_edits(rest)
    pairs = parse_pairs(edits)
    if map_file is not None:
        from tfredit.documents.mappings import read_mapping

        pairs = read_mapping(map_file, table.options(), pairs)
    relabel = Relabel(
        split_names(names),
        pairs or None,
        offset=offset,
        unmapped=unmapped,
        to_one_hot=to_one_hot,
        from_one_hot=from_one_hot,
        where=editing.condition(table),
    )
    editing.run([relabel], inputs)
