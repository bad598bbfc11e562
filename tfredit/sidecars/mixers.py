"""Earth Engine's mixer.json, which places the patches of an exported image on the map by their order alone."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from tfredit.errors import Error
from tfredit.sidecars.beside import Neighbours
from tfredit.storage.files import basename, parent, read_bytes
from tfredit.storage.outputs import is_stream
from tfredit.storage.store import Shard

MISPLACED = "Earth Engine places patches by their order, so this mixer would put them in the wrong place"

_AFTER_PREFIX = r"(?i)([-_]?\d+-of-\d+|[-_]?\d{5,})?(\.[a-z]\w*)*$"
_MOST_BYTES = 1024 * 1024


class Mixer(NamedTuple):
    file: Shard
    patches: int


def mixers_of(path: str, neighbours: Neighbours) -> Iterator[Mixer]:
    """`area-00000.tfrecord.gz` is described by `area-mixer.json`, and every shard by a bare `mixer.json`."""
    prefix = re.sub(_AFTER_PREFIX, "", basename(path))
    names = dict.fromkeys(f"{start}mixer.json" for start in (f"{prefix}-", f"{prefix}_", prefix, ""))
    for file in neighbours.find_all(parent(path), list(names)):
        with suppress(LookupError, RecursionError, TypeError, ValueError):  # Other programs have mixers too.
            yield Mixer(file, int(json.loads(read_bytes(file, _MOST_BYTES))["totalPatches"]))


def refuse_mixers(written: Iterable[str]) -> None:
    """For new files whose records have been shuffled or shared out."""
    paths = [path for path in written if not is_stream(path)]
    neighbours = Neighbours(paths)
    for path in paths:
        for mixer in mixers_of(path, neighbours):
            raise Error(MISPLACED, hint="Write the output to another folder.", path=mixer.file.path)
