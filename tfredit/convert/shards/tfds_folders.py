"""The output of reshard, split and import when it is a TFDS dataset: shards for each split, and their metadata."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from tfredit.columns.batch import Batch
from tfredit.convert.shards.output import ShardedOutput
from tfredit.convert.shards.shard_set import ShardSet
from tfredit.convert.shards.sharding import Sharding, Target, version_in
from tfredit.errors import Error, plural
from tfredit.kernel.types import FRAME_OVERHEAD
from tfredit.records.frames.reader import Chunk
from tfredit.records.frames.sink import Format
from tfredit.sidecars.tfds.features import FEATURES
from tfredit.sidecars.tfds.folder import TfdsFolder
from tfredit.sidecars.tfds.info import DEFAULT_TEMPLATE, DatasetInfo
from tfredit.sidecars.tfds.metadata import Leaves, Metadata
from tfredit.sidecars.tfds.nodes import Json
from tfredit.sidecars.tfds.survey.findings import Survey
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.naming import set_name, split_in
from tfredit.storage.files import find_file, is_folder
from tfredit.storage.outputs import is_stream
from tfredit.storage.paths import basename, join, parent
from tfredit.storage.store import Shard

if TYPE_CHECKING:
    from tfredit.sidecars.tfds.inference import Inference

_AS_PLAIN = "For plain shards, give reshard a file name, such as -o train.tfrecord."


class TfdsOutput:
    """Write each split to its `target`, have the records pass through `watch`, and `finish` before the commit.

    Without a `name`, the dataset has that of its `source`.
    """

    def __init__(
        self,
        folder: str,
        name: str | None,
        splits: Collection[str],
        source: ShardSet | None,
        format: Format,
        transaction: Transaction,
        threads: int,
    ) -> None:
        _check_folder(folder, format)
        self._members, self._threads = source.members if source else {}, threads
        if source and name is None:
            name = _name_of(source)
        has_plain = not source or len(self._members) < len(source.shards)
        infos = dict.fromkeys(member.info for member in self._members.values())
        sources = [Metadata.read(info) for info in infos] if source else []
        self.name = name or ""
        _check_names(self.name, splits)
        self._folder = TfdsFolder(folder, self.name, splits, sources, transaction)
        if self._folder.metadata and not self._folder.metadata.features and has_plain:
            raise Error(f"the dataset has no {FEATURES} to hold the new records against", hint="Name another folder.")
        if source and source.dataset.folders:
            self._folder.warnings += [warning for info in infos for warning in _check_whole(info)]
        self.declared = self._folder.metadata.descriptions if self._folder.metadata else {}
        self._counts: Counter[str] = Counter()
        self._inference: Inference | None = None
        self._surveys: dict[str, Survey] = {}

    def target(self, split: str, sharding: Sharding) -> Target:
        stem = join(self._folder.folder, f"{self.name}-{split}.tfrecord")
        return Target(stem, "", sharding if any(sharding) else Sharding(1), Format("none"))

    def watch(self, chunks: Iterable[Chunk], are_described: bool = False) -> Iterator[Chunk]:
        """The records of a TFDS dataset are only counted. Others show their features, unless they `are_described`."""
        for chunk in chunks:
            if chunk.path in self._members:
                self._counts[chunk.path] += chunk.records
            else:
                self._inspect(Batch(chunk), are_described)
            yield chunk

    def finish(self, outputs: Mapping[str, ShardedOutput], known: Leaves | None = None) -> list[str]:
        """`known` are features that the source knows better than its records show. Returns warnings."""
        self._check_counts()
        for split, output in outputs.items():
            if not output.records:
                raise Error(
                    f"the split {split!r} would have no records, and TFDS cannot load such a split",
                    hint="Check the input. In `tfredit split`, give it a larger share or another --seed.",
                )
        both = [*(self._inference.leaves() if self._inference else {}).items(), *(known or {}).items()]
        leaves = dict({"/".join(keys): (keys, each) for keys, each in both}.values())
        warnings = self._folder.warnings + (self._inference.warnings if self._inference else [])
        metadata = self._folder.metadata or Metadata.describing(leaves)
        if self._folder.metadata:
            warnings += metadata.widen(leaves)
            metadata.check_fit(self._surveys)
        version = version_in(self._folder.folder) or metadata.info.get("version", "1.0.0")
        metadata.info |= {"version": version, "fileFormat": "tfrecord"}
        metadata.info.pop("alternativeFileFormats", None)
        self._folder.write(metadata, [_split_entry(name, output) for name, output in outputs.items()])
        return warnings

    def _inspect(self, batch: Batch, is_described: bool) -> None:
        from tfredit.sidecars.tfds.inference import Inference
        from tfredit.sidecars.tfds.survey.measuring import measure

        if not is_described:
            self._inference = self._inference or Inference(self.declared, self._threads)
            self._inference.add(batch)
        if self.declared:
            first = batch.chunk.position
            found = measure(batch, range(len(batch)), self.declared, self.declared, lambda record: (first + record, 0))
            survey = self._surveys.setdefault(batch.chunk.path, Survey())
            survey += found

    def _check_counts(self) -> None:
        """New counts would hide that a shard was cut between two records, which only the old ones show."""
        for path, member in self._members.items():
            if (stated := member.info.length_of[member.name]) != self._counts[path]:
                raise Error(
                    f"this shard has {plural(self._counts[path], 'record')}, but {member.info.path} says {stated:,}",
                    hint="Fetch it again. If it is as it should be, run `tfredit verify --fix-sidecars` first.",
                    path=path,
                )


def splits_of(source: ShardSet, given: str | None = None) -> dict[str, list[Shard]]:
    """The shards by the split that is `given`, that TFDS lists them in, or that their names put them in."""
    if given is not None and source.has_several_sets:
        raise Error(
            f"the input has several splits, which would be mixed in {given!r}",
            hint="Leave out --split to keep them apart. To take only one, name it with a quoted glob.",
        )
    if given is not None:
        return {given: list(source.shards)}
    for folder, dataset in source.in_folders.items():
        infos = {
            source.members[shard.path].info.folder: None for shard in dataset.shards if shard.path in source.members
        }
        if len(infos) > 1:
            raise Error(
                f"this folder holds {len(infos)} TFDS datasets: {', '.join(infos):.400}",
                hint="Name one of them. To merge them, name each.",
                path=folder,
            )
    sets = {shard: _set_of(shard) for shard in source.shards if shard.path not in source.members}
    words = {name: split_in(name) for name in sets.values()}
    uses = Counter(words.values())
    if set(uses) == {None} and not source.has_several_sets and not source.members:
        names = dict.fromkeys(words, "train")
    else:  # Sets are never merged by a guess: test_seen and test_unseen stay apart, as do train and holdout.
        names = {name: word if word and uses[word] == 1 else re.sub(r"\W+", "_", name) for name, word in words.items()}
    splits: dict[str, list[Shard]] = {}
    for shard in source.shards:
        member = source.members.get(shard.path)
        splits.setdefault(member.split.name if member else names[sets[shard]], []).append(shard)
    return splits


def divided_and_kept(source: ShardSet, names: Collection[str]) -> tuple[list[Shard], dict[str, list[Shard]]]:
    """Of a dataset with several splits, `split` divides the one that is among `names`, and keeps the others."""
    splits = splits_of(source)
    if not source.has_several_sets:
        return list(source.shards), {}
    named = [name for name in splits if name in names]
    if len(named) != 1:
        first = next(iter(splits))
        raise Error(
            f"this dataset has the splits {', '.join(splits):.200}, which would be mixed",
            hint=f"Name exactly one of them among the shares, as in {first}=0.9 held_out=0.1: it is divided, and the "
            "others are kept. To divide several together, name their shards with a quoted glob for each.",
            path=source.dataset.folders[0],
        )
    return splits.pop(named[0]), splits


def _split_entry(name: str, output: ShardedOutput) -> Json:
    return {
        "filepathTemplate": DEFAULT_TEMPLATE,
        "name": name,
        "numBytes": str(output.size - FRAME_OVERHEAD * output.records),
        "shardLengths": list(map(str, output.files.values())),
    }


def _check_whole(info: DatasetInfo) -> Iterator[str]:
    """Yields warnings. A split with no shard at all may never have been downloaded."""
    for split in info.splits:
        if not (present := info.present(split)):
            yield f"The split {split.name} of {info.folder} was left out, since none of its shards is there."
        elif missing := [name for name in split.shards if name not in present]:
            hint = "Restore it, or make a dataset of the rest with `tfredit repair`."
            raise Error("this shard is missing", hint=hint, path=join(info.folder, missing[0]))


def _set_of(shard: Shard) -> str:
    name = set_name(shard.name)
    return name if split_in(name) else split_in(basename(parent(shard.path))) or name


def _name_of(source: ShardSet) -> str:
    name: str = next(iter(source.members.values())).info.document.content["name"]
    for shard in source.shards:
        if shard.path not in source.members:
            raise Error(
                "this belongs to no TFDS dataset, but other inputs do",
                hint=f"To add its records to the dataset, use `reshard --tfds {name}`. {_AS_PLAIN}",
                path=shard.path,
            )
    return name


def _check_names(name: object, splits: Collection[object]) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        raise Error(f"{name!r:.60} cannot name a TFDS dataset", hint="Use letters, digits and _, as in my_data.")
    for split in splits:
        if not isinstance(split, str) or not re.fullmatch(r"[\w-]*[^\W_][\w-]*", split) or split == "all":
            hint = "Use letters, digits, _ and -. TFDS keeps the name `all` for itself."
            raise Error(f"{split!r:.60} cannot name a split of a TFDS dataset", hint=hint)


def _check_folder(folder: str, format: Format) -> None:
    is_file_name = re.search(r"\.[A-Za-z]\w*$", folder) and not is_folder(folder)
    if not folder or is_stream(folder) or is_file_name or (not folder.endswith("/") and find_file(folder)):
        raise Error("a TFDS dataset needs a folder", hint="Give -o one, such as my_data/1.0.0/.", path=folder)
    if format.compression not in (None, "none"):
        raise Error(f"TFDS cannot read {format.compression} shards", hint=f"Leave out --compression. {_AS_PLAIN}")
