"""What the engine and the sidecars tell each other before the pass."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from tfredit.sidecars.indexes import IndexSlot

if TYPE_CHECKING:
    from tfredit.records.descriptions import Descriptions


class Watch(NamedTuple):
    """What the rewrite of one shard does for its sidecars."""

    indexes: tuple[IndexSlot, ...] = ()
    descriptions: Descriptions | None = None  # of a TFDS dataset, for a survey of what is written
    packed: Descriptions | None = None
    new: Descriptions | None = None
    renumbered: tuple[str, ...] = ()  # the features whose old and new ids matter
    is_foreign: bool = False  # whether the records come from elsewhere, so that all must be surveyed


class Foreseen(NamedTuple):
    """What the operations do to a class feature's ids, whatever the record: pairs of an old one and a new one."""

    pairs: set[tuple[int, int]]
    is_by_number: bool


class Intent(NamedTuple):
    """What the records that an edit writes cannot tell about it."""

    class_names: str | None  # the user's choice
    by_function: bool
    packed: Descriptions  # of the features that it packs anew, by their keys in the output
    after: Descriptions  # of all features in the output, which only new ones need
    foresee: Callable[[str, int, Sequence[str]], Foreseen]  # for a key, its number of classes, and a file of each split
