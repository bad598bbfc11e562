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
from tfredit.errors import Error
from tfredit.expr.expression import Subject
from tfredit.kernel.types import Projection, Role
from tfredit.records.census import EVERY_RECORD, NO_RECORD
from tfredit.records.forms import open_draft
from tfredit.records.messages import Feature, values_of
from tfredit.records.reader import Chunk, ShardReader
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

    def search(self, chunk: Chunk, layout: kernel.Layout, projection: Projection) -> Searched:
        """During the pass, of which `projection` is the part that Python sees."""
        payloads, skipped = projection.payloads, sum(projection.weights) < chunk.records
        if skipped and (self._is_piped or chunk.records <= _FEW_RECORDS):
            return Searched(self.search_all(layout), chunk.records)
        return Searched(self._search(_layout_of(payloads)) if payloads else (), 0 if skipped else chunk.records)

    def search_all(self, layout: kernel.Layout) -> Found:
        roles = bytes(Role.VALUE if name in self._names else Role.ABSENT for name in layout.keys)
        return self._search(_layout_of(layout.project(roles, EVERY_RECORD, 0, 0, True).payloads))

    def check(self, found: Found, unsearched: Sequence[ShardReader], text_features: Collection[str]) -> None:
        """Refuse a text that no record has, but that some have in a spelling that is not listed."""
        left = self.without(found)
        if not left._names.isdisjoint(text_features):
            for chunk in (chunk for reader in unsearched for chunk in reader.preview()):
                found |= left.search_all(kernel.Layout(chunk.data, chunk.offsets))
        for subject, texts in self.without(found)._wanted.items():
            present = {text for other, text in found if other == subject}
            check_spellings(str(subject), texts, present, self._listed[subject])

    def _search(self, layout: kernel.Layout) -> Found:
        found: Found = set()
        texts = _texts_in(layout, self._names)
        for subject, wanted in self._wanted.items():
            values = set(subject.values([text for text in texts[subject.name] if len(text) <= self._longest]))
            found.update(zip(repeat(subject), values & self._listed[subject]))
            if others := list(values - self._listed[subject]):
                if subject not in self._folded:
                    self._folded[subject] = set(fold_all(list(wanted)))
                is_alike = map(self._folded[subject].__contains__, fold_all(others))
                found.update(zip(repeat(subject), compress(others, is_alike)))
        return found


def _layout_of(payloads: list[bytes]) -> kernel.Layout:
    frames = kernel.frame(payloads)
    return kernel.Layout(frames, kernel.scan(frames)[0])


def _texts_in(layout: kernel.Layout, names: Collection[str]) -> Mapping[str, list[bytes]]:
    texts: dict[str, list[bytes]] = defaultdict(list)
    for column in layout.columns():
        if column.name in names and column.kind == "bytes":
            texts[column.name] += values_of(Feature.FromString(column.features))
    left_over = layout.project(None, NO_RECORD, 0, 0, False)
    for group in left_over.noncanonical:
        with suppress(Error):  # The pass itself reports it, with its place.
            draft = open_draft(left_over.payloads[group])
            for name in names:
                texts[name] += [value for value in draft.read(name)[1] if isinstance(value, bytes)]
    return texts
