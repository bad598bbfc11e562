"""How the objects of an image, or the steps of an episode, differ between two versions of a record."""

from __future__ import annotations

from array import array
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

from tfredit.changes.display import show_change
from tfredit.changes.features import Keep
from tfredit.changes.matching import Box, Pairs, Row, match_in_order, match_objects
from tfredit.changes.packed import Described
from tfredit.changes.tolerance import Tolerance
from tfredit.records.content import as_text
from tfredit.records.descriptions import Description, Descriptions
from tfredit.records.display import escape
from tfredit.records.draft import Draft
from tfredit.records.items.aligned import Items
from tfredit.records.items.boxes import CLASS_ID, CLASS_TEXT, OBJECT_PREFIX, Objects, objects_in
from tfredit.records.items.steps import steps_in
from tfredit.records.messages import Message

MAX_ITEMS = 200
_MAX_LABEL = 60
_USUAL_PREFIXES = ("", "steps/", "objects/", OBJECT_PREFIX)


@dataclass(frozen=True, kw_only=True)
class ItemChange:
    """An object or a step, by its number on each side. A moved one has only changed its place among the others."""

    kind: Literal["changed", "added", "removed", "moved"]
    old: int | None
    new: int | None
    label: str | None  # an object's class
    changes: dict[str, tuple[str, str]]

    def _continues(self, last: ItemChange) -> bool:
        following = [None if number is None else number + 1 for number in (last.old, last.new)]
        return [self.old, self.new] == following and (last.label, last.changes) == (self.label, self.changes)


@dataclass(frozen=True, kw_only=True)
class SequenceChange:
    """Another account of the changes to `features`. Of the `differing` objects or steps, `items` has the first."""

    noun: Literal["object", "step"]
    prefix: str
    features: list[str]
    old_count: int
    new_count: int
    differing: int
    items: list[ItemChange]

    def runs(self) -> list[list[ItemChange]]:
        """Neighbours to which the same happened."""
        runs: list[list[ItemChange]] = []
        for item in self.items:
            if runs and item._continues(runs[-1][-1]):
                runs[-1].append(item)
            else:
                runs.append([item])
        return runs

    def subject(self, run: list[ItemChange]) -> str:
        """As in "object 11, white-queen" or "steps 3 to 5"."""
        first, last = run[0], run[-1]
        ends = (first.old, last.old), (first.new, last.new)
        old, new = (" to ".join(map(str, dict.fromkeys(each))) for each in ends)
        numbers = new if first.old is None else old if first.new in (None, first.old) else f"{old} (now {new})"
        owner = "" if self.prefix in _USUAL_PREFIXES else f" of {self.prefix.removesuffix('/')}"
        return f"{self.noun}{'s' * (len(run) > 1)} {numbers}{owner}" + (f", {first.label}" if first.label else "")


class _Side(NamedTuple):
    items: Items
    descriptions: Descriptions

    def has_aligned(self, name: str) -> bool:
        items = self.items
        return items.bounds(name) is not None if name in items.sizes else name in items.lists and not items.count

    def rows(self, names: Sequence[str]) -> list[Row]:
        return [tuple(self._value(name, number) for name in names) for number in range(self.items.count)]

    def description(self, name: str) -> Description | None:
        """That of one item's values."""
        whole = self.descriptions.get(name)
        return whole and whole._replace(sequences=whole.sequences[1:])

    def first_of_form(self, form: str) -> str | None:
        names = (name for name in self.items.sizes if name in self.descriptions and self.has_aligned(name))
        return next((name for name in names if self.descriptions[name].form == form), None)

    def boxes(self) -> Sequence[Box]:
        if isinstance(self.items, Objects):
            return self.items.boxes()
        name = self.first_of_form("box")
        boxes = [self.items.read(name, number)[1] for number in range(self.items.count)] if name else []
        return boxes if all(len(box) == 4 and isinstance(box[0], float) for box in boxes) else []

    def label(self, number: int) -> str | None:
        names = [self.first_of_form("class"), self.items.prefix + CLASS_TEXT, self.items.prefix + CLASS_ID]
        for name in filter(self.has_aligned, filter(None, names)):
            known = self.descriptions[name].class_names if name in self.descriptions else ()
            match self.items.read(name, number)[1]:
                case [int(class_id)]:
                    return escape(known[class_id]) if 0 <= class_id < len(known) else f"class {class_id}"
                case [bytes(data)] if text := as_text(data):
                    return escape(text[:_MAX_LABEL])
        return None

    def _value(self, name: str, number: int) -> Hashable:
        kind, values = self.items.read(name, number)
        return kind, array("f", values).tobytes() if kind == "float" else tuple(values)


