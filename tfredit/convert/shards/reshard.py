"""reshard: the same records in other files, in order or shuffled."""

from __future__ import annotations

import os
from contextlib import closing

from tfredit.convert.results import Written
from tfredit.convert.shards.output import ShardedOutput, threads_for
from tfredit.convert.shards.shard_set import ShardSet, check_seed
from tfredit.convert.shards.sharding import Sharding
from tfredit.convert.shards.tfds_folders import refuse_tfds_version
from tfredit.errors import Error
from tfredit.records.sink import Format
from tfredit.sidecars.mixers import refuse_mixers
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import Inputs
from tfredit.storage.discovery.mixing import within_input
from tfredit.storage.outputs import as_output
from tfredit.storage.progress import Progress, meter


def reshard(
    inputs: Inputs,
    output: str | os.PathLike[str],
    *,
    shards: int | None = None,
    size: int | str | None = None,
    shuffle: bool = False,
    seed: int | None = None,
    compression: str | None = None,
    level: int | None = None,
    force: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Written:
    """Write the records of `inputs` to one file, to a number of even `shards`, or to shards of at most `size`.

    The order of a `shuffle` depends only on `seed`, by default 0, and on the number of records.
    """
    if seed is not None and not shuffle:
        raise Error("a seed has no effect without a shuffle", hint="Add --shuffle, or leave out --seed.")
    seed, threads = check_seed(seed or 0), threads_for(jobs)
    sharding, format = Sharding.parse(shards, size), Format.parse(compression, level)
    source = ShardSet(inputs, threads)
    target = source.target(as_output(output), sharding, format)
    refuse_tfds_version(source.shards, target.path)
    with Transaction(source.shards, force) as transaction:
        with ShardedOutput(transaction, source.shards, target, threads) as sharded:
            counts_first = sharded.needs_total and source.can_be_read_twice and not shuffle
            advance = meter(progress, source.shards * (2 if counts_first else 1))
            if counts_first:
                sharded.expect(sum(chunk.records for chunk in source.chunks(advance)))
            with closing(source.chunks(advance)) as chunks:
                if shuffle:
                    from tfredit.convert.shards.shuffle import write_shuffled

                    write_shuffled(chunks, seed, sharded)
                else:
                    for chunk in chunks:
                        sharded.write(chunk)
        if shuffle:
            refuse_mixers(sharded.files)
        transaction.commit()
    warnings = sharded.warnings + within_input(sharded.files, source.dataset)
    return Written(records=sharded.records, files=sharded.files, warnings=warnings)
