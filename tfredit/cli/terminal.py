"""Printing. Everything passes through here, so no text from data or from a file's name can steer the terminal."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from tfredit.errors import Error, os_errors
from tfredit.records.lines import Line as Line
from tfredit.records.lines import announced, parts_of, warning_lines
from tfredit.storage.outputs import is_standard_output
from tfredit.storage.progress import Progress
from tfredit.storage.signals import commit_has_started
from tfredit.storage.terminals import check_not_terminal

_SLOW_KERNEL_BYTES = 100 * 1000 * 1000


def print_lines(lines: Iterable[Line], file: TextIO | None = None) -> None:
    """Print to standard output, in colour on a terminal. A closed pipe quietly ends the printing."""
    file = file or sys.stdout
    if hasattr(file, "reconfigure"):
        file.reconfigure(errors="backslashreplace")
    colours = _Colours(file) if file.isatty() or os.environ.get("FORCE_COLOR") else None
    try:
        for line in lines:
            text = "".join(colours.paint(text, style) if colours else text for text, style in parts_of(line))
            with os_errors("write", "standard output"):
                file.write(text + "\n")
        with os_errors("write", "standard output"):
            file.flush()
    except (BrokenPipeError, Error) as error:
        if isinstance(error, Error) and error.path != "standard output":
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), file.fileno())  # or Python fails again, flushing at exit
        if isinstance(error, Error):
            if not commit_has_started():
                raise
            warn(str(error))  # Files have changed, and the exit code must say so.


def print_json(*objects: object, file: TextIO | None = None) -> None:
    print_json_lines(objects, file)


def print_json_lines(objects: Iterable[object], file: TextIO | None = None) -> None:
    import json

    print_lines((json.dumps(each, allow_nan=False) for each in objects), file)


def tell(*lines: Line) -> None:
    """Print to standard error. Failing to must not change the outcome."""
    with suppress(Error, OSError):
        print_lines(lines, sys.stderr)


def warn(*warnings: str) -> None:
    if warnings:  # or a terminal would load rich, to colour nothing
        tell(*warning_lines(warnings))


def complain(message: str) -> None:
    tell(*announced(("tfredit: ", "bold red"), message))


def report_file(*outputs: str | None) -> TextIO:
    """Where to print a result: standard output, unless one of the command's outputs goes there."""
    return sys.stderr if is_standard_output(*outputs) else sys.stdout


def refuse_terminal(*outputs: str | None) -> None:
    for output in filter(None, outputs):
        check_not_terminal(output)


@contextmanager
def progress_bar(quiet: bool = False) -> Iterator[Progress]:
    """A bar on standard error with bytes, rate and time left, if that is a terminal."""
    has_warned = quiet

    def check_kernel(done: int, total: int | None) -> None:
        nonlocal has_warned
        from tfredit import kernel

        if not kernel.COMPILED and not has_warned and (total or done) > _SLOW_KERNEL_BYTES:
            warn("the Python kernel is in use, which is much slower. Install a C compiler, then tfredit again.")
            has_warned = True

    if quiet or not sys.stderr.isatty():
        yield check_kernel
        return
    from rich import progress
    from rich.console import Console

    columns = progress.BarColumn, progress.DownloadColumn, progress.TransferSpeedColumn, progress.TimeRemainingColumn
    with progress.Progress(
        *(column() for column in columns), console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("", total=None)

        def update(done: int, total: int | None) -> None:
            check_kernel(done, total)
            bar.update(task, completed=done, total=total)

        yield update


class _Colours:
    def __init__(self, file: TextIO) -> None:
        from rich.color import ColorSystem
        from rich.console import Console
        from rich.style import Style

        console = Console(file=file)
        self._parse = Style.parse
        self._system = ColorSystem.STANDARD if console.color_system and not console.no_color else None

    def paint(self, text: str, style: str) -> str:
        return self._parse(style).render(text, color_system=self._system) if style else text
