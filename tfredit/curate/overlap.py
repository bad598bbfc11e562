"""overlap: the records that datasets share, such as those of a test set that are in the training set too."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

from tfredit.curate.groups import Criterion, Group, GroupListing, checked_limit
from tfredit.errors import Error, describe_place, plural
from tfredit.ops.where import WhereLike
from tfredit.records.lines import Line, Printable
from tfredit.sidecars.beside import Neighbours
from tfredit.sidecars.tfds.catalogue import Catalogue
from tfredit.storage.discovery.datasets import AdaptedInputs, Inputs, find_dataset
from tfredit.storage.discovery.naming import set_name
from tfredit.storage.progress import Progress
from tfredit.storage.store import Shard


@dataclass(frozen=True, kw_only=True)
class Pair:
    """`a_records` of the dataset `a` are in `b` too, and the other way round. They differ if one has repeats."""

    a: str
    b: str
    a_records: int
    b_records: int
    groups_found: int
    groups: list[Group]


@dataclass(frozen=True, kw_only=True)
class Overlap(Printable):
    """`records` counts those of each dataset that were compared, by the features `by`, or else whole."""

    disjoint: bool
    by: list[str]
    records: dict[str, int]
    pairs: list[Pair]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def lines(self) -> Iterator[Line]:
        for pair in self.pairs:
            yield from GroupListing(pair.groups, pair.groups_found).lines()
        for pair in self.pairs:
            a, b = (f"{plural(self.records[name], 'record')} in {name}" for name in (pair.a, pair.b))
            if pair.a_records or pair.b_records:
                shared = f"{pair.a_records:,} of {a}, {pair.b_records:,} of {b}."
                yield [("Shared: ", "bold red"), shared]
            else:
                yield f"Nothing shared: {a}, {b}."
        if self.disjoint and not self.by:
            yield [
                ("Whole records were compared. --key or --similar also finds one with another name or label.", "dim")
            ]


def overlap(
    *datasets: Inputs,
    key: str | Iterable[str] | None = None,
    similar: str | None = None,
    where: WhereLike = None,
    as_: Mapping[str, str] | None = None,
    limit: int | None = None,
    html: str | os.PathLike[str] | None = None,
    force: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Overlap:
    """What each pair of `datasets` shares, by the rules of `dedupe`. A single dataset stands for its splits."""
    from tfredit.curate.review import reviewing
    from tfredit.curate.search import Search

    criterion, limit = Criterion.of(key, similar), checked_limit(limit)
    given = [each if isinstance(each, str | os.PathLike | AdaptedInputs) else list(each) for each in datasets]
    named = _splits(given[0]) if len(datasets) == 1 else [(_name(each), find_dataset(each).shards) for each in given]
    if len(named) < 2:
        raise Error(
            "overlap needs two datasets, or a folder with several splits",
            hint="For example: tfredit overlap 'data/train*' 'data/test*'. dedupe finds the repeats within one.",
        )
    names, search, pairs = [name for name, _ in named], Search([shards for _, shards in named], criterion), []
    with (
        reviewing(search, as_, html, force) as review,
        search.run([where] * len(names), as_, jobs, progress) as repeats,
    ):
        if where and not any(search.counts):
            raise Error("no record matches the condition, so nothing was compared", hint="Check --where.")
        for (a, in_a), (b, in_b) in combinations(zip(names, search.spans, strict=True), 2):
            a_records, b_records = repeats.link(in_a, in_b), repeats.link(in_b, in_a)
            groups, found = review.groups(repeats, f"{a} and {b}", limit), repeats.count_groups()
            pairs.append(Pair(a=a, b=b, a_records=a_records, b_records=b_records, groups_found=found, groups=groups))
    return Overlap(
        disjoint=not any(pair.a_records or pair.b_records for pair in pairs),
        by=list(criterion.names),
        records=dict(zip(names, search.counts, strict=True)),
        pairs=pairs,
    )


def _name(inputs: Inputs) -> str:
    if isinstance(inputs, AdaptedInputs):
        return _name(inputs.inputs)
    return describe_place(os.fspath(inputs)) if isinstance(inputs, str | os.PathLike) else ", ".join(map(_name, inputs))


def _splits(inputs: Inputs) -> list[tuple[str, Sequence[Shard]]]:
    """As TFDS lists them, or else by the names of the shards."""
    shards = find_dataset(inputs).shards
    catalogue, splits = Catalogue(Neighbours(shard.path for shard in shards)), dict[str, list[Shard]]()
    for shard in shards:
        member = catalogue.member(shard.path) if shard.version else None
        splits.setdefault(member.info.split_of[member.name].name if member else set_name(shard.name), []).append(shard)
    return list(splits.items())
