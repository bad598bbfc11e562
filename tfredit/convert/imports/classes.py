"""The ids of classes: from a label map, or from their names."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import count
from typing import NamedTuple

from tfredit.documents.label_map import LabelMap, read_label_map
from tfredit.errors import Error, did_you_mean
from tfredit.records.spelling import fold
from tfredit.records.values import encode_text
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.files import find_file
from tfredit.storage.outputs import is_stream
from tfredit.storage.paths import join, parent


def maps_in(folder: str) -> Iterator[tuple[str, LabelMap]]:
    """The label maps that imports may have written to `folder`, and then empty ones under names that are free."""
    for number in count(1):
        path = join(folder, "label_map.pbtxt" if number == 1 else f"label_map_{number}.pbtxt")
        yield path, read_label_map(path) if find_file(path) else LabelMap([])


def in_order(names: Iterable[str]) -> list[str]:
    """By the alphabet, but 9 before 10."""
    return sorted(names, key=lambda name: (len(name) if name.isdecimal() else float("inf"), name))


def second_spelling(names: Iterable[str], listed: Collection[str]) -> tuple[str, str] | None:
    """The first of `names` that is not `listed` and differs from another class only in case or spaces, and that one."""
    spellings = {fold(encode_text(name)): name for name in listed}
    for name in names:
        if name not in listed and (other := spellings.setdefault(fold(encode_text(name)), name)) != name:
            return name, other
    return None


def spelled_twice(name: str, other: str, place: str) -> Error:
    return Error(
        f"the class {name!r} differs from {other!r} in {place} only in case or spaces",
        hint="Spell them alike. If they are two classes, list both in a --label-map file.",
    )


def unknown_class(name: str, ids: Mapping[str, int], label_map: str | None) -> Error:
    hint = did_you_mean(name, ids) or "Add an item for it to the map."
    return Error(f"the class {name!r} is not in {label_map}", hint=hint)


class MapFile(NamedTuple):
    """The label map of detection data. One beside the output is used again, so that all splits share their ids."""

    path: str
    is_given: bool
    may_grow: bool
    transaction: Transaction

    @classmethod
    def choose(cls, given: str | None, output: str, force: bool, transaction: Transaction) -> MapFile:
        if given is not None:
            return cls(given, True, False, transaction)
        if is_stream(output):
            raise Error("a new label map cannot go beside a stream", hint="Give --label-map, or give -o a file.")
        # Among boxes 0 is the background, so a map that gives it to a class is that of class folders.
        maps = maps_in(parent(output))
        path = next(path for path, known in maps if known.names.get(0, "background") == "background")
        return cls(path, False, force or not find_file(path), transaction)

    def read(self) -> LabelMap:
        return LabelMap([]) if self.may_grow and not find_file(self.path) else read_label_map(self.path)

    def ids_for(self, names: Iterable[str], known: LabelMap, proposed: dict[str, int] | None = None) -> dict[str, int]:
        """Where the map may grow, new classes are staged after the `known` ones, whose ids never change.

        A new map takes the `proposed` ids.
        """
        added = in_order(set(names) - set(known.ids)) if self.may_grow else []
        ids = known.ids | {name: number for number, name in enumerate(added, max(known.names, default=0) + 1)}
        if added:
            ids = proposed if proposed and not known.ids else ids
            self.transaction.write(self.transaction.create(self.path), known.renumbered(ids).to_text().encode())
        return ids

    def lacks(self, name: str, ids: Mapping[str, int]) -> Error:
        error = unknown_class(name, ids, self.path)
        if not self.is_given:
            error.hint = f"{error.hint} Or add --force, which gives new classes the next ids."
        return error
