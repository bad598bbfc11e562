"""What a comparison found."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal

from tfredit.compare.text import count_lines, difference_lines
from tfredit.errors import describe_place
from tfredit.records.lines import Line, Printable

if TYPE_CHECKING:
    from tfredit.changes.sequences import SequenceChange


@dataclass(frozen=True, kw_only=True)
class Location:
    path: str
    record: int

    def __str__(self) -> str:
        return describe_place(self.path, self.record)


@dataclass(frozen=True, kw_only=True)
class Difference:
    """One record. `changes` gives each feature's old and new value, as text to read, and `key` the record's key.

    `sequences` tells the changes to aligned lists again, by object or by step.
    """

    kind: Literal["changed", "added", "removed"]
    old: Location | None
    new: Location | None
    key: str | None
    changes: dict[str, tuple[str, str]]
    sequences: list[SequenceChange]


@dataclass(frozen=True, kw_only=True)
class TypeChange:
    """A feature that has another type in so many changed records. The type of one that is not there is "absent"."""

    feature: str
    old: str
    new: str
    records: int


@dataclass(frozen=True, kw_only=True)
class Transition:
    """How often one label, as text to read, became another."""

    old: str
    new: str
    count: int


@dataclass(frozen=True, kw_only=True)
class Diff(Printable):
    """Counts of records. `features` counts the changed ones by feature, and `differences` holds the first few."""

    unchanged: int
    changed: int
    added: int
    removed: int
    features: dict[str, int]
    schema: list[TypeChange]
    transitions: dict[str, list[Transition]]
    differences: list[Difference]

    @property
    def same(self) -> bool:
        return not (self.changed or self.added or self.removed)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def lines(self) -> Iterator[Line]:
        yield from difference_lines(self)
        yield from self.summary()

    def summary(self) -> Iterator[Line]:
        return count_lines(self)
