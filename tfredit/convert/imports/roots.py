"""The folder that holds the files which a source names. A table is data, so its paths must not reach beyond it."""

from __future__ import annotations

import os
import re
import stat

from tfredit.errors import Error
from tfredit.kernel.types import MAX_RECORD_SIZE
from tfredit.storage.files import find_file, read_bytes
from tfredit.storage.paths import is_remote, join, parent, starting_at
from tfredit.storage.store import Shard

_MOST_FOLDERS_KEPT = 10_000


class BadRow(Error):
    """A fault that spoils one record, which --skip-bad leaves out."""


class DiskRoot:
    """Paths start at `start`, which is `folder` or lies within it."""

    def __init__(self, folder: str, start: str) -> None:
        self.folder, self.start = folder, os.path.abspath(start)
        self._real_folder = os.path.join(os.path.realpath(folder), "")
        self._given_start = start
        self._folders: dict[str, str] = {}

    def holds(self, written: str) -> bool:
        return os.path.lexists(os.path.join(self.folder, written))

    def confine(self, written: str) -> str:
        """The path with every link followed."""
        path = os.path.join(self._given_start, written)
        if "\\" in written and not os.path.lexists(path):
            path = os.path.join(self._given_start, written.replace("\\", "/"))
        folder, name = os.path.split(path)
        if folder not in self._folders:
            if len(self._folders) > _MOST_FOLDERS_KEPT:
                self._folders.clear()
            self._folders[folder] = os.path.realpath(folder)
        path = os.path.join(self._folders[folder], name)
        if name == ".." or os.path.islink(path):
            path = os.path.realpath(path)
        if not path.startswith(self._real_folder) or re.match(r"[A-Za-z]:[\\/]", written) or is_remote(written):
            raise _leads_out(written, self._real_folder)
        return path


class BucketRoot:
    def __init__(self, folder: str, start: str) -> None:
        self.folder, self.start = join(folder, ""), start

    def holds(self, written: str) -> bool:
        path = starting_at(self.folder, written)
        return path.startswith(self.folder) and find_file(path) is not None

    def confine(self, written: str) -> str:
        path = starting_at(self.start, written)
        if "\\" in written and not self.holds(path):
            path = starting_at(self.start, written.replace("\\", "/"))
        # A key may hold "..", but a client or a proxy on the way could take it for a step up.
        if not path.startswith(self.folder) or ".." in path.split("/") or re.match(r"[A-Za-z]:[\\/]", written):
            raise _leads_out(written, self.folder)
        return path


def read_local(written: str, path: str) -> bytes | None:
    """None if there is no such file."""
    try:
        # Not blocking, or a named pipe would never open.
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise BadRow(f"{written!r} is not a file", hint="Correct the path.")
            _check_size(written, status.st_size)
            with open(descriptor, "rb", buffering=0, closefd=False) as file:
                return file.read()
        finally:
            os.close(descriptor)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise BadRow(f"cannot read {written!r:.200}: {error.strerror}", hint="Check the file.") from None


def read_object(written: str, found: Shard) -> bytes:
    """A failed request is no BadRow: --skip-bad must not leave out a record because the network was down."""
    _check_size(written, found.size or 0)
    return read_bytes(found)


def _check_size(written: str, size: int) -> None:
    if size > MAX_RECORD_SIZE:
        raise BadRow(f"the file {written!r} is too large for a record", hint="The limit is 2 GiB.")


def _leads_out(written: str, root: str) -> Error:
    hint = "Give --root a folder that holds the files, and the targets of links to them."
    if written.startswith(("s3://", "gs://")):
        hint = f"Give --root a prefix that holds the files, such as {parent(written)!r:.200}."
    return Error(f"the path {written!r} leads out of the root folder, {root}", hint=hint)
