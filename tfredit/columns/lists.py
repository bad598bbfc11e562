"""A list of values for each of many records, in NumPy arrays.

Whatever is computed here must be exactly what the same steps give for one record at a time. Where NumPy is not Python,
as in an overflow, or where that would be an error, `Fallback` is raised instead.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tfredit import kernel
from tfredit.errors import Fallback, require
from tfredit.kernel.types import MAX_NEW_BYTES, Column, Joined
from tfredit.records.values import WHOLE_FLOATS, Kind

Array: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]

_MAX_EXACT = 2**53
_VALUES_AT_ONCE = 256


class Lists:
    """`values` are those of all lists in a row; bytes are Python objects. Without `lengths`, each list has one value.

    `kind` is a feature's or an expression's type. It says nothing if there are no values.
    """

    __slots__ = ("kind", "lengths", "values")

    def __init__(self, kind: Any, values: Array, lengths: Array | None = None) -> None:
        is_single = lengths is not None and len(lengths) == len(values) and lengths.all()
        self.kind, self.values, self.lengths = kind, values, None if is_single else lengths

    @classmethod
    def empty(cls, count: int) -> Lists:
        return cls(None, np.empty(0, np.int64), np.zeros(count, np.int64))

    @classmethod
    def repeat(cls, kind: Any, values: Sequence[Any], count: int) -> Lists:
        """The same list, so many times."""
        one = array_of(kind, values)
        if len(one) == 1:
            return cls(kind, np.broadcast_to(one, count))
        _check_size(one.nbytes * count)
        return cls(kind, np.tile(one, count), np.full(count, len(one)))

    @classmethod
    def decode(cls, column: Column, count: int) -> Lists:
        """The column of `count` records. Those that it lacks get empty lists."""
        if column.bounds is None:
            values = np.asarray(column.values)
        else:
            values = array_of("bytes", kernel.split(column.values, column.bounds))
        offsets = np.asarray(column.offsets)
        lengths = offsets[1:] - offsets[:-1]
        if len(lengths) < count:
            lengths = scatter(np.zeros(count, np.int64), np.asarray(column.rows), lengths)
        return cls(column.kind, values, lengths)

    @classmethod
    def of(cls, kind: Any, lists: Sequence[Sequence[Any]]) -> Lists:
        _check_size(8 * sum(map(len, lists)))
        return cls(kind, array_of(kind, [*chain.from_iterable(lists)]), array_of("int64", [*map(len, lists)]))

    def encode(self) -> Joined:
        """A serialised Feature for each list, which `fit` has made ready."""
        offsets = np.arange(len(self) + 1) if self.lengths is None else np.concatenate(([0], self.lengths.cumsum()))
        if self.kind != "bytes":
            return kernel.encode(self.kind, offsets.data, np.ascontiguousarray(self.values).data)
        values = self.values.tolist()
        _check_size(sum(map(len, values)))
        return kernel.encode(self.kind, offsets.data, *kernel.join(values))

    def __len__(self) -> int:
        return len(self.values if self.lengths is None else self.lengths)

    def sizes(self) -> Array:
        return np.broadcast_to(np.int64(1), len(self)) if self.lengths is None else self.lengths

    def filled(self) -> Mask:
        return np.ones(len(self), bool) if self.lengths is None else self.lengths > 0

    def starts(self) -> Array:
        return np.arange(len(self)) if self.lengths is None else self.lengths.cumsum() - self.lengths

    def with_values(self, kind: Any, values: Array) -> Lists:
        return Lists(kind, values, self.lengths)

    def spread(self, each: Array) -> Array:
        """One item for each list becomes one for each of its values."""
        return each if self.lengths is None else _repeat(each, self.lengths)

    def stretched(self, lengths: Array) -> Lists:
        """At these lengths, for which a single value is repeated. No list is empty."""
        sizes = self.sizes()
        if self.lengths is None:
            return Lists(self.kind, _repeat(self.values, lengths), lengths)
        if np.array_equal(sizes, lengths):
            return self
        require(((sizes == lengths) | (sizes == 1)).all())
        return Lists(self.kind, self.values.repeat(self.spread(lengths // sizes)), lengths)

    def only(self, mask: Mask) -> Lists:
        if mask.all():
            return self
        if self.lengths is None:
            return Lists(self.kind, _compress(self.values, mask))
        return Lists(self.kind, self.values[self.spread(mask)], self.lengths.compress(mask))

    def among(self, mask: Mask) -> Lists:
        """The reverse of `only`: the lists where `mask` holds, and empty ones between them."""
        if len(mask) == len(self):
            return self
        return Lists(self.kind, self.values, scatter(np.zeros(len(mask), np.int64), mask.nonzero()[0], self.sizes()))

    def replaced(self, mask: Mask, new: Lists) -> Lists:
        """With the lists of `new` where `mask` holds."""
        if self.lengths is None and new.lengths is None and self.kind == new.kind:
            return Lists(new.kind, scatter(self.values.copy(), mask.nonzero()[0], new.values))
        kept = self.only(~mask)
        if not len(kept.values) or not len(new.values):
            return kept.among(~mask) if len(kept.values) else new.among(mask)
        if kept.kind != new.kind:
            raise Fallback
        lengths = scatter(self.sizes().copy(), mask.nonzero()[0], new.sizes())
        is_new = mask.repeat(lengths)
        values = np.empty(len(is_new), new.values.dtype)
        values[is_new], values[~is_new] = new.values, kept.values
        return Lists(new.kind, values, lengths)

    def item(self, position: int) -> Lists:
        """One value of each list that is long enough."""
        reaches = self.sizes() > max(position, ~position)
        return Lists(self.kind, self.values[self.places(position)[reaches]]).among(reaches)

    def places(self, position: int) -> Array:
        """Where in `values` each list has this position, which counts from the end if it is negative."""
        return self.starts() + (position if position >= 0 else self.sizes() + position)

    def reduce(self, combine: np.ufunc) -> Lists:
        """One value for each list that has any."""
        if self.lengths is None or not len(self.values):
            return self
        filled = self.filled()
        return Lists(self.kind, combine.reduceat(self.values, self.starts()[filled])).among(filled)

    def any(self, flags: Mask) -> Mask:
        """For each list, whether the flag of one of its values is set."""
        if self.lengths is None:
            return flags
        found = self.with_values(None, flags).reduce(np.logical_or)
        return scatter(np.zeros(len(self), bool), found.filled(), found.values)

    def differs(self, other: Lists) -> Mask:
        """For each list, whether it has other bits."""
        differs: Mask = self.sizes() != other.sizes()
        if self.kind != other.kind or not len(self.values):
            return differs | self.filled()
        alike = ~differs
        left, right = self.only(alike), other.only(alike)
        found = left.any(_bits(left.values) != _bits(right.values))
        return found if left is self else scatter(differs, alike, found)

    def keeping_nans(self, stored: Lists) -> Lists:
        """As `messages.store`: in a list that keeps its length, a NaN that stays a NaN keeps its bits."""
        if not (self.kind == stored.kind == "float" and len(self.values) and np.isnan(self.values.min())):
            return self
        alike = self.sizes() == stored.sizes()
        new, old = self.only(alike), stored.only(alike)
        kept = np.where(np.isnan(new.values) & np.isnan(old.values), _bits(old.values), _bits(new.values))
        return self.replaced(alike, new.with_values("float", kept.view(np.float32)))

    def widened(self) -> Lists:
        """Floats as Python reads them, which makes a signalling NaN quiet."""
        return self.with_values(self.kind, doubles(self.values)) if self.kind == "float" else self

    def fit(self, kind: Kind) -> Lists:
        """As `values.fit`, for values that were computed."""
        values = self.values
        if not len(values):
            return self.with_values(kind, array_of(kind, []).astype(_STORED[kind]))
        if self.kind == kind and values.dtype == _STORED[kind]:
            return self
        if "bytes" in (kind, self.kind):
            raise Fallback
        if kind == "int64":
            require((np.trunc(values) == values).all())
            return self.with_values(kind, whole(values))
        stored = values.astype(np.float32)
        if self.kind == "int64":
            require((stored == exact(values)).all())
        elif not np.isfinite(stored).all():
            require((np.isinf(stored) == np.isinf(values)).all())
        return self.with_values(kind, stored)


_STORED = {"int64": np.int64, "float": np.float32, "bytes": object}
_COMPUTED = {"int64": np.int64, "bytes": object, "bool": bool}


def array_of(kind: Any, values: Sequence[Any]) -> Array:
    try:
        return np.fromiter(values, _COMPUTED.get(kind, float), len(values))
    except OverflowError:
        raise Fallback from None


def aligned(*operands: Lists) -> list[Lists]:
    """At one length in each row, with a single value repeated to match. A row that one of them lacks is empty."""
    if all(each.lengths is None for each in operands):
        return list(operands)
    filled = np.logical_and.reduce([each.filled() for each in operands])
    operands = tuple(each.only(filled) for each in operands)
    lengths = reduce(np.maximum, (each.sizes() for each in operands))
    return [each.stretched(lengths).among(filled) for each in operands]


def map_values(function: Callable[..., tuple[Any, list[Any]]], *operands: Lists) -> Lists:
    """Apply a function of Python lists that works value by value, and returns their type and values."""
    operands = tuple(aligned(*operands))
    columns = [each.values.tolist() for each in operands]
    kind, results, size = None, [], 0
    for start in range(0, len(columns[0]), _VALUES_AT_ONCE):
        kind, values = function(*(column[start : start + _VALUES_AT_ONCE] for column in columns))
        require(bool(values))  # Otherwise the result is missing for some records.
        results += values
        if kind == "bytes":
            _check_size(size := size + sum(map(len, values)))
    return operands[0].with_values(kind, array_of(kind, results))


def exact(values: Array) -> Array:
    """As float64, in which Python computes too, but only if no integer is rounded."""
    require(values.dtype.kind == "f" or magnitude(values) <= _MAX_EXACT)
    return doubles(values)


def doubles(values: Array) -> Array:
    if is_constant(values):
        return np.broadcast_to(values[:1].astype(float), len(values))
    return values.astype(float, copy=False)


def changing_whole_parts(values: Array) -> Array:
    """The numbers of which `values.changes_whole_part` holds."""
    large = doubles(values[np.abs(values) > WHOLE_FLOATS])
    large = large[np.abs(large) < 2.0**64]
    changing: Array = large[large.astype(np.float32) != np.trunc(large)]
    return changing


def whole(values: Array) -> Array:
    """Floats as int64, without their fractions."""
    require((np.abs(values) < 2.0**63).all())
    return values.astype(np.int64)


def magnitude(integers: Array) -> int:
    integers = integers[:1] if is_constant(integers) else integers
    return max(-int(integers.min(initial=0)), int(integers.max(initial=0)))


def is_constant(values: Array) -> bool:
    return len(values) > 0 and values.strides == (0,)


def scatter(target: Array, places: Array, values: Array) -> Array:
    target[places] = values
    return target


def _repeat(values: Array, counts: Array) -> Array:
    return np.broadcast_to(values[:1], counts.sum()) if is_constant(values) else values.repeat(counts)


def _compress(values: Array, mask: Mask) -> Array:
    # Quicker than indexing with the mask, which branches on each item.
    return values[: np.count_nonzero(mask)] if is_constant(values) else values.compress(mask)


def _bits(values: Array) -> Array:
    return values.view(np.uint32) if values.dtype == np.float32 else values


def _check_size(size: int) -> None:
    require(size <= MAX_NEW_BYTES)
