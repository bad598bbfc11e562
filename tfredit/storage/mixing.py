"""Warnings about files that a later reader would take for one dataset, though they are not."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from tfredit.errors import Error
from tfredit.storage.datasets import Dataset, Shard
from tfredit.storage.files import basename, join, list_folder, parent, resolve
from tfredit.storage.naming import select_shards, stem_and_total
from tfredit.storage.outputs import is_stream, output_is_folder, output_paths


def rival_sets(shards: Iterable[Shard]) -> Iterator[str]:
    """For sets that share a stem, which a pattern such as `train-*` reads as one."""
    sets: dict[str, dict[int | None, str]] = {}
    for shard in shards:
        stem, total = stem_and_total(shard.path)
        sets.setdefault(stem, {}).setdefault(total, shard.path)
    for first, *others in (totals.values() for totals in sets.values()):
        if others:
            yield f"{first} and {others[0]} belong to different sets of one name, which would be read together"


def left_from_before(written: Iterable[str], known: Iterable[Shard]) -> list[str]:
    """For another set with the stem of the `written` files, unless its files are `known` to the user."""
    folders: dict[str, dict[str, int | None]] = {}
    for path in written:
        stem, total = stem_and_total(basename(path))
        folders.setdefault(parent(path), {})[stem] = total
    rivals = []
    for folder, totals in folders.items():
        for file in _files_in(folder):
            stem, total = stem_and_total(file.name)
            if totals.get(stem, total) != total:
                rivals.append(file)
    return _first_left(rivals, (file.path for file in known))


def others_beside(written: Sequence[str], known: Iterable[Shard]) -> list[str]:
    """For any other shard in the folder of the `written` files."""
    return _first_left(select_shards(_files_in(parent(written[0]))), [*written, *(file.path for file in known)])


def within_input(written: Iterable[str], dataset: Dataset) -> list[str]:
    for path in written if dataset.folders else ():
        for folder in dataset.folders:
            inside, real = join(resolve(folder), ""), "" if is_stream(path) else resolve(path)
            if real.startswith(inside) and "/." not in f"/{real.removeprefix(inside)}":
                return [f"{path} is inside the input {folder}, so whatever reads that folder now gets both"]
    return []


def mixed_by_output(dataset: Dataset, output: str) -> list[str]:
    """For an output that takes each shard under its own name. One new file is not worth listing its folder."""
    if not output_is_folder(dataset, output):
        return []
    written = output_paths(dataset, output)
    return left_from_before(written, dataset.shards) + within_input(written, dataset)


def _files_in(folder: str) -> list[Shard]:
    try:
        return list_folder(folder)
    except Error:  # One may be allowed to write where one may not list.
        return []


def _first_left(files: Sequence[Shard], known: Iterable[str]) -> list[str]:
    passed = set(map(resolve, known)) if files else ()
    left = next((file for file in files if resolve(file.path) not in passed), None)
    return [f"{left.path} is left from before, and would be read together with the new output"] if left else []
