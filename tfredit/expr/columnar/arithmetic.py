"""`+ - * / // %` on arrays, where NumPy agrees with Python."""

from __future__ import annotations

import numpy as np

from tfredit.columns.lists import Array, Lists, aligned, doubles, exact, magnitude
from tfredit.errors import require
from tfredit.expr.arithmetic import OPERATORS
from tfredit.expr.operands import widest
from tfredit.records.values import INT64_MAX


def calculate(left: Lists, symbol: str, right: Lists) -> Lists:
    left, right = aligned(left, right)
    if not len(left.values):
        return left
    require("bytes" not in (left.kind, right.kind))
    require(symbol in "+-*" or right.values.all())
    kind = widest(left.kind, right.kind, "double" if symbol == "/" else "int64")
    if kind == "int64":
        return left.with_values(kind, _of_integers(left.values, symbol, right.values))
    # Python divides two integers exactly, and otherwise rounds an integer first.
    widen = exact if left.kind == right.kind else doubles
    return left.with_values(kind, _of_floats(widen(left.values), symbol, widen(right.values)))


def rounded(x: Lists, limit: int) -> Lists:
    """As in `cutting`."""
    if not limit or x.kind != "float":
        return x
    return x.with_values(x.kind, np.where(abs(x.values) < limit, x.values.astype(np.float32), x.values))


def _of_integers(left: Array, symbol: str, right: Array) -> Array:
    a, b = magnitude(left), magnitude(right)
    require((a * b if symbol == "*" else a + b if symbol in "+-" else a) <= INT64_MAX)
    result: Array = OPERATORS[symbol](left, right)
    return result


def _of_floats(left: Array, symbol: str, right: Array) -> Array:
    result: Array = OPERATORS[symbol](left, right)
    if np.isnan(result.min()):  # Which NaN comes out is up to the compiler.
        nans = np.isnan(result)
        result[nans] = list(map(OPERATORS[symbol], left[nans].tolist(), right[nans].tolist()))
    return result
