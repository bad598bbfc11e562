"""head: the first records."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from itertools import islice, repeat

from tfredit.engine.describing import stated_descriptions
from tfredit.engine.scan import Picked, Scan
from tfredit.errors import Error, describe_place, plural
from tfredit.inspect.summary import check_chosen
from tfredit.ops.where import WhereLike
from tfredit.records.descriptions import Descriptions
from tfredit.records.display import show_entry
from tfredit.records.draft import Draft
from tfredit.records.forms import NotAnExample
from tfredit.records.lines import Line, plain_text
from tfredit.records.names import Names
from tfredit.records.record import Record
from tfredit.records.steps import steps_in
from tfredit.storage.discovery.datasets import Inputs, find_dataset

DEFAULT_LIMIT = 5


class Head(list[Record]):
    """Records that print as they do in the terminal."""

    def __init__(self, records: Iterable[Record] = (), descriptions: Descriptions | None = None) -> None:
        super().__init__(records)
        self.descriptions = descriptions or {}

    def __str__(self) -> str:
        return plain_text(record_lines(self, self.descriptions))


def head(
    inputs: Inputs,
    limit: int = DEFAULT_LIMIT,
    *,
    where: WhereLike = None,
    columns: str | Iterable[str] | None = None,
    as_: Mapping[str, str] | None = None,
) -> Head:
    """The first `limit` records that `where` picks, with only the features `columns` if they are given."""
    first = FirstRecords(inputs, limit, where, columns, as_)
    return Head(first, first.descriptions)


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
        if not isinstance(limit, int) or limit < 0:
            raise Error(f"limit must be 0 or more, not {limit!r}")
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


def record_lines(records: Iterable[Record], descriptions: Descriptions) -> Iterator[Line]:
    for record in records:
        steps = steps_in(record._draft, descriptions).count
        yield [(describe_place(record.path, record.position), "bold"), f": {plural(steps, 'step')}" if steps else ""]
        for _, name, entry in sorted(record._draft.entries(), key=lambda each: _numbers_in(each[1])):
            yield [
                "  ",
                (name, "cyan"),
                f": {show_entry(entry, description=(record._descriptions or descriptions).get(name))}",
            ]


def _numbers_in(name: str) -> list[int]:
    """So that a message's field 10 comes after its field 9."""
    return list(map(int, name.split("/"))) if re.fullmatch(r"[0-9]{1,9}(/[0-9]{1,9})*", name) else []
