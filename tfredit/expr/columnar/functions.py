"""Functions on arrays. One that works value by value and is not listed here runs in Python, on whole columns."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from tfredit.columns.lists import Lists, aligned, array_of, doubles, exact, magnitude, map_values, whole
from tfredit.errors import require
from tfredit.expr.columnar.arithmetic import calculate, rounded
from tfredit.expr.constants import own_value
from tfredit.expr.cutting import argument_limit
from tfredit.expr.functions import compile_call as compile_in_python
from tfredit.expr.operands import given_operands, widest
from tfredit.expr.tree import Call, Constant
from tfredit.records.values import INT64_MAX


def compile_call(node: Call) -> Callable[..., Lists]:
    """A function of the values of its arguments."""
    name, count, limit = node.function, len(node.children), argument_limit(node)
    in_python: Any = compile_in_python(node, given_operands(count))
    of_numbers = (_OF_ONE if count == 1 else _OF_SEVERAL).get(name)

    if name == "bucketize":
        bounds = [own_value(each)[1] for each in node.children[1:] if isinstance(each, Constant)]
        return lambda x, *_: _bucketize(x, bounds) if len(x.values) else x

    def call(*arguments: Lists) -> Lists:
        arguments = tuple(aligned(*arguments))
        kinds = [each.kind for each in arguments]
        if not len(arguments[0].values):
            return arguments[0]
        if of_numbers and "bytes" not in kinds:
            return of_numbers(*(rounded(each, limit) for each in arguments))
        return map_values(lambda *lists: in_python(list(zip(kinds, lists, strict=True))), *arguments)

    return call


def _abs(x: Lists) -> Lists:
    require(x.kind != "int64" or magnitude(x.values) <= INT64_MAX)
    return x.with_values(x.kind, np.abs(x.values if x.kind == "int64" else doubles(x.values)))


def _to_integer(cut: np.ufunc) -> Callable[[Lists], Lists]:
    return lambda x: x if x.kind == "int64" else x.with_values("int64", whole(cut(x.values)))


def _sum(x: Lists) -> Lists:
    if x.kind == "int64":
        require(magnitude(x.values) * int(x.sizes().max()) <= INT64_MAX)
        return x.reduce(np.add)
    values, filled = x.values.tolist(), x.filled()  # NumPy adds in another order.
    spans = zip(x.starts()[filled].tolist(), x.sizes()[filled].tolist(), strict=True)
    return Lists(x.kind, array_of(x.kind, [sum(values[start : start + size]) for start, size in spans])).among(filled)


def _mean(x: Lists) -> Lists:
    return calculate(_sum(x), "/", Lists("int64", x.sizes()))


def _sqrt(x: Lists) -> Lists:
    """NumPy's logarithms and powers may differ from Python's in the last bit, but roots do not."""
    require((x.values >= 0).all())
    return x.with_values(widest(x.kind, "double"), np.sqrt(doubles(x.values)))


def _bucketize(x: Lists, bounds: list[Any]) -> Lists:
    require(x.kind in ("int64", "float", "double") and not np.isnan(x.values).any())
    require(max(map(abs, bounds)) < 2**53)
    values = x.values.astype(np.float32) if x.kind == "float" else exact(x.values)
    return x.with_values("int64", np.array(bounds, float).astype(values.dtype).searchsorted(values, "right"))


def _extreme(combine: np.ufunc) -> Callable[[Lists], Lists]:
    def extreme(x: Lists) -> Lists:
        found = x.reduce(combine)
        if x.kind == "int64":
            return found
        require(found.values.all() or not np.signbit(x.values[x.values == 0]).any())  # Python keeps the first zero.
        return found.with_values(x.kind, np.where(np.isnan(found.values), np.nan, doubles(found.values)))

    return extreme


def _comparable(arguments: tuple[Lists, ...]) -> tuple[Any, list[Any]]:
    kind = widest(*(each.kind for each in arguments))
    return kind, [each.values if kind == "int64" else exact(each.values) for each in arguments]


def _best(beats: np.ufunc) -> Callable[..., Lists]:
    def best(*arguments: Lists) -> Lists:
        kind, values = _comparable(arguments)
        found = reduce(lambda first, second: np.where(beats(second, first), second, first), values)
        if kind != "int64":
            found[reduce(np.logical_or, map(np.isnan, values))] = np.nan
        return arguments[0].with_values(kind, found)

    return best


def _clip(*arguments: Lists) -> Lists:
    kind, (values, low, high) = _comparable(arguments)
    require((low <= high).all())
    return arguments[0].with_values(kind, np.where(values < low, low, np.where(values > high, high, values)))


_OF_ONE: dict[str, Callable[..., Lists]] = {
    "abs": _abs,
    "round": _to_integer(np.rint),
    "int": _to_integer(np.trunc),
    "float": lambda x: x.with_values(widest(x.kind, "double"), doubles(x.values)),
    "floor": _to_integer(np.floor),
    "ceil": _to_integer(np.ceil),
    "sqrt": _sqrt,
    "mean": _mean,
    "sum": _sum,
    "min": _extreme(np.minimum),
    "max": _extreme(np.maximum),
}
_OF_SEVERAL: dict[str, Callable[..., Lists]] = {"min": _best(np.less), "max": _best(np.greater), "clip": _clip}
