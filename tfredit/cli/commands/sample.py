"""The sample command."""

import re
from typing import Annotated

from tfredit.cli.edit_options import Editing, Rejects
from tfredit.cli.options import INPUT_HELP, TableFlags, option, option_groups, parse_names, words
from tfredit.cli.words import unmarked
from tfredit.curate.sample import sample
from tfredit.errors import Error


@option_groups
def sample_command(
    editing: Editing,
    table: TableFlags,
    arguments: Annotated[
        list[str] | None, words("SIZE [INPUT]...", f"A number of records or a share, then inputs. {INPUT_HELP}")
    ] = None,
    by: Annotated[
        list[str] | None, option("--by", metavar="FEATURES", help="Keep the share of each class in these features.")
    ] = None,
    balance: Annotated[
        bool, option("--balance", help="Take equally many of each class. With no SIZE, all that the smallest allows.")
    ] = False,
    seed: Annotated[int, option("--seed", metavar="N", help="Chooses another sample. By default, 0.")] = 0,
    rejects: Rejects = None,
) -> None:
    """Keep exactly so many records, chosen at random, in their order.

    With --where, they are chosen among the records that match.

    Examples:

      tfredit sample 1000 data/ -o small/
      tfredit sample 10% --by label data/ -o small/
      tfredit sample 600 --by label --balance a.tfrecord -o even.tfrecord
    """
    inputs = list(arguments or ())
    has_size = bool(inputs) and re.fullmatch(r"[0-9][0-9.,_]*[%kKmM]?|\.[0-9]+%?", unmarked(inputs[0]))
    if not has_size and not balance:
        raise Error("sample needs a size first", hint="For example: tfredit sample 1000 data/ -o small/, or 10%.")
    size = unmarked(inputs.pop(0)) if has_size else None
    names = parse_names(by)
    where = editing.condition(table)
    editing.call(sample, inputs, size=size, by=names, balance=balance, seed=seed, where=where, rejects=rejects)
