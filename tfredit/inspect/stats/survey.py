"""stats: each feature's range, its distribution and its commonest values."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from tfredit.columns.sampling import first_census
from tfredit.engine.binding.describing import stated_descriptions
from tfredit.engine.scan import Scan
from tfredit.errors import Error, check_at_least
from tfredit.expr import Formula
from tfredit.expr.scanner import brace
from tfredit.inspect.contents import as_dict
from tfredit.inspect.stats.result import Statistics
from tfredit.inspect.stats.subjects import names_read, parse_subject, split_subjects
from tfredit.inspect.stats.text import stats_lines
from tfredit.inspect.summary import check_chosen, summarise
from tfredit.kernel.types import Place
from tfredit.ops.where import WhereLike
from tfredit.records.census import names_in
from tfredit.records.lines import Line, Printable
from tfredit.records.names import Names, Pattern, plain_name
from tfredit.storage.discovery.datasets import Inputs, find_dataset
from tfredit.storage.progress import Progress

DEFAULT_TOP, DEFAULT_TOP_OF_CHOSEN = 10, 50


@dataclass(frozen=True, kw_only=True)
class Stats(Printable, Statistics):
    lists_unique_values: bool = field(default=False, repr=False)  # in the text, which else spares the reader them

    def lines(self) -> Iterator[Line]:
        return stats_lines(self, self.lists_unique_values)

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in as_dict(self).items() if name != "lists_unique_values"}


def stats(
    inputs: Inputs,
    *,
    of: str | Iterable[str] | None = None,
    by: str | None = None,
    where: WhereLike = None,
    top: int | None = None,
    as_: Mapping[str, str] | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> Stats:
    """The statistics of the features or formulas `of`, by default all features, each with its `top` commonest values.

    With `by`, a feature or a formula, they are also given for the records with each of its values.
    """
    from tfredit.inspect.stats.outcome import features_and_groups
    from tfredit.inspect.stats.tally import Request, StatsTally

    texts = list(dict.fromkeys([of] if isinstance(of, str) and of else of or ()))
    if top is not None:
        check_at_least(0, "top", top)
    scan = Scan(find_dataset(inputs).shards, where, as_=as_)
    known = names_in(first_census(scan.readers)) if texts or by is not None else set()
    subjects = {text: parse_subject(text, known) for text in texts}
    names = Names(text for text, each in subjects.items() if isinstance(each, Pattern)) if texts else None
    formulas = [each.described(scan.descriptions) for each in subjects.values() if isinstance(each, Formula)]
    grouping = None if by is None else _grouping(by, known).described(scan.descriptions)
    request = Request(names, formulas, grouping, stated_descriptions(scan.readers, as_))
    expressions = [*formulas, *filter(None, [grouping])]
    if any(Place.INDEX in each.places for each in expressions):
        jobs, cluster = 1, None  # A record's index is known only once the shards before it have been read.
    tally = summarise(partial(StatsTally, request), scan, jobs, progress, cluster)
    if tally.records:
        nobody = f"no {'picked ' if where else ''}record"
        check_chosen(names.patterns if names else (), {name for _, _, name in tally.present}, known, nobody)
        check_chosen(names_read(expressions), tally.read, known, "no record")
    listed = top if top is not None else DEFAULT_TOP_OF_CHOSEN if texts else DEFAULT_TOP
    features, groups = features_and_groups(tally, request, listed)
    return Stats(
        records=tally.records,
        features=features,
        by=by,
        groups=groups,
        warnings=[f"{name!r} is {misfit}" for name, misfit in tally.misfits().items()],
        lists_unique_values=bool(texts or top),
    )


def _grouping(by: str, known: set[str]) -> Formula:
    if by not in known and len(split_subjects(by)) > 1:
        raise Error("--by takes one feature or formula", hint="Pick the value of the other with --where.")
    subject = parse_subject(by, known)
    return subject if isinstance(subject, Formula) else Formula(brace(plain_name(by)))
