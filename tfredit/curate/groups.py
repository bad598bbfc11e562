"""What makes records repeats of each other, and the groups of them that a user is shown."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tfredit.changes.lines import more_lines
from tfredit.errors import Error, check_at_least, describe_place
from tfredit.records.lines import Line, Printable
from tfredit.records.names import feature_names, plain_name

_MAX_FEATURES_SHOWN = 4


class Criterion(NamedTuple):
    """With neither a `key` nor a `similar` picture, whole records must be equal."""

    key: tuple[str, ...]
    similar: str | None

    @classmethod
    def of(cls, key: str | Iterable[str] | None, similar: str | None) -> Criterion:
        names, pictures = (tuple(map(plain_name, feature_names(each))) for each in (key, similar))
        if pictures and len(names + pictures) > 1:
            raise Error("--similar takes one feature, and no --key", hint="Give one of them.")
        return cls(names, pictures[0] if pictures else None)

    @property
    def names(self) -> tuple[str, ...]:
        return (self.similar,) if self.similar else self.key


@dataclass(frozen=True, kw_only=True)
class Member:
    """`differences` has its values, as text to read, for the features in which its group disagrees."""

    path: str
    record: int
    removed: bool
    differences: dict[str, str]

    @property
    def place(self) -> str:
        return describe_place(self.path, self.record)


@dataclass(frozen=True, kw_only=True)
class Group:
    """Some of `size` records that repeat each other. The first member is the one that the others were matched with."""

    title: str
    size: int
    members: list[Member]


def checked_limit(limit: int | None) -> int | None:
    if limit is not None:
        check_at_least(0, "limit", limit)
    return limit


class GroupListing(Printable):
    """The first of `total` groups."""

    def __init__(self, groups: Sequence[Group], total: int) -> None:
        self._groups, self._total = groups, total

    def lines(self) -> Iterator[Line]:
        for group in self._groups:
            yield [(group.title, "bold")]
            for member in group.members:
                yield [f"  {member.place}", (": removed" * member.removed, "red")]
                for name, text in list(member.differences.items())[:_MAX_FEATURES_SHOWN]:
                    yield ["    ", (name, "cyan"), f": {text}"]
                yield from more_lines("    ", len(member.differences) - _MAX_FEATURES_SHOWN, "feature")
            yield from more_lines("  ", group.size - len(group.members), "record")
        yield from more_lines("", self._total - len(self._groups) if self._groups else 0, "group")
