"""reshard: the same records in other files, in order or shuffled."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import closing

from tfredit.convert.results import Split, Written
from tfredit.convert.shards.output import ShardedOutput, threads_for
from tfredit.convert.shards.shard_set import ShardSet, check_seed
from tfredit.convert.shards.sharding import Sharding, refuse_split
from tfredit.errors import Error
from tfredit.records.sink import Format
from tfredit.sidecars.counted_names import stated_count
from tfredit.sidecars.mixers import refuse_mixers
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import Inputs
from tfredit.storage.discovery.mixing import within_input
from tfredit.storage.outputs import as_output
from tfredit.storage.progress import Progress, meter
from tfredit.storage.store import Shard


def reshard(
    inputs: Inputs,
    output: str | os.PathLike[str],
    *,
    shards: int | None = None,
    size: int | str | None = None,
    shuffle: bool = False,
    seed: int | None = None,
    tfds: str | None = None,
    split: str | None = None,
    compression: str | None = None,
    level: int | None = None,
    force: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Written:
    """Write the records of `inputs` to one file, to a number of even `shards`, or to shards of at most `size`.

    The order of a `shuffle` depends only on `seed`, by default 0, and on the number of records.

    TFDS data that goes to a folder stays a TFDS dataset, with its splits apart, and `tfds` names a dataset to be made
    of any Examples. All go to one `split`, if it is given. The result is then a `Split`.
    """
    if seed is not None and not shuffle:
        raise Error("a seed has no effect without a shuffle", hint="Add --shuffle, or leave out --seed.")
    seed, threads = check_seed(seed or 0), threads_for(jobs)
    sharding, format = Sharding.parse(shards, size), Format.parse(compression, level)
    source, output = ShardSet(inputs, threads), as_output(output)
    with Transaction(source.shards, force) as transaction:
        dataset = None
        if tfds is not None or source.stays_tfds(output):
            from tfredit.convert.shards.tfds_folders import TfdsOutput, splits_of

            if split is not None:
                source.refuse_several_sets()
            parts = splits_of(source) if split is None else {split: list(source.shards)}
            dataset = TfdsOutput(output, tfds, parts, source, format, transaction, threads)
            targets = {name: dataset.target(name, sharding) for name in parts}
        else:
            refuse_split(split)
            source.refuse_several_sets()
            parts, targets = {"": list(source.shards)}, {"": source.target(output, sharding, format)}
        outputs = {name: ShardedOutput(transaction, source.shards, targets[name], threads) for name in parts}
        counts_first = next(iter(outputs.values())).needs_total and source.can_be_read_twice and not shuffle
        advance = meter(progress, source.shards * (2 if counts_first else 1))
        for name, part in parts.items():
            with outputs[name] as sharded, closing(source.chunks(part, advance)) as read:
                if counts_first:
                    sharded.expect(sum(chunk.records for chunk in source.chunks(part, advance)))
                chunks = dataset.watch(read) if dataset else read
                if shuffle:
                    from tfredit.convert.shards.shuffle import write_shuffled

                    write_shuffled(chunks, seed, sharded)
                else:
                    for chunk in chunks:
                        sharded.write(chunk)
        result = Split.of(outputs, dataset.finish(outputs) if dataset else [])
        _check_counts_in_names(source.shards, result)
        if shuffle:
            refuse_mixers(result.files)
        transaction.commit()
    result.warnings.extend(within_input(result.files, source.dataset))
    return result if dataset else Written(records=result.records, files=result.files, warnings=result.warnings)


def _check_counts_in_names(inputs: Sequence[Shard], result: Written) -> None:
    """Where the numbers that end the inputs' names are their counts, an output's would be taken for one too."""
    counts = [stated_count(shard.path) for shard in inputs]
    for path, records in result.files.items() if None not in counts else ():
        if stated_count(path) not in (None, records) and sum(filter(None, counts)) == result.records:
            raise Error(
                f"the name states {stated_count(path)} records, but the file would hold {records:,}",
                hint=f"End its name with -{records}.tfrec.",
                path=path,
            )
