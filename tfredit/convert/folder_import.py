"""Records from a folder that has one folder of images for each class."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import compress

from tfredit.convert.classes import in_order, unknown_class
from tfredit.convert.embedding import IMAGE_SUFFIXES, Embedder, File
from tfredit.convert.encoding import FeatureEncoder, example
from tfredit.convert.request import Findings, Incoming, Request
from tfredit.convert.roots import BadRow
from tfredit.errors import Error, plural
from tfredit.records.values import Kind, Value
from tfredit.storage.fan_out import map_requests
from tfredit.storage.files import basename, is_folder, is_remote, join, list_entries, parent, resolve
from tfredit.storage.patterns import walk
from tfredit.storage.store import Shard
from tfredit.tables.label_map import read_label_map

_FEATURES: dict[str, Kind] = {"filename": "bytes", "class": "bytes", "label": "int64", "image": "bytes"}
_CLASSES_TO_LOOK_FOR = 20


def import_folder(folder: str, request: Request, embedder: Embedder, findings: Findings) -> Incoming:
    request.allow_only("class folders", "root", "label_map", "skip_bad")
    images = _find_images(folder, findings)
    names = {image.partition("/")[0] for image in images}
    findings.classes = _ids(names, request.label_map)
    findings.types.update(_FEATURES)
    if unknown := in_order(names - set(findings.classes)):
        raise unknown_class(unknown[0], findings.classes, request.label_map).at(folder)
    if request.label_map is None:
        findings.warnings += _disagreements(folder, findings.classes)[:1]
    return Incoming(_payloads(folder, images, embedder, findings), None if request.skip_bad else len(images))


def _find_images(folder: str, findings: Findings) -> dict[str, Shard]:
    """By their paths within `folder`, in order."""
    found = {prefix + file.name: file for _, prefix, listing in walk(folder) for file in listing.files}
    files = [file for file in sorted(found) if "/." not in f"/{file}" and not file.startswith("__MACOSX/")]
    images = [file for file in files if "/" in file and file.lower().endswith(IMAGE_SUFFIXES)]
    if not images:
        raise Error(
            "this folder has no class folders with images",
            hint="Lay it out as cat/1.jpg, dog/2.jpg. For other files, import a table of their names with --embed.",
            path=folder,
        )
    if others := sorted(set(files) - set(images)):
        count = plural(len(others), "file")
        findings.warnings.append(f"passed over {count}, such as {others[0]!r}: only images in class folders are taken")
    if all(image.count("/") > 1 for image in images):
        findings.warnings.append(
            f"the classes are the top folders, as in {images[0]!r}; if those are splits, import each on its own"
        )
    return {image: found[image] for image in images}


def _ids(names: set[str], label_map: str | None) -> dict[str, int]:
    if label_map is not None:
        return read_label_map(label_map).ids
    numbers = {name: int(name) for name in in_order(names) if name.isdecimal() and len(name) < 19}
    return numbers if len(set(numbers.values())) == len(names) else {name: at for at, name in enumerate(sorted(names))}


def _disagreements(folder: str, ids: Mapping[str, int]) -> list[str]:
    """A warning for each folder beside this one, probably another split, that would give a class another id."""
    remote, own, some_classes = is_remote(folder), resolve(folder), list(ids)[:_CLASSES_TO_LOOK_FOR]

    def is_a_split(sibling: str) -> bool:
        with suppress(Error):
            return resolve(sibling) != own and any(is_folder(join(sibling, name)) for name in some_classes)
        return False

    warnings = []
    siblings = _subfolders(parent(folder) if remote else os.path.normpath(os.path.join(folder, os.pardir)))
    for sibling in compress(siblings, map_requests(is_a_split, siblings, remote)):
        classes = _subfolders(sibling)
        theirs = _ids(set(map(basename, compress(classes, map_requests(_has_images, classes, remote)))), None)
        if name := next((name for name in ids if theirs.get(name, ids[name]) != ids[name]), None):
            warnings.append(
                f"{name!r} is {ids[name]} here, but would be {theirs[name]} in {sibling}, which has other classes; "
                "if these are splits, import each with the same --label-map"
            )
    return warnings


def _subfolders(folder: str) -> list[str]:
    with suppress(Error):
        return [join(folder, name) for name in list_entries(folder).folders if not name.startswith(".")]
    return []


def _has_images(folder: str) -> bool:
    names = (file.name for _, _, listing in walk(folder) for file in listing.files)
    with suppress(Error):
        return any(name.lower().endswith(IMAGE_SUFFIXES) and not name.startswith(".") for name in names)
    return False


def _payloads(folder: str, images: Mapping[str, Shard], embedder: Embedder, findings: Findings) -> Iterator[bytes]:
    encoders = [FeatureEncoder(name, kind) for name, kind in _FEATURES.items()]
    files = (File(image, listed=found) for image, found in images.items())
    for file in embedder.fetching(files, lambda file: [file]):
        name = file.written.partition("/")[0]
        try:
            image = embedder.read(file)
        except BadRow as error:
            findings.reject(error.at(folder))
        else:
            values: list[Value] = [os.fsencode(file.written), os.fsencode(name), findings.classes[name], image]
            yield example(map(FeatureEncoder.entry, encoders, values))
