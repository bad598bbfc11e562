"""What the engine and the sidecars tell each other."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from tfredit.sidecars.indexes import IndexSlot

if TYPE_CHECKING:
    from tfredit.records.descriptions import Descriptions
    from tfredit.storage.store import Shard


class Watch(NamedTuple):
    """What the rewrite of one shard does for its sidecars."""

    indexes: tuple[IndexSlot, ...] = ()
    descriptions: Descriptions | None = None  # of a TFDS dataset, for a survey of what is written
    packed: Descriptions | None = None
    new: Descriptions | None = None
    renumbered: tuple[str, ...] = ()  # the features whose old and new ids matter
    names_follow: bool = False  # whether their classes take their names along
    is_foreign: bool = False  # whether the records come from elsewhere, so that all must be surveyed


class Foreseen(NamedTuple):
    """What the operations do to a class feature's ids, whatever the record: pairs of an old one and a new one."""

    pairs: set[tuple[int, int]]
    is_by_number: bool
    is_open: bool  # whether others give it ids too, to an effect that only the records show


class Intent(NamedTuple):
    """What the records that an edit writes cannot tell about it."""

    class_names: str | None  # the user's choice
    mapped: tuple[str, ...]  # the features whose old and new ids a label map would need
    packed: Descriptions  # of the features that it packs anew, by their keys in the output
    after: Descriptions  # of all features in the output, which only new ones need
    foresee: Callable[[str, int, Sequence[str]], Foreseen]  # for a key, its number of classes, and a file of each split


class Revision(Protocol):
    """What a finished pass makes of label maps."""

    is_needed: bool

    def content_of(self, file: Shard, other_user: Callable[[], Shard | None] | None) -> bytes:
        """Nothing if the map stays as it is. `other_user` is for one that merely lies beside the edited files."""
