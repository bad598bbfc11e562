"""The tests by which the kernel skips records that a condition cannot match."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

from tfredit.errors import Error
from tfredit.expr.constants import limit, members
from tfredit.expr.tree import Among, And, Bound, Call, ConstantComparison, Node, Or, whole_feature
from tfredit.kernel.types import Place, Test
from tfredit.records.values import INT64_MAX, INT64_MIN, Kind

PLACES = {place.value: place for place in Place}

_EXTREMES = {"int64": (INT64_MIN, INT64_MAX), "float": (-math.inf, math.inf)}


def kernel_tests(condition: Node) -> tuple[Test, ...]:
    """A test for each leading conjunct that is simple. One that is not could raise, which a later test would hide."""
    tests = []
    for conjunct in _flattened(condition, And):
        test = _test(list(_flattened(conjunct, Or)))
        if test is None:
            break
        tests.append(test)
    return tuple(tests)


def _flattened(node: Node, join: type[Node]) -> Iterator[Node]:
    if isinstance(node, join):
        for child in node.children:
            yield from _flattened(child, join)
    else:
        yield node


def _test(alternatives: Sequence[Node]) -> Test | None:
    simple = [node for node in alternatives if isinstance(node, ConstantComparison)]
    names = {_name(node.subject) for node in simple}
    if len(simple) < len(alternatives) or len(names) > 1 or (name := names.pop()) is None:
        return None
    integers = _ranges(simple, "int64")
    allowed = (
        (None, integers, None) if isinstance(name, Place) else (_texts(simple), integers, _ranges(simple, "float"))
    )
    return None if allowed == (None, None, None) else Test(name, *allowed)


def _name(subject: Node) -> str | Place | None:
    return PLACES.get(subject.function) if isinstance(subject, Call) else whole_feature(subject)


def _texts(alternatives: Sequence[ConstantComparison]) -> frozenset[bytes] | None:
    listed = [node for node in alternatives if isinstance(node, Among) and not node.negated]
    if len(listed) < len(alternatives):
        return None
    try:
        return frozenset(text for node in listed for text in members(node, "bytes"))
    except Error:
        return None


def _ranges(alternatives: Sequence[ConstantComparison], kind: Kind) -> tuple[tuple[Any, Any], ...] | None:
    try:
        ranges = sorted(span for node in alternatives for span in _spans(node, kind))
    except Error:
        return None
    lowest, highest = _EXTREMES[kind]
    merged: list[tuple[Any, Any]] = []
    for start, end in ranges:
        low, high = max(start, lowest), min(end, highest)
        if low > high:
            continue
        if merged and low <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
        else:
            merged.append((low, high))
    return tuple(merged)


def _spans(node: ConstantComparison, kind: Kind) -> list[tuple[Any, Any]]:
    """Closed ranges, some perhaps empty, that hold a value of every list for which `node` holds."""
    lowest, highest = _EXTREMES[kind]
    if isinstance(node, Bound):
        bound = limit(node, kind)
        if node.symbol.startswith("<"):
            return [(lowest, bound if node.symbol == "<=" else _beside(bound, -1))]
        return [(bound if node.symbol == ">=" else _beside(bound, 1), highest)]
    points = sorted(members(node, kind))
    if not node.negated:
        return [(point, point) for point in points]
    starts = [lowest, *(_beside(point, 1) for point in points)]
    ends = [*(_beside(point, -1) for point in points), highest]
    return list(zip(starts, ends, strict=True))


def _beside(number: float, direction: int) -> float:
    return number + direction if isinstance(number, int) else math.nextafter(number, direction * math.inf)
