"""TFDS's dataset_info.json: which shards make each split, and how much they hold."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from tfredit.errors import Error, plural
from tfredit.kernel.types import FRAME_OVERHEAD
from tfredit.sidecars.beside import TFDS_INFO, Neighbours, ShardSize, Updates
from tfredit.storage.files import read_bytes
from tfredit.storage.paths import basename, parent
from tfredit.storage.store import Shard

DEFAULT_TEMPLATE = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}"
_RESTORE = "Restore the file, or correct it by hand."

# What taking apart JSON of an unexpected shape raises.
MALFORMED = (AttributeError, LookupError, RecursionError, TypeError, ValueError)


class Document:
    """A JSON file, whose `content` can be changed and saved in the layout that it had."""

    def __init__(self, file: Shard, data: bytes | None = None) -> None:
        self.file, self._original = file, read_bytes(file) if data is None else data
        try:
            self.content: Any = json.loads(self._original)
        except (RecursionError, ValueError) as error:
            raise Error(f"this is not valid JSON: {error}", hint=_RESTORE, path=file.path) from None

    def to_bytes(self) -> bytes:
        return json_like(self._original, self.content)


def json_like(original: bytes, content: Any) -> bytes:
    """`content` in the layout of a JSON file."""
    if content == json.loads(original):
        return original
    old = original.decode(json.detect_encoding(original), "replace")
    indent = re.search(r"\n([ \t]*)\S", old)
    text = json.dumps(content, indent=indent[1] if indent else None, ensure_ascii=old.isascii())
    text += "\n" * old.endswith("\n")
    return (text.replace("\n", "\r\n") if "\r\n" in old else text).encode(errors="backslashreplace")


class Split(NamedTuple):
    name: str
    entry: dict[str, Any]
    shards: list[str]  # relative to the dataset's folder

    @property
    def lengths(self) -> list[int]:
        return [int(length) for length in self.entry["shardLengths"]]

    def new_count(self, before: int, if_empty: str) -> str:
        """A warning."""
        after = sum(self.lengths)
        effect = f"slices such as {self.name}[:50%] have moved" if after else if_empty
        return f"The split {self.name} has {plural(after, 'record')} instead of {before:,}, so {effect}."


class DatasetInfo:
    """A file of this name that another library wrote has no `splits`."""

    def __init__(self, file: Shard, neighbours: Neighbours) -> None:
        self.document, self.neighbours = Document(file), neighbours
        self.path, self.folder = file.path, parent(file.path)
        try:
            self.splits = list(_splits_in(self.document.content))
        except MALFORMED as error:
            raise unexpected_content(file.path, error) from None
        self.split_of = {name: split for split in self.splits for name in split.shards}
        self.length_of = dict(pair for split in self.splits for pair in zip(split.shards, split.lengths, strict=True))

    def splits_with(self, names: Collection[str]) -> list[Split]:
        return [split for split in self.splits if any(name in names for name in split.shards)]

    @property
    def partly_copied(self) -> str:
        """A warning."""
        return f"The output has no {TFDS_INFO}: it holds only a part of a split of {self.path}."

    def present(self, split: Split) -> dict[str, Shard]:
        """The shards of `split` that the folder has."""
        names = {basename(name): name for name in split.shards}
        return {names[basename(file.path)]: file for file in self.neighbours.find_all(self.folder, split.shards)}

    def payload_size(self, split: Split, known: Mapping[str, ShardSize]) -> int | None:
        """The size of the records without their frames, or None if a shard is missing."""
        present = {} if all(name in known for name in split.shards) else self.present(split)
        total = 0
        for name, length in zip(split.shards, split.lengths, strict=True):
            if name not in known and name not in present:
                return None
            records, size = known.get(name) or (length, present[name].size or 0)
            total += size - FRAME_OVERHEAD * records
        return total

    def recount(self, split: Split, known: Mapping[str, ShardSize]) -> None:
        """Make `split` describe shards with these contents. The others stay as they are."""
        entry, old = split.entry, split.lengths
        new = [known[name].records if name in known else length for name, length in zip(split.shards, old, strict=True)]
        if "numBytes" in entry and (size := self.payload_size(split, known)) is not None:
            # Most of TFDS's writers leave out the frames, but ShardBasedBuilder states the size of the files.
            if int(entry["numBytes"]) == sum(file.size or 0 for file in self.present(split).values()):
                size += FRAME_OVERHEAD * sum(new)
            if int(entry["numBytes"]) != size:
                entry["numBytes"] = str(size)
        if new != old:
            entry["shardLengths"] = list(map(str, new))
            if "numExamples" in entry.get("statistics", ()):
                entry["statistics"]["numExamples"] = str(sum(new))

    def put_counts(self, known: Mapping[str, ShardSize], updates: Updates) -> bool:
        """Stage the file with the counts of these shards. False if it has them already."""
        for split in self.splits_with(known):
            self.recount(split, known)
        return updates.put(self.path, self.document.to_bytes())


def unexpected_content(path: str, error: Exception) -> Error:
    cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
    return Error(f"this is not as TFDS writes it: {cause}", hint=_RESTORE, path=path)


def _splits_in(content: Any) -> Iterator[Split]:
    entries = content.get("splits") if isinstance(content, dict) else None
    for entry in entries if isinstance(entries, list) else ():
        if not isinstance(entry, dict) or "shardLengths" not in entry:
            continue
        lengths, numbers = entry["shardLengths"], [entry.get("numBytes", 0)]
        if not isinstance(lengths, list) or not all(re.fullmatch("[0-9]+", str(each)) for each in lengths + numbers):
            raise ValueError("shardLengths and numBytes must hold whole numbers")
        template = entry.get("filepathTemplate") or DEFAULT_TEMPLATE
        if "{SHARD_" not in template and len(lengths) > 1:
            template += "-{SHARD_X_OF_Y}"
        total = f"{len(lengths):05}"
        fixed = {"DATASET": content["name"], "SPLIT": entry["name"], "FILEFORMAT": "tfrecord", "NUM_SHARDS": total}
        for word, value in (fixed | {"SHARD_X_OF_Y": f"{{SHARD_INDEX}}-of-{total}"}).items():
            template = template.replace(f"{{{word}}}", value)
        names = [template.replace("{SHARD_INDEX}", f"{number:0{len(total)}}") for number in range(len(lengths))]
        yield Split(entry["name"], entry, names)
