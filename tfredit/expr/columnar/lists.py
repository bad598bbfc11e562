"""Making lists and choosing between them, on arrays."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tfredit.columns.lists import Array, Lists, Mask, exact, magnitude
from tfredit.errors import require
from tfredit.expr.operands import Type, widest
from tfredit.kernel.types import MAX_NEW_BYTES


def sliced(x: Lists, start: Lists, stop: Lists, step: int) -> Lists:
    sizes, lowest = x.sizes(), -(step < 0)
    first, last = (
        np.clip(np.where(bound < 0, bound + sizes, bound), lowest, sizes + lowest)
        for bound in map(_integers, (start, stop))
    )
    counts = np.maximum(-((first - last) // step), 0)
    return Lists(x.kind, x.values[_places(x.starts() + first, counts, step)], counts)


def picked(x: Lists, flags: Lists) -> Lists:
    mask = flags.stretched(x.sizes()).values != 0
    return Lists(x.kind, x.values[mask], x.with_values(None, mask.astype(np.int64)).reduce(np.add).values)


def padded(x: Lists, count: Lists, filler: Lists, common: Type) -> Lists:
    lengths = _integers(count)
    require(filler.lengths is None and (lengths >= 0).all() and 8 * magnitude(lengths) * len(x) <= MAX_NEW_BYTES)
    x, filler = alike([x, filler], common)
    kept = np.minimum(x.sizes(), lengths)
    result = Lists(filler.kind, filler.values.repeat(lengths), lengths)
    result.values[_places(result.starts(), kept)] = x.values[_places(x.starts(), kept)]
    return result


def chained(parts: Sequence[Lists], common: Type) -> Lists:
    require(8 * sum(len(part.values) for part in parts) <= MAX_NEW_BYTES)
    parts = alike(parts, common)
    lengths = np.sum([part.sizes() for part in parts], axis=0)
    result = Lists(parts[0].kind, np.empty(lengths.sum(), parts[0].values.dtype), lengths)
    starts = result.starts()
    for part in parts:
        result.values[_places(starts, part.sizes())] = part.values
        starts = starts + part.sizes()
    return result


def chosen(flags: Lists, branches: Sequence[Lists], rows: Sequence[Mask], common: Type) -> Lists:
    """Each branch has lists only in the `rows` that take it somewhere."""
    yes, no = alike(branches, common)
    yes, no = no.replaced(rows[0], yes.only(rows[0])), yes.replaced(rows[1], no.only(rows[1]))
    if not (several := flags.sizes() > 1).any():
        return yes
    require(all(each.only(several).filled().all() for each in (yes, no)))
    flags = flags.only(several)
    values = (each.only(several).stretched(flags.sizes()).values for each in (yes, no))
    return yes.replaced(several, flags.with_values(yes.kind, np.where(flags.values, *values)))


def alike(parts: Sequence[Lists], common: Type) -> list[Lists]:
    """At one type, which must not depend on which of them a record has."""
    kinds = {"bytes" if part.kind == "bytes" else widest(common, part.kind) for part in parts if len(part.values)}
    require(len(kinds) < 2)
    kind = next(iter(kinds), "int64")
    dtype = {"bytes": object, "int64": np.int64}.get(kind or "", float)
    values = [part.values if len(part.values) else np.empty(0, dtype) for part in parts]
    return [
        part.with_values(kind, exact(each) if dtype is float else each)
        for part, each in zip(parts, values, strict=True)
    ]


def _integers(x: Lists) -> Array:
    require(x.kind == "int64" and x.lengths is None)
    return x.values


def _places(starts: Array, counts: Array, step: int = 1) -> Array:
    """So many places from each start on."""
    require(abs(step) < 2**31)
    places: Array = (starts - (counts.cumsum() - counts) * step).repeat(counts) + np.arange(counts.sum()) * step
    return places
