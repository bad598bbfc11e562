"""split: each record goes to train, val or another part by a stable hash."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing

from tfredit.convert.results import Split
from tfredit.convert.shards.chooser import Chooser
from tfredit.convert.shards.older_splits import LeakCheck, shards_left_in
from tfredit.convert.shards.output import ShardedOutput, threads_for
from tfredit.convert.shards.shard_set import ShardSet, check_seed
from tfredit.convert.shards.sharding import Sharding, Target
from tfredit.convert.shards.tfds_folders import refuse_tfds_version
from tfredit.errors import Error
from tfredit.records.sink import Format
from tfredit.sidecars.mixers import refuse_mixers
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import Inputs
from tfredit.storage.discovery.mixing import within_input
from tfredit.storage.files import find_file
from tfredit.storage.outputs import as_output
from tfredit.storage.progress import Progress, meter
from tfredit.threads import threaded_map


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
    chooser = Chooser(shares, [key] if isinstance(key, str) else list(key or ()), check_seed(seed))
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
            chunks = stack.enter_context(closing(source.chunks(meter(progress, source.shards))))
            shared_out = threaded_map(lambda chunk: (chunk, chooser.share_out(chunk)), chunks, threads)
            for chunk, parts in stack.enter_context(closing(shared_out)):
                for sharded, part in zip(outputs.values(), parts, strict=True):
                    sharded.write(part)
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
