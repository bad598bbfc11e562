"""Records from a folder that has one folder of images for each class."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress

from tfredit.convert.classes import in_order, unknown_class
from tfredit.convert.embedding import IMAGE_SUFFIXES, BadRow, Embedder
from tfredit.convert.encoding import FeatureEncoder, example
from tfredit.convert.request import Findings, Incoming, Request
from tfredit.errors import Error, plural
from tfredit.records.values import Kind, Value
from tfredit.storage.patterns import walk
from tfredit.tables.label_map import read_label_map

_FEATURES: dict[str, Kind] = {"filename": "bytes", "class": "bytes", "label": "int64", "image": "bytes"}


def import_folder(folder: str, request: Request, embedder: Embedder, findings: Findings) -> Incoming:
    images = _find_images(folder, findings)
    names = {image.partition("/")[0] for image in images}
    findings.classes = _ids(names, request.label_map)
    findings.types.update(_FEATURES)
    if unknown := in_order(names - set(findings.classes)):
        raise unknown_class(unknown[0], findings.classes, request.label_map).at(folder)
    if request.label_map is None:
        findings.warnings += _disagreements(folder, findings.classes)[:1]
    return Incoming(_payloads(folder, images, embedder, findings), None if request.skip_bad else len(images))


def _find_images(folder: str, findings: Findings) -> list[str]:
    """By their paths within `folder`."""
    files = sorted(prefix + file.name for _, prefix, listing in walk(folder) for file in listing.files)
    files = [file for file in files if "/." not in f"/{file}" and not file.startswith("__MACOSX/")]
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
    return images


def _ids(names: set[str], label_map: str | None) -> dict[str, int]:
    if label_map is not None:
        return read_label_map(label_map).ids
    numbers = {name: int(name) for name in in_order(names) if name.isdecimal() and len(name) < 19}
    return numbers if len(set(numbers.values())) == len(names) else {name: at for at, name in enumerate(sorted(names))}


def _disagreements(folder: str, ids: Mapping[str, int]) -> list[str]:
    """A warning for each folder beside this one, probably another split, that would give a class another id."""
    warnings = []
    for sibling in _subfolders(os.path.normpath(os.path.join(folder, os.pardir))):
        if any(os.path.isdir(os.path.join(sibling, name)) for name in ids):
            theirs = _ids({os.path.basename(path) for path in _subfolders(sibling) if _has_images(path)}, None)
            if name := next((name for name in ids if theirs.get(name, ids[name]) != ids[name]), None):
                warnings.append(
                    f"{name!r} is {ids[name]} here, but would be {theirs[name]} in {sibling}, which has other classes; "
                    "if these are splits, import each with the same --label-map"
                )
    return warnings


def _subfolders(folder: str) -> list[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        return sorted(os.path.normpath(entry.path) for entry in entries if entry.is_dir() and entry.name[0] != ".")
    return []


def _has_images(folder: str) -> bool:
    visible = (name for _, _, names in os.walk(folder) for name in names if not name.startswith("."))
    return any(name.lower().endswith(IMAGE_SUFFIXES) for name in visible)


def _payloads(folder: str, images: list[str], embedder: Embedder, findings: Findings) -> Iterator[bytes]:
    encoders = [FeatureEncoder(name, kind) for name, kind in _FEATURES.items()]
    for image in images:
        name = image.partition("/")[0]
        try:
            values: list[Value] = [os.fsencode(image), os.fsencode(name), findings.classes[name], embedder.read(image)]
        except BadRow as error:
            findings.reject(error.at(folder))
        else:
            yield example(map(FeatureEncoder.entry, encoders, values))
