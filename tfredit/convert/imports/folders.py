"""Records from a folder that has one folder of images for each class."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING

from tfredit.convert.imports.class_folders import are_numbers, continued, ids_in_map, ids_of_folders, is_image_name
from tfredit.convert.imports.classes import in_order, unknown_class
from tfredit.convert.imports.embedding import Embedder, File
from tfredit.convert.imports.request import Findings, Incoming, Request
from tfredit.convert.imports.roots import BadRow
from tfredit.convert.shards.sharding import Target
from tfredit.documents.label_map import read_label_map
from tfredit.errors import Error, plural
from tfredit.records.descriptions import Description
from tfredit.records.images import image_format
from tfredit.records.values import Kind, Value
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.patterns import walk
from tfredit.storage.fan_out import map_requests
from tfredit.storage.files import read_bytes
from tfredit.storage.outputs import is_stream
from tfredit.storage.paths import is_remote, join, parent
from tfredit.storage.store import Shard

if TYPE_CHECKING:
    from tfredit.convert.shards.tfds_folders import TfdsOutput

_FEATURES: dict[str, Kind] = {"filename": "bytes", "class": "bytes", "label": "int64", "image": "bytes"}
_SIGNATURE_SIZE = 18
_COCO, _DOCUMENTS_LOOKED_AT = re.compile(rb'"(images|annotations)"\s*:\s*\[\s*\{[^{}]*"(file_name|image_id)"'), 5


def import_folder(
    folder: str,
    request: Request,
    embedder: Embedder,
    findings: Findings,
    target: Target,
    dataset: TfdsOutput | None,
    transaction: Transaction,
) -> Incoming:
    request.allow_only("class folders", "root", "label_map", "skip_bad")
    images = _find_images(folder, findings)
    names = {image.partition("/")[0] for image in images}
    declared = dataset.declared["label"].class_names if dataset and "label" in dataset.declared else ()
    if request.label_map:
        findings.label_map, findings.classes = request.label_map, read_label_map(request.label_map).ids
    else:
        findings.classes = ids = ids_of_folders(folder, images, partial(_output_for, target, dataset))
        if declared:
            findings.classes = continued({name: number for number, name in enumerate(declared)}, ids, "the dataset")
        elif not dataset and not is_stream(target.path) and not are_numbers(ids):
            findings.label_map, findings.classes = ids_in_map(folder, ids, parent(target.path), transaction)
    if dataset and (declared or not dataset.declared):
        findings.features.update(_class_label(findings.classes, declared))
    findings.types.update(_FEATURES)
    if unknown := in_order(names - set(findings.classes)):
        raise unknown_class(unknown[0], findings.classes, request.label_map).at(folder)
    rows = _rows(folder, images, embedder, findings)
    return Incoming.of_rows(_FEATURES, rows, None if request.skip_bad else len(images))


def _output_for(target: Target, dataset: TfdsOutput | None, split: str) -> str:
    if dataset:
        return shlex.join(["--tfds", dataset.name, "--split", split, "-o", parent(target.path) + "/"])
    return shlex.join(["-o", join(parent(target.path), f"{split}.tfrecord")])


def _class_label(ids: Mapping[str, int], declared: tuple[str, ...]) -> dict[tuple[str, ...], Description]:
    """TFDS numbers its names from 0, and reads them from lines. Other ids stay plain numbers."""
    names = tuple(sorted(ids, key=ids.__getitem__))
    is_fit = sorted(ids.values()) == [*range(len(ids))] and all(
        name.isprintable() and name == name.strip() for name in names
    )
    if declared and (not is_fit or names[: len(declared)] != declared[: len(names)]):
        raise Error(
            f"the dataset numbers its classes otherwise: {', '.join(declared):.200}",
            hint="Leave out --label-map, and give each class folder a name that fits on a line.",
        )
    label = Description("class", "content", "int64", (), class_names=max(declared, names, key=len))
    return {("label",): label} if is_fit and (declared or not are_numbers(ids)) else {}


def _find_images(folder: str, findings: Findings) -> dict[str, Shard]:
    """By their paths within `folder`, in order."""
    found = {prefix + file.name: file for _, prefix, listing in walk(folder) for file in listing.files}
    files = [file for file in sorted(found) if "/." not in f"/{file}" and not file.startswith("__MACOSX/")]
    for file in [file for file in files if file.endswith(".json")][:_DOCUMENTS_LOOKED_AT]:
        if _COCO.search(read_bytes(found[file], 1 << 16)):
            raise Error(
                f"{file!r} is a COCO file, so the folders are hardly classes",
                hint="Import that file, with --root for its images. To import the folders, move it away.",
                path=folder,
            )
    unnamed = [file for file in files if "/" in file and not is_image_name(file) and found[file].size]
    begin_like_images = map_requests(_begins_like_an_image, [found[file] for file in unnamed], is_remote(folder))
    by_content = set(compress(unnamed, begin_like_images))
    images = [file for file in files if "/" in file and (is_image_name(file) or file in by_content)]
    if not images and (tables := [file for file in files if file.endswith(".parquet")]):
        raise Error("a folder of Parquet files is not one table", hint=f"Import each, as {tables[0]!r}.", path=folder)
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
