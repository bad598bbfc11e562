"""The table of commands. Only the one that is asked for is imported."""

from __future__ import annotations

import re
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

from tfredit.cli.terminal import print_lines
from tfredit.cli.words import mark_words
from tfredit.errors import Error
from tfredit.version import VERSION

# As --help groups them. Each has its `NAME_command` in the module of its name in `commands`, or else in _MODULES.
JOBS = {
    "Look at data": ["head", "count", "schema", "stats", "view", "diff"],
    "Edit features": ["set", "relabel", "rename", "retype", "drop", "keep", "update", "apply", "patch"],
    "Edit objects, steps and pictures": ["boxes", "steps", "resize"],
    "Choose records": ["filter", "delete", "dedupe", "sample", "split"],
    "Convert and rearrange": ["import", "export", "reshard", "index"],
    "Check and mend": ["verify", "overlap", "repair", "recover"],
}
COMMANDS = [name for names in JOBS.values() for name in names]
_MODULES = {"keep": "drop", "delete": "filter", "import": "import_", "overlap": "dedupe"}
_UsageError: Any = typer.BadParameter.__base__  # which typer does not name
_SQL = "Query it with DuckDB: ds = tfredit.Dataset('data/'), then duckdb.sql('select * from ds order by label')."
_GUESSES = {
    "merge": "Run: tfredit reshard a.tfrecord b.tfrecord -o merged.tfrecord",
    "cat": "Run: tfredit reshard a.tfrecord b.tfrecord -o merged.tfrecord. `tfredit head` shows records.",
    "shuffle": "Run: tfredit reshard --shuffle a.tfrecord -o shuffled.tfrecord",
    "uniq": "Run: tfredit dedupe a.tfrecord -o unique.tfrecord",
    "sort": f"{_SQL} tfredit.import_(result, 'sorted.tfrecord') writes the result.",
    "sql": _SQL,
}

_HELP = """Edit, compare and inspect TFRecord datasets.

Exit codes: 0 done or same; 1 a negative answer, such as differences or no match; 2 an error; 130 interrupted.

Examples:

  tfredit set label=3 --where filename=x.jpg a.tfrecord -o b.tfrecord
  tfredit diff a.tfrecord b.tfrecord
"""


class Command(TyperCommand):
    """Keeps what the parser would lose about words, and the layout of the examples in its help."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.help = verbatim_examples(self.help or "")

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = [each for each in self.get_params(ctx) if isinstance(each, TyperOption)]
        takes_value = {name: not each.is_flag for each in options for name in each.opts}
        return super().parse_args(ctx, args if ctx.resilient_parsing else mark_words(args, takes_value))

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*(str(each.metavar) for each in self._arguments()), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        # Typer would put Python's type beside each argument.
        with formatter.section("Arguments"):
            formatter.write_dl([(each.metavar, each.help) for each in self._arguments()])
        options: list[Any] = [each for each in self.get_params(ctx) if each not in self._arguments()]
        rows = [(record[0], each.help) for each in options if (record := each.get_help_record(ctx))]
        with formatter.section("Options"):
            formatter.write_dl(rows)

    def _arguments(self) -> list[Any]:
        return [each for each in self.params if isinstance(each, TyperArgument)]

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError as error:
            raise _Escape(error) from None


class _Program(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for job, names in JOBS.items():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(8), self.commands[name].get_short_help_str(100)) for name in names])


class _Escape(Exception):
    """Carries an exception past typer, which would turn it into exit code 1."""


def verbatim_examples(help: str) -> str:
    """`help`, with its indented paragraphs marked so that they are not wrapped."""
    return re.sub(r"\n\n(?=  \S)", "\n\n\b\n", help)


def new_app(help: str, **settings: Any) -> typer.Typer:
    return typer.Typer(
        help=verbatim_examples(help),
        no_args_is_help=True,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
        **settings,
    )


def build_app(wanted: Iterable[str] = ()) -> typer.Typer:
    """The program, with the `wanted` command alone if that is one."""
    app = new_app(_HELP, cls=_Program)
    app.callback()(_root)
    for name in [name for name in wanted if name in COMMANDS] or COMMANDS:
        command = getattr(import_module(f"tfredit.cli.commands.{_MODULES.get(name, name)}"), f"{name}_command")
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name, cls=Command)(command)
    return app


def invoke(arguments: list[str]) -> int:
    if arguments and arguments[0] in _GUESSES:
        raise Error(f"there is no command {arguments[0]!r}", hint=_GUESSES[arguments[0]])
    command = typer.main.get_command(build_app(arguments[:1]))
    try:
        code: int | None = command.main(arguments, "tfredit", standalone_mode=False, obj=arguments)
    except _Escape as escape:
        raise escape.args[0] from None
    except _UsageError as error:
        context = getattr(error, "ctx", None)
        if context and type(error).__name__ == "NoArgsIsHelpError":
            print_lines(context.get_help().splitlines())
            return 2
        path = context.command_path if context else "tfredit"
        raise Error(error.format_message(), hint=f"See `{path} --help`.") from None
    if code == 130:
        raise KeyboardInterrupt
    return code or 0


def _show_version(asked: bool) -> None:
    if asked:
        from tfredit import kernel

        print_lines([f"tfredit {VERSION} ({kernel.description()})"])
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and the kernel.")
    ] = False,
) -> None:
    pass
