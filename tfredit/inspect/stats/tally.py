"""What `stats` keeps of the records: totals for each group, feature and type, which share a fixed amount of memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from tfredit import kernel
from tfredit.columns.lists import Array, Lists
from tfredit.engine.scan import Picked
from tfredit.errors import Error
from tfredit.expr import Formula
from tfredit.inspect.contents import ARRAYS, ContentCounts, Form, array_header, by_form, is_plain_text
from tfredit.inspect.schema.tally import FeatureTally
from tfredit.inspect.stats.blobs import Blobs
from tfredit.inspect.stats.numbers import Numbers, Room
from tfredit.inspect.stats.subjects import computed
from tfredit.inspect.summary import check_feature_count
from tfredit.kernel.types import LISTS, STEPS, Column
from tfredit.records.arrays.codec import from_bytes, unpack
from tfredit.records.arrays.dtypes import REAL_DTYPES
from tfredit.records.descriptions import ANY_TENSOR, Description, Descriptions
from tfredit.records.display import MAX_TEXT
from tfredit.records.names import Names, plain_name
from tfredit.records.values import ConversionError

# For how many different values there is room: in one feature, and in all together.
MAX_DISTINCT, MAX_DISTINCT_IN_ALL = 100_000, 250_000
MAX_DISTRIBUTION, MAX_DISTRIBUTION_IN_ALL = 16_384, 1_000_000
MAX_GROUPS = 10_000

FORMULAS = LISTS + 1  # as a section

_MAX_WAITING_BYTES = 24 * 1024 * 1024
_MAX_BYTES_SENT = 1024 * 1024

# A value of `by` with its type, since 1 is not 1.0. NaN, which equals nothing, is ("float", None).
GroupKey: TypeAlias = tuple[str, Any]
EVERYONE: GroupKey = ("all", None)
WITHOUT_VALUE: GroupKey = ("none", None)


class Request(NamedTuple):
    names: Names | None  # None for all features
    formulas: Sequence[Formula]
    by: Formula | None
    descriptions: Descriptions

    def wants(self, name: str) -> bool:
        return self.names is None or name in self.names


class Key(NamedTuple):
    group: GroupKey
    section: int
    name: str
    kind: str
    dtype: str = ""  # of the arrays in bytes values


class StatsTally:
    def __init__(self, request: Request) -> None:
        self._request, self._given = request, _room(1)
        self.records = 0
        self.sizes: Counter[GroupKey] = Counter()
        self.present: dict[tuple[GroupKey, int, str], int] = {}
        self.totals: dict[Key, Any] = {}  # Numbers, or Blobs for bytes without a dtype
        self.contents: dict[Key, ContentCounts] = {}
        self.listed_arrays: dict[tuple[int, str], FeatureTally] = {}  # to hold them to their descriptions
        self.read: set[str] = set()  # the features that a formula reads and a record has

    def add(self, picked: Picked) -> None:
        request, self.records = self._request, len(picked.records)
        reads = {name for formula in filter(None, [*request.formulas, request.by]) for name in formula.reads}
        self.read = reads & {name for _, name, _ in picked.batch.census()} if reads else set()
        results = [(formula.text, computed(formula, picked)) for formula in request.formulas]
        picked = picked._replace(features=cache(request.wants))
        groups = list(_groups(request.by, picked)) if request.by else []
        numbers = np.asarray(picked.records if groups else [], np.int32)
        self._add_group(EVERYONE, picked, results)
        for group, rows in groups:
            members = np.zeros(self.records, bool)
            members[rows] = True
            own = [(text, [lists.only(members) for lists in result]) for text, result in results]
            self._add_group(group, picked._replace(records=numbers[rows].data), own)
            self._check_limits()

    def merge(self, other: Self) -> None:
        self.records += other.records
        self.sizes.update(other.sizes)
        self.read |= other.read
        for place, count in other.present.items():
            self.present[place] = self.present.get(place, 0) + count
        self._check_limits()
        for feature, tally in other.listed_arrays.items():
            self.listed_arrays.setdefault(feature, FeatureTally(tally.description)).merge(tally)
        for key, contents in other.contents.items():
            self._contents(key).merge(contents)
        room = _room(len(self.totals) + len(other.totals.keys() - self.totals.keys()))
        for key, totals in other.totals.items():
            if self.totals.setdefault(key, totals) is not totals:
                self.totals[key].merge(totals, room)
        if 2 * room.frequent <= self._given.frequent:  # Many features have joined, and the others must make room.
            self._given = room
            for totals in self.totals.values():
                totals.trim(room)
        self.settle(above=_MAX_WAITING_BYTES)

    def misfits(self) -> dict[str, str]:
        return {name: misfit for (_, name), tally in sorted(self.listed_arrays.items()) if (misfit := tally.misfit())}

    def compact(self) -> None:
        self.settle(above=_MAX_BYTES_SENT)

    def settle(self, above: int = -1) -> None:
        """Count the values that are waiting, if they take more bytes than this."""
        if sum(totals.waiting_bytes for totals in self.totals.values()) > above:
            room = _room(len(self.totals))
            self._given = room
            for totals in self.totals.values():
                totals.settle(room)

    def _add_group(self, group: GroupKey, picked: Picked, results: Sequence[tuple[str, list[Lists]]]) -> None:
        self.sizes[group] = len(picked.records)
        for column in picked.columns():
            self._add_column(group, column)
        for text, result in results:
            self.present[group, FORMULAS, text] = sum(int(np.count_nonzero(lists.filled())) for lists in result)
            for lists in (lists for lists in result if len(lists.values)):
                if lists.kind == "bytes":
                    data, bounds = kernel.join(lists.values.tolist())
                    self._blobs(Key(group, FORMULAS, text, "bytes")).add(data, bounds, self._given)
                else:
                    kind, dtype = ("float", np.float64) if lists.values.dtype.kind == "f" else ("int64", np.int64)
                    self._numbers(Key(group, FORMULAS, text, kind)).add(lists.values.astype(dtype), self._given)

    def _add_column(self, group: GroupKey, column: Column) -> None:
        section, name, kind = column[:3]
        if section != LISTS or kind == STEPS:
            offsets, place = np.frombuffer(column.offsets, np.int64), (group, section, name)
            self.present[place] = self.present.get(place, 0) + int(np.count_nonzero(offsets[1:] != offsets[:-1]))
        if kind is None or kind == STEPS:
            return
        key, description = Key(group, section, name, kind), self._request.descriptions.get(name)
        if column.bounds is None:
            if description and group == EVERYONE:
                self.listed_arrays.setdefault((section, name), FeatureTally(description)).add(column, is_large=True)
            is_unsigned = description is not None and description.dtype == "uint64"
            dtype = np.float32 if kind == "float" else np.uint64 if is_unsigned else np.int64
            self._numbers(key).add(np.frombuffer(column.values, dtype), self._given)
        elif is_plain_text(column, description):
            self._blobs(key).add(column.values, column.bounds, self._given)
        else:
            for form, values in by_form(column, description):
                self._add_form(key, form, values, description)

    def _add_form(self, key: Key, form: Form, values: list[bytes], description: Description | None) -> None:
        unread = values
        if form.kind in ARRAYS and form.dtype in REAL_DTYPES:
            arrays, unread = key._replace(dtype=form.dtype), []
            for elements in _elements(form, values, description, unread):
                self._numbers(arrays).add(elements, self._given)
            self._contents(arrays).add(form, len(values) - len(unread))
        if unread:
            self._blobs(key).add_each(unread, self._given)
            self._contents(key).add(form, len(unread) if form.sizes is not None else 0)

    def _numbers(self, key: Key) -> Numbers:
        numbers: Numbers = self.totals.get(key) or self.totals.setdefault(key, Numbers())
        return numbers

    def _blobs(self, key: Key) -> Blobs:
        blobs: Blobs = self.totals.get(key) or self.totals.setdefault(key, Blobs())
        return blobs

    def _contents(self, key: Key) -> ContentCounts:
        return self.contents.get(key) or self.contents.setdefault(key, ContentCounts())

    def _check_limits(self) -> None:
        if (by := self._request.by) and len(self.sizes) - 1 - (WITHOUT_VALUE in self.sizes) > MAX_GROUPS:
            raise _too_many_groups(by)
        hint = "Choose some with --of. Each group of --by counts them again." if by else "Choose some with --of."
        check_feature_count(len(self.present), hint)


def _room(shares: int) -> Room:
    shares = max(1, shares)
    distribution = min(MAX_DISTRIBUTION, max(16, MAX_DISTRIBUTION_IN_ALL // shares))
    return Room(min(MAX_DISTINCT, MAX_DISTINCT_IN_ALL // shares), distribution)


def _elements(form: Form, values: list[bytes], stated: Description | None, unread: list[bytes]) -> Iterator[Array]:
    """Those of some arrays of one form. Values that cannot be read go to `unread`."""
    assert form.dtype
    header = array_header(form, values[0])
    if header is not None and all(len(each) == len(values[0]) and each.startswith(header) for each in values):
        rows = np.frombuffer(b"".join(values), np.uint8).reshape(len(values), len(values[0]))
        yield from_bytes(np.ascontiguousarray(rows[:, len(header) :]), form.dtype)
        return
    for value in values:
        try:
            yield unpack(value, stated if stated and form.kind == "zlib" else ANY_TENSOR).ravel()
        except ConversionError:
            unread.append(value)


def _groups(by: Formula, picked: Picked) -> Iterator[tuple[GroupKey, Array]]:
    """The rows of each group. A record with several values is in the group of each."""
    has_value = np.zeros(len(picked.records), bool)
    for lists in computed(by, picked, as_keys=True):
        has_value |= lists.filled()
        with np.errstate(invalid="ignore"):
            values, groups = np.unique(lists.values, return_inverse=True)
        if len(values) > MAX_GROUPS:
            raise _too_many_groups(by)
        members = np.unique(groups * len(lists) + lists.spread(np.arange(len(lists))))
        starts = members.searchsorted(np.arange(len(values) + 1) * len(lists)).tolist()
        for value, (start, end) in zip(values.tolist(), pairwise(starts), strict=True):
            if isinstance(value, bytes) and len(value) > MAX_TEXT:
                cause = f"--by {plain_name(by.text)} has a value of over {MAX_TEXT} bytes"
                raise Error(cause, hint="Group by its sha256() instead.")
            kind = "bytes" if isinstance(value, bytes) else "float" if isinstance(value, float) else "int64"
            plain = value if kind == "bytes" else value + 0 if value == value else None
            yield (kind, plain), members[start:end] % len(lists)
    if not has_value.all():
        yield WITHOUT_VALUE, (~has_value).nonzero()[0]


def _too_many_groups(by: Formula) -> Error:
    hint = "Group by a class, or by a formula with few values, such as 'age // 10'."
    return Error(f"--by {plain_name(by.text)} makes more than {MAX_GROUPS:,} groups, the limit", hint=hint)
