"""The options that several commands share, each declared once."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from tfredit.errors import Error
from tfredit.records.names import split_names
from tfredit.tables.options import TableOptions

if TYPE_CHECKING:
    from tfredit.expr import Condition
    from tfredit.storage.discovery import datasets


def option(*names: str, help: str, metavar: str | None = None, **settings: Any) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False, **settings)


def words(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help, show_default=False)


INPUT_HELP = "A file, a folder, a quoted glob, a shard set such as name@16, or a URL. By default, standard input."

Inputs = Annotated[list[str] | None, words("[INPUT]...", INPUT_HELP)]
Where = Annotated[
    list[str] | None, option("--where", "-w", metavar="EXPR", help="Pick the records. Repeated, all must hold.")
]
Output = Annotated[
    str | None,
    option("--output", "-o", metavar="OUT", help="A new file, a folder for shards, or - for standard output."),
]
Force = Annotated[bool, option("--force", help="Replace an output that exists.")]
Types = Annotated[
    list[str] | None, option("--type", metavar="NAME=TYPE", help="int64, float or bytes, instead of an inferred type.")
]
As = Annotated[
    list[str] | None,
    option("--as", metavar="NAME=SPEC", help="What a feature holds: float32[4,6], image, mask, text or bytes."),
]
Compression = Annotated[
    str | None,
    option(
        "--compression",
        metavar="none|gzip|zlib",
        help="The output's format. By default, the input's.",
        autocompletion=lambda: ["none", "gzip", "zlib"],
    ),
]
Level = Annotated[int | None, option("--level", metavar="N", help="The compression level, 0 to 9. By default, 4.")]
Jobs = Annotated[int | None, option("--jobs", "-j", metavar="N", min=1, help="How many cores to use. By default, all.")]
Cluster = Annotated[str | None, option("--cluster", metavar="ADDRESS", help="Run on this Ray cluster instead.")]
AllRows = Annotated[
    bool, option("--all-rows", help="Take rows that look like totals, units or the header again for data.")
]
Proto = Annotated[
    str | None,
    option("--proto", metavar="FILE", help="A .proto file or descriptor set, for other messages than Examples."),
]
MessageName = Annotated[str | None, option("--message", metavar="NAME", help="Which of its messages the records are.")]
Json = Annotated[bool, option("--json", help="Print the result as JSON.")]
Quiet = Annotated[bool, option("--quiet", "-q", help="Show no progress bar and no summary.")]


class TableFlags(NamedTuple):
    encoding: Annotated[
        str | None, option("--encoding", metavar="NAME", help="The encoding of a table or list. By default, UTF-8.")
    ] = None
    delimiter: Annotated[str | None, option("--delimiter", metavar="CHAR", help="What separates its columns.")] = None
    sheet: Annotated[str | None, option("--sheet", metavar="NAME", help="Its sheet, in a workbook.")] = None

    def options(self) -> TableOptions:
        return TableOptions(*self)

    def condition(self, where: list[str] | None) -> "Condition | None":
        """`--where`, with its `@file` lists read as these flags say."""
        from tfredit.expr import Condition

        return Condition(*where, table_options=self.options()) if where else None


class MessageFlags(NamedTuple):
    proto: Proto = None
    message: MessageName = None

    def of(self, inputs: "datasets.Inputs") -> "datasets.Inputs":
        if self.proto is None and self.message is None:
            return inputs
        from tfredit.records.adapters.inputs import messages

        return messages(inputs, self.message, proto=self.proto)


def parse_names(given: list[str] | None) -> list[str]:
    return [name for word in given or () for name in split_names(word)]


def parse_types(types: list[str] | None) -> dict[str, str]:
    from tfredit.ops.syntax import split_edits

    return unique(split_edits(word for words in types or () for word in words.split(",")), "--type")


def parse_as(given: list[str] | None) -> dict[str, str]:
    from tfredit.ops.syntax import split_edits

    parts = (word for words in given or () for word in re.split(r",(?![^][]*\])", words))
    return unique(split_edits(parts), "--as")


def unique(pairs: list[tuple[str, str]], what: str) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for name, value in pairs:
        if mapping.setdefault(name, value) != value:
            raise Error(f"{what} names {name!r} twice", hint="Give it once.")
    return mapping


def option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a NamedTuple of options as one parameter. Typer sees its fields instead."""
    own = inspect.signature(command, eval_str=True).parameters
    groups = {name: each.annotation for name, each in own.items() if hasattr(each.annotation, "_fields")}
    parameters = [each for name, each in own.items() if name not in groups]
    parameters += [field for group in groups.values() for field in inspect.signature(group).parameters.values()]

    @functools.wraps(command)
    def with_groups(**given: Any) -> None:
        made = {name: group(*(given.pop(field) for field in group._fields)) for name, group in groups.items()}
        command(**given, **made)

    keywords = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in parameters]
    with_groups.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    with_groups.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_groups
