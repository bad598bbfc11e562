"""Files that a later reader would take for one dataset, though they are not."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from tfredit.errors import Error
from tfredit.storage.discovery.datasets import DatasetFiles
from tfredit.storage.discovery.naming import select_shards, stem_and_total
from tfredit.storage.files import list_folder, resolve
from tfredit.storage.outputs import compression_in_name, is_stream
from tfredit.storage.paths import basename, join, parent
from tfredit.storage.store import Shard


def rival_sets(shards: Iterable[Shard]) -> Iterator[str]:
    """For sets that share a stem, which a pattern such as `train-*` reads as one."""
    sets: dict[str, dict[int | None, str]] = {}
    for shard in shards:
        stem, total = stem_and_total(shard.path)
        sets.setdefault(stem, {}).setdefault(total, shard.path)
    for first, *others in (totals.values() for totals in sets.values()):
        if others:
            yield f"{first} and {others[0]} belong to different sets of one name, which would be read together"


def refuse_older_sets(written: Iterable[str], inputs: Iterable[Shard], replaced: Iterable[Shard] = ()) -> None:
    """Refuse to write beside another set of the same name. The `inputs` may stay unless both sets are numbered."""
    folders: dict[str, dict[str, dict[str, int | None]]] = {}
    for path in written:
        stem, total = stem_and_total(basename(path))
        folders.setdefault(parent(path), {}).setdefault(stem, {})[basename(path)] = total
    rivals: dict[Shard, bool] = {}
    for folder, sets in folders.items():
        for file in _files_in(folder):
            stem, total = stem_and_total(file.name)
            if (new := sets.get(stem)) and file.name not in new:
                name, new_total = next(iter(new.items()))
                is_other_copy = total and compression_in_name(file.name) != compression_in_name(name)
                if total != new_total or is_other_copy:
                    rivals[file] = bool(total and new_total)
    if not rivals:
        return
    going, read = ({resolve(file.path) for file in files} for files in (replaced, inputs))
    for file in select_shards(list(rivals)):
        if (real := resolve(file.path)) not in going and (rivals[file] or real not in read):
            raise Error(
                "this belongs to an older set of the same name, and would be read together with the output",
                hint="Remove the older set first, or write to another folder.",
                path=file.path,
            )


def refuse_within_input(written: Iterable[str], dataset: DatasetFiles) -> None:
    """For copies of the input's shards, and for the records that were taken out of them."""
    read = {resolve(shard.path) for shard in dataset.shards} if dataset.folders else set()
    for path, folder in _within_input(written, dataset):
        if resolve(path) in read:  # The transaction has better advice: -i.
            return
        first, *others = {parent(shard.path) for shard in dataset.shards}
        glob = "" if others else f", or name the input with a glob, such as {join(first, '*')!r}"
        raise Error(
            f"this would lie inside the input {folder}, and be read as a part of it from then on",
            hint=f"Write it outside that folder{glob}.",
            path=path,
        )


def within_input(written: Iterable[str], dataset: DatasetFiles) -> list[str]:
    """For a new set with a name of its own, which may well be wanted beside the one that it was made from."""
    for path, folder in _within_input(written, dataset):
        return [f"{path} is inside the input {folder}, so whatever reads that folder now gets both"]
    return []


def _within_input(written: Iterable[str], dataset: DatasetFiles) -> Iterator[tuple[str, str]]:
    for path in written if dataset.folders else ():
        for folder in dataset.folders:
            inside, real = join(resolve(folder), ""), "" if is_stream(path) else resolve(path)
            if real.startswith(inside) and "/." not in f"/{real.removeprefix(inside)}":
                yield path, folder


def _files_in(folder: str) -> list[Shard]:
    try:
        return list_folder(folder)
    except Error:  # One may be allowed to write where one may not list.
        return []
