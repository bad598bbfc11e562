"""diff: how two datasets differ, feature by feature."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from functools import cache
from typing import TYPE_CHECKING

from tfredit.compare.result import Diff
from tfredit.errors import Error, check_at_least
from tfredit.records.names import Names, exactly, feature_names, plain_name
from tfredit.storage.discovery.datasets import Inputs, find_dataset
from tfredit.storage.progress import Progress, meter

if TYPE_CHECKING:
    from tfredit.changes.features import Keep
    from tfredit.compare.findings import Findings
    from tfredit.compare.sides import Side

DEFAULT_LIMIT = 20


def diff(
    a: Inputs,
    b: Inputs,
    *,
    key: str | Iterable[str] | None = None,
    unordered: bool = False,
    ignore: str | Iterable[str] | None = None,
    atol: float = 0,
    rtol: float = 0,
    as_: Mapping[str, str] | None = None,
    limit: int = DEFAULT_LIMIT,
    html: str | os.PathLike[str] | None = None,
    save_patch: str | os.PathLike[str] | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> Diff:
    """Compare dataset `a` with `b`. The order of features, compression and the boundaries of shards do not count.

    Records pair by position, by the features in `key`, or with their equals if `unordered`. Two floats are the same
    within `atol + rtol * max(abs(x), abs(y))`. The result, and the page in `html`, list the first `limit` differences.
    `as_` says what features hold on both sides, as in {"emb": "float32[4,6]"}.
    """
    from tfredit.changes.comparison import Comparison
    from tfredit.changes.tolerance import Tolerance
    from tfredit.compare.findings import Findings
    from tfredit.compare.sides import Side, Sought

    keys = list(dict.fromkeys(map(plain_name, feature_names(key))))
    ignored = Names(() if ignore is None else ignore)
    _check_tolerance(atol, rtol)
    check_at_least(0, "limit", limit)
    shards = find_dataset(a).shards, find_dataset(b).shards
    for pipe in {shard.path for shard in shards[0] if shard.size is None} & {shard.path for shard in shards[1]}:
        raise Error("a pipe can be only one side of a comparison", hint="Name a file for the other.", path=pipe)

    def keep(name: str) -> bool:
        return name not in ignored

    sought = Sought("--ignore", ignored.patterns), Sought("--as", map(exactly, as_ or ()))
    advance = meter(progress, shards[0] + shards[1])
    old, new = (Side(side, keys, sought, advance) for side in shards)
    before, after = old.describe(as_ or {}), new.describe(as_ or {})
    tolerance = Tolerance(atol, rtol, before, after) if atol or rtol else None
    findings = Findings(Comparison(before, after, keep, tolerance), keys, limit)

    def compare() -> Diff:
        if keys or unordered:
            from tfredit.compare.by_key import ByKey

            ByKey(old, new, keys, keep, findings).run()
        else:
            _compare_by_position(old, new, keep, findings)
        for each in sought:
            each.check()
        return findings.result()

    if html is None and save_patch is None:
        return compare()
    from tfredit.compare.outputs import compare_and_save

    is_partial = bool(ignored.patterns or tolerance)
    return compare_and_save(compare, old, new, findings, html, save_patch, force, is_partial)


def _compare_by_position(old: Side, new: Side, keep: Keep, findings: Findings) -> None:
    from tfredit.compare.by_position import ByPosition
    from tfredit.compare.cursor import Cursor

    @cache
    def surplus() -> int:
        if old.is_pipe or new.is_pipe:
            return 0
        return sum(chunk.records for chunk in old.reread()) - sum(chunk.records for chunk in new.reread())

    with ExitStack() as stack:
        before, after = (Cursor(stack.enter_context(closing(side.chunks())), keep) for side in (old, new))
        ByPosition(before, after, keep, findings, surplus).run()


def _check_tolerance(atol: float, rtol: float) -> None:
    for name, value in (("atol", atol), ("rtol", rtol)):
        if not isinstance(value, int | float) or not 0 <= value < math.inf:
            raise Error(f"--{name} must be a finite number, 0 or more, not {value!r}", hint="For example: 1e-6.")
