"""Texts that an edit lists, in a map or a condition, and that the records spell another way.

The records that the kernel hands to Python are searched during the pass, a column at a time. Those that it skips are
searched too if that is nearly free, or if they come through a pipe. Otherwise they are read again afterwards, and only
if some listed text was not found.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import compress, repeat
from typing import NamedTuple, TypeAlias

from tfredit import kernel
from tfredit.columns.batch import Batch, Records
from tfredit.errors import Error
from tfredit.expr.expression import Subject
from tfredit.kernel.types import Projection
from tfredit.records.frames.reader import ShardReader
from tfredit.records.spelling import check_spellings, fold_all

Found: TypeAlias = set[tuple[Subject, bytes]]

# A chunk of so few records takes far longer to read than to search.
_FEW_RECORDS = 512


class Searched(NamedTuple):
    """The listed texts that a chunk has, in any spelling, and how many records that speaks for."""

    found: Collection[tuple[Subject, bytes]] = ()
    records: int = 0


class Spellings:
    """`listed` has every text that the edit lists, and `wanted` those that still have to be found."""

    def __init__(
        self, listed: Mapping[Subject, set[bytes]], wanted: Mapping[Subject, set[bytes]], is_piped: bool
    ) -> None:
        self._listed, self._is_piped = listed, is_piped
        self._wanted = {subject: texts for subject, texts in wanted.items() if texts}
        self._names = {subject.name for subject in self._wanted}
        # Room for any spacing or Unicode form, and for a folder; but not for an image.
        self._longest = max((4 * max(map(len, texts)) + 1024 for texts in self._wanted.values()), default=0)
        self._folded: dict[Subject, set[str]] = {}

    def __bool__(self) -> bool:
        return bool(self._wanted)

    def without(self, found: Iterable[tuple[Subject, bytes]]) -> Spellings:
        wanted = {subject: set(texts) for subject, texts in self._wanted.items()}
        for subject, text in found:
            wanted.get(subject, set()).discard(text)
        return Spellings(self._listed, wanted, self._is_piped)

    def search(self, batch: Batch, admitted: Sequence[int], projection: Projection | None) -> Searched:
        """During the pass, in which Python sees the `admitted` records, or one of each group."""
        skipped = len(admitted) < len(batch)
        if skipped and (self._is_piped or len(batch) <= _FEW_RECORDS):
            return Searched(self.search_all(batch), len(batch))
        found = self._search(batch, projection.firsts) if projection else self.search_all(batch, admitted)
        return Searched(found, 0 if skipped else len(batch))

    def search_all(self, batch: Batch, records: Records = None) -> Found:
        return self._search(batch, batch.project(self._names.__contains__, records).firsts)

    def check(self, found: Found, unsearched: Sequence[ShardReader], text_features: Collection[str]) -> None:
        """Refuse a text that no record has, but that some have in a spelling that is not listed."""
        left = self.without(found)
        if not left._names.isdisjoint(text_features):
            for chunk in (chunk for reader in unsearched for chunk in reader.preview()):
                found |= left.search_all(Batch(chunk))
        for subject, texts in self.without(found)._wanted.items():
            present = {text for other, text in found if other == subject}
            check_spellings(str(subject), texts, present, self._listed[subject])

    def _search(self, batch: Batch, records: Sequence[int]) -> Found:
        found: Found = set()
        texts = _texts_in(batch, records, self._names)
        for subject, wanted in self._wanted.items():
            values = set(subject.values([text for text in texts[subject.name] if len(text) <= self._longest]))
            found.update(zip(repeat(subject), values & self._listed[subject]))
            if others := list(values - self._listed[subject]):
                if subject not in self._folded:
                    self._folded[subject] = set(fold_all(list(wanted)))
                is_alike = map(self._folded[subject].__contains__, fold_all(others))
                found.update(zip(repeat(subject), compress(others, is_alike)))
        return found


def _texts_in(batch: Batch, records: Sequence[int], names: Collection[str]) -> Mapping[str, list[bytes]]:
    texts: dict[str, list[bytes]] = defaultdict(list)
    with suppress(Error):  # The pass itself reports it, with its place.
        for column in batch.columns(names.__contains__, records):
            if column.bounds is not None:
                texts[column.name] += kernel.split(column.values, column.bounds)
    return texts
