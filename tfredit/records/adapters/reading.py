"""The features of many messages, gathered one field at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, compress, groupby, repeat
from operator import attrgetter, itemgetter, methodcaller
from typing import Any

from google.protobuf.unknown_fields import UnknownFieldSet
from xxhash import xxh3_128_hexdigest

from tfredit.kernel.types import ColumnSplice
from tfredit.kernel.wire import FIXED32, FIXED64
from tfredit.records.adapters.adapter import feature
from tfredit.records.adapters.fields import COUNTS, UNKNOWN, Field
from tfredit.records.messages import Message

_MAX_SPELLED_BYTES = 40


class Reading:
    """One walk, which leaves out the `skipped` fields and all that lies in them."""

    def __init__(self, wanted: Callable[[str], object], skipped: Collection[Field], exact: bool) -> None:
        self._wanted, self._skipped, self._exact = wanted, skipped, exact

    def features(
        self, field: Field, messages: list[Message], rows: Sequence[int], are_set: Iterable[int] = repeat(True)
    ) -> Iterator[ColumnSplice]:
        """`messages` are all that `field` holds, and `rows` has the number of each one's record."""
        if self._wanted(field.prefix + UNKNOWN):
            sizes = list(map(len, map(UnknownFieldSet, messages)))
            spelled = [_spell(UnknownFieldSet(each)).encode() for each in compress(messages, sizes)]
            yield from self._texts(field.prefix + UNKNOWN, field, rows, list(map(bool, sizes)), spelled)
        may_be_empty = all(each.has_presence or each.is_repeated for each in field.children.values())
        if field.parent and may_be_empty and self._wanted(field.path):  # or nothing would show that it is there
            are_empty = [is_set and not each.ListFields() for each, is_set in zip(messages, are_set, strict=False)]
            yield from self._texts(field.path, field, rows, are_empty, [b""] * sum(are_empty))
        for child in field.children.values():
            if child not in self._skipped and (child.type == "message" or is_wanted(child, self._wanted)):
                yield from self._of_child(child, messages, rows)

    def _of_child(self, field: Field, holders: list[Message], rows: Sequence[int]) -> Iterator[ColumnSplice]:
        assert field.parent
        counts, values = _gather(field, holders)
        if not values:
            return
        if counts and field.parent.is_list and self._shows_counts(field):
            yield from _grouping(field.path, rows, counts, self._exact and field.is_repeated)
        are_set: Iterable[int] = repeat(True)
        if field.is_padded and counts and not all(counts):
            padded = list(map(set(compress(rows, counts)).__contains__, rows))
            are_set, counts = compress(counts, padded), padded
            values = list(map(attrgetter(field.name), compress(holders, padded)))
        if field.type != "message":
            if self._wanted(field.path):
                yield field.feature(*_by_record(rows, counts, field.parent.is_list), values)
        elif field.is_repeated and counts:
            yield from self.features(field, values, list(chain.from_iterable(map(repeat, rows, counts))))
        else:
            yield from self.features(field, values, list(compress(rows, counts)) if counts else rows, are_set)

    def _shows_counts(self, field: Field) -> bool:
        return bool(
            (self._exact and self._wanted(field.path)) or (field.is_uneven and self._wanted(field.path + COUNTS))
        )

    def _texts(
        self, name: str, holder: Field, rows: Sequence[int], counts: Sequence[int], values: list[bytes]
    ) -> Iterator[ColumnSplice]:
        if values:
            yield feature(name, "bytes", *_by_record(rows, counts, holder.is_list), values)
            if self._exact and holder.is_list:
                yield from _grouping(name, rows, counts, False)


def is_wanted(field: Field, wanted: Callable[[str], object]) -> bool:
    """Whether any feature is that the field itself gives."""
    names = [
        field.path,
        *[field.path + COUNTS] * field.is_uneven,
        *[field.prefix + UNKNOWN] * (field.type == "message"),
    ]
    return any(map(wanted, names))


def _grouping(name: str, rows: Sequence[int], counts: Sequence[int], also_ones: bool) -> Iterator[ColumnSplice]:
    """How the values of a flat list are shared among several holders, where that is not one each."""
    plain = [{0}] if also_ones else [{0}, {1}]
    if len(set(rows)) < len(rows):
        groups = groupby(zip(rows, counts, strict=True), itemgetter(0))
        by_row = ((row, list(map(itemgetter(1), pairs))) for row, pairs in groups)
        if found := {row: each for row, each in by_row if len(each) > 1 and set(each) not in plain}:
            yield feature(name + COUNTS, "int64", found, map(len, found.values()), chain(*found.values()))


def _gather(field: Field, holders: list[Message]) -> tuple[Sequence[int] | None, list[Any]]:
    """How many values each holder has, unless that is always one, and the values."""
    get = attrgetter(field.name)
    if field.is_repeated:
        lists = list(map(field.held_by if field.is_map else get, holders))
        counts = list(map(len, lists))
        return counts, list(chain.from_iterable([each[:] for each in compress(lists, counts)]))
    if not field.has_presence:
        return None, list(map(get, holders))
    has = list(map(methodcaller("HasField", field.name), holders))
    return has, list(map(get, compress(holders, has)))


def _by_record(
    rows: Sequence[int], counts: Sequence[int] | None, recur: bool
) -> tuple[Collection[int], Collection[int]]:
    """The records that have values, and how many."""
    if not recur:
        return (list(compress(rows, counts)), list(filter(None, counts))) if counts else (rows, [1] * len(rows))
    if counts is None or max(counts) == 1:
        totals = Counter(compress(rows, counts) if counts else rows)
    else:
        totals = Counter()
        for row, count in compress(zip(rows, counts, strict=True), counts):
            totals[row] += count
    return totals.keys(), totals.values()


def _spell(fields: Any) -> str:
    """As text that is equal only for equal fields."""
    return ", ".join(
        f"{each.field_number}: {_spell_value(each)}" for each in sorted(fields, key=lambda each: each.field_number)
    )


def _spell_value(field: Any) -> str:
    value = field.data
    if isinstance(value, int):
        return format(value, {FIXED32: "#010x", FIXED64: "#018x"}.get(field.wire_type, ""))
    if not isinstance(value, bytes):
        return f"{{{_spell(value)}}}"
    return repr(value)[1:] if len(value) <= _MAX_SPELLED_BYTES else f"<{len(value)} B, #{xxh3_128_hexdigest(value)}>"
