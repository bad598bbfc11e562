"""The classes that folders stand for and their ids, where those can be known without a label map."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import compress, islice

from tfredit.convert.imports.classes import in_order
from tfredit.convert.imports.embedding import IMAGE_SUFFIXES
from tfredit.errors import Error
from tfredit.storage.discovery.naming import split_in
from tfredit.storage.discovery.patterns import walk
from tfredit.storage.fan_out import map_requests
from tfredit.storage.files import basename, is_folder, is_remote, join, list_entries, parent, resolve

_RARER_SUFFIXES = (".avif", ".heic", ".heif", ".jfif", ".jp2", ".jxl", ".pbm", ".pgm", ".pnm", ".ppm")
_CLASSES_TO_LOOK_FOR = 20


def is_image_name(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES + _RARER_SUFFIXES)


def ids_of_folders(folder: str, images: Iterable[str]) -> dict[str, int]:
    """`images` are paths within `folder`."""
    inner: dict[str, set[str]] = {}  # the folders within each top folder, and "" if it has images itself
    for top, *between, _ in (image.split("/", 2) for image in images):
        inner.setdefault(top, set()).add("".join(between))
    ids = _ids(set(inner))
    if doubt := _doubtful_class(inner):
        raise Error(
            f"{doubt!r} would be a class, but looks like a split or a whole dataset",
            hint=f"Import the folder that has a folder for each class, such as {join(folder, doubt)}. "
            f"If the top folders are the classes, list them in a --label-map file: {_as_map(ids)}",
            path=folder,
        )
    for other, theirs in _other_splits(folder, ids):
        name = next((name for name in ids if theirs.get(name, ids[name]) != ids[name]), None)
        if name and set(theirs) - set(ids):  # The split that has every class sets the ids: the others need the map.
            raise Error(
                f"{name!r} is {ids[name]} here, but would be {theirs[name]} in {other}, which has other classes",
                hint=f"Import each split with the same --label-map file: {_as_map(_ids({*ids, *theirs}))}",
                path=folder,
            )
    return ids


def _ids(names: set[str]) -> dict[str, int]:
    numbers = {name: int(name) for name in in_order(names) if name.isdecimal() and len(name) < 19}
    return numbers if len(set(numbers.values())) == len(names) else {name: at for at, name in enumerate(sorted(names))}


def _doubtful_class(inner: Mapping[str, set[str]]) -> str | None:
    """A train is a class too, so one such name alone proves nothing."""
    splits = [top for top in inner if split_in(top)]
    if len(splits) == len(inner) > 1 or len(set.intersection(*inner.values()) - {""}) > 1:
        return next(iter(inner))
    return next((top for top in splits if len(inner[top]) > 1 and "" not in inner[top]), None)


def _as_map(ids: Mapping[str, int]) -> str:
    items = [f"item {{ name: {name!r} id: {number} }}" for name, number in islice(ids.items(), _CLASSES_TO_LOOK_FOR)]
    return " ".join(items) + (" …" if len(items) < len(ids) else "")


def _other_splits(folder: str, ids: Mapping[str, int]) -> Iterator[tuple[str, dict[str, int]]]:
    """The folders beside this one that share a class and are named like splits too, or share half of all classes."""
    remote, own, some_classes = is_remote(folder), resolve(folder), list(ids)[:_CLASSES_TO_LOOK_FOR]

    def shares_a_class(sibling: str) -> bool:
        with suppress(Error):
            return resolve(sibling) != own and any(is_folder(join(sibling, name)) for name in some_classes)
        return False

    siblings = _subfolders(parent(folder) if remote else os.path.normpath(os.path.join(folder, os.pardir)))
    for sibling in compress(siblings, map_requests(shares_a_class, siblings, remote)):
        folders = _subfolders(sibling)
        classes = set(map(basename, compress(folders, map_requests(_has_images, folders, remote))))
        are_splits = all(split_in(basename(each.rstrip("/"))) for each in (own, sibling))
        if are_splits or 2 * len(classes.intersection(ids)) >= len(classes.union(ids)):
            yield sibling, _ids(classes)


def _subfolders(folder: str) -> list[str]:
    with suppress(Error):
        return [join(folder, name) for name in list_entries(folder).folders if not name.startswith(".")]
    return []


def _has_images(folder: str) -> bool:
    names = (file.name for _, _, listing in walk(folder) for file in listing.files)
    with suppress(Error):
        return any(is_image_name(name) and not name.startswith(".") for name in names)
    return False
