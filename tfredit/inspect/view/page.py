"""view: one self-contained page, with a card for each record."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from tfredit.engine.binding.describing import stated_descriptions
from tfredit.engine.scan import Scan
from tfredit.errors import check_at_least, describe_place, plural
from tfredit.ops.where import Where, WhereLike
from tfredit.records.lines import Line, Printable
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import Inputs, find_dataset
from tfredit.storage.outputs import plain_name
from tfredit.storage.progress import Progress, meter

DEFAULT_LIMIT = 200


@dataclass(frozen=True, kw_only=True)
class View(Printable):
    path: str | None
    records: int  # on the page
    has_more: bool  # the limit left some out
    html: str = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {"path": self.path, "records": self.records, "has_more": self.has_more}

    def lines(self) -> Iterator[Line]:
        shown = plural(self.records, "record")
        shown = f"the first {shown}; --limit shows more" if self.has_more else shown
        yield f"{'The page' if self.path in ('-', None) else self.path} shows {shown}."

    def _repr_html_(self) -> str:
        """The page itself, in a frame that keeps it and the notebook apart."""
        from html import escape

        frame = f'<iframe sandbox="allow-scripts" width="100%" height="600" srcdoc="{escape(self.html)}"></iframe>'
        return super()._repr_html_() + frame


def view(
    inputs: Inputs,
    output: str | os.PathLike[str] | None = None,
    *,
    where: WhereLike = None,
    limit: int = DEFAULT_LIMIT,
    shape: str | None = None,
    label_map: str | os.PathLike[str] | None = None,
    as_: Mapping[str, str] | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> View:
    """The page for the first `limit` records that `where` picks. `shape`, as in "28x28", shows raw pixels.

    Without an `output`, no file is written. The result has the page as `html`, and shows it in a notebook.
    """
    from tfredit.documents.label_map import read_label_map
    from tfredit.inspect.view.cards import Cards
    from tfredit.pages.pixels import Shape
    from tfredit.pages.render import render

    check_at_least(1, "limit", limit)
    pixels = None if shape is None else Shape.parse(shape)
    classes = None if label_map is None else read_label_map(label_map)
    path, shards = None if output is None else os.fspath(output), find_dataset(inputs).shards
    with Transaction(shards, force) as transaction:
        slot = None if path is None else transaction.create(plain_name(path))
        scan = Scan(shards, where, as_=as_)
        cards = Cards(shards, stated_descriptions(scan.readers, as_), pixels, classes)
        with closing(scan.batches(meter(progress, shards))) as selections:
            drafts = (draft for selected in selections for draft in selected.drafts())
            for draft in islice(drafts, limit):
                cards.add(draft)
            has_more = next(drafts, None) is not None
        if pixels and cards.all and not cards.has_shape:
            raise pixels.conversion_error()
        more = f" and {len(shards) - 1:,} more" if len(shards) > 1 else ""
        title = describe_place(shards[0].path) + more
        condition = str(Where.of(where) or "")
        page = render("view.html", title=title, where=condition, cards=cards.all, has_more=has_more, **cards.survey())
        if slot is not None:
            transaction.write(slot, page.encode())
            transaction.commit()
    return View(path=path, records=len(cards.all), has_more=has_more, html=page)
