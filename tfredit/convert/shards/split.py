"""split: each record goes to train, val or another part by a stable hash."""

from __future__ import annotations

import math
import os
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import accumulate, pairwise

from tfredit.columns.batch import Batch
from tfredit.convert.results import Split
from tfredit.convert.shards.older_splits import LeakCheck, shards_left_in
from tfredit.convert.shards.output import ShardedOutput, threads_for
from tfredit.convert.shards.runs import Run
from tfredit.convert.shards.shard_set import ShardSet, check_seed
from tfredit.convert.shards.sharding import Sharding, Target
from tfredit.convert.shards.tfds_folders import refuse_tfds_version
from tfredit.errors import Error, did_you_mean
from tfredit.kernel.types import Buffer
from tfredit.records.draft import Draft
from tfredit.records.forms import open_draft
from tfredit.records.reader import Chunk
from tfredit.records.sink import Format
from tfredit.records.values import Value, format_float
from tfredit.sidecars.mixers import refuse_mixers
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import Inputs
from tfredit.storage.discovery.mixing import within_input
from tfredit.storage.files import find_file
from tfredit.storage.outputs import as_output
from tfredit.storage.progress import Progress, meter

_EXAMPLE = "For example: tfredit split train=0.8 val=0.2 data.tfrecord -o splits/"


def split(
    inputs: Inputs,
    shares: Mapping[str, float],
    output: str | os.PathLike[str],
    *,
    key: str | Sequence[str] | None = None,
    seed: int = 0,
    shards: int | None = None,
    size: int | str | None = None,
    compression: str | None = None,
    level: int | None = None,
    force: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Split:
    """Write each record to `NAME.tfrecord` in the folder `output`, for one of the names in `shares`.

    A hash of the features in `key`, or else of the whole record, decides. `shards` and `size` apply to each split.
    """
    chooser = _Chooser(shares, [key] if isinstance(key, str) else list(key or ()), check_seed(seed))
    sharding, format = Sharding.parse(shards, size), Format.parse(compression, level)
    folder, threads = as_output(output), threads_for(jobs)
    if folder in ("", "-") or find_file(folder.rstrip("/") or folder):
        raise Error("the splits need a folder", hint="Give -o a folder, which need not exist.", path=folder)
    source = ShardSet(inputs, threads)
    format = format.following(source.compression())
    targets = {name: Target.parse(folder.rstrip("/") + "/", name, sharding, format) for name in shares}
    refuse_tfds_version(source.shards, next(iter(targets.values())).path)
    with Transaction(source.shards, force) as transaction:
        with ExitStack() as stack:
            outputs = {
                name: stack.enter_context(ShardedOutput(transaction, source.shards, target, threads))
                for name, target in targets.items()
            }
            replaced = (file for sharded in outputs.values() for file in sharded.replaced)
            left = shards_left_in(folder, [*source.shards, *replaced])
            check = LeakCheck(left, chooser.identities, stack) if left else None
            for chunk in stack.enter_context(closing(source.chunks(meter(progress, source.shards)))):
                for sharded, frames in zip(outputs.values(), chooser.share_out(chunk), strict=True):
                    sharded.write(Run.of_frames(frames))
                if check:
                    check.add(chunk)
            if check:
                check.refuse_leaks()
        files = {path: count for sharded in outputs.values() for path, count in sharded.files.items()}
        refuse_mixers(files)
        transaction.commit()
    splits = {name: sharded.records for name, sharded in outputs.items()}
    warnings = [warning for sharded in outputs.values() for warning in sharded.warnings]
    warnings += [f"no record went to {name}: there are too few, or too few keys" for name in splits if not splits[name]]
    warnings += within_input(files, source.dataset)
    return Split(records=sum(splits.values()), files=files, warnings=warnings, splits=splits)


class _Chooser:
    """Where a record goes must never change from one version to the next: that would leak test data into training."""

    def __init__(self, shares: Mapping[str, float], keys: Sequence[str], seed: int) -> None:
        _check_shares(shares)
        self._bounds = [int(share * 2**64) for share in accumulate(shares.values())][:-1]
        self._keys, self._seed = keys, seed

    def share_out(self, chunk: Chunk) -> list[list[Buffer]]:
        """The frames of each split."""
        view = memoryview(chunk.data)
        frames = [view[start:end] for start, end in pairwise(chunk.offsets)]
        parts: list[list[Buffer]] = [[] for _ in range(len(self._bounds) + 1)]
        chosen = self._by_key(chunk) if self._keys else self._choose(Batch(chunk).sorted_payloads())
        for frame, part in zip(frames, chosen, strict=True):
            parts[part].append(frame)
        return parts

    def identities(self, chunk: Chunk) -> Iterator[Buffer]:
        """What no two splits may share: the keys that occur, or else the records."""
        batch = Batch(chunk)
        if not self._keys:
            yield from batch.sorted_payloads()
            return
        with suppress(Error):  # Records that are not Examples have no keys.
            groups = batch.project(self._keys.__contains__)
            for draft, record in zip(batch.drafts_of(groups), groups.firsts, strict=True):
                if all(draft.read(name)[1] for name in self._keys):
                    yield self._identity(draft, chunk, record)

    def _choose(self, identities: Iterable[Buffer]) -> list[int]:
        from xxhash import xxh3_64_intdigest

        return [bisect_right(self._bounds, xxh3_64_intdigest(identity, self._seed)) for identity in identities]

    def _by_key(self, chunk: Chunk) -> list[int]:
        batch = Batch(chunk)
        groups = batch.project(self._keys.__contains__)
        drafts = zip(batch.drafts_of(groups), groups.firsts, strict=True)
        parts = self._choose(self._identity(draft, chunk, record) for draft, record in drafts)
        return [parts[group] for group in groups.group_of]

    def _identity(self, draft: Draft, chunk: Chunk, record: int) -> bytes:
        spelled = []
        try:
            for name in self._keys:
                if name in draft.disputed:
                    raise Error(f"the key {name!r} is in doubt: {draft.disputed[name]}", hint="Delete the record.")
                if not (values := draft.read(name)[1]):
                    similar = did_you_mean(name, set(open_draft(chunk.payload(record)).names()) - {name})
                    hint = similar or "Give it one with `tfredit set --if-missing`, or choose another key."
                    raise Error(f"this record has no value for the key {name!r}", hint=hint)
                spelled.append(b"\0".join(map(_spell, values)))
        except Error as error:
            raise chunk.locate(error, record) from None
        return b"\1".join(spelled)


def _spell(value: Value) -> bytes:
    """Numbers as decimal text, so that an id stays in its split when it is retyped."""
    if isinstance(value, float):
        return b"%d" % value if value.is_integer() else format_float(value).encode()
    return value if isinstance(value, bytes) else b"%d" % value


def _check_shares(shares: Mapping[str, float]) -> None:
    if not isinstance(shares, Mapping) or len(shares) < 2:
        raise Error("a split needs two or more names, each with its share", hint=_EXAMPLE)
    for name, share in shares.items():
        if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]*", name):
            raise Error(f"{name!r} cannot name a split", hint="Use letters, digits, _, - and dots.")
        if not isinstance(share, int | float) or not 0 < share < 1:
            raise Error(f"the share of {name} must be between 0 and 1, not {share!r}", hint=_EXAMPLE)
    if not math.isclose(total := sum(shares.values()), 1, abs_tol=1e-6):
        raise Error(f"the shares add up to {total:g}, not 1", hint="Every record needs a split: name one for the rest.")
