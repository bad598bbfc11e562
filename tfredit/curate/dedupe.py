"""dedupe: a search for repeats, then an edit that removes them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tfredit.curate.groups import Criterion, Group, GroupListing, checked_limit
from tfredit.engine.edit import edit
from tfredit.engine.report import Report
from tfredit.errors import Error, NotCommitted, plural
from tfredit.ops.places import DeletePlaces, Places
from tfredit.ops.where import WhereLike
from tfredit.records.lines import Line
from tfredit.storage.discovery.datasets import Inputs, find_dataset
from tfredit.storage.outputs import is_stream
from tfredit.storage.store import Shard

_REMOVED = {"first": slice(1, None), "last": slice(1, None), "none": slice(None)}


@dataclass(frozen=True, kw_only=True)
class Deduped(Report):
    """`groups` has the first of the `groups_found`, after a dry run or with a page or a `limit`."""

    groups_found: int
    groups: list[Group]

    def details(self) -> Iterator[Line]:
        return GroupListing(self.groups, self.groups_found).lines()


def dedupe(
    inputs: Inputs,
    *,
    key: str | Iterable[str] | None = None,
    similar: str | None = None,
    keep: str | None = None,
    against: Inputs | None = None,
    where: WhereLike = None,
    html: str | os.PathLike[str] | None = None,
    limit: int | None = None,
    **options: Any,
) -> Deduped:
    """Remove repeats, or else the records that `against` holds too. `options` are those of `edit`.

    Repeats have equal features, equal `key` features, or `similar` pictures in that feature. If they differ elsewhere,
    `keep` must say which stays: "first", "last" or "none". Only the records of `inputs` that `where` picks take part.
    """
    from tfredit.curate.review import reviewing
    from tfredit.curate.search import Search

    criterion, limit = Criterion.of(key, similar), checked_limit(limit)
    if keep is not None and keep not in _REMOVED:
        raise Error(f"--keep is first, last or none, not {keep!r}")
    if keep and against is not None:
        raise Error("--against removes all that the other dataset holds, so there is none to --keep", hint="Drop it.")
    if html is not None and is_stream(os.fspath(html)):
        raise Error("the page must go to a file", hint="For example: --html repeats.html")
    others = [] if against is None else [find_dataset(against).shards]
    shown = limit if options.get("dry_run") or html is not None else limit or 0  # Showing means reading again.
    found: dict[str, Any] = {}

    def find(shards: Sequence[Shard]) -> Places:
        search, as_ = Search([shards, *others], criterion, not (keep or others)), options.get("as_")
        with (
            reviewing(search, as_, html, options.get("force", False)) as review,
            search.run([where, *[None] * len(others)], as_, options.get("jobs"), options.get("progress")) as repeats,
        ):
            repeats.link(search.spans[0], search.spans[-1], last=keep == "last")
            if disputes := repeats.count_groups(disagreeing=True):
                groups = review.groups(repeats, "Repeats that disagree", limit, disagreeing=True)
            else:
                groups = review.groups(repeats, "Repeats", shown, _REMOVED[keep or "first"])
                found.update(groups=groups, groups_found=repeats.count_groups())
                return search.as_places(repeats.places(with_originals=keep == "none"))
        raise NotCommitted(
            f"the records disagree in {plural(disputes, 'group')} of repeats",
            hint=f"{GroupListing(groups, disputes)}\nSay which of each group stays: --keep first|last|none.".lstrip(),
        )

    report = edit(inputs, DeletePlaces("dedupe", find, *others), **options)
    if html is not None:
        done = "Dry run: no record was written." if options.get("dry_run") else report.outcome
        found["outcome"] = f"{done} The groups are in {html}."
    return Deduped(**vars(report) | found)
