"""The records of a chunk, walked once by the kernel, in whichever shape their reader wants.

This is the only door to the kernel's layout, and so the only place that must know which records it has not vouched for.
"""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias, cast

from tfredit import kernel
from tfredit.columns.by_record import columns_of
from tfredit.errors import Error
from tfredit.kernel.types import DELETE, Buffer, CensusKey, Column, ColumnSplice, Outcome, Projection, Role
from tfredit.records.census import Census, census_keys
from tfredit.records.draft import Draft
from tfredit.records.forms import open_draft
from tfredit.records.frames.reader import Chunk
from tfredit.records.normal_form import digest, normal_form
from tfredit.records.ordering import sorted_by_name

# How much is wanted of the feature of each name. True stands for its value, and None for whole records.
Features: TypeAlias = Callable[[str], Role | bool] | None
# Rising numbers of records in the chunk. None stands for all.
Records: TypeAlias = Sequence[int] | None


class Batch:
    """`index` is that of the first record, in the whole input. With `examples=False`, no record is looked into.

    Records that have an adapter are seen through its view, in which only the `features` are sure to be.
    """

    def __init__(self, chunk: Chunk, index: int = 0, examples: bool = True, features: Features = None) -> None:
        self.chunk, self.index = chunk, index
        self._examples, self._features = examples, features
        self._view: Chunk | None = None
        self._walked: kernel.Layout | None = None

    @classmethod
    def of_frames(cls, frames: Buffer, offsets: Sequence[int] | None = None) -> Batch:
        """For frames that have no place in a file."""
        return cls(Chunk(cast(bytearray, frames), offsets) if offsets else Chunk.of(frames))

    def __len__(self) -> int:
        return self.chunk.records

    @property
    def noncanonical(self) -> Sequence[int]:
        """The records in a wire form that the kernel does not vouch for, and those that are no Examples."""
        return self._layout.noncanonical

    @property
    def canonical_census(self) -> Mapping[CensusKey, int]:
        return self._layout.census

    def census(self) -> Census:
        census: Census = Counter(self.canonical_census)
        for draft in self.drafts(records=self.noncanonical):
            census.update(census_keys(draft))
        return census

    def disputed(self, records: Records = None) -> dict[str, str]:
        """The features that protobuf and TensorFlow read differently, and why."""
        drafts = self.drafts(records=self._noncanonical_among(records))
        return {name: reason for draft in drafts for name, reason in draft.disputed.items()}

    def select(self, selector: kernel.Selector) -> Sequence[int]:
        """The records that the tests do not rule out."""
        return self._layout.select(selector, self.index, self.chunk.position)

    def project(self, features: Features, records: Records = None, grouped: bool = True) -> Projection:
        """`records` with at least these features. Those that then look alike are one group, if `grouped`."""
        projection = self._layout.project(self._roles(features), self._numbers(records), grouped)
        assert projection
        return projection

    def project_few(self, features: Features, records: Records, grouped: bool, limit: int) -> Projection | None:
        """`project`, unless that would leave Python more work than `limit` small groups."""
        return self._layout.project(self._roles(features), self._numbers(records), grouped, limit)

    def drafts(self, features: Features = None, records: Records = None) -> Iterator[Draft]:
        """`records` with at least these features."""
        if records is None or len(records):
            yield from self.drafts_of(self.project(features, records, grouped=False))

    def drafts_of(self, projection: Projection) -> Iterator[Draft]:
        """The first record of each group."""
        chunk = self.chunk
        for group, (record, payload) in enumerate(zip(projection.firsts, projection.payloads, strict=True)):
            try:
                draft = open_draft(payload) if group in projection.noncanonical else Draft(payload)
            except Error as error:
                raise chunk.locate(error, record) from None
            draft.file, draft.position, draft.index = chunk.path, chunk.position + record, self.index + record
            yield draft

    def columns(self, features: Features = None, records: Records = None) -> list[Column]:
        """One column for each name and type, in no particular order. Their rows count from 0 through `records`."""
        role = features or _everything
        if self._noncanonical_among(records):
            return columns_of(self.drafts(features, records), lambda name: _role(role(name)))
        return self._layout.decode(self._roles(role) or b"", self._numbers(records))

    def outline(self, records: Sequence[int]) -> tuple[list[Column], dict[str, str]]:
        """For a reader of types, lengths and bytes: columns, and what is `disputed`.

        They are quicker to make, since they may lack their numbers, and one feature's may be several with unknown rows.
        """
        odd = set(self._noncanonical_among(records))
        drafts = list(self.drafts(records=sorted(odd)))
        canonical = [record for record in records if record not in odd] if odd else records
        columns = self._layout.decode(self._roles(_everything) or b"", self._numbers(canonical), False)
        disputed = {name: reason for draft in drafts for name, reason in draft.disputed.items()}
        return columns + columns_of(drafts, lambda name: Role.VALUE), disputed

    def sorted_payloads(self) -> list[bytes]:
        """The bytes of each record, with its features in order of name."""
        if self.chunk.adapter:
            return list(map(self.chunk.payload, range(len(self))))
        found = enumerate(self._layout.sort(None))
        return [sorted_by_name(self.chunk.payload(record)) if each is None else each for record, each in found]

    def normal_forms(self, features: Features = None, disputes: bool = True) -> list[bytes]:
        """The `normal_form` of each record."""
        if self.chunk.adapter:
            return Batch(self.chunk.adapter.view(self.chunk, features, exact=True)).normal_forms(features)
        role = features or _everything
        return [
            normal_form(self.chunk.payload(record), role, disputes) if form is None else form
            for record, form in enumerate(self._layout.sort(self._roles(role) or b""))
        ]

    def digests(self, features: Features = None, disputes: bool = True) -> list[bytes]:
        """16 bytes for each record, which are equal if these features are, in whatever order and wire form.

        A record that is no Example counts by its bytes. So does one with a disputed feature, if `disputes`.
        """
        return list(map(digest, self.normal_forms(features, disputes)))

    def splice(self, projection: Projection, outcomes: list[Outcome], start: int, stop: int) -> Buffer:
        """The frames of the records from `start` to `stop`, after the outcome of each one's group."""
        frames = self._layout.splice(projection, outcomes, start, stop)
        if not self._view:
            return frames
        groups = ((record, projection.group_of[record]) for record in range(start, stop))
        return self._from_view(
            frames, (record for record, group in groups if group < 0 or outcomes[group] is not DELETE)
        )

    def splice_columns(self, splices: list[ColumnSplice], deleted: Sequence[int] = ()) -> Buffer:
        """The frames of all records but the `deleted`, after the splices that list them."""
        if self.chunk.adapter and not splices and self._examples:
            return Batch(self.chunk, examples=False).splice_columns([], deleted)
        frames = self._layout.splice_columns(splices, self._numbers(deleted))
        return self._from_view(frames, sorted(set(range(len(self))).difference(deleted))) if self._view else frames

    def _from_view(self, frames: Buffer, kept: Iterable[int]) -> Buffer:
        assert self.chunk.adapter and self._view
        return self.chunk.adapter.frames_after(self.chunk, self._view, kept, Chunk.of(frames))

    def _roles(self, features: Features) -> bytes | None:
        return None if features is None else bytes(_role(features(name)) for name in self._layout.keys)

    def _noncanonical_among(self, records: Records) -> Sequence[int]:
        if records is None or not self.noncanonical:
            return self.noncanonical
        return sorted(set(self.noncanonical).intersection(records))

    def _numbers(self, records: Records) -> memoryview:
        if records is None or len(records) == len(self):
            return self._layout.select(kernel.Selector([[]]), 0, 0)
        return records if isinstance(records, memoryview) else memoryview(array("i", records))

    @property
    def _layout(self) -> kernel.Layout:
        if self._walked is None:  # Counting needs no walk.
            chunk = self.chunk
            if chunk.adapter and self._examples:
                chunk = self._view = chunk.adapter.view(chunk, self._features)
            self._walked = kernel.Layout(chunk.data, chunk.offsets, self._examples)
        return self._walked


def _everything(name: str) -> bool:
    return True


def _role(wanted: Role | bool) -> Role:
    return Role.VALUE if wanted is True else Role(wanted)
