"""Taking paths and URLs apart and putting them together, without touching a store."""

from __future__ import annotations

import os
import re

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")

# The folder, beside the files that change, that holds everything unfinished.
WORK_FOLDER = ".tfredit"


def new_id() -> str:
    return os.urandom(8).hex()


def is_remote(path: str) -> bool:
    return _SCHEME.match(path) is not None


def join(folder: str, name: str) -> str:
    """`name` in `folder`. The current folder adds nothing, so that paths read as the user would type them."""
    if folder in ("", "."):
        return name
    return folder + name if folder.endswith("/") else f"{folder}/{name}"


def starting_at(folder: str, written: str) -> str:
    """What a path means that is written in a file in `folder`. A URL or an absolute path stands for itself."""
    if is_remote(written) or os.path.isabs(written):
        return written
    if not is_remote(folder):
        return os.path.join(folder, written)
    scheme, _, rest = folder.partition("://")
    bucket, *names = rest.rstrip("/").split("/")
    for name in written.split("/"):
        if name == ".." and names and names[-1] != "..":
            names.pop()
        elif name not in ("", "."):
            names.append(name)
    return "/".join([f"{scheme}://{bucket}", *names])


def parent(path: str) -> str:
    if is_remote(path):
        scheme, _, rest = path.partition("://")
        return f"{scheme}://{rest.rstrip('/').rsplit('/', 1)[0]}"
    return os.path.dirname(path.rstrip("/") or path) or "."


def basename(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def relative(path: str, folder: str) -> str:
    """A way from `folder` to `path` that still holds when both are moved. `absolute` follows it."""
    if is_remote(path) or is_remote(folder):
        return path
    return "./" + os.path.relpath(path, folder)


def absolute(way: str, folder: str) -> str:
    return os.path.normpath(os.path.join(folder, way)) if way.startswith("./") else way
