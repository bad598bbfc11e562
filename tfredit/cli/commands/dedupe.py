"""The dedupe and overlap commands."""

from typing import Annotated, Any, NamedTuple

import typer

from tfredit.cli import options
from tfredit.cli.edit_options import Editing, Rejects
from tfredit.cli.options import Inputs, MessageFlags, TableFlags, option, option_groups, parse_names, words
from tfredit.cli.terminal import print_json, print_lines, progress_bar, report_file
from tfredit.cli.words import unmarked
from tfredit.curate.dedupe import dedupe
from tfredit.curate.overlap import overlap
from tfredit.errors import Error


class Matching(NamedTuple):
    key: Annotated[
        list[str] | None, option("--key", metavar="NAMES", help="Compare only these features. By default, all.")
    ] = None
    similar: Annotated[
        str | None,
        option("--similar", metavar="FEATURE", help="Compare its pictures, to find re-encoded and resized copies."),
    ] = None
    html: Annotated[
        str | None, option("--html", metavar="FILE", help="Also write a page, with each group side by side.")
    ] = None
    limit: Annotated[
        int | None,
        option("--limit", "-n", metavar="N", min=0, help="How many groups to show. By default, 5, and 100 on a page."),
    ] = None

    def arguments(self) -> dict[str, Any]:
        return self._asdict() | {"key": parse_names(self.key)}


@option_groups
def dedupe_command(
    matching: Matching,
    editing: Editing,
    table: TableFlags,
    inputs: Inputs = None,
    keep: Annotated[
        str | None,
        option("--keep", metavar="first|last|none", help="Which of each group stays. Needed if they disagree."),
    ] = None,
    against: Annotated[
        list[str] | None,
        option(
            "--against", metavar="INPUT", help="Remove what this dataset holds, instead of the input's own repeats."
        ),
    ] = None,
    rejects: Rejects = None,
) -> None:
    """Remove duplicate records across all shards, and keep the first.

    Examples:

      tfredit dedupe data/ -i
      tfredit dedupe --key image/filename train.record --against val.record -o clean.record
      tfredit dedupe --similar image/encoded --keep first train.record --dry-run --html repeats.html
    """
    _refuse_unquoted_glob(editing.context.obj, inputs or [])
    others = MessageFlags(editing.proto, editing.message).of(against) if against else None
    more = {"keep": keep, "against": others, "where": editing.condition(table), "rejects": rejects}
    editing.call(dedupe, inputs, **matching.arguments(), **more)


def _refuse_unquoted_glob(arguments: list[str], inputs: list[str]) -> None:
    """All but the first of its files would be edited, and not compared with."""
    for flag, _, word in zip(arguments, arguments[1:], arguments[2:], strict=False):
        if flag == "--against" and word in inputs and len(inputs) > 1:
            raise Error(
                f"{word!r} could be an input, or belong to --against",
                hint="Put a glob after --against in quotes, or repeat the option. Name the inputs before it.",
            )


@option_groups
def overlap_command(
    matching: Matching,
    messages: MessageFlags,
    table: TableFlags,
    datasets: Annotated[
        list[str] | None, words("A [B]...", "Datasets, with each glob in quotes, or one folder for its splits.")
    ] = None,
    where: options.Where = None,
    as_: options.As = None,
    force: options.Force = False,
    jobs: options.Jobs = None,
    json: options.Json = False,
    quiet: Annotated[bool, option("--quiet", "-q", help="Print nothing: the exit code is the answer.")] = False,
) -> None:
    """Find the records that datasets or splits share. Exits with 0 if there are none, and 1 if there are.

    Examples:

      tfredit overlap train.record val.record --key image/encoded
      tfredit overlap pets/1.0.0 --similar image --html leaks.html
    """
    with progress_bar(quiet) as progress:
        result = overlap(
            *(messages.of(unmarked(word)) for word in datasets or ()),
            **matching.arguments(),
            where=table.condition(where),
            as_=options.parse_as(as_),
            force=force,
            jobs=jobs,
            progress=progress,
        )
    if json:
        print_json(result.to_dict(), file=report_file(matching.html))
    elif not quiet:
        print_lines(result.lines(), report_file(matching.html))
    if not result.disjoint:
        raise typer.Exit(1)
