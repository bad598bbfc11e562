"""The update command."""

from typing import Annotated

from tfredit.cli.edit_options import Editing
from tfredit.cli.options import AllRows, Inputs, TableFlags, option, option_groups, parse_names
from tfredit.errors import Error
from tfredit.ops.update.operation import Update
from tfredit.records.names import split_names


@option_groups
def update_command(
    editing: Editing,
    table: TableFlags,
    inputs: Inputs = None,
    source: Annotated[
        str | None, option("--from", metavar="TABLE", help="CSV, TSV, xlsx, JSON Lines or Parquet.")
    ] = None,
    keys: Annotated[
        list[str] | None,
        option("--key", metavar="NAME", help="What finds a row's records: a feature, index() or NAME=COLUMN. Repeats."),
    ] = None,
    columns: Annotated[
        list[str] | None,
        option("--columns", metavar="A,B=COLUMN", help="The features to set. By default, one for each other column."),
    ] = None,
    names: Annotated[str | None, option("--names", metavar="A,B", help="The columns, if there is no header.")] = None,
    all_rows: AllRows = False,
) -> None:
    """Set features from the rows of a table.

    An empty cell leaves the feature alone. A row that matches no record fails the edit, unless --allow-no-match.

    Examples:

      tfredit update --from fixes.csv --key filename a.tfrecord -o b.tfrecord
      tfredit update --from fixes.xlsx --key image/filename=file --columns label,split=new_split data/ -i
    """
    if source is None or not keys:
        raise Error(
            f"update needs {'--from TABLE' if source is None else '--key NAME'}",
            hint="For example: tfredit update --from fixes.csv --key filename a.tfrecord -o b.tfrecord",
        )
    update = Update(
        source,
        parse_names(keys),
        parse_names(columns) if columns else None,
        encoding=table.encoding,
        delimiter=table.delimiter,
        sheet=table.sheet,
        names=None if names is None else split_names(names),
        all_rows=all_rows,
        where=editing.condition(TableFlags(table.encoding)),
    )
    editing.run([update], inputs)
