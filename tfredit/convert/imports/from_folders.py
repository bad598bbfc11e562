"""Records from a folder that has one folder of images for each class."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from itertools import compress

from tfredit.convert.imports.class_folders import ids_of_folders, is_image_name
from tfredit.convert.imports.classes import in_order, unknown_class
from tfredit.convert.imports.embedding import Embedder, File
from tfredit.convert.imports.request import Findings, Incoming, Request
from tfredit.convert.imports.roots import BadRow
from tfredit.documents.label_map import read_label_map
from tfredit.errors import Error, plural
from tfredit.records.images import image_format
from tfredit.records.values import Kind, Value
from tfredit.storage.discovery.patterns import walk
from tfredit.storage.fan_out import map_requests
from tfredit.storage.files import is_remote, read_bytes
from tfredit.storage.store import Shard

_FEATURES: dict[str, Kind] = {"filename": "bytes", "class": "bytes", "label": "int64", "image": "bytes"}
_SIGNATURE_SIZE = 18


def import_folder(folder: str, request: Request, embedder: Embedder, findings: Findings) -> Incoming:
    request.allow_only("class folders", "root", "label_map", "skip_bad")
    images = _find_images(folder, findings)
    names = {image.partition("/")[0] for image in images}
    findings.classes = read_label_map(request.label_map).ids if request.label_map else ids_of_folders(folder, images)
    findings.types.update(_FEATURES)
    if unknown := in_order(names - set(findings.classes)):
        raise unknown_class(unknown[0], findings.classes, request.label_map).at(folder)
    rows = _rows(folder, images, embedder, findings)
    return Incoming.of_rows(_FEATURES, rows, None if request.skip_bad else len(images))


def _find_images(folder: str, findings: Findings) -> dict[str, Shard]:
    """By their paths within `folder`, in order."""
    found = {prefix + file.name: file for _, prefix, listing in walk(folder) for file in listing.files}
    files = [file for file in sorted(found) if "/." not in f"/{file}" and not file.startswith("__MACOSX/")]
    unnamed = [file for file in files if "/" in file and not is_image_name(file) and found[file].size]
    begin_like_images = map_requests(_begins_like_an_image, [found[file] for file in unnamed], is_remote(folder))
    by_content = set(compress(unnamed, begin_like_images))
    images = [file for file in files if "/" in file and (is_image_name(file) or file in by_content)]
    if not images:
        raise Error(
            "this folder has no class folders with images",
            hint="Lay it out as cat/1.jpg, dog/2.jpg. For other files, import a table of their names with --embed.",
            path=folder,
        )
    if others := sorted(set(files) - set(images)):
        count = plural(len(others), "file")
        findings.warnings.append(f"passed over {count}, such as {others[0]!r}: only images in class folders are taken")
    return {image: found[image] for image in images}


def _begins_like_an_image(file: Shard) -> bool:
    return image_format(read_bytes(file, _SIGNATURE_SIZE)) is not None


def _rows(folder: str, images: Mapping[str, Shard], embedder: Embedder, findings: Findings) -> Iterator[list[Value]]:
    files = (File(image, listed=found) for image, found in images.items())
    for file in embedder.fetching(files, lambda file: [file]):
        name = file.written.partition("/")[0]
        try:
            image = embedder.read(file)
        except BadRow as error:
            findings.reject(error.at(folder))
        else:
            yield [os.fsencode(file.written), os.fsencode(name), findings.classes[name], image]
