"""The command that settles a commit which a crash cut short."""

from typing import Annotated

import typer

from tfredit.cli.options import Json, option, words
from tfredit.cli.terminal import print_json, tell, warn
from tfredit.cli.words import unmarked
from tfredit.errors import plural
from tfredit.storage.commit.recovery import recover


def recover_command(
    path: Annotated[str, words("PATH", "The dataset's folder, or any file in it.")],
    roll_back: Annotated[bool, option("--roll-back", help="Restore the old files instead.")] = False,
    json: Json = False,
) -> None:
    """Finish or undo a commit of several files that a crash cut short. Exit 1 if a file had to be left out.

    Example:

      tfredit recover data/
    """
    result = recover(unmarked(path), roll_back=roll_back)
    warn(
        *(f"{path} was left out: another program has changed it, or what was kept for it" for path in result.left_alone)
    )
    if json:
        print_json(result.to_dict())
    elif result.action == "nothing":
        cleared = " Removed what an interrupted run had left." if result.had_leftovers else ""
        tell(f"There is no unfinished commit.{cleared}")
    else:
        tell(f"{result.action.capitalize()} a commit of {plural(result.files, 'file')}.")
    if result.left_alone:
        raise typer.Exit(1)
