"""Noticing a program that has a file open for writing, and would lose its later records if the file were replaced."""

from __future__ import annotations

import fcntl
import functools
import os
import re
import signal
import sys
from contextlib import suppress

from tfredit.errors import Error

# Elsewhere, as on NFS, a lease also fails for reasons that have nothing to do with a writer.
_LOCAL_FILE_SYSTEMS = frozenset(
    ("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "overlay", "vfat", "exfat", "ntfs3")
)


def check_no_writer(path: str) -> None:
    if _has_writer(path):
        raise Error(
            "a program has this file open for writing, and what it writes after an edit in place would be lost",
            hint="Let it finish or close its writer first (`fuser -v FILE` names it), or write a copy with -o.",
            path=path,
        )


def _has_writer(path: str) -> bool:
    """Linux refuses a read lease on such a file. It answers only the file's owner and root."""
    if sys.platform != "linux":
        return False
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        if _file_system(_mount_of(file.fileno())) in _LOCAL_FILE_SYSTEMS:
            # Whoever opens the file while it is leased has us signalled. SIGIO would kill us, and SIGWINCH does not.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGWINCH)
            try:
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:
                return True
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)  # A child that was forked meanwhile would keep it.
    return False


def _mount_of(descriptor: int) -> tuple[bytes, int]:
    """The mount's id, with the device, since an id can be used again."""
    with open(f"/proc/self/fdinfo/{descriptor}", "rb") as info:
        return b"".join(re.findall(rb"mnt_id:\s*(\d+)", info.read())), os.fstat(descriptor).st_dev


@functools.cache
def _file_system(mount: tuple[bytes, int]) -> str:
    with open("/proc/self/mountinfo", "rb") as mounts:
        return b"".join(re.findall(rb"(?m)^%b .*? - (\S+)" % mount[0], mounts.read())).decode()
