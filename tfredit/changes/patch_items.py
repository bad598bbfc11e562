"""The features that differ between two versions of a record, as items that can be applied in either direction."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from tfredit.changes.patch_contents import Sections, join_entry, key_of, parse_value, split_entry
from tfredit.changes.schema import SchemaChange
from tfredit.errors import Error
from tfredit.kernel.types import CONTEXT, LISTS, Splice
from tfredit.records.display import show_entry
from tfredit.records.messages import kind_of_entry

# A value of this size that turns up under another name has moved there; a smaller one may be a coincidence.
_TELLING_SIZE = 32


class Conflict(Error):
    """Data that is not what a patch was made for."""


class Item(NamedTuple):
    """One feature. A side that lacks it has no name, and a rename has no values."""

    section: int
    old_name: str | None
    new_name: str | None
    old: bytes | None
    new: bytes | None
    at: int | None = None  # the place in its section of a feature that only one side has; None for the end

    def reversed(self) -> Item:
        return Item(self.section, self.new_name, self.old_name, self.new, self.old, self.at)

    def splice(self) -> Splice:
        return self.section, self.old_name, self.new_name, self.new


class _Entry(NamedTuple):
    place: int
    name: str
    value: bytes


# How an old entry finds its new version, from the best evidence to the weakest. None finds nothing.
_PAIRINGS: tuple[Callable[[_Entry], Hashable], ...] = (
    lambda entry: (entry.place, entry.value),
    lambda entry: entry.value if len(entry.value) >= _TELLING_SIZE else None,
    lambda entry: entry.name,
    lambda entry: entry.value,
)


def items_between(old: Sections, new: Sections) -> list[Item]:
    return [
        item
        for section in (CONTEXT, LISTS)
        if old.get(section) != new.get(section)
        for item in _section_items(section, old.get(section, []), new.get(section, []))
    ]


def apply_items(sections: Sections, items: Sequence[Item]) -> Sections:
    """The record after `items`, all at once. Raises Conflict if it does not hold their old values."""
    result = dict(sections)
    for section in {item.section for item in items}:
        own = [item for item in items if item.section == section]
        result[section] = _apply_to_section(sections.get(section, []), own)
    return result


def schema_changes(old: Sections, new: Sections) -> tuple[SchemaChange, ...]:
    changes: list[SchemaChange] = []
    for section, old_name, new_name, before, after, _ in items_between(old, new):
        if old_name is not None and before is None and after is None:
            before = after = _find(old[section], [old_name])[old_name].value
        changes.append((section, old_name, _kind(section, before), new_name, _kind(section, after)))
    return tuple(changes)


def _kind(section: int, value: bytes | None) -> str | None:
    return None if value is None else kind_of_entry(parse_value(section, value))


def _section_items(section: int, old: list[bytes], new: list[bytes]) -> list[Item]:
    gone, come = _lacking_from(new, old), _lacking_from(old, new)
    items: dict[int, Item] = {}
    for key in _PAIRINGS:
        if not (gone and come):
            break
        heirs = {key(entry): entry for entry in reversed(come.values())}
        heirs.pop(None, None)
        for entry in list(gone.values()):
            if heir := heirs.pop(key(entry), None):
                del gone[entry.place], come[heir.place]
                values = (entry.value, heir.value) if entry.name == heir.name else (None, None)
                items[entry.place] = Item(section, entry.name, heir.name, *values)
    for entry, at in _with_places(gone, len(old)):
        items[entry.place] = Item(section, entry.name, None, entry.value, None, at)
    added = [Item(section, None, entry.name, None, entry.value, at) for entry, at in _with_places(come, len(new))]
    return [items[place] for place in sorted(items)] + added


def _lacking_from(others: list[bytes], entries: list[bytes]) -> dict[int, _Entry]:
    known = set(others)
    return {place: _Entry(place, *split_entry(entry)) for place, entry in enumerate(entries) if entry not in known}


def _with_places(entries: dict[int, _Entry], size: int) -> list[tuple[_Entry, int | None]]:
    while size - 1 in entries:
        size -= 1
    return [(entry, place if place < size else None) for place, entry in entries.items()]


def _apply_to_section(entries: list[bytes], items: Sequence[Item]) -> list[bytes]:
    found = _find(entries, [name for item in items for name in {item.old_name, item.new_name} if name is not None])
    changed = list(entries)
    for item in items:
        if item.old_name is not None:
            if item.old_name not in found:
                raise Conflict(f"the record has no {item.old_name!r}, which the patch expects")
            place, name, value = found.pop(item.old_name)
            if item.old is not None and value != item.old:
                held, wanted = (show_entry(parse_value(item.section, each), digest=True) for each in (value, item.old))
                raise Conflict(f"{name!r} is {held}, where the patch expects {wanted}")
            new = value if item.new is None else item.new
            changed[place] = b"" if item.new_name is None else join_entry(item.new_name, new)
    for name in found:
        raise Conflict(f"the record has {name!r} already")
    result = list(filter(None, changed))
    for item in items:
        if item.old_name is None and item.new_name is not None:
            place = len(result) if item.at is None else min(item.at, len(result))
            result.insert(place, join_entry(item.new_name, item.new or b""))
    return result


def _find(entries: list[bytes], names: Iterable[str]) -> dict[str, _Entry]:
    keys = tuple(map(key_of, names))
    found = [_Entry(place, *split_entry(entry)) for place, entry in enumerate(entries) if entry.startswith(keys)]
    return {entry.name: entry for entry in found}
