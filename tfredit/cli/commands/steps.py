"""The steps commands."""

from typing import Annotated

from tfredit.cli.app import Command, new_app
from tfredit.cli.edit_options import Editing
from tfredit.cli.options import INPUT_HELP, Inputs, TableFlags, option, option_groups, words
from tfredit.cli.words import take_edits
from tfredit.ops.set.parsing import parse_assignments
from tfredit.ops.steps import StepsDelete, StepsFilter, StepsSet

steps_command = new_app(
    """Edit single steps of RLDS episodes, other TFDS sequences and SequenceExamples.

In expressions, each feature of the sequence stands for one step's values, and a unique ending such as action names it.
step() is the step's number, from 0, and steps() is how many the record has.

Example:

  tfredit steps delete --where 'step() < 2' robot/1.0.0 -o trimmed/robot/1.0.0
"""
)

Prefix = Annotated[
    str | None, option("--prefix", metavar="TEXT", help="The sequence. By default, steps/ or all feature lists.")
]
DropEmpty = Annotated[bool, option("--drop-empty", help="Remove a record that is left with no step.")]


@steps_command.command("delete", cls=Command)
@option_groups
def _delete(
    editing: Editing, table: TableFlags, inputs: Inputs = None, prefix: Prefix = None, drop_empty: DropEmpty = False
) -> None:
    """Remove the steps that match.

    Example:

      tfredit steps delete --where 'max(abs(action)) < 0.001' robot/1.0.0 -i
    """
    editing.run([StepsDelete(editing.condition(table), prefix=prefix, drop_empty=drop_empty)], inputs)


@steps_command.command("filter", cls=Command)
@option_groups
def _filter(
    editing: Editing, table: TableFlags, inputs: Inputs = None, prefix: Prefix = None, drop_empty: DropEmpty = False
) -> None:
    """Keep the steps that match.

    Example:

      tfredit steps filter --where 'step() % 3 = 0' robot/1.0.0 -i
    """
    editing.run([StepsFilter(editing.condition(table), prefix=prefix, drop_empty=drop_empty)], inputs)


@steps_command.command("set", cls=Command)
@option_groups
def _set(
    editing: Editing,
    table: TableFlags,
    given: Annotated[list[str] | None, words("NAME=VALUE... [INPUT]...", f"Edits, then inputs. {INPUT_HELP}")] = None,
    prefix: Prefix = None,
) -> None:
    """Set values of the steps that match.

    Examples:

      tfredit steps set reward=1 --where 'step() = steps() - 1' robot/1.0.0 -i
      tfredit steps set 'action[6]:=1 - action[6]' robot/1.0.0 -i
    """
    edits, inputs = take_edits(given, "steps set reward=0 --where 'step() < 2' robot/1.0.0 -i")
    values = parse_assignments(edits, table_options=table.options())
    editing.run([StepsSet(values, where=editing.condition(table), prefix=prefix)], inputs)
