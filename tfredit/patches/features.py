"""The features that differ between two versions of a record, in a form that can be applied in either direction."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from tfredit.changes.schema import SchemaChange, kind_of_value
from tfredit.changes.wire_views import Data, fingerprint
from tfredit.errors import Error
from tfredit.kernel.types import CONTEXT, LISTS, Splice
from tfredit.patches.contents import Sections, join_entry, key_of, parse_value, split_entry
from tfredit.records.display import show_entry

# A value of this size that turns up under another name has moved there; a smaller one may be a coincidence.
_TELLING_SIZE = 32


class Conflict(Error):
    """Data that is not what a patch was made for."""


class FeaturePatch(NamedTuple):
    """One feature. A side that lacks it has no name, and a rename has no values."""

    section: int
    old_name: str | None
    new_name: str | None
    old: Data | None
    new: Data | None
    at: int | None = None  # the place in its section of a feature that only one side has; None for the end

    @property
    def is_rename(self) -> bool:
        return self.old is None and self.new is None

    def reversed(self) -> FeaturePatch:
        return FeaturePatch(self.section, self.new_name, self.old_name, self.new, self.old, self.at)

    def splice(self) -> Splice:
        return self.section, self.old_name, self.new_name, None if self.new is None else bytes(self.new)


class _Entry(NamedTuple):
    place: int
    name: str
    value: Data


# How an old entry finds its new version, from the best evidence to the weakest. None finds nothing.
_PAIRINGS: tuple[Callable[[_Entry], Hashable], ...] = (
    lambda entry: (entry.place, fingerprint(entry.value)),
    lambda entry: fingerprint(entry.value) if len(entry.value) >= _TELLING_SIZE else None,
    lambda entry: entry.name,
    lambda entry: fingerprint(entry.value),
)


def features_between(old: Sections, new: Sections) -> list[FeaturePatch]:
    return [
        feature
        for section in (CONTEXT, LISTS)
        if old.get(section) != new.get(section)
        for feature in _section_features(section, old.get(section, []), new.get(section, []))
    ]


def apply_features(sections: Sections, features: Sequence[FeaturePatch]) -> Sections:
    """The record after `features`, all at once. Raises Conflict if it does not hold their old values."""
    result = dict(sections)
    for section in {feature.section for feature in features}:
        own = [feature for feature in features if feature.section == section]
        result[section] = _apply_to_section(sections.get(section, []), own)
    return result


def schema_changes(old: Sections, new: Sections) -> tuple[SchemaChange, ...]:
    features = features_between(old, new)
    renamed = [feature.old_name for feature in features if feature.is_rename and feature.old_name is not None]
    found = {section: _find(entries, renamed) for section, entries in old.items() if renamed}
    changes: list[SchemaChange] = []
    for feature in features:
        section, old_name, new_name, before, after, _ = feature
        if feature.is_rename and old_name is not None:
            before = after = found[section][old_name].value
        changes.append((section, old_name, kind_of_value(section, before), new_name, kind_of_value(section, after)))
    return tuple(changes)


def _section_features(section: int, old: list[Data], new: list[Data]) -> list[FeaturePatch]:
    before, after = list(map(fingerprint, old)), list(map(fingerprint, new))
    gone, come = _lacking_from(set(after), old, before), _lacking_from(set(before), new, after)
    features: dict[int, FeaturePatch] = {}
    for key in _PAIRINGS:
        if not (gone and come):
            break
        heirs = {key(entry): entry for entry in reversed(come.values())}
        heirs.pop(None, None)
        for entry in list(gone.values()):
            if heir := heirs.pop(key(entry), None):
                del gone[entry.place], come[heir.place]
                values = (entry.value, heir.value) if entry.name == heir.name else (None, None)
                features[entry.place] = FeaturePatch(section, entry.name, heir.name, *values)
    for entry, at in _with_places(gone, len(old)):
        features[entry.place] = FeaturePatch(section, entry.name, None, entry.value, None, at)
    added = [
        FeaturePatch(section, None, entry.name, None, entry.value, at) for entry, at in _with_places(come, len(new))
    ]
    return [features[place] for place in sorted(features)] + added


def _lacking_from(others: set[bytes], entries: list[Data], fingerprints: list[bytes]) -> dict[int, _Entry]:
    places = (place for place, each in enumerate(fingerprints) if each not in others)
    return {place: _Entry(place, *split_entry(entries[place])) for place in places}


def _with_places(entries: dict[int, _Entry], size: int) -> list[tuple[_Entry, int | None]]:
    while size - 1 in entries:
        size -= 1
    return [(entry, place if place < size else None) for place, entry in entries.items()]


def _apply_to_section(entries: list[Data], features: Sequence[FeaturePatch]) -> list[Data]:
    found = _find(
        entries, [name for feature in features for name in {feature.old_name, feature.new_name} if name is not None]
    )
    changed = list(entries)
    for feature in features:
        if feature.old_name is not None:
            if feature.old_name not in found:
                raise Conflict(f"the record has no {feature.old_name!r}, which the patch expects")
            place, name, value = found.pop(feature.old_name)
            if feature.old is not None and value != feature.old:
                held, wanted = (
                    show_entry(parse_value(feature.section, each), digest=True) for each in (value, feature.old)
                )
                raise Conflict(f"{name!r} is {held}, where the patch expects {wanted}")
            new = value if feature.new is None else feature.new
            changed[place] = b"" if feature.new_name is None else join_entry(feature.new_name, new)
    for name in found:
        raise Conflict(f"the record has {name!r} already")
    return _with_additions(list(filter(None, changed)), features)


def _with_additions(entries: list[Data], features: Sequence[FeaturePatch]) -> list[Data]:
    """Places rise from feature to feature, so turning the ring to each one in turn goes round it once."""
    ring, start = deque(entries), 0  # the place of the ring's first entry
    for feature in features:
        if feature.old_name is None and feature.new_name is not None:
            place = len(ring) if feature.at is None else min(feature.at, len(ring))
            ring.rotate(start - place)
            ring.append(join_entry(feature.new_name, feature.new or b""))
            start = place + 1
    ring.rotate(start)
    return list(ring)


def _find(entries: list[Data], names: Iterable[str]) -> dict[str, _Entry]:
    wanted = set(names)
    # The second byte tells the length of the name, so only likely entries are split.
    sizes = {key_of(name)[1] for name in wanted}
    places = [place for place, entry in enumerate(entries) if entry[1] in sizes]
    found = (_Entry(place, *split_entry(entries[place])) for place in places)
    return {entry.name: entry for entry in found if entry.name in wanted}
