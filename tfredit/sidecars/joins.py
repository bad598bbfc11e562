"""What may not share one file or stream: the splits of a folder, and sets whose values mean different things."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from itertools import combinations

from tfredit.errors import DamageError, Error
from tfredit.records.descriptions import Description
from tfredit.records.frames.reader import ShardReader
from tfredit.sidecars.beside import Neighbours
from tfredit.sidecars.class_ids import ClassIds, may_clash
from tfredit.sidecars.tfds.catalogue import Catalogue
from tfredit.sidecars.tfds.descriptions import tfds_features
from tfredit.storage.discovery.datasets import DatasetFiles
from tfredit.storage.discovery.naming import set_name, split_in
from tfredit.storage.outputs import is_stream
from tfredit.storage.paths import join, parent
from tfredit.storage.store import STANDARD_STREAM, Shard


def refuse_mixed_splits(dataset: DatasetFiles, output: str) -> None:
    """Splits that are each named outright are meant to be merged. A pipe's reader may want all, as `stats` does."""
    if is_stream(output) and not os.path.isfile("/dev/stdout" if output == STANDARD_STREAM else output):
        return
    catalogue = Catalogue(Neighbours(shard.path for shard in dataset.shards))
    for folder in dataset.folders:
        inside = [shard for shard in dataset.shards if shard.path.startswith(join(folder, ""))]
        if len(splits := sorted({split for shard in inside if (split := _split_of(shard, catalogue))})) > 1:
            raise Error(
                f"this folder holds the splits {', '.join(splits)}, which one file would mix",
                hint="Give -o a folder, or name one split with a quoted glob. To merge them, name each.",
                path=folder,
            )


def refuse_clashing_classes(
    shards: Sequence[Shard], stays: Callable[[str], bool] = lambda key: True, by_text: bool = False
) -> None:
    """An id must mean one class, in each feature that `stays`. Where that is in doubt, this takes a pass of its own.

    With `by_text`, the objects that have a class text are known by that, and their ids do not matter.
    """
    refuse_clashing_features(shards, stays)
    files = [shard for shard in shards if shard.size is not None]  # A pipe can be read only once.
    if may_clash(list(map(ShardReader, files))):
        ids = ClassIds(files, Neighbours(shard.path for shard in files))
        for shard in files:
            with suppress(DamageError), closing(ShardReader(shard).chunks()) as chunks:  # The real pass tells of it.
                deque(ids.watch(chunks, lambda key, text: stays(key) and not (by_text and text)), maxlen=0)
        ids.refuse_clash()


def refuse_clashing_features(shards: Sequence[Shard], stays: Callable[[str], bool] = lambda key: True) -> None:
    """Without features.json, nothing would show what the ids or the raw bytes of each TFDS dataset stood for."""
    datasets = {parent(each.path): each.descriptions() for each in dict.fromkeys(tfds_features(shards).values())}
    for (one, ours), (other, theirs) in combinations(datasets.items(), 2):
        for key in filter(stays, sorted(ours.keys() & theirs.keys())):
            if clash := _clash(ours[key], theirs[key]):
                what, here, there = clash
                raise Error(
                    f"{what} of {key!r} is {here} in {one}, but {there} in {other}",
                    hint="Make them equal first, with `relabel --class-names follow` or `retype`, or keep them apart.",
                )


def _clash(one: Description, other: Description) -> tuple[str, str, str] | None:
    """One list of classes may go on where the other ends."""
    for number, (here, there) in enumerate(zip(one.class_names, other.class_names, strict=False)):
        if here != there:
            return f"the id {number}", repr(here), repr(there)
    if one.is_packed and other.is_packed and one.dtype != other.dtype:
        return "the dtype", str(one.dtype), str(other.dtype)
    return None


def _split_of(shard: Shard, catalogue: Catalogue) -> str | None:
    with suppress(Error):
        if member := catalogue.member(shard.path):
            return member.split.name
    return split_in(set_name(shard.name))
