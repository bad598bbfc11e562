"""reshard and split write no TFDS metadata, so their output must not pass for a TFDS dataset."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tfredit.errors import Error
from tfredit.storage.files import basename, parent, resolve
from tfredit.storage.outputs import is_stream
from tfredit.storage.store import Shard


def refuse_tfds_version(inputs: Sequence[Shard], output: str) -> None:
    """Refuse to take the shards of a TFDS dataset to the file `output` in a folder that is named like a version."""
    if is_stream(output) or not re.fullmatch(r"\d+\.\d+\.\d+", basename(resolve(parent(output)).rstrip("/"))):
        return
    from tfredit.sidecars.beside import Neighbours
    from tfredit.sidecars.tfds.catalogue import Catalogue

    paths = [shard.path for shard in inputs if shard.version]
    if any(map(Catalogue(Neighbours(paths)).member, paths)):
        raise Error(
            "this is named like a version of a TFDS dataset, but would get no metadata, so TFDS could not load it",
            hint="For plain shards that tf.data reads, give -o a folder that is not named like a version.",
            path=parent(output),
        )
