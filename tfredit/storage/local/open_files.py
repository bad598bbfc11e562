"""Reading and writing one open file on this machine."""

from __future__ import annotations

import errno
import io
import os
import sys
from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING

from tfredit.kernel.types import Buffer
from tfredit.storage.permissions import ACL, Permissions
from tfredit.storage.store import STANDARD_STREAM

if TYPE_CHECKING:
    from tfredit.storage.local.direct_io import DirectWriter

BLOCK_SIZE = 4 << 20  # what a file has beyond its first block is written directly


def version_of(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ino}"


def same_content(one: str | None, other: str | None) -> bool:
    """Compare versions without their inode numbers, which may not survive a restart or a move to another disk."""
    return one == other or (one and one.rpartition(":")[0]) == (other and other.rpartition(":")[0])


class LocalReader:
    def __init__(self, path: str, start: int = 0) -> None:
        self._file = io.FileIO(0, closefd=False) if path == STANDARD_STREAM else io.FileIO(path)
        if start:
            self._file.seek(start)

    def readinto(self, buffer: bytearray | memoryview, /) -> int:
        while (count := self._file.readinto(buffer)) is None:  # Another program left the pipe non-blocking.
            import select

            select.select([self._file], [], [])
        return count

    def close(self) -> None:
        self._file.close()


def write_all(descriptor: int, data: Buffer) -> int:
    rest = memoryview(data)
    size = rest.nbytes
    rest = rest.cast("B") if size else memoryview(b"")
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:
            import select

            select.select([], [descriptor], [])
    return size


class Stream:
    """Standard output, a pipe or a device: written directly, since it cannot be replaced."""

    def __init__(self, path: str) -> None:
        self._file = io.FileIO(os.dup(1) if path == STANDARD_STREAM else os.open(path, os.O_WRONLY | os.O_APPEND), "w")

    def write(self, data: Buffer, /) -> None:
        write_all(self._file.fileno(), data)

    def finish(self) -> str:
        self._file.close()
        return ""

    def abort(self) -> None:
        self._file.close()


class LocalUpload:
    """A new file at `path`. At its end it takes the attributes of the file `like`, within `limits`."""

    def __init__(
        self, path: str, mode: int = 0o600, like: str | None = None, limits: Collection[Permissions] = ()
    ) -> None:
        self._path = path
        self._like, self._limits = like, limits
        self._written = 0
        self._direct: DirectWriter | None = None
        self._descriptor: int | None = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)

    def write(self, data: Buffer, /) -> None:
        descriptor = self._open_descriptor()
        rest = memoryview(data).cast("B") if len(data) else memoryview(b"")
        if not self._direct:
            size = write_all(descriptor, rest[: BLOCK_SIZE - self._written])
            self._written, rest = self._written + size, rest[size:]
        if rest:
            from tfredit.storage.local.direct_io import DirectWriter

            self._direct = self._direct or DirectWriter(descriptor, BLOCK_SIZE, write_all)
            self._direct.write(rest)

    def finish(self) -> str:
        descriptor = self._open_descriptor()
        if self._direct:
            self._direct.finish()
        if self._like:
            with suppress(FileNotFoundError):  # The commit reports an original that has gone.
                _take_over(self._like, descriptor, self._limits)
                _set_apart(self._like, descriptor)
        flush(descriptor)
        self._close()
        return version_of(os.stat(self._path))  # A network file system may settle the time only at the close.

    def abort(self) -> None:
        try:
            self._close()
        finally:
            os.unlink(self._path)

    def _open_descriptor(self) -> int:
        if self._descriptor is None:
            raise OSError(errno.EBADF, "the file is closed")
        return self._descriptor

    def _close(self) -> None:
        if self._direct:
            self._direct.close()
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)


def flush(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # There, fsync leaves the data in the drive's cache.
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def copy_file(original: str, path: str) -> None:
    """Make a durable copy with the original's attributes and times."""
    import shutil

    with open(original, "rb") as source, open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as copy:
        shutil.copyfileobj(source, copy)
        copy.flush()
        _take_over(original, copy.fileno(), ())
        status = os.fstat(source.fileno())
        os.utime(copy.fileno(), ns=(status.st_atime_ns, status.st_mtime_ns))
        flush(copy.fileno())


def _take_over(original: str, descriptor: int, limits: Collection[Permissions]) -> None:
    """Copy the owner, extended attributes and mode, as far as this user and file system may."""
    status, old = os.stat(original), Permissions.of(original)
    is_private = any(not limit.mode & 0o004 for limit in limits)  # Its owner can read a file, whatever the mode.
    for owner in (-1,) if is_private else (status.st_uid, -1):
        with suppress(OSError):
            os.fchown(descriptor, owner, status.st_gid)
            break
    if sys.platform == "linux":
        with suppress(OSError):
            os.removexattr(descriptor, ACL)  # The folder may have handed one down.
        with suppress(OSError):
            for name in os.listxattr(original):
                with suppress(OSError):
                    os.setxattr(descriptor, name, os.getxattr(original, name))
    try:
        os.fchmod(descriptor, Permissions(old.mode, Permissions.of(descriptor).group).mode_within([old, *limits]))
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.ENOTSUP, errno.ENOSYS):  # A file system without modes.
            raise


def _set_apart(original: str, descriptor: int) -> None:
    """Recovery tells old from new by size and time, so a coarse clock must not make them alike."""
    status = os.stat(original)
    for step in (1, 2 * 10**9):
        own = os.fstat(descriptor)
        if same_content(version_of(own), version_of(status)):
            os.utime(descriptor, ns=(own.st_atime_ns, own.st_mtime_ns + step))
