"""Walking folders and matching globs, in any store."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from tfredit.storage.files import is_folder, list_entries, resolve
from tfredit.storage.paths import is_remote, join
from tfredit.storage.store import Listing, Shard


def is_pattern(word: str) -> bool:
    return any(character in word for character in "*?[")


def _is_passed_over(folder_name: str) -> bool:
    """Hidden folders, and those in which Hadoop, Beam and macOS keep files that only look like shards."""
    return bool(re.fullmatch(r"(?s)\.(?!\.?$).*|beam-temp-.*|_temporary|__MACOSX", folder_name))


def _below(folder: str, prefix: str, name: str) -> tuple[str, str]:
    """A subfolder's path and prefix. A key with //, /./ or /../ has one whose name must not reach an output's."""
    if name in ("", ".", ".."):
        return f"{join(folder, name)}/", prefix
    return join(folder, name), f"{prefix}{name}/"


def walk(folder: str) -> Iterator[tuple[str, str, Listing]]:
    """Each folder from `folder` down: its path, the prefix that makes names in it relative, and its entries."""
    seen = set()
    pending = [(folder, "")]
    while pending:
        path, prefix = pending.pop()
        if (real := join(path, "") if is_remote(path) else resolve(path)) not in seen:  # Links can form a loop.
            seen.add(real)
            listing = list_entries(path)
            yield path, prefix, listing
            names = [name for name in reversed(listing.folders) if not _is_passed_over(name)]
            pending += [_below(path, prefix, name) for name in names]


class Glob:
    """A glob with `*`, `?`, `[...]` and `**`. A folder that matches stands for all the files in it, as in a shell."""

    def __init__(self, word: str) -> None:
        parts = word.rstrip("/").split("/")
        fixed = 0
        while fixed < len(parts) - 1 and (not is_pattern(parts[fixed]) or is_folder("/".join(parts[: fixed + 1]))):
            fixed += 1
        self.folder = "/".join(parts[:fixed]) or ("/" if fixed else ".")
        if is_remote(self.folder) and self.folder.endswith("/"):  # The key has // before the pattern.
            self.folder += "/"
        self._parts = [part for part in parts[fixed:] if part not in ("", ".")]
        self._folders_only = word.endswith("/")

    def files(self) -> Iterator[Shard]:
        """The matching files, named relative to the folder in which the pattern starts."""
        for _, prefix, listing in self._folders(self.folder, "", self._parts):
            for file in listing.files:
                if self.matches(file.path):
                    yield file._replace(name=prefix + file.name)

    def matches(self, path: str) -> bool:
        names = path.removeprefix(join(self.folder, "")).split("/")
        return _matches(names[:-1] if self._folders_only else names, self._parts)

    def _folders(self, folder: str, prefix: str, parts: Sequence[str]) -> Iterator[tuple[str, str, Listing]]:
        """The folders that can hold a match."""
        if not parts or parts[0] == "**":
            yield from ((path, prefix + below, listing) for path, below, listing in walk(folder))
            return
        listing = list_entries(folder)
        yield folder, prefix, listing
        for name in listing.folders:
            if name == parts[0] or (fnmatchcase(name, parts[0]) and not _is_passed_over(name)):
                yield from self._folders(*_below(folder, prefix, name), parts[1:])


def _matches(names: Sequence[str], parts: Sequence[str]) -> bool:
    if not parts:
        return True
    if parts[0] == "**":
        return any(_matches(names[skipped:], parts[1:]) for skipped in range(len(names) + 1))
    return bool(names) and (names[0] == parts[0] or fnmatchcase(names[0], parts[0])) and _matches(names[1:], parts[1:])
