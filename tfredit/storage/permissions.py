"""Who may read and write a file on disk, and how to keep a file that is made from it as private."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from tfredit.storage.paths import is_remote
from tfredit.storage.store import STANDARD_STREAM

ACL = "system.posix_acl_access"


class Permissions(NamedTuple):
    """`group` is whom the mode's group bits are for: a group's id, and the access control list that they mask."""

    mode: int
    group: tuple[int, bytes]

    @classmethod
    def of(cls, file: str | int) -> Permissions:
        status, acl = os.stat(file), b""
        if sys.platform == "linux":
            with suppress(OSError):
                acl = os.getxattr(file, ACL)
        return cls(stat.S_IMODE(status.st_mode), (status.st_gid, acl))

    def mode_within(self, limits: Iterable[Permissions]) -> int:
        """The mode, less what any of `limits` denies to the group or to others. The owner keeps every right."""
        mode = self.mode
        for limit in limits:
            # Under another group, anybody may be in either class, and so gets only what both classes have.
            granted = limit.mode if limit.group == self.group else (limit.mode >> 3 & limit.mode & 0o7) * 0o11
            mode &= granted | ~0o77
        return mode


def permissions_of(paths: Iterable[str]) -> frozenset[Permissions]:
    """Those of the files on disk among `paths`. The mode of a pipe says nothing about what flows through it."""
    found = set()
    for path in paths:
        file = 0 if path == STANDARD_STREAM else path
        with suppress(OSError):  # The commit reports an input that has gone.
            if not is_remote(path) and stat.S_ISREG(os.stat(file).st_mode):
                found.add(Permissions.of(file))
    return frozenset(found)
