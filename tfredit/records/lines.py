"""Lines of a report, for the terminal and for `str()`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from tfredit.records.display import escape

# Text, or parts of it, each plain or with one of rich's styles: ["label: ", ("2", "red")]. It is never markup.
Line: TypeAlias = str | Sequence[str | tuple[str, str]]

MAX_PADDING = 44


def parts_of(line: Line) -> list[tuple[str, str]]:
    """Each text, made safe to print, with its style."""
    parts = [(part, "") if isinstance(part, str) else part for part in ([line] if isinstance(line, str) else line)]
    return [(escape(text), style) for text, style in parts]


def plain_text(lines: Iterable[Line]) -> str:
    return "\n".join("".join(text for text, _ in parts_of(line)) for line in lines)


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
