"""The apply command."""

from typing import Annotated

from tfredit.cli.edit_options import Editing, Rejects
from tfredit.cli.options import INPUT_HELP, TableFlags, option_groups, words
from tfredit.cli.words import take_first
from tfredit.ops.recipes.reading import read_recipe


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
    editing.run(read_recipe(recipe, encoding=table.encoding), inputs, where=editing.condition(table), rejects=rejects)