def sequence_changes(
    drafts: Sequence[Draft],
    descriptions: Sequence[Descriptions],
    changed: Collection[str],
    keep: Keep,
    tolerance: Tolerance | None,
) -> Iterator[SequenceChange]:
    """Of the old and the new record, in which the features `changed` differ."""
    unexplained = set(changed)
    for old, new in _sequences(drafts, descriptions, changed):
        # Writers leave out the lists of an image without objects.
        judges = [side for side in (old, new) if side.items.count or not isinstance(side.items, Objects)]
        names = [name for name in {**old.items.lists, **new.items.lists} if keep(name)]
        names = [name for name in names if all(side.has_aligned(name) for side in judges)]
        if old.items.count and new.items.count:
            names = [name for name in names if old.items.kind(name) == new.items.kind(name)]
        if features := sorted(unexplained.intersection(names)):
            change = _Matched(old, new, names, tolerance).change(features)
            if change.items:
                unexplained -= set(features)
                yield change


def _sequences(
    drafts: Sequence[Draft], descriptions: Sequence[Descriptions], changed: Collection[str]
) -> Iterator[list[_Side]]:
    sides = list(zip(drafts, descriptions, strict=True))
    images = [[each for each in objects_in(draft) if each.frame is None] for draft in drafts]
    yield [
        _Side(found[0] if found else Objects(draft, OBJECT_PREFIX, {}), described)
        for found, (draft, described) in zip(images, sides, strict=True)
    ]
    named = {each[name].sequences[:1] for each in descriptions for name in changed if name in each}
    for prefix in [*sorted(f"{name}/" for names in named for name in names if name), None]:
        yield [_Side(steps_in(draft, described, prefix), described) for draft, described in sides]


class _Matched:
    """The items of two sides, paired by the features in `names`."""

    def __init__(self, old: _Side, new: _Side, names: Sequence[str], tolerance: Tolerance | None) -> None:
        self._old, self._new, self._names, self._tolerance = old, new, names, tolerance
        self._rows = old.rows(names), new.rows(names)
        self._are_objects = isinstance(old.items, Objects) or any(side.first_of_form("box") for side in (old, new))
        self._pairs: Pairs = (
            match_objects(*self._rows, old.boxes(), new.boxes()) if self._are_objects else match_in_order(*self._rows)
        )

    def change(self, features: list[str]) -> SequenceChange:
        differing = self._differing()
        items = [self._item(*each) for each in islice(differing, MAX_ITEMS)]
        return SequenceChange(
            noun="object" if self._are_objects else "step",
            prefix=self._old.items.prefix,
            features=features,
            old_count=self._old.items.count,
            new_count=self._new.items.count,
            differing=len(items) + sum(1 for _ in differing),
            items=items,
        )

    def _differing(self) -> Iterator[tuple[int | None, int | None, list[str]]]:
        """The numbers of each item, and the features in which it differs."""
        places_in_order = dict(zip(sorted(self._pairs), sorted(self._pairs.values()), strict=True))
        for old in range(self._old.items.count):
            if (new := self._pairs.get(old)) is None:
                yield old, None, []
            elif (names := list(self._unequal(old, new))) or new != places_in_order[old]:
                yield old, new, names
        for new in sorted(set(range(self._new.items.count)) - set(self._pairs.values())):
            yield None, new, []

    def _unequal(self, old: int, new: int) -> Iterator[str]:
        for name, before, after in zip(self._names, self._rows[0][old], self._rows[1][new], strict=True):
            if before != after and not (self._tolerance and self._tolerance.admits_features(*self._of(name, old, new))):
                yield name

    def _of(self, name: str, old: int, new: int) -> tuple[Message, Message, Described]:
        described = self._old.description(name), self._new.description(name)
        return self._old.items.feature(name, old), self._new.items.feature(name, new), described

    def _item(self, old: int | None, new: int | None, names: list[str]) -> ItemChange:
        side, number = (self._new, new or 0) if old is None else (self._old, old)
        label = side.label(number) if self._are_objects else None
        if old is None or new is None:
            return ItemChange(kind="added" if old is None else "removed", old=old, new=new, label=label, changes={})
        changes = {name: show_change(*self._of(name, old, new), self._tolerance) for name in names}
        return ItemChange(kind="changed" if changes else "moved", old=old, new=new, label=label, changes=changes)
