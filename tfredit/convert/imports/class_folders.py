"""The classes that folders stand for and their ids, which all splits of a dataset must share."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import compress, islice

from tfredit.convert.imports.classes import in_order, maps_in, second_spelling, spelled_twice
from tfredit.convert.imports.embedding import IMAGE_SUFFIXES
from tfredit.documents.label_map import LabelMap
from tfredit.errors import Error
from tfredit.sidecars.beside import Neighbours, Updates
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.naming import split_in
from tfredit.storage.discovery.patterns import walk
from tfredit.storage.fan_out import map_requests
from tfredit.storage.files import is_folder, list_entries, resolve
from tfredit.storage.paths import basename, is_remote, join, parent

_RARER_SUFFIXES = (".avif", ".heic", ".heif", ".jfif", ".jp2", ".jxl", ".pbm", ".pgm", ".pnm", ".ppm")
_CLASSES_TO_LOOK_FOR = 20


def is_image_name(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES + _RARER_SUFFIXES)


def ids_of_folders(folder: str, images: Iterable[str], output_for: Callable[[str], str]) -> dict[str, int]:
    """With the classes that only the splits beside `folder` have, so that all get the same ids wherever they go.

    `images` are paths within `folder`. `output_for` gives the options with which to import a split of that name.
    """
    inner: dict[str, set[str]] = {}  # the folders within each top folder, and "" if it has images itself
    for top, *between, _ in (image.split("/", 2) for image in images):
        inner.setdefault(top, set()).add("".join(between))
    if doubts := _doubtful_classes(inner):
        commands = [f"`tfredit import {shlex.quote(join(folder, top))} {output_for(top)}`" for top in doubts[:5]]
        raise Error(
            f"{doubts[0]!r} would be a class, but looks like a split or a whole dataset",
            hint=f"Import each folder that has a folder for each class: {', '.join(commands)}. "
            f"If the top folders are the classes, list them in a --label-map file: {_as_map(_ids(set(inner)))}",
            path=folder,
        )
    others = {name for classes in _other_splits(folder, inner) for name in classes}
    _check_spellings(inner, others, "a split beside it")
    return _ids({*inner, *others})


def continued(known: Mapping[str, int], ids: Mapping[str, int], place: str) -> dict[str, int]:
    """The `known` ids, which never change, and the next ones for the classes that they lack."""
    _check_spellings(ids, known, place)
    added = [name for name in ids if name not in known]
    return {**known, **{name: number for number, name in enumerate(added, max(known.values(), default=-1) + 1)}}


def ids_in_map(folder: str, ids: Mapping[str, int], home: str, transaction: Transaction) -> tuple[str, dict[str, int]]:
    """The label map in the folder `home` and its ids, after it has taken on these classes.

    One that belongs to another dataset is left alone, as is one for boxes, which counts from 1.
    """

    def is_own(known: LabelMap) -> bool:
        shared = known.ids.keys() & ids
        is_related = shared == ids.keys() or _are_alike(known.ids, ids) or (shared and _is_split(folder))
        return not known.ids or (0 in known.names and bool(is_related))

    path, known = next((path, known) for path, known in maps_in(home) if is_own(known))
    grown = continued(known.ids, ids, path)
    if grown != known.ids:
        Updates(transaction, Neighbours(())).put(path, known.renumbered(grown).to_text().encode())
    return path, grown


def are_numbers(ids: Mapping[str, int]) -> bool:
    return all(name.isdecimal() and len(name) < 19 and int(name) == number for name, number in ids.items())


def _check_spellings(names: Iterable[str], others: Collection[str], place: str) -> None:
    if (twins := second_spelling(names, others)) and twins[1] in others:
        raise spelled_twice(*twins, place)


def _ids(names: set[str]) -> dict[str, int]:
    numbers = {name: int(name) for name in in_order(names) if name.isdecimal() and len(name) < 19}
    return numbers if len(set(numbers.values())) == len(names) else {name: at for at, name in enumerate(sorted(names))}


def _doubtful_classes(inner: Mapping[str, set[str]]) -> list[str]:
    """A train is a class too, so one such name alone proves nothing."""
    splits = [top for top in inner if split_in(top)]
    if len(splits) == len(inner) > 1 or len(set.intersection(*inner.values()) - {""}) > 1:
        return list(inner)
    return [top for top in splits if len(inner[top]) > 1 and "" not in inner[top]]


def _as_map(ids: Mapping[str, int]) -> str:
    items = [f"item {{ name: {name!r} id: {number} }}" for name, number in islice(ids.items(), _CLASSES_TO_LOOK_FOR)]
    return " ".join(items) + (" …" if len(items) < len(ids) else "")


def _other_splits(folder: str, names: Collection[str]) -> Iterator[set[str]]:
    """The classes of the folders beside this one that share one and are named like splits too, or share half of all."""
    remote, own, some_classes = is_remote(folder), resolve(folder), list(names)[:_CLASSES_TO_LOOK_FOR]

    def shares_a_class(sibling: str) -> bool:
        with suppress(Error):
            return resolve(sibling) != own and any(is_folder(join(sibling, name)) for name in some_classes)
        return False

    siblings = _subfolders(parent(folder) if remote else os.path.normpath(os.path.join(folder, os.pardir)))
    for sibling in compress(siblings, map_requests(shares_a_class, siblings, remote)):
        folders = _subfolders(sibling)
        classes = set(map(basename, compress(folders, map_requests(_has_images, folders, remote))))
        if (_is_split(own) and _is_split(sibling)) or _are_alike(classes, names):
            yield classes


def _is_split(folder: str) -> bool:
    return bool(split_in(basename(resolve(folder))))


def _are_alike(one: Iterable[str], other: Iterable[str]) -> bool:
    return 2 * len({*one} & {*other}) >= len({*one, *other})


def _subfolders(folder: str) -> list[str]:
    with suppress(Error):
        return [join(folder, name) for name in list_entries(folder).folders if not name.startswith(".")]
    return []


def _has_images(folder: str) -> bool:
    names = (file.name for _, _, listing in walk(folder) for file in listing.files)
    with suppress(Error):
        return any(is_image_name(name) and not name.startswith(".") for name in names)
    return False
