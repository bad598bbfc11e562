"""Reading the records of some groups again, to tell how they differ and to put them on a page."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

from tfredit.columns.batch import Batch
from tfredit.curate.groups import Group, Member
from tfredit.curate.search import Search
from tfredit.engine.binding.describing import stated_descriptions
from tfredit.pages.cards import IDENTIFIER
from tfredit.records.descriptions import Descriptions
from tfredit.records.display import show_entry
from tfredit.records.draft import Draft
from tfredit.records.forms import NotAnExample
from tfredit.records.frames.reader import ShardReader
from tfredit.records.normal_form import digest
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.outputs import plain_name
from tfredit.storage.store import Shard

if TYPE_CHECKING:
    from tfredit.curate.page import GroupsPage
    from tfredit.curate.repeats import Repeats

_GROUPS_LISTED, _GROUPS_ON_A_PAGE = 5, 100
_MAX_MEMBERS = 6


class _Value(NamedTuple):
    digest: bytes
    text: str


_MISSING = _Value(b"", "(missing)")


class Review:
    def __init__(self, search: Search, as_: Mapping[str, str] | None, page: GroupsPage | None) -> None:
        self._search, self._as, self._page = search, as_, page

    def groups(
        self, repeats: Repeats, heading: str, limit: int | None, removed: slice = slice(0), disagreeing: bool = False
    ) -> list[Group]:
        """The first groups, of which a page gets more by default. `removed` picks members of each."""
        most = limit if limit is not None else _GROUPS_ON_A_PAGE if self._page else _GROUPS_LISTED
        found = repeats.groups(most, _MAX_MEMBERS, disagreeing) if most else []
        values = {
            place: self._look_at(draft, descriptions)
            for place, draft, descriptions in self._drafts(sorted(each for places, _ in found for each in places))
        }
        groups = [self._group(places, size, values, places[removed]) for places, size in found]
        if self._page:
            self._page.add_section(heading, groups, repeats.count_groups(disagreeing))
        return groups[:_GROUPS_LISTED] if limit is None else groups

    def _look_at(self, draft: Draft, descriptions: Descriptions) -> dict[str, _Value]:
        if self._page:
            self._page.add_record(draft, descriptions)
        return {
            name: _Value(digest(entry.SerializeToString()), show_entry(entry, True, descriptions.get(name)))
            for _, name, entry in draft.entries()
        }

    def _group(
        self, places: list[int], size: int, values: Mapping[int, dict[str, _Value]], removed: Sequence[int]
    ) -> Group:
        (key, similar), known = self._search.criterion, [values[place] for place in places if place in values]
        names = sorted({name for each in known for name in each} - {similar})
        differing = [name for name in names if len({each.get(name, _MISSING).digest for each in known}) > 1]
        members = []
        for place in places:
            shard, record = self._search.locate(place)
            texts = {name: values[place].get(name, _MISSING).text for name in differing if place in values}
            members.append(Member(path=shard.path, record=record, removed=place in removed, differences=texts))
        shared = ", ".join(f"{name} {known[0][name].text}" if known else f"one {name}" for name in key)
        name = next((f" ({known[0][each].text})" for each in filter(IDENTIFIER.search, known[0])), "") if known else ""
        title = f"records with {shared}" if key else "similar pictures" if similar else f"equal records{name}"
        return Group(title=f"{size:,} {title}", size=size, members=members)

    def _drafts(self, places: Sequence[int]) -> Iterator[tuple[int, Draft, Descriptions]]:
        """Those of a pipe, and those that have no features, are left out."""
        wanted: dict[Shard, dict[int, int]] = {}
        for place in places:
            shard, position = self._search.locate(place)
            if shard.size is not None:
                wanted.setdefault(shard, {})[position] = place
        for shard, left in wanted.items():
            descriptions = stated_descriptions([reader := ShardReader(shard)], self._as)
            with closing(reader.chunks()) as chunks:
                while left and (chunk := next(chunks, None)):
                    batch = Batch(chunk)
                    for position in [each for each in left if each < chunk.position + chunk.records]:
                        place = left.pop(position)
                        with suppress(NotAnExample):
                            yield place, next(batch.drafts(records=[position - chunk.position])), descriptions


@contextmanager
def reviewing(
    search: Search, as_: Mapping[str, str] | None, html: str | os.PathLike[str] | None, force: bool
) -> Iterator[Review]:
    """The page is a commit of its own, since it is wanted most when an edit is refused."""
    if html is None:
        yield Review(search, as_, None)
        return
    from tfredit.curate.page import GroupsPage

    with Transaction(search.shards, force) as transaction:
        slot, page = transaction.create(plain_name(os.fspath(html))), GroupsPage()
        yield Review(search, as_, page)
        transaction.write(slot, page.render().encode())
        transaction.commit()
