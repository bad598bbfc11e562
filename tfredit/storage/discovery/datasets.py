"""From what the user names (files, folders, globs, `name@N`) to the shards of a dataset."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeAlias

from tfredit.errors import Error, did_you_mean
from tfredit.storage.commit.journal import check_settled
from tfredit.storage.discovery import naming
from tfredit.storage.discovery.patterns import Glob, is_pattern, walk
from tfredit.storage.files import find_file, is_folder, list_entries, resolve
from tfredit.storage.paths import WORK_FOLDER, basename, is_remote, parent
from tfredit.storage.store import STANDARD_STREAM, Shard


class AdaptedInputs:
    """Inputs whose shards are to have this `adapter`."""

    def __init__(self, inputs: Inputs, adapter: object) -> None:
        self.inputs, self.adapter = inputs, adapter


Inputs: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | AdaptedInputs


class DatasetFiles(NamedTuple):
    """`is_set` holds for a folder, a glob, `name@N` or several files: for these an output is a folder."""

    shards: tuple[Shard, ...]
    is_set: bool
    companions: tuple[Shard, ...] = ()  # the files of the input folders that are not shards, named like the shards
    folders: tuple[str, ...] = ()  # those that were named as inputs


def find_dataset(inputs: Inputs, may_lack: Callable[[str], bool] = lambda path: False) -> DatasetFiles:
    """The shards in the order of `inputs`, and by name within each. A file that is named twice counts once.

    A numbered set must be complete, but for the shards that it `may_lack`.
    """
    if isinstance(inputs, AdaptedInputs):
        found = find_dataset(inputs.inputs, may_lack)
        return found._replace(shards=tuple(shard._replace(adapter=inputs.adapter) for shard in found.shards))
    words = list(map(_path, inputs if isinstance(inputs, Iterable) and not isinstance(inputs, str) else [inputs]))
    if not words:
        raise Error("no input was given", hint="Name a file, a folder, a glob or a shard set such as train@16.")
    parts = [_find(word, may_lack) for word in words]
    shards = _by_real_path(shard for part in parts for shard in part.shards)
    for folder in dict.fromkeys(parent(path) for path, shard in shards.items() if shard.version):
        check_settled(folder, shards)
    companions = (file for part in parts for file in part.companions)
    return DatasetFiles(
        tuple(shards.values()),
        len(shards) > 1 or any(part.is_set for part in parts),
        tuple(dict.fromkeys(file for file in companions if resolve(file.path) not in shards)),
        tuple(folder for part in parts for folder in part.folders),
    )


def shard_sets(dataset: DatasetFiles) -> dict[str, list[Shard]]:
    """The shards by the set that their names put them in, such as train and test."""
    sets: dict[str, list[Shard]] = {}
    for shard in dataset.shards:
        sets.setdefault(naming.set_name(shard.name), []).append(shard)
    return sets


def looks_like_input(word: str) -> bool:
    return word.startswith(("./", "../", "/")) or is_remote(word) or os.path.lexists(word)


def _path(word: object) -> str:
    if not isinstance(word, str | os.PathLike):
        hint = "Give the paths themselves. To save a Dataset or a table as records, use tfredit.import_."
        raise Error(f"an input is a path or a URL, not {word!r:.60}", hint=hint)
    return os.fspath(word)


def _by_real_path(files: Iterable[Shard]) -> dict[str, Shard]:
    distinct: dict[str, Shard] = {}
    for file in files:
        distinct.setdefault(resolve(file.path) if file.version else file.path, file)
    return distinct


def _find(word: str, may_lack: Callable[[str], bool]) -> DatasetFiles:
    if word == STANDARD_STREAM:
        return DatasetFiles((Shard(word, word, None, None),), is_set=False)
    if not word:
        raise Error("an input's name is empty", hint="Check for a shell variable that is not set.")
    if file := find_file(word):
        return DatasetFiles((file,), is_set=False)
    if is_folder(word):
        return _find_in_folder(word, may_lack)
    if match := re.fullmatch(r"(?s)(.+)@(\d{1,9})(\.[^/@]*)?", word):
        return _find_numbered(match[1], int(match[2]), match[3] or "", may_lack)
    if is_pattern(word):
        return _find_matches(word, may_lack)
    raise _not_found(word)


def _find_in_folder(folder: str, may_lack: Callable[[str], bool]) -> DatasetFiles:
    files = []
    for path, prefix, listing in walk(folder):
        if WORK_FOLDER in listing.folders:
            check_settled(resolve(path))
        files += [file._replace(name=prefix + file.name) for file in listing.files]
    shards = _shards_among(files)
    if not shards:
        raise Error(
            "this folder holds no TFRecord files",
            hint="Check the path. A backup or a hidden file is read only if it is named outright.",
            path=folder,
        )
    naming.check_complete((shard.path for shard in shards), lambda path: not may_lack(path))
    taken = set(shards)
    return DatasetFiles(shards, True, tuple(file for file in files if file.version and file not in taken), (folder,))


def _find_matches(word: str, may_lack: Callable[[str], bool]) -> DatasetFiles:
    pattern = Glob(word)
    check_settled(resolve(pattern.folder))
    files = list(pattern.files())
    shards = _shards_among(files)
    if not shards:
        raise Error(
            "no TFRecord file matches this pattern" if files else "no file matches this pattern",
            hint="Check the pattern. A backup or a hidden file is read only if it is named outright.",
            path=word,
        )
    for folder in dict.fromkeys(parent(shard.path) for shard in shards):
        check_settled(resolve(folder))
    naming.check_complete((shard.path for shard in shards), lambda path: pattern.matches(path) and not may_lack(path))
    return DatasetFiles(shards, is_set=True)


def _find_numbered(stem: str, total: int, suffix: str, may_lack: Callable[[str], bool]) -> DatasetFiles:
    if not total:
        raise Error("a shard set cannot have 0 shards", hint="Write the number of files after the @.", path=stem)
    folder = parent(stem + "-")
    check_settled(resolve(folder))
    files = {file.name: file for file in list_entries(folder).files if file.version}
    ending = f"-of-{total:05}{suffix}"
    shards = []
    for number in range(total):
        path = f"{stem}-{number:05}{ending}"
        if basename(path) not in files:
            present = sum(name.startswith(basename(stem + "-")) and name.endswith(ending) for name in files)
            if present and may_lack(path):
                continue
            if present:
                raise naming.missing_shard(path, present, total)
            error, first = _not_found(path), basename(f"{stem}-00000-of-{total:05}")
            if endings := [name.removeprefix(first) for name in files if name.startswith(f"{first}.")]:
                error.hint = f"Did you mean {f'{stem}@{total}{endings[0]}'!r}?"
            raise error
        shards.append(files[basename(path)])
    return DatasetFiles(tuple(shards), is_set=True)


def _shards_among(files: Sequence[Shard]) -> tuple[Shard, ...]:
    shards = sorted(naming.select_shards(files), key=lambda shard: shard.name)
    for shard in shards:
        if shard.version is None:
            raise Error(
                "this is named like a shard, but is a broken link, a pipe or a device",
                hint="Restore the file, or move this out of the folder.",
                path=shard.path,
            )
    return tuple(shards)


def _not_found(path: str) -> Error:
    if os.path.islink(path):
        return Error(f"the link's target, {os.readlink(path)}, does not exist", hint="Restore it.", path=path)
    check_settled(resolve(parent(path)))
    return Error("no such file or folder", hint=_similar_names(path) or "Check the path.", path=path)


def _similar_names(path: str) -> str | None:
    """A hint for the first part of `path` that does not exist."""
    while parent(path) != path and not is_folder(parent(path)):
        path = parent(path)
    try:
        files, folders = list_entries(parent(path))
    except Error:
        return None
    return did_you_mean(basename(path), [*(file.name for file in files), *folders])
