"""Values that an export keeps as files."""

from __future__ import annotations

import os
import re

from tfredit.errors import Error
from tfredit.records.draft import Draft
from tfredit.records.images import image_format
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.files import find_file, resolve
from tfredit.storage.outputs import is_stream
from tfredit.storage.paths import WORK_FOLDER, is_remote, join, parent, relative

_SUFFIXES = {"JPEG": "jpg", "PNG": "png", "GIF": "gif", "BMP": "bmp", "WebP": "webp", "TIFF": "tif", None: "bin"}
_NAME_FEATURES = ("filename", "image/filename", "file_name")
_MAX_PART = 60


def is_blob_name(name: str) -> bool:
    return bool(re.fullmatch(rf"[0-9]{{6,}}-[A-Za-z0-9_-]+(\.[0-9]+)?\.({'|'.join(_SUFFIXES.values())})", name))


class Blobs:
    """Stages files directly in `folder`. A name starts with the record's number, and has only harmless characters."""

    def __init__(self, transaction: Transaction, folder: str, export: str) -> None:
        if folder in ("", "-") or find_file(folder.rstrip("/") or folder):
            raise Error("--blobs needs a folder", hint="Name a folder, which need not exist.", path=folder)
        self._transaction, self._folder = transaction, folder
        self._way = relative(resolve(folder), resolve("." if is_stream(export) else parent(export))).removeprefix("./")
        self._record, self._start, self._used = -1, "", dict[str, int]()
        self.count = 0
        _refuse_link(join(folder, WORK_FOLDER))

    def save(self, draft: Draft, feature: str, data: bytes) -> str:
        """Returns the file's path from the folder of the export."""
        if draft.index != self._record:
            self._record, self._start, self._used = draft.index, f"{draft.index:06}{_own_name(draft)}", {}
        stem = f"{self._start}-{_harmless(feature) or 'blob'}"
        repeats = self._used[stem.lower()] = self._used.get(stem.lower(), -1) + 1  # Some disks ignore case.
        name = f"{stem}{f'.{repeats}' if repeats else ''}.{_SUFFIXES[image_format(data)]}"
        _refuse_link(path := join(self._folder, name))
        self._transaction.write(self._transaction.create(path), data)
        self.count += 1
        return join(self._way, name)


def _own_name(draft: Draft) -> str:
    for feature in _NAME_FEATURES:
        for value in draft.features[feature].bytes_list.value[:1] if feature in draft.features else ():
            name = re.split(r"[/\\]", value[-1000:].decode(errors="replace"))[-1]
            if stem := _harmless(name.rpartition(".")[0] or name):
                return f"-{stem}"
    return ""


def _harmless(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", text).strip("_")[:_MAX_PART]


def _refuse_link(path: str) -> None:
    if not is_remote(path) and (os.path.islink(path) or is_stream(path)):
        raise Error(
            "this is a link, a pipe or a device, and could lead out of the folder",
            hint="Remove it, or give --blobs another folder.",
            path=path,
        )
