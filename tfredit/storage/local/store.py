"""The store for files on disk."""

from __future__ import annotations

import errno
import fcntl
import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from tfredit.errors import Error
from tfredit.storage.local.open_files import (
    LocalReader,
    LocalUpload,
    copy_file,
    flush,
    same_content,
    version_of,
    write_all,
)
from tfredit.storage.paths import basename, join, parent
from tfredit.storage.permissions import Permissions
from tfredit.storage.store import Change, Listing, Origin, Shard, State

_LOCK = "lock"
_CLAIMS = "claims"
_ABSENT = (FileNotFoundError, NotADirectoryError)
_ATTEMPTS = 20


class LocalStore:
    def __init__(self) -> None:
        # For each workspace of this process: how far each rival's claims have been read, and the names in them.
        self._rivals: dict[str, dict[str, tuple[int, set[bytes]]]] = {}

    def resolve(self, path: str) -> str:
        return os.path.realpath(path)

    def find(self, path: str) -> Shard | None:
        try:
            status = os.stat(path)
        except _ABSENT:
            return None
        return None if stat.S_ISDIR(status.st_mode) else _describe(path, status)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def list(self, folder: str) -> Listing:
        listing = Listing([], [])
        for name in _names_in(folder):
            path = join(folder, name)
            try:
                status = os.stat(path)
            except OSError as error:
                if os.path.islink(path):
                    listing.files.append(Shard(path, name, None, None))
                elif not isinstance(error, _ABSENT):
                    raise
                continue
            if stat.S_ISDIR(status.st_mode):
                listing.folders.append(name)
            else:
                listing.files.append(_describe(path, status))
        return listing

    def open(self, shard: Shard, limit: int | None = None, start: int = 0) -> LocalReader:
        return LocalReader(shard.path, start)

    def read_note(self, path: str) -> bytes | None:
        return _read_from(path, 0)

    def write_note(self, path: str, data: bytes) -> None:
        draft = f"{path}.{os.urandom(4).hex()}"
        with _opened(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL) as descriptor:
            write_all(descriptor, data)
            flush(descriptor)
        os.replace(draft, path)

    def delete(self, path: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(path)

    def sync(self, folder: str) -> None:
        try:
            with _opened(folder, os.O_RDONLY) as descriptor:
                flush(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.EACCES):  # Not every folder can be synced.
                raise

    def make_workspace(self, workspace: str) -> Callable[[], None]:
        # Until it is locked, another tfredit may take the workspace, or the empty folders above it, for leftovers.
        lock = join(workspace, _LOCK)
        for _ in range(_ATTEMPTS):
            with suppress(FileNotFoundError), ExitStack() as stack:
                _make_work_folder(parent(workspace))
                with suppress(FileExistsError):
                    os.mkdir(workspace)
                descriptor = stack.enter_context(_opened(lock, os.O_RDWR | os.O_CREAT))
                _flock(descriptor, fcntl.LOCK_EX)
                if os.path.samestat(os.fstat(descriptor), os.stat(lock)):
                    return stack.pop_all().close
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))

    @contextmanager
    def lock(self, workspace: str, exclusive: bool) -> Iterator[bool | None]:
        with ExitStack() as stack:
            path = join(workspace, _LOCK)
            try:
                try:
                    descriptor = stack.enter_context(_opened(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW))
                except OSError:
                    descriptor = stack.enter_context(_opened(path, os.O_RDONLY))
            except OSError:
                locked = None if os.path.lexists(workspace) else True
            else:
                locked = _flock(descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
                for _ in range(_ATTEMPTS if exclusive else 0):  # Shared locks are held only for a moment.
                    if locked is False:
                        time.sleep(0.01)
                        locked = _flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield locked

    def claim(self, workspace: str, name: str) -> tuple[str, ...]:
        # Claiming before looking means that two rivals never both go on. Taking turns means that one of them does.
        work_folder, claim = parent(workspace), os.fsencode(name)
        known = self._rivals.setdefault(workspace, {})
        rivals = []
        with _opened(work_folder, os.O_RDONLY) as turn:
            _flock(turn, fcntl.LOCK_EX)
            with _opened(join(workspace, _CLAIMS), os.O_WRONLY | os.O_CREAT | os.O_APPEND) as descriptor:
                write_all(descriptor, claim + b"\0")
            for other in (join(work_folder, entry) for entry in _names_in(work_folder)):
                if other == workspace:
                    continue
                offset, names = known.get(other, (0, set()))
                with suppress(PermissionError):  # The check of versions at the commit still holds.
                    whole, end, _ = (_read_from(join(other, _CLAIMS), offset) or b"").rpartition(b"\0")
                    names.update(whole.split(b"\0"))
                    known[other] = offset + len(whole + end), names
                if claim in names:
                    rivals.append(other)
        return tuple(rivals)

    def clear(self, workspace: str, made_folders: int) -> None:
        self._rivals.pop(workspace, None)
        for _ in range(_ATTEMPTS):  # A worker that is still running may add a file.
            for name in sorted(_names_in(workspace), key=lambda name: (name == _LOCK, "." not in name)):
                self.delete(join(workspace, name))
            try:
                os.rmdir(workspace)
            except _ABSENT:
                break
            except OSError as error:
                if error.errno != errno.ENOTEMPTY:
                    raise
            else:
                break
        folder = workspace
        for _ in range(1 + made_folders):
            folder = parent(folder)
            with suppress(OSError):
                os.rmdir(folder)

    def stage(self, change: Change, origin: Origin) -> LocalUpload:
        if origin.like:
            return LocalUpload(change.inside(change.staged), like=origin.like, limits=origin.limits)
        default = Permissions.of(change.inside(_LOCK))  # It shows what the umask and the folder give a new file.
        return LocalUpload(change.inside(change.staged), default.mode_within(origin.limits))

    def back_up(self, change: Change) -> None:
        backup = change.inside(change.backup)
        try:
            os.link(change.path, backup)
        except OSError:  # A file system without hard links, or another user's file.
            copy_file(change.path, backup)

    def state(self, change: Change) -> State:
        found = self.find(change.path)
        if found is None and os.path.lexists(change.path):
            return "other"
        version = found and (found.version or "special:")
        if same_content(version, change.old):
            return "old"
        if same_content(version, change.new):
            return "new"
        # A write to the old file shows in its backup, which is a link to it. A backup that differs on its own means
        # that all the times are off, and then no file can be told from another.
        backup = self.find(change.inside(change.backup)) if change.backup else None
        if backup and backup.version != version and not same_content(backup.version, change.old):
            raise _tampered(change.path)
        return "other"

    def withdraw(self, change: Change) -> State:
        return self.state(change)

    def publish(self, change: Change) -> bool:
        if change.staged:
            staged = self.find(change.inside(change.staged))
            if not (staged and same_content(staged.version, change.new)):
                raise _tampered(change.path)
        return self._swap(change, "old", change.staged)

    def restore(self, change: Change) -> bool:
        return self._swap(change, "new", change.backup)

    def _swap(self, change: Change, expected: State, source: str | None) -> bool:
        if self.state(change) != expected:
            return False
        if source:
            os.replace(change.inside(source), change.path)
        else:
            os.unlink(change.path)
        return True


def _describe(path: str, status: os.stat_result) -> Shard:
    if stat.S_ISREG(status.st_mode):
        return Shard(path, basename(path), status.st_size, version_of(status))
    return Shard(path, basename(path), None, None)


def _tampered(path: str) -> Error:
    return Error(
        "what tfredit kept for this file in .tfredit has been changed or removed",
        hint="If the folder was copied, copy it again with the files' times (`cp -a`).",
        path=path,
    )


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except _ABSENT:
        return []


def _read_from(path: str, offset: int) -> bytes | None:
    try:
        with open(path, "rb") as file:
            file.seek(offset)
            return file.read()
    except _ABSENT:
        return None


def _make_work_folder(path: str) -> None:
    os.makedirs(parent(path), exist_ok=True)
    try:
        os.mkdir(path)
    except FileExistsError:
        return
    with suppress(OSError):  # Whoever may write beside it may write in it.
        os.chmod(path, stat.S_IMODE(os.stat(parent(path)).st_mode) | stat.S_IRWXU)


@contextmanager
def _opened(path: str, flags: int) -> Iterator[int]:
    descriptor = os.open(path, flags, 0o666)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _flock(descriptor: int, operation: int) -> bool | None:
    """None on a file system that has no locks."""
    try:
        fcntl.flock(descriptor, operation)
    except BlockingIOError:
        return False
    except OSError:
        return None
    return True
