"""The options of the commands that write new shards."""

from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from tfredit.cli import options
from tfredit.cli.options import option
from tfredit.cli.terminal import Line, print_json, refuse_terminal, report_file, tell, warn
from tfredit.errors import Error, plural

if TYPE_CHECKING:
    from tfredit.convert.results import Written


class Writing(NamedTuple):
    output: Annotated[str | None, option("--output", "-o", metavar="OUT", help="Where to write.")] = None
    force: options.Force = False
    json: options.Json = False
    quiet: options.Quiet = False

    def destination(self, example: str, is_binary: bool = True) -> str:
        if self.output is None:
            raise Error("there is no output", hint=f"Add -o, as in -o {example}.")
        if is_binary:
            refuse_terminal(self.output)
        return self.output

    def report(self, result: "Written", *details: Line, extra: str = "") -> None:
        warn(*result.warnings)
        if self.json:
            print_json(result.to_dict(), file=report_file(self.output))
        elif not self.quiet:
            first, *others = result.files
            place = f"{plural(len(result.files), 'file')}, {first} to {others[-1]}" if others else first
            place = "standard output" if first == "-" else place
            splits = [f"{name}: {plural(count, 'record')}" for name, count in getattr(result, "splits", {}).items()]
            tell(*details, *splits, f"Wrote {plural(result.records, 'record')} to {place}{extra}.")


class Shaping(NamedTuple):
    shards: Annotated[int | None, option("--shards", metavar="N", help="Write N shards, even in records.")] = None
    size: Annotated[
        str | None, option("--size", metavar="SIZE", help="Write shards of at most this, before compression: 150MB.")
    ] = None
    compression: options.Compression = None
    level: options.Level = None
    jobs: options.Jobs = None


class AsTfds(NamedTuple):
    tfds: Annotated[
        str | None, option("--tfds", metavar="NAME", help="Make the output folder a TFDS dataset of this name.")
    ] = None
    split: Annotated[
        str | None,
        option("--split", metavar="NAME", help="The TFDS split to write. By default, what the input's name says."),
    ] = None


def pairs(metavar: str, name: str, help: str) -> Any:
    return option(name, metavar=metavar, help=f"{help} Repeat it, or use commas.")
