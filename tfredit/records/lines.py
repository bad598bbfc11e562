"""Lines of a report, for the terminal, for `str()` and for notebooks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap
from typing import Any, TypeAlias

from tfredit.records.display import escape

# Text, or parts of it, each plain or with one of rich's styles: ["label: ", ("2", "red")]. It is never markup.
Line: TypeAlias = str | Sequence[str | tuple[str, str]]

MAX_PADDING = 44

# JupyterLab gives a <pre> the font of prose, in which columns do not line up.
_PRE = "font-family:monospace;line-height:1.3;word-break:normal"
# Colours that can be read on a light and on a dark page.
_CSS = {
    "bold": "font-weight:bold",
    "dim": "opacity:.65",
    "red": "color:#e0443e",
    "green": "color:#2a9d4b",
    "yellow": "color:#b8860b",
    "cyan": "color:#1593a5",
}


class Printable:
    """A result that reads in Python and in a notebook as it does in the terminal."""

    __slots__ = ()

    def lines(self) -> Iterable[Line]:
        raise NotImplementedError

    def __str__(self) -> str:
        return _text(self.lines())

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text(_text(self._shown()))

    def _repr_html_(self) -> str:
        text = "\n".join("".join(starmap(_html, parts_of(line))) for line in self._shown())
        return f'<pre style="{_PRE}">{text}</pre>'

    def _shown(self) -> Iterator[Line]:
        """With the warnings, which a terminal has on standard error."""
        yield from self.lines()
        yield from warning_lines(getattr(self, "warnings", ()))


def warning_lines(warnings: Iterable[str]) -> list[Line]:
    return [line for warning in warnings for line in announced(("warning: ", "bold yellow"), warning)]


def announced(heading: tuple[str, str], message: str) -> list[Line]:
    first, *rest = message.rstrip("\n").split("\n")
    return [[heading, first], *(f"  {line}" for line in rest)]


def parts_of(line: Line) -> list[tuple[str, str]]:
    """Each text, made safe to print, with its style."""
    parts = [(part, "") if isinstance(part, str) else part for part in ([line] if isinstance(line, str) else line)]
    return [(escape(text), style) for text, style in parts]


def _text(lines: Iterable[Line]) -> str:
    return "\n".join("".join(text for text, _ in parts_of(line)) for line in lines)


def _html(text: str, style: str) -> str:
    import html

    css = ";".join(_CSS[word] for word in style.split() if word in _CSS)
    return f'<span style="{css}">{html.escape(text)}</span>' if css else html.escape(text)


def aligned(rows: Sequence[Sequence[str]]) -> list[list[str]]:
    """The cells, padded into columns. A very long one does not widen its column."""
    from rich.cells import cell_len

    rows = [[escape(cell) for cell in row] for row in rows]
    widths = [min(max(map(cell_len, column)), MAX_PADDING) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        *cells, last = row if row[-1] else row[:-1]
        padded = (cell + " " * max(0, width - cell_len(cell)) for cell, width in zip(cells, widths, strict=False))
        lines.append([*(f"{cell}  " for cell in padded), last])
    return lines
