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
            tell(*details, f"Wrote {plural(result.records, 'record')} to {place}{extra}.")


class Shaping(NamedTuple):
    shards: Annotated[int | None, option("--shards", metavar="N", help="Write N shards, even in records.")] = None
    size: Annotated[
        str | None, option("--size", metavar="SIZE", help="Write shards of at most this, before compression: 150MB.")
    ] = None
    compression: options.Compression = None
    level: options.Level = None
    jobs: options.Jobs = None


def pairs(metavar: str, name: str, help: str) -> Any:
    return option(name, metavar=metavar, help=f"{help} Repeat it, or use commas.")
