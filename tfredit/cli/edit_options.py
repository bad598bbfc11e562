"""What every editing command does around its operations: options, inputs, progress and the summary."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from tfredit.cli import options
from tfredit.cli.options import INPUT_HELP, TableFlags, option, words
from tfredit.cli.terminal import print_json, progress_bar, refuse_terminal, report_file, tell, warn
from tfredit.cli.words import inputs_from
from tfredit.engine.edit import edit
from tfredit.engine.report import Report
from tfredit.errors import Error, NotCommitted
from tfredit.expr import Condition

if TYPE_CHECKING:
    from tfredit.ops.operation import Operation

Rejects = Annotated[str | None, option("--rejects", metavar="OUT", help="Save the removed records here.")]


class Editing(NamedTuple):
    context: typer.Context
    where: options.Where = None
    output: options.Output = None
    in_place: Annotated[bool, option("--in-place", "-i", help="Replace the inputs that change.")] = False
    dry_run: Annotated[bool, option("--dry-run", help="Write nothing; show the counts and a few changes.")] = False
    force: options.Force = False
    expect: Annotated[
        int | None, option("--expect", metavar="N", min=0, help="Commit only if exactly N records match.")
    ] = None
    allow_no_match: Annotated[
        bool, option("--allow-no-match", help="Succeed even if no record matches or has the feature.")
    ] = False
    allow_empty: Annotated[bool, option("--allow-empty", help="Succeed even if no record is left.")] = False
    save_patch: Annotated[
        str | None, option("--save-patch", metavar="FILE", help="Save what changes as a patch, in a dry run too.")
    ] = None
    types: options.Types = None
    as_: options.As = None
    proto: options.Proto = None
    message: options.MessageName = None
    compression: options.Compression = None
    level: options.Level = None
    no_sidecars: Annotated[
        bool, option("--no-sidecars", help="Leave TFDS metadata, indexes and Hadoop checksums alone.")
    ] = False
    class_names: Annotated[
        str | None,
        option(
            "--class-names",
            metavar="follow|keep",
            help="When ids change: move the names in TFDS or a label map, or not.",
        ),
    ] = None
    jobs: options.Jobs = None
    cluster: options.Cluster = None
    json: options.Json = False
    quiet: options.Quiet = False

    def condition(self, table: TableFlags) -> Condition | None:
        return table.condition(self.where)

    def run(self, operations: "Sequence[Operation]", words: Sequence[str] | None, **more: Any) -> None:
        """Apply `operations` to the inputs in `words`. `more` goes to `tfredit.edit`."""
        self.call(partial(edit, operations=operations), words, **more)

    def call(self, function: Callable[..., Report], words: Sequence[str] | None, **more: Any) -> None:
        """The same for a `function` that takes the options of `edit`."""
        has_destination = self.output is not None or self.in_place or self.dry_run
        is_redirected = not has_destination and not sys.stdout.isatty()
        ending = [] if has_destination or is_redirected else ["-o", "edited.tfrecord"]
        inputs = inputs_from(words, self.context.obj, ending)
        output = "-" if inputs == ["-"] and not has_destination else self.output
        records = () if self.dry_run else (output, more.get("rejects"))
        refuse_terminal(*records)
        _refuse_other_uses([*records, self.save_patch], self.context.obj)
        json_file = report_file(*records, self.save_patch)
        try:
            with progress_bar(self.quiet) as progress:
                report = function(
                    options.MessageFlags(self.proto, self.message).of(inputs),
                    output=output,
                    in_place=self.in_place,
                    dry_run=self.dry_run,
                    force=self.force,
                    expect=self.expect,
                    allow_no_match=self.allow_no_match,
                    allow_empty=self.allow_empty,
                    types=options.parse_types(self.types),
                    as_=options.parse_as(self.as_),
                    save_patch=self.save_patch,
                    compression=self.compression,
                    level=self.level,
                    sidecars=not self.no_sidecars,
                    class_names=self.class_names,
                    jobs=self.jobs,
                    cluster=self.cluster,
                    progress=progress,
                    **more,
                )
        except NotCommitted as error:
            if self.json and isinstance(error.report, Report):
                print_json(error.report.to_dict(), file=json_file)
            raise
        warn(*report.warnings)
        if self.json:
            print_json(report.to_dict(), file=json_file)
        elif not self.quiet:
            tell(*report.lines())


def _refuse_other_uses(outputs: Sequence[str | None], arguments: Sequence[str]) -> None:
    """Not even --force lets an output replace the command's own table, map, list or recipe."""
    named = [re.sub(r"(?s)^--[\w-]+=|.*@", "", argument) for argument in arguments]
    for output in filter(os.path.isfile, filter(None, outputs)):
        if sum(os.path.isfile(name) and os.path.samefile(name, output) for name in named) > 1:
            raise Error("the output is also an input", hint="Use -i to edit in place, or another output.", path=output)


Features = Annotated[list[str] | None, words("FEATURES [INPUT]...", f"Names with commas, then inputs. {INPUT_HELP}")]


def edits_then_inputs(edit: str) -> object:
    return words(f"{edit}... [INPUT]...", f"Edits, then inputs. {INPUT_HELP}")
