"""The commands that edit features and remove records."""

from typing import Annotated

from tfredit import ops
from tfredit.cli.editing import Editing, Rejects
from tfredit.cli.options import INPUT_HELP, Inputs, TableFlags, option, option_groups, unique, words
from tfredit.cli.words import take_edits, take_features, take_first
from tfredit.errors import Error
from tfredit.ops.relabel import parse_pairs
from tfredit.ops.set import parse_assignments
from tfredit.ops.syntax import split_edits
from tfredit.records.names import split_names

Features = Annotated[list[str] | None, words("FEATURES [INPUT]...", f"Names with commas, then inputs. {INPUT_HELP}")]


def _edits_then_inputs(edit: str) -> object:
    return words(f"{edit}... [INPUT]...", f"Edits, then inputs. {INPUT_HELP}")


@option_groups
def set_command(
    editing: Editing,
    table: TableFlags,
    given: Annotated[list[str] | None, _edits_then_inputs("NAME=VALUE")] = None,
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
    editing.run([ops.Set(values, if_missing=if_missing, where=editing.condition(table))], inputs)


@option_groups
def rename_command(
    editing: Editing,
    table: TableFlags,
    given: Annotated[list[str] | None, _edits_then_inputs("OLD=NEW")] = None,
    overwrite: Annotated[bool, option("--overwrite", help="Replace a feature that has the new name.")] = False,
) -> None:
    """Rename features, all at once, so swaps work.

    Example:

      tfredit rename img=image 'old/*=new/*' a.tfrecord -o b.tfrecord
    """
    edits, inputs = take_edits(given, "rename img=image a.tfrecord -o b.tfrecord")
    names = unique(split_edits(edits), "rename")
    editing.run([ops.Rename(names, overwrite=overwrite, where=editing.condition(table))], inputs)


@option_groups
def drop_command(editing: Editing, table: TableFlags, given: Features = None) -> None:
    """Remove features.

    Example:

      tfredit drop 'notes,debug/*' a.tfrecord -o b.tfrecord
    """
    names, inputs = take_features(given, "drop a,b a.tfrecord -o b.tfrecord")
    editing.run([ops.Drop(split_names(names), where=editing.condition(table))], inputs)


@option_groups
def keep_command(editing: Editing, table: TableFlags, given: Features = None) -> None:
    """Remove all features but these.

    Example:

      tfredit keep image,label a.tfrecord -o b.tfrecord
    """
    names, inputs = take_features(given, "keep image,label a.tfrecord -o b.tfrecord")
    editing.run([ops.Keep(split_names(names), where=editing.condition(table))], inputs)


@option_groups
def retype_command(
    editing: Editing,
    table: TableFlags,
    given: Annotated[list[str] | None, _edits_then_inputs("NAME=TYPE")] = None,
    lossy: Annotated[
        bool, option("--lossy", help="Allow dropping a fraction or changing a number's whole part.")
    ] = False,
    from_raw: Annotated[
        str | None, option("--from-raw", metavar="DTYPE", help="Read bytes as packed numbers, such as float32.")
    ] = None,
    to_raw: Annotated[
        str | None, option("--to-raw", metavar="DTYPE", help="Pack numbers into bytes, such as uint8.")
    ] = None,
) -> None:
    """Convert features between int64, float and bytes.

    Bytes are decimal text, or with a raw type, packed little-endian numbers.

    Examples:

      tfredit retype label=int64 a.tfrecord -o b.tfrecord
      tfredit retype pixels=float --from-raw float32 a.tfrecord -o b.tfrecord
    """
    example = "x=bytes --to-raw uint8" if to_raw else "x=float --from-raw uint8" if from_raw else "label=int64"
    edits, inputs = take_edits(given, f"retype {example} a.tfrecord -o b.tfrecord")
    types = unique(split_edits(edits), "retype")
    retype = ops.Retype(types, lossy=lossy, from_raw=from_raw, to_raw=to_raw, where=editing.condition(table))
    editing.run([retype], inputs)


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
    """
    example = "relabel label 0=1 1=0 a.tfrecord -o b.tfrecord"
    names, rest = take_features(given, example)
    if "=" in names and not names.startswith("{"):
        raise Error(f"name the feature before {names!r}", hint=f"For example: tfredit {example}")
    edits, inputs = take_edits(rest)
    pairs = parse_pairs(edits)
    if map_file is not None:
        from tfredit.documents.mappings import read_mapping

        pairs += read_mapping(map_file, table.options())
    relabel = ops.Relabel(
        split_names(names),
        pairs or None,
        offset=offset,
        unmapped=unmapped,
        to_one_hot=to_one_hot,
        from_one_hot=from_one_hot,
        where=editing.condition(table),
    )
    editing.run([relabel], inputs)


@option_groups
def filter_command(editing: Editing, table: TableFlags, inputs: Inputs = None, rejects: Rejects = None) -> None:
    """Keep the records that match.

    Example:

      tfredit filter --where 'score >= 0.5' a.tfrecord -o b.tfrecord --rejects low.tfrecord
    """
    editing.run([ops.Filter(editing.condition(table))], inputs, rejects=rejects)


@option_groups
def delete_command(editing: Editing, table: TableFlags, inputs: Inputs = None, rejects: Rejects = None) -> None:
    """Remove the records that match.

    Example:

      tfredit delete --where 'filename in @bad.txt' data/ -i
    """
    editing.run([ops.Delete(editing.condition(table))], inputs, rejects=rejects)


@option_groups
def apply_command(
    editing: Editing,
    table: TableFlags,
    given: Annotated[list[str] | None, words("RECIPE [INPUT]...", f"A YAML file, then inputs. {INPUT_HELP}")] = None,
    rejects: Rejects = None,
) -> None:
    """Apply a recipe: several operations in one pass and one commit.

    With --where, the whole recipe applies only to the records that match as they are read.

    Example:

      tfredit apply fixes.yaml data/ -o fixed/
    """
    recipe, inputs = take_first(given, "the recipe", "apply fixes.yaml a.tfrecord -o b.tfrecord")
    editing.run(
        ops.read_recipe(recipe, encoding=table.encoding), inputs, where=editing.condition(table), rejects=rejects
    )
