"""The first records of a Dataset, as a table in a notebook."""

from __future__ import annotations

import html
from collections.abc import Iterable, Sequence

from tfredit.errors import plural
from tfredit.records.descriptions import Descriptions
from tfredit.records.display import escape, show_entry
from tfredit.records.draft import Draft

_FEATURES_SHOWN, _CELL_WIDTH = 50, 50


def table_of(title: str, drafts: Sequence[Draft], descriptions: Descriptions) -> str:
    records = [
        {name: show_entry(entry, description=descriptions.get(name)) for _, name, entry in draft.entries()}
        for draft in drafts
    ]
    names = sorted({name for record in records for name in record})
    caption = f"{title}: the first {plural(len(records), 'record')}, with {plural(len(names), 'feature')}"
    names = names[:_FEATURES_SHOWN]
    rows = [_row("th", names), *(_row("td", (record.get(name, "") for name in names)) for record in records)]
    # Jupyter would read text between dollar signs as TeX.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">{html.escape(escape(caption))}'
        f'<table style="margin-left:0">{"".join(rows)}</table></div>'
    )


def _row(tag: str, cells: Iterable[str]) -> str:
    texts = (escape(cell if len(cell) <= _CELL_WIDTH else cell[:_CELL_WIDTH] + "…") for cell in cells)
    return f"<tr>{''.join(f'<{tag}>{html.escape(text)}</{tag}>' for text in texts)}</tr>"
