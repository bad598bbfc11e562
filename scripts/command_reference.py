"""Writes docs/commands.md from each command's --help: `python scripts/command_reference.py`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from tfredit.cli.app import build_app

PAGE = Path(__file__).parent.parent / "docs" / "commands.md"


def sections(command: Any, name: str, parent: Any = None) -> Iterator[str]:
    context = command.make_context(name, [], parent, resilient_parsing=True, terminal_width=110)
    yield f"## {context.command_path}\n\n```text\n{context.get_help()}\n```\n"
    for child_name, child in getattr(command, "commands", {}).items():
        yield from sections(child, child_name, context)


def reference() -> str:
    heading = "# Commands\n\nGenerated from `--help` by `scripts/command_reference.py`.\n"
    return "\n".join([heading, *sections(typer.main.get_command(build_app()), "tfredit")])


if __name__ == "__main__":
    PAGE.write_text(reference())
