"""What the records of a TFDS dataset hold, as far as features.json has a say in it.

An edit surveys what it writes and `verify` what it reads, and `fit` judges both by the same rules.
"""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple, Self, TypeAlias

Location: TypeAlias = tuple[int, int]  # a record and its offset


class Listed(NamedTuple):
    """A feature that is missing has no kind."""

    kind: str | None
    length: int


class Extreme(NamedTuple):
    """The lowest or the highest integer of some records."""

    value: int


class PackedSize(NamedTuple):
    """An array of so many bytes, once it is inflated."""

    size: int


class ImageHeader(NamedTuple):
    """None for what is not known, or does not matter."""

    format: str
    height: int | None
    width: int | None
    channels: int | None


class Flaw(NamedTuple):
    """What does not fit the description that the feature had, and no similar one either."""

    reason: str


class Uneven(NamedTuple):
    """The images or arrays of one record differ in size."""


Trait: TypeAlias = Listed | Extreme | PackedSize | ImageHeader | Flaw | Uneven
# The lengths of one record's features that may lie in a sequence, by key.
Profile: TypeAlias = frozenset[tuple[str, int]]


class Survey:
    """Each finding is kept once, with the place where it was first made. Surveys merge by addition."""

    def __init__(self) -> None:
        self.records: Counter[str] = Counter()  # how many were surveyed for each key
        self.traits: dict[str, dict[Trait, Location]] = {}
        self.profiles: dict[Profile, Location] = {}
        # How often a value vanished under one key and appeared under another, which is how a function renames.
        self.moves: Counter[tuple[str, str]] = Counter()
        # For the input's keys whose classes may change: the old and the new id, or text.
        self.ids: Counter[tuple[str, Any, Any]] = Counter()

    def __iadd__(self, later: Survey) -> Self:
        self.records.update(later.records)
        for key, traits in later.traits.items():
            for trait, place in traits.items():
                self.traits.setdefault(key, {}).setdefault(trait, place)
        for profile, place in later.profiles.items():
            self.profiles.setdefault(profile, place)
        self.moves.update(later.moves)
        self.ids.update(later.ids)
        return self

    def id_pairs(self, key: str) -> dict[tuple[int, int], int]:
        return {(old, new): n for (name, old, new), n in self.ids.items() if name == key and isinstance(old, int)}

    def text_pairs(self, key: str) -> list[tuple[bytes, bytes]]:
        return sorted((old, new) for name, old, new in self.ids if name == key and isinstance(old, bytes))

    def renumbered(self, key: str) -> dict[int, int]:
        """The new id of each class that went there whole, and took it over rather than join a class that stayed.

        In a small input, a corrected record may be the only one of its class. So a few of those count for nothing.
        """
        pairs = self.id_pairs(key)
        ways = Counter(old for old, _ in pairs)
        moved = {old: new for old, new in pairs if ways[old] == 1 and (new, new) not in pairs and new >= 0}
        count = sum(pairs[pair] for pair in moved.items())
        return moved if count > min(len(moved), sum(pairs.values()) / 2) else {}
