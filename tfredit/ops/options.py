"""The options that every operation takes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypedDict

from tfredit.errors import Error
from tfredit.ops.where import WhereLike
from tfredit.records.values import Kind, parse_kind


class Options(TypedDict, total=False):
    where: WhereLike
    expect: int | None
    allow_no_match: bool
    types: Mapping[str, str] | None
    as_: Mapping[str, str] | None


def parse_types(types: Mapping[str, object] | None) -> dict[str, Kind]:
    return {name: parse_kind(kind) for name, kind in (types or {}).items()}


def checked_count(expect: int | None) -> int | None:
    if expect is not None and (not isinstance(expect, int) or expect < 0):
        raise Error(f"expect is a number of records, not {expect!r}")
    return expect


def check_seed(seed: object) -> int:
    if not isinstance(seed, int) or not 0 <= seed < 2**64:
        raise Error(f"{seed!r} is not a seed", hint="Give a whole number from 0 to 2^64 - 1.")
    return seed
