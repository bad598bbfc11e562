"""The lines of a patch about the files beside the shards."""

from __future__ import annotations

import re
from typing import NamedTuple

from tfredit.changes.json_values import bytes_from_json, bytes_to_json
from tfredit.errors import Error
from tfredit.patches.lines import Json, expect, with_keys

# All that a patch can name. Each "../" leads out of a subfolder of the dataset.
TFDS_FILE = re.compile(r"dataset_info\.json|features\.json|[^/\\\0]*\.labels\.txt")
LABEL_MAP = re.compile(r"((?:\.\./)*)([^/\\\0]+\.pbtxt)")


class SidecarChange(NamedTuple):
    """A file of the TFDS dataset that lists a shard, or a label map as seen from the shard. None if it is not there."""

    shard: int
    name: str
    old: bytes | None
    new: bytes | None

    def reversed(self) -> SidecarChange:
        return self._replace(old=self.new, new=self.old)


def sidecar_to_json(change: SidecarChange) -> Json:
    sides = {"old": change.old, "new": change.new}
    contents = {side: bytes_to_json(data) for side, data in sides.items() if data is not None}
    return {"shard": change.shard, "sidecar": change.name, **contents}


def sidecar_from_json(form: Json) -> SidecarChange:
    with_keys(form, ("shard", "sidecar", "old", "new"))
    name = expect(form["sidecar"], str, "the name of a sidecar")
    if not name.isprintable() or not (TFDS_FILE.fullmatch(name) or LABEL_MAP.fullmatch(name)):
        raise Error(f"{name!r:.60} is not a sidecar: a patch changes only TFDS's metadata and label maps")
    old, new = (bytes_from_json(form[side]) if side in form else None for side in ("old", "new"))
    return SidecarChange(expect(form.get("shard"), int, "the number of a shard"), name, old, new)
