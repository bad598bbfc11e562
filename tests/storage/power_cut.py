"""A model of a disk that loses power, laid over the real calls that change files under one folder.

A change to a folder's entries is atomic, and certain to last only once that folder has been synced. Until then each
may be lost, independently of the others. A file's bytes last only once the file has been synced.
"""

import errno
import os
import shutil
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

CALLS = ("open", "write", "fsync", "fchmod", "chmod", "utime", "mkdir", "rmdir", "link", "replace", "unlink")
FOLDER = "folder"


class PowerCut(BaseException):
    pass


class Disk:
    """Call number `at` fails as `how` says: "crash" (and no later call happens), "once", or "from then on"."""

    def __init__(self, root, at=None, how="crash"):
        self.root, self.at, self.how = str(root), at, how
        self.calls = 0
        self._real = {name: getattr(os, name) for name in CALLS}
        self._paths = {}  # By descriptor.
        self._held = {}  # A descriptor for each inode, which keeps its bytes within reach and its number taken.
        self._unsynced_files = set()
        self._log = []  # For each change: its entries, and the folder whose sync it waits for.
        self._start = {str(path): FOLDER if path.is_dir() else self._hold(path) for path in Path(root).rglob("*")}

    @property
    def failed(self):
        return self.at is not None and self.calls > self.at

    @contextmanager
    def running(self):
        with mock.patch.multiple(os, **{name: self._wrap(name) for name in CALLS}):
            try:
                yield self
            except PowerCut:
                assert self.failed
        self._files = {
            inode: (os.pread(held, 1 << 20, 0), os.fstat(held).st_mtime_ns) for inode, held in self._held.items()
        }
        for held in self._held.values():
            os.close(held)

    def outcomes(self):
        """What the disk may then hold: everything, nothing unsynced, or each unsynced change lost or kept alone."""
        pending = {number for number, (_, waits_for) in enumerate(self._log) if waits_for}
        choices = [set(), pending, *({number} for number in pending), *(pending - {number} for number in pending)]
        return [self._outcome(set(), torn=False), *(self._outcome(lost, torn=True) for lost in choices)]

    def _outcome(self, lost, torn):
        entries = dict(self._start)
        for number, (changes, _) in enumerate(self._log):
            if number not in lost:
                entries.update(changes)
        image = {}
        for path, node in sorted(entries.items()):
            name = os.path.relpath(path, self.root)
            if node and (os.path.dirname(name) in image or not os.path.dirname(name)):
                if node == FOLDER:
                    image[name] = None
                else:
                    data, time = self._files[node]
                    image[name] = (data[: len(data) // 2] if torn and node in self._unsynced_files else data, time)
        return image

    def _hold(self, path):
        inode = os.stat(path).st_ino
        if inode not in self._held:
            self._held[inode] = self._real["open"](path, os.O_RDONLY)
        return inode

    def _wrap(self, name):
        def call(first, *rest, **options):
            path = self._paths.get(first, "") if isinstance(first, int) else os.fspath(first)
            if not path.startswith(self.root):
                return self._real[name](first, *rest, **options)
            self.calls += 1
            if self.failed and self.how == "crash":
                raise PowerCut
            if self.failed and (self.how == "from then on" or self.calls == self.at + 1):
                raise OSError(errno.EIO, os.strerror(errno.EIO))
            existed = os.path.lexists(path)
            result = None if name == "fsync" else self._real[name](first, *rest, **options)
            self._record(name, first, path, rest, existed, result)
            return result

        return call

    def _record(self, name, first, path, rest, existed, result):
        changes = {}
        if name == "open":
            self._paths[result] = path
            changes = {} if existed else {path: self._hold(path)}
        elif name == "write":
            self._unsynced_files.add(os.fstat(first).st_ino)
        elif name == "fsync":
            self._unsynced_files.discard(os.fstat(first).st_ino)
            self._log = [(entries, None if folder == path else folder) for entries, folder in self._log]
        elif name in ("mkdir", "rmdir", "unlink"):
            changes = {path: FOLDER if name == "mkdir" else None}
        elif name in ("link", "replace"):
            changes = {**({path: None} if name == "replace" else {}), rest[0]: self._hold(rest[0])}
        if changes:
            self._log.append((changes, os.path.dirname(list(changes)[-1])))


def lay_out(root, image):
    """Make `root` hold one of `Disk.outcomes`."""
    shutil.rmtree(root, ignore_errors=True)
    root.mkdir()
    for name, file in image.items():
        if file is None:
            (root / name).mkdir()
        else:
            (root / name).write_bytes(file[0])
            os.utime(root / name, ns=(file[1], file[1]))
