"""Where `-o` sends each shard."""

from __future__ import annotations

import os
import re
import stat
from contextlib import suppress
from typing import TYPE_CHECKING

from tfredit.errors import Error
from tfredit.storage.files import find_file, is_folder
from tfredit.storage.paths import is_remote, join
from tfredit.storage.store import STANDARD_STREAM, AccessDenied

if TYPE_CHECKING:
    from tfredit.storage.datasets import Dataset

_DESCRIPTOR = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/self/fd/\d+")


def is_stream(path: str) -> bool:
    """Whether an output is standard output, an open descriptor, a pipe or a device, none of which may be replaced."""
    if path == STANDARD_STREAM or _DESCRIPTOR.fullmatch(path):
        return True
    try:
        return not is_remote(path) and stat.S_IFMT(os.stat(path).st_mode) not in (stat.S_IFREG, stat.S_IFDIR)
    except OSError:
        return False


def is_standard_output(*paths: str | None) -> bool:
    """Whether any of these outputs is this process's standard output, under any of its names."""
    for path in filter(None, paths):
        with suppress(OSError):
            if path == STANDARD_STREAM or (is_stream(path) and os.path.samestat(os.stat(path), os.fstat(1))):
                return True
    return False


def as_output(output: str | os.PathLike[str]) -> str:
    if not isinstance(output, str | os.PathLike):
        raise Error(f"the output must be a path, not {output!r:.60}", hint="Name a file or a folder.")
    return os.fspath(output)


def check_writable_name(path: str) -> None:
    if is_remote(path) and not {"", ".", ".."}.isdisjoint(path.partition("://")[2].removesuffix("/").split("/")[1:]):
        raise Error(
            "tfredit does not write to a key with //, /./ or /../ in it, because servers disagree on what that means",
            hint="Name an output without them.",
            path=path,
        )


def names_folder(path: str) -> bool:
    with suppress(AccessDenied):  # Writing an object needs no right to list.
        return path.endswith("/") or not path or is_folder(path)
    return False


def output_is_folder(dataset: Dataset, output: str | os.PathLike[str]) -> bool:
    path = os.fspath(output)
    return not is_stream(path) and (dataset.is_set or path.endswith("/") or is_folder(path))


def output_paths(dataset: Dataset, output: str | os.PathLike[str]) -> list[str]:
    """The target of each shard. Shards that go to a stream all have the same one."""
    path = as_output(output)
    if not path:
        raise Error("the output's name is empty", hint="Give -o a file or a folder.")
    if not output_is_folder(dataset, path):
        return [path] * len(dataset.shards)
    if _names_file(path):
        raise Error(
            "the output must be a folder, but this is a file",
            hint="Name a folder, or merge the shards into one file with `tfredit reshard`.",
            path=path,
        )
    sources: dict[str, str] = {}
    for shard in dataset.shards:
        if shard.path == STANDARD_STREAM:
            raise Error("standard input has no name to take into a folder", hint="Give -o a file name.", path=path)
        if sources.setdefault(shard.name, shard.path) != shard.path:
            raise Error(
                f"{sources[shard.name]} and {shard.path} would both be written to this file",
                hint="Name the folder that holds both as the input, or edit them one at a time.",
                path=join(path, shard.name),
            )
    return [join(path, shard.name) for shard in dataset.shards]


def _names_file(path: str) -> bool:
    with suppress(AccessDenied):  # The rights to a prefix need not cover the key of the same name.
        file = find_file(path.rstrip("/") or path)
        # In a bucket, an empty object may be some tool's marker for the folder.
        return file is not None and bool(file.size or not is_remote(path))
    return False
