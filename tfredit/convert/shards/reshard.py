"""reshard: the same records in other files, in order or shuffled."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import TypeAlias

from tfredit.columns.batch import Batch
from tfredit.convert.results import Split, Written
from tfredit.convert.shards.older_splits import LeakCheck, shards_left_in
from tfredit.convert.shards.output import ShardedOutput, threads_for
from tfredit.convert.shards.shard_set import ShardSet
from tfredit.convert.shards.sharding import Sharding, refuse_split
from tfredit.errors import Error
from tfredit.ops.options import check_seed
from tfredit.records.frames.reader import Chunk
from tfredit.records.frames.sink import Format
from tfredit.sidecars.class_ids import ClassIds
from tfredit.sidecars.counted_names import stated_count
from tfredit.sidecars.joins import refuse_clashing_features
from tfredit.sidecars.mixers import refuse_mixers
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import Inputs
from tfredit.storage.discovery.mixing import within_input
from tfredit.storage.outputs import as_output, is_stream
from tfredit.storage.paths import parent
from tfredit.storage.progress import Advance, Progress, meter
from tfredit.storage.store import Shard

_Stage: TypeAlias = Callable[[Iterable[Chunk]], Iterable[Chunk]]


def reshard(
    inputs: Inputs,
    output: str | os.PathLike[str],
    *,
    shards: int | None = None,
    size: int | str | None = None,
    shuffle: bool = False,
    seed: int | None = None,
    merge_classes: bool = False,
    tfds: str | None = None,
    split: str | None = None,
    compression: str | None = None,
    level: int | None = None,
    force: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Written:
    """Write the records of `inputs` to one file, to a number of even `shards`, or to shards of at most `size`.

    The order of a `shuffle` depends only on `seed`, by default 0, and on the number of records. Detection sets
    whose class ids clash are refused, unless `merge_classes` gives each name one id, in a label map beside the output.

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

            parts = splits_of(source, split)
            dataset = TfdsOutput(output, tfds, parts, source, format, transaction, threads)
            targets = {name: dataset.target(name, sharding) for name in parts}
        else:
            refuse_split(split)
            source.refuse_several_sets()
            refuse_clashing_features([shard for shard in source.shards if shard.path in source.members])
            parts, targets = {"": list(source.shards)}, {"": source.target(output, sharding, format)}
        outputs = {name: ShardedOutput(transaction, source.shards, targets[name], threads) for name in parts}
        counts_first = next(iter(outputs.values())).needs_total and source.can_be_read_twice and not shuffle
        advance = meter(progress, source.shards * (1 + counts_first + merge_classes))
        stages: list[_Stage] = []
        classes = None
        if merge_classes or source.merges_classes():
            classes = ClassIds(source.shards, source.neighbours)
            if merge_classes:
                _merge_classes(classes, source, next(iter(targets.values())).path, transaction, advance)
            stages.append(partial(map, classes.renumber) if merge_classes else classes.watch)
        replaced = [file for sharded in outputs.values() for file in sharded.replaced]
        with ExitStack() as stack:
            # A split that is made anew may take back the records of one that was cut from it.
            left = shards_left_in(output, [*source.shards, *replaced]) if dataset and replaced else []
            leaks = LeakCheck(left, lambda chunk: Batch(chunk).sorted_payloads(), stack) if left else None
            stages += [each.watch for each in (dataset, leaks) if each]
            for name, part in parts.items():
                with outputs[name] as sharded, closing(source.chunks(part, advance)) as chunks:
                    if counts_first:
                        sharded.expect(sum(chunk.records for chunk in source.chunks(part, advance)))
                    _write(chunks, stages, seed if shuffle else None, sharded)
            if leaks:
                leaks.refuse_leaks()
        if classes and not merge_classes:
            classes.refuse_clash()
        result = Split.of(outputs, dataset.finish(outputs) if dataset else [])
        _check_counts_in_names(source.shards, result)
        if shuffle:
            refuse_mixers(result.files)
        transaction.commit()
    result.warnings.extend(within_input(result.files, source.dataset))
    return result if dataset else Written(records=result.records, files=result.files, warnings=result.warnings)


def _write(chunks: Iterable[Chunk], stages: Sequence[_Stage], seed: int | None, output: ShardedOutput) -> None:
    for stage in stages:
        chunks = stage(chunks)
    if seed is None:
        for chunk in chunks:
            output.write(chunk)
    else:
        from tfredit.convert.shards.shuffle import write_shuffled

        write_shuffled(chunks, seed, output)


def _merge_classes(
    classes: ClassIds, source: ShardSet, output: str, transaction: Transaction, advance: Advance
) -> None:
    if is_stream(output) or not source.can_be_read_twice:
        raise Error("--merge-classes reads its input twice and writes a label map", hint="Use files, not pipes.")
    for _ in classes.watch(source.chunks(source.shards, advance)):
        pass
    classes.merge(parent(output), transaction)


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
