"""Aligned lists: features with values for the same items, such as an image's objects or an episode's steps."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, ClassVar

from tfredit.errors import Error, plural
from tfredit.kernel.types import CONTEXT, LISTS
from tfredit.records.draft import Draft
from tfredit.records.messages import (
    Feature,
    FeatureList,
    Message,
    elements_of,
    exact_values_of,
    kind_of,
    restore_nans,
    store,
    values_of,
)
from tfredit.records.values import Kind

# Deleting a run in place copies no image, but moves all that follows it.
_MOST_RUNS_DELETED = 100


class Items:
    """`lists` has a Feature or a FeatureList for each name. Any of them may be empty. Items count from 0.

    If `frame` is given, the Features are those at that place in the record's feature lists.
    """

    noun: ClassVar[str]
    advice: ClassVar[str]  # about lists that are not aligned
    count: int
    are_feature_lists = False

    def __init__(self, draft: Draft, prefix: str, lists: Mapping[str, Message], frame: int | None = None) -> None:
        self.draft, self.prefix, self.lists, self.frame = draft, prefix, dict(lists), frame
        self._elements = {name: elements_of(entry) for name, entry in lists.items()}
        self.sizes = {name: size for name, elements in self._elements.items() if (size := len(elements))}
        self._bounds: dict[str, Sequence[int] | None] = {}

    @property
    def place(self) -> str:
        return "" if self.frame is None else f"step {self.frame}: "

    def bounds(self, name: str) -> Sequence[int] | None:
        """Where each item starts in a list that is not empty, and the last one ends. None if it cannot be aligned."""
        if name not in self._bounds:
            bounds = self._share_out(name)
            fits = bounds is not None and len(bounds) == self.count + 1 and bounds[-1] == self.sizes[name]
            self._bounds[name] = bounds if fits else None
        return self._bounds[name]

    def owns(self, name: str) -> bool:
        """Whether a feature is about the items, and not about the whole record."""
        return name in self.lists

    def is_aligned(self, name: str) -> bool:
        return name in self.sizes and self.bounds(name) is not None

    def misalignments(self) -> Iterator[str]:
        return (self.place + self._fault(name) for name in self.sizes if self.bounds(name) is None)

    def check(self, but: Collection[str] = ()) -> None:
        for name in self.sizes:
            if name not in but:
                self._aligned(name)

    def read(self, name: str, number: int) -> tuple[Kind | None, list[Any]]:
        """The type and the values of one item, as they are stored."""
        if name not in self.sizes:
            return None, []
        bounds, elements = self._aligned(name), self._elements[name]
        if self.are_feature_lists:
            return kind_of(elements[number]), values_of(elements[number])
        return kind_of(self.lists[name]), elements[bounds[number] : bounds[number + 1]]

    def feature(self, name: str, number: int) -> Message:
        """One item's values, as a Feature of their own."""
        feature, (kind, values) = Feature(), self.read(name, number)
        if kind:
            store(feature, kind, values)
        return feature

    def kind(self, name: str) -> Kind | None:
        if name not in self.lists:
            return None
        return self.draft.read(name)[0] if self.are_feature_lists else kind_of(self.lists[name])

    def put(self, name: str, kind: Kind, by_item: Mapping[int, Sequence[Any]]) -> None:
        """Give some items new values, as many as they have unless these are feature lists."""
        bounds, entry = self._aligned(name), self._editable(self.draft, name)
        self.lists[name], self._elements[name] = entry, (elements := elements_of(entry))
        for number, values in by_item.items():
            if self.are_feature_lists:
                store(elements[number], kind, values)
                continue
            for position, new in zip(range(bounds[number], bounds[number + 1]), values, strict=True):
                if new == new or elements[position] == elements[position]:  # A NaN's bits would not survive Python.
                    elements[position] = new

    def write(self, name: str, kind: Kind, by_item: Sequence[Sequence[Any]]) -> None:
        """Make or replace a whole list."""
        entry = self.lists[name] = self._editable(self.draft, name)
        if self.are_feature_lists:
            entry.Clear()
            for values in by_item:
                store(entry.feature.add(), kind, values)
        else:
            store(entry, kind, [value for values in by_item for value in values])
        self._bounds.pop(name, None)
        self._elements[name] = elements_of(entry)
        self.sizes[name] = len(self._elements[name])
        if not self.sizes[name]:
            del self.sizes[name]

    def remove(self, numbers: Collection[int]) -> None:
        """After this, the record needs new Items."""
        runs = _runs(numbers)
        cut = {name: self._aligned(name) for name, size in self.sizes.items() if size and runs}
        for name, bounds in cut.items():
            _cut(self._editable(self.draft, name), [slice(bounds[start], bounds[stop]) for start, stop in runs])

    def each_alone(self, numbers: Collection[int]) -> Iterator[Draft]:
        """Copies of the record, in each of which the lists hold just one of these items."""
        rest = Draft(self.draft.message.SerializeToString())
        for name in self.sizes:
            del elements_of(self._editable(rest, name))[:]
        payload = rest.message.SerializeToString()
        for number in numbers:
            alone = Draft(payload)
            alone.file, alone.position, alone.index = self.draft.file, self.draft.position, self.draft.index
            for name in self.sizes:
                start, stop = self._aligned(name)[number : number + 2]
                elements_of(self._editable(alone, name)).extend(self._elements[name][start:stop])
            yield alone

    def _share_out(self, name: str) -> Sequence[int] | None:
        """What `bounds` should be."""
        raise NotImplementedError

    def _evenly(self, each: int) -> Sequence[int] | None:
        return range(0, each * self.count + 1, each) if each else None

    def _fault(self, name: str) -> str:
        return f"{name} has {plural(self.sizes[name], 'value')} for {plural(self.count, self.noun)}"

    def _aligned(self, name: str) -> Sequence[int]:
        if (bounds := self._bounds.get(name) or self.bounds(name)) is None:
            raise Error(f"the lists cannot be aligned: {self.place}{self._fault(name)}", hint=self.advice)
        return bounds

    def _editable(self, draft: Draft, name: str) -> Message:
        if self.frame is None:
            return draft.entry(LISTS if self.are_feature_lists else CONTEXT, name)
        frames = draft.entry(LISTS, name).feature
        while len(frames) <= self.frame:
            frames.add()
        return frames[self.frame]


def _runs(numbers: Collection[int]) -> list[tuple[int, int]]:
    """Where each run of neighbours starts and stops."""
    runs = ([number for _, number in run] for _, run in groupby(enumerate(sorted(numbers)), lambda at: at[1] - at[0]))
    return [(run[0], run[-1] + 1) for run in runs]


def _cut(entry: Message, spans: Sequence[slice]) -> None:
    elements = elements_of(entry)
    if len(spans) <= _MOST_RUNS_DELETED:
        for span in reversed(spans):
            del elements[span]
        return
    old = elements[:] if type(entry) is FeatureList else exact_values_of(entry)
    starts, stops = [0, *(span.stop for span in spans)], [*(span.start for span in spans), len(old)]
    kept = [each for start, stop in zip(starts, stops, strict=True) for each in old[start:stop]]
    del elements[:]
    elements.extend(kept)
    restore_nans(entry, enumerate(kept))
