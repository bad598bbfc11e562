"""split: each record goes to train, val or another part by a stable hash, or so that each class has its shares."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing

from tfredit.convert.results import Split
from tfredit.convert.shards.chooser import Chooser, share_out
from tfredit.convert.shards.older_splits import LeakCheck, shards_left_in
from tfredit.convert.shards.output import ShardedOutput, threads_for
from tfredit.convert.shards.shard_set import ShardSet
from tfredit.convert.shards.sharding import Sharding, Target
from tfredit.convert.shards.whole_classes import WholeClasses
from tfredit.errors import Error
from tfredit.ops.options import check_seed
from tfredit.records.frames.reader import Chunk
from tfredit.records.frames.sink import Format
from tfredit.records.names import feature_names, plain_name
from tfredit.sidecars.class_ids import ClassIds
from tfredit.sidecars.mixers import refuse_mixers
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import Inputs
from tfredit.storage.discovery.mixing import within_input
from tfredit.storage.files import find_file
from tfredit.storage.outputs import as_output
from tfredit.storage.progress import Progress, meter
from tfredit.storage.store import Shard
from tfredit.threads import threaded_map


def split(
    inputs: Inputs,
    shares: Mapping[str, float],
    output: str | os.PathLike[str],
    *,
    key: str | Sequence[str] | None = None,
    stratify: str | Sequence[str] | None = None,
    allow_uneven: bool = False,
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
    With `stratify`, each class in those features is divided by the shares. A key that keeps whole classes together,
    or has so few values that the shares are badly missed, is refused unless `allow_uneven`.
    TFDS data stays a TFDS dataset. Of several splits that it has, the one among `shares` is divided and the rest kept.
    """
    chooser = Chooser(shares, feature_names(key), check_seed(seed))
    if (
        (classes := list(map(plain_name, feature_names(stratify))))
        and chooser.keys
        and set(chooser.keys) <= set(classes)
    ):
        raise Error(
            "a class cannot be both kept whole and divided", hint="Leave out --key, or name the groups with it."
        )
    sharding, format = Sharding.parse(shards, size), Format.parse(compression, level)
    folder, threads = as_output(output), threads_for(jobs)
    if folder in ("", "-") or find_file(folder.rstrip("/") or folder):
        raise Error("the splits need a folder", hint="Give -o a folder, which need not exist.", path=folder)
    source = ShardSet(inputs, threads)
    if classes and not source.can_be_read_twice:
        raise Error(
            "--stratify reads its input twice, so it cannot read a pipe", hint="Save the records to a file first."
        )
    with Transaction(source.shards, force) as transaction:
        dataset, divided, kept = None, list(source.shards), dict[str, list[Shard]]()
        if source.members:
            from tfredit.convert.shards.tfds_folders import TfdsOutput, divided_and_kept

            divided, kept = divided_and_kept(source, shares)
            dataset = TfdsOutput(folder.rstrip("/") + "/", None, [*shares, *kept], source, format, transaction, threads)
            targets = {name: dataset.target(name, sharding) for name in [*shares, *kept]}
        else:
            source.refuse_several_sets()
            format = format.following(source.compression())
            targets = {name: Target.parse(folder.rstrip("/") + "/", name, sharding, format) for name in shares}
        watch: Callable[[Iterable[Chunk]], Iterable[Chunk]] = dataset.watch if dataset else iter
        with ExitStack() as stack:
            outputs = {
                name: stack.enter_context(ShardedOutput(transaction, source.shards, target, threads))
                for name, target in targets.items()
            }
            replaced = (file for sharded in outputs.values() for file in sharded.replaced)
            left = shards_left_in(folder, [*source.shards, *replaced])
            check = LeakCheck(left, chooser.identities, stack) if left else None
            advance, strata = meter(progress, [*source.shards, *(divided if classes else ())]), None
            if classes:
                from tfredit.convert.shards.strata import Strata

                strata = Strata(chooser, classes, stack.enter_context(closing(source.chunks(divided, advance))), stack)
            chunks, choose = stack.enter_context(closing(source.chunks(divided, advance))), (strata or chooser).parts
            ids = ClassIds(source.shards, source.neighbours) if source.merges_classes() else None
            is_judged = bool(chooser.keys) and not allow_uneven
            whole = WholeClasses(chooser.keys, dataset.declared if dataset else {}) if is_judged else None
            shared_out = threaded_map(
                lambda chunk: (chunk, chosen := choose(chunk), share_out(chunk, chosen, len(shares))),
                watch(ids.watch(chunks) if ids else chunks),
                1 if strata else threads,
            )
            counts = dict.fromkeys(shares, 0)
            for chunk, chosen, parts in stack.enter_context(closing(shared_out)):
                for name, part in zip(shares, parts, strict=True):
                    outputs[name].write(part)
                    counts[name] += part.records
                if whole:
                    whole.add(chunk, chosen)
                if check:
                    check.add(chunk)
            if ids:
                ids.refuse_clash()
            if whole:
                whole.refuse()
                chooser.refuse_few_keys(counts)
            if check:
                check.refuse_leaks()
            for name, own in kept.items():
                for chunk in watch(stack.enter_context(closing(source.chunks(own, advance)))):
                    outputs[name].write(chunk)
        result = Split.of(outputs, dataset.finish(outputs) if dataset else [])
        refuse_mixers(result.files)
        transaction.commit()
    result.warnings.extend(strata.warnings if strata else ())
    empty = [name for name, count in result.splits.items() if not count]
    result.warnings.extend(f"no record went to {name}: there are too few, or too few keys" for name in empty)
    result.warnings.extend(within_input(result.files, source.dataset))
    return result
