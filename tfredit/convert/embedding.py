"""Reading the files that a source names. A table is data, so its paths must not reach beyond a root folder."""

from __future__ import annotations

import os
import re
import stat

from tfredit.convert.blobs import is_blob_name
from tfredit.errors import Error, plural
from tfredit.kernel.types import MAX_RECORD_SIZE
from tfredit.records.images import image_format

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".gif", ".bmp", ".webp", ".tif", ".tiff")

_MOST_FOLDERS_KEPT = 10_000


class BadRow(Error):
    """A fault that spoils one record, which --skip-bad leaves out."""


class Embedder:
    """Paths start at `start`, by default the root. Without a `root` of the user's, that is `home`."""

    def __init__(self, home: str, root: str | None, start: str | None = None) -> None:
        if root is not None and not os.path.isdir(root):
            raise Error("--root is not a folder", hint="Name the folder on this machine that has the files.", path=root)
        self._has_root, self._root = root is not None, root or home
        self._real_root = os.path.join(os.path.realpath(self._root), "")
        self._start = start or self._root
        self._folders: dict[str, str] = {}
        self._false_images, self._first_false_image = 0, ""

    def read(self, written: str) -> bytes:
        data = self._read(written, self._confine(written))
        if not data:
            raise BadRow(f"the file {written!r} is empty", hint="Restore it.")
        if written.lower().endswith(IMAGE_SUFFIXES) and not image_format(data):
            self._false_images += 1
            self._first_false_image = self._first_false_image or written
        return data

    def read_blob(self, written: str) -> bytes:
        """A file of `export --blobs`, whose folder may be anywhere. Only the names that it gives are trusted there."""
        folder, name = os.path.split(written)
        if not is_blob_name(name) or "\0" in folder:
            return self._read(written, self._confine(written))
        if self._has_root:
            is_there = os.path.lexists(os.path.join(self._root, written))
            return self._read(written, self._confine(name if written.startswith("../") or not is_there else written))
        return self._read(written, os.path.join(self._root, written))

    def warnings(self) -> list[str]:
        if not self._false_images:
            return []
        count = plural(self._false_images, "file")
        return [f"{count} with the name of an image, such as {self._first_false_image!r}, held something else"]

    def _confine(self, written: str) -> str:
        """The path with every link followed."""
        if "\0" in written:
            raise BadRow(f"{written!r:.80} is not a path", hint="Name a column that holds paths.")
        path = os.path.join(self._start, written)
        if "\\" in written and not os.path.lexists(path):
            path = os.path.join(self._start, written.replace("\\", "/"))
        folder, name = os.path.split(path)
        if folder not in self._folders:
            if len(self._folders) > _MOST_FOLDERS_KEPT:
                self._folders.clear()
            self._folders[folder] = os.path.realpath(folder)
        path = os.path.join(self._folders[folder], name)
        if name == ".." or os.path.islink(path):
            path = os.path.realpath(path)
        if not path.startswith(self._real_root) or re.match(r"[A-Za-z]:[\\/]", written):
            raise Error(
                f"the path {written!r} leads out of the root folder, {self._real_root}",
                hint="Give --root a folder that holds the files, and the targets of links to them.",
            )
        return path

    def _read(self, written: str, path: str) -> bytes:
        try:
            # Not blocking, or a named pipe would never open.
            descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            try:
                status = os.fstat(descriptor)
                if not stat.S_ISREG(status.st_mode):
                    raise BadRow(f"{written!r} is not a file", hint="Correct the path.")
                if status.st_size > MAX_RECORD_SIZE:
                    raise BadRow(f"the file {written!r} is too large for a record", hint="The limit is 2 GiB.")
                with open(descriptor, "rb", buffering=0, closefd=False) as file:
                    return file.read()
            finally:
                os.close(descriptor)
        except (FileNotFoundError, NotADirectoryError):
            hint = f"Paths start at {os.path.abspath(self._start)}; --root names another folder."
            raise BadRow(f"the file {written!r} does not exist", hint=hint) from None
        except OSError as error:
            raise BadRow(f"cannot read {written!r:.200}: {error.strerror}", hint="Check the file.") from None
