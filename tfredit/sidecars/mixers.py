"""Earth Engine's mixer.json, which places the patches of an exported image on the map by their order alone."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tfredit.errors import Error
from tfredit.sidecars.beside import Neighbours, cannot_follow
from tfredit.storage.files import read_bytes
from tfredit.storage.outputs import is_stream
from tfredit.storage.paths import basename, parent
from tfredit.storage.store import Shard

_MISPLACED = "Earth Engine places patches by their order, so this mixer would put them in the wrong place"

_AFTER_PREFIX = r"(?i)([-_]?\d+-of-\d+|[-_]?\d{5,})?(\.[a-z]\w*)*$"
_MOST_BYTES = 1024 * 1024


class RecordCounts(NamedTuple):
    """What an edit did to the records of one shard."""

    written: int
    deleted: int
    added: int

    @property
    def has_shifted(self) -> bool:
        return bool(self.deleted or self.added)


def check_mixers(shards: Iterable[tuple[Sequence[str], RecordCounts]], neighbours: Neighbours) -> dict[Shard, int]:
    """Refuse an edit that moves the patches of shards with these paths, unless it puts back all that were missing.

    Returns the mixers that have all their patches, each with the number of its first shard.
    """
    described: dict[Shard, dict[int, RecordCounts]] = {}
    for number, (paths, counts) in enumerate(shards):
        for file in (file for path in paths for file in _candidates(path, neighbours)):
            described.setdefault(file, {})[number] = counts
    whole = {}
    for file, members in described.items():
        if (patches := _total_patches(file)) is not None:
            written, deleted, added = map(sum, zip(*members.values(), strict=True))
            if deleted or (added and written != patches):
                raise cannot_follow(
                    _MISPLACED, file.path, "If the patches need no place on the map, move the mixer away"
                )
            if written == patches:
                whole[file] = min(members)
    return whole


def find_mixers(shards: Iterable[str]) -> list[Shard]:
    paths = [path for path in shards if not is_stream(path)]
    neighbours = Neighbours(paths)
    files = dict.fromkeys(file for path in paths for file in _candidates(path, neighbours))
    return [file for file in files if _total_patches(file) is not None]


def refuse_mixers(written: Iterable[str]) -> None:
    """For new files whose records have been shuffled, shared out or lost in part."""
    if mixers := find_mixers(written):
        raise Error(_MISPLACED, hint="Write the output to another folder.", path=mixers[0].path)


def _candidates(path: str, neighbours: Neighbours) -> list[Shard]:
    """`area-00000.tfrecord.gz` goes with `area-mixer.json`, and every shard with a bare `mixer.json`."""
    prefix = re.sub(_AFTER_PREFIX, "", basename(path))
    return neighbours.find_all(
        parent(path), [f"{start}mixer.json" for start in (f"{prefix}-", f"{prefix}_", prefix, "")]
    )


def _total_patches(file: Shard) -> int | None:
    import json

    try:
        return int(json.loads(read_bytes(file, _MOST_BYTES))["totalPatches"])
    except (LookupError, OverflowError, RecursionError, TypeError, ValueError):  # Other programs have mixers too.
        return None
