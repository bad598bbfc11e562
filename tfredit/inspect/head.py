"""head: the first records."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from itertools import islice, repeat

from tfredit.engine.binding.describing import stated_descriptions
from tfredit.engine.scan import Picked, Scan
from tfredit.errors import check_at_least
from tfredit.inspect.summary import check_chosen
from tfredit.ops.where import WhereLike
from tfredit.records.descriptions import Descriptions
from tfredit.records.draft import Draft
from tfredit.records.forms import NotAnExample
from tfredit.records.lines import Line, Printable
from tfredit.records.names import Names
from tfredit.records.python.record import Record
from tfredit.storage.discovery.datasets import Inputs, find_dataset

DEFAULT_LIMIT = 5


class Head(Printable, list[Record]):
    """Records that print as they do in the terminal."""

    def lines(self) -> Iterator[Line]:
        return (line for record in self for line in record.lines())


def head(
    inputs: Inputs,
    limit: int = DEFAULT_LIMIT,
    *,
    where: WhereLike = None,
    columns: str | Iterable[str] | None = None,
    as_: Mapping[str, str] | None = None,
) -> Head:
    """The first `limit` records that `where` picks, with only the features `columns` if they are given."""
    return Head(FirstRecords(inputs, limit, where, columns, as_))


class FirstRecords:
    """Those of `head`, read only as they are asked for."""

    def __init__(
        self,
        inputs: Inputs,
        limit: int,
        where: WhereLike,
        columns: str | Iterable[str] | None,
        as_: Mapping[str, str] | None,
    ) -> None:
        check_at_least(0, "limit", limit)
        self._limit, self._names = limit, Names(columns) if columns else None
        self._scan = Scan(find_dataset(inputs).shards, where, as_=as_)
        self.descriptions = stated_descriptions(self._scan.readers, as_)

    def __iter__(self) -> Iterator[Record]:
        names, seen = self._names, set[str]()
        with closing(self._scan.batches()) as batches:
            found = (each for picked in batches for each in self._drafts(picked, seen))
            for draft, descriptions in islice(found, self._limit):
                for section, name, _ in list(draft.entries()):
                    seen.add(name)
                    if names and name not in names:
                        draft.remove(name, section)
                yield Record._of(draft, {}, descriptions)
        if names and seen:
            check_chosen(names.patterns, seen, seen, "none of the first records")

    def _drafts(self, picked: Picked, seen: set[str]) -> Iterator[tuple[Draft, Descriptions]]:
        batch = picked.batch
        # A feature that only the neighbours of the records have is no misspelling.
        seen.update(name for _, name, _ in batch.canonical_census)
        if not batch.noncanonical:
            yield from zip(picked.drafts(), repeat(self.descriptions))
            return
        for record in picked.records:
            try:
                yield next(batch.drafts(records=[record])), self.descriptions
            except NotAnExample:
                from tfredit.records.adapters.outline import outline

                example, descriptions = outline(batch.chunk.payload(record))
                draft = Draft(example)
                draft.file, draft.position = batch.chunk.path, batch.chunk.position + record
                draft.index = batch.index + record
                yield draft, descriptions
