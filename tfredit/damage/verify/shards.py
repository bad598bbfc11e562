"""verify: every checksum, what TensorFlow would reject or misread, mixed types, and stale sidecars."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

from tfredit import kernel
from tfredit.damage.repair.tfds import is_listed
from tfredit.damage.salvage.findings import Loss, Run
from tfredit.damage.salvage.reader import SalvagingReader
from tfredit.damage.verify.classes import conclude_classes
from tfredit.damage.verify.images import conclude_images
from tfredit.damage.verify.names import misleading_names, mixed_sets, wrong_counts
from tfredit.damage.verify.records import Checks, Inspection, Inventory
from tfredit.damage.verify.report import Fault, Faults, Verification
from tfredit.engine.executors.executor import Executor
from tfredit.engine.paths.stream import Cores
from tfredit.errors import describe_place, import_extra, plural
from tfredit.ops.boxes.faults import BoxRules
from tfredit.sidecars.audit import ShardFacts, indexed_shards, mend_sidecars, stale_sidecars
from tfredit.sidecars.indexes import IndexDigest
from tfredit.sidecars.tfds.descriptions import tfds_descriptions, tfds_features
from tfredit.sidecars.tfds.survey.findings import Location, Survey
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import Inputs, find_dataset
from tfredit.storage.discovery.mixing import rival_sets
from tfredit.storage.paths import is_remote
from tfredit.storage.progress import Advance, Progress, meter
from tfredit.storage.store import Shard
from tfredit.threads import read_ahead, threaded_map

if TYPE_CHECKING:
    from tfredit.sidecars.tfds.tree import Tree

_SIDECAR_HINT = (
    "A file that was cut between two records shows in no other way, so fetch the shard again if it has too few.\n"
    "If the shards are right, `tfredit verify --fix-sidecars` mends an index, a checksum file or the counts."
)
_COUNT_HINT = "Training code adds these numbers up. Fetch the shard again if it has lost records, or else rename it."
_LOST_HINT = "Restore it, or name the files one by one to check a part of the set."
_MOST_LOST = 1000
_RETYPE_HINT = "tf.io.parse_example reads only one type. `tfredit retype` unites them."
_MISMATCH_HINT = (
    "Later records may too. Correct or delete them, or restore the features.json that they were written with."
)
_MIX_HINT = (
    "A parser of Examples fails on the others, or takes them for empty. `tfredit delete` removes them by position."
)
# A smaller file is done before threads have started.
_BYTES_WORTH_THREADS = 4 * 1024 * 1024


class _Task(NamedTuple):
    shard: Shard
    has_index: bool
    tfds: Tree | None


class _Checked(NamedTuple):
    contents: Inventory
    facts: ShardFacts | None  # None for a damaged shard, which no sidecar should be made to fit


def verify(
    inputs: Inputs,
    *,
    images: bool = False,
    boxes: bool = False,
    label_map: str | os.PathLike[str] | None = None,
    prefix: str | None = None,
    tensorflow: bool = False,
    fix_sidecars: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> Verification:
    """Check a dataset to its end. Faults are reported, not raised. `label_map` or `prefix` implies `boxes`."""
    checks = _checks(images, boxes, tensorflow, label_map, prefix)
    lost: dict[str, Faults] = {}

    def may_lack(path: str) -> bool:
        """A TFDS dataset reports its own losses. A name that claims very many is an error, as for any command."""
        if not is_listed(path):
            lost.setdefault(path, Faults(path)).add("missing shard", "this shard is missing", _LOST_HINT)
        return len(lost) <= _MOST_LOST

    dataset = find_dataset(inputs, may_lack)
    shards = dataset.shards
    if checks.boxes:
        checks = checks._replace(boxes=checks.boxes._replace(descriptions=tfds_descriptions(shards)))
    indexed, trees = indexed_shards(shards), {path: each.tree for path, each in tfds_features(shards).items()}
    tasks = [_Task(shard, shard.path in indexed, trees.get(shard.path)) for shard in shards]
    with closing(Executor(jobs, cluster).map(_check_shard, checks, tasks, shards, meter(progress, shards))) as results:
        checked = list(results)
    files, facts = [each.contents for each in checked], [each.facts for each in checked if each.facts]
    _add_mixed_types(files)
    sets = [each for each in mixed_sets(shards) if each.counts]
    warnings = [*_conclude(files, checks), *misleading_names(facts), *(() if sets else rival_sets(shards))]
    damaged = [shard for shard, each in zip(shards, checked, strict=True) if not each.facts]
    mended = _mend(facts, damaged) if fix_sidecars else []
    if fix_sidecars and damaged:
        warnings.append("the sidecars of a damaged shard are left as they are: repair it, or fetch it again")
    sidecars: dict[str, Faults] = {}
    for path, message, is_certain in wrong_counts(facts):
        if is_certain:
            sidecars.setdefault(path, Faults(path)).add("count in name", message, _COUNT_HINT)
        else:
            warnings.append(f"{path}: {message}")
    for path, message, is_warning, own_hint in stale_sidecars(facts, dataset.companions):
        if is_warning:
            warnings.append(f"{path}: {message}")
        else:
            hint = own_hint or (None if fix_sidecars else _SIDECAR_HINT)
            sidecars.setdefault(path, Faults(path)).add("sidecar", message, hint)
    found = [*(file.faults for file in files), *lost.values(), *sets, *sidecars.values()]
    counts = sum((each.counts for each in found), Counter[str]())
    return Verification(
        ok=not counts,
        files=len(files),
        records=sum(file.records for file in files),
        counts=dict(counts),
        faults=[fault for each in found for fault in sorted(each.listed, key=_place_in_file)],
        warnings=warnings,
        mended=mended,
    )


def _checks(
    images: bool, boxes: bool, tensorflow: bool, label_map: str | os.PathLike[str] | None, prefix: str | None
) -> Checks:
    if images:
        import_extra("PIL.Image", "images")
    if tensorflow:
        import_extra("tensorflow", "tensorflow")
    ids = None
    if label_map is not None:
        from tfredit.documents.label_map import read_label_map

        ids = dict(read_label_map(label_map).ids)
    rules = BoxRules(prefix, ids, os.fspath(label_map or ""))
    return Checks(images, rules if boxes or label_map is not None or prefix is not None else None, tensorflow)


def _check_shard(checks: Checks, task: _Task, cores: Cores, advance: Advance) -> _Checked:
    shard, contents = task.shard, Inventory(task.shard.path)
    reader, index = SalvagingReader(shard, advance), IndexDigest() if task.has_index else None
    is_small = shard.size is not None and shard.size < _BYTES_WORTH_THREADS
    threads, is_intact = 1 if is_small else cores.threads, True
    if task.tfds:
        checks = checks._replace(tfds=task.tfds.descriptions())

    def inspect(found: Run | Loss) -> tuple[Run | Loss, Inventory | None]:
        if isinstance(found, Loss):
            return found, None
        return found, Inspection(shard.path, found, checks, contents.firsts).contents()

    with (
        closing(read_ahead(reader.read()) if threads > 1 else reader.read()) as findings,
        closing(threaded_map(inspect, findings, threads)) as inspected,
    ):
        for found, more in inspected:
            if isinstance(found, Loss):
                contents.faults.add(found.kind, _describe(found), found.hint, found.record, found.offset)
                is_intact = False
            elif more:
                contents.extend(more)
                if index:
                    index.add(kernel.index_lines(found.offsets, found.start))
    for flaw in reader.flaws:
        contents.faults.add(*flaw)
        is_intact &= flaw.kind == "streams"
    if contents.first_other and contents.census:
        _add_mix(contents, *contents.first_other)
    if task.tfds:
        _add_misfits(contents, task.tfds)
    if checks.tensorflow and is_intact and shard.version and not is_remote(shard.path):
        from tfredit.damage.verify.tensorflow import misreading

        if message := misreading(shard.path, reader.compression, contents.records):
            contents.faults.add("tensorflow", message, None)
    facts = ShardFacts(shard, contents.records, reader.size, reader.compression, index.digest() if index else None)
    return _Checked(contents, facts if is_intact else None)


def _describe(loss: Loss) -> str:
    size = loss.end - loss.start
    return f"{loss.cause} ({plural(size, 'compressed byte' if loss.compressed else 'byte')})" if size else loss.cause


def _add_mix(contents: Inventory, looks: str, first_other: Location) -> None:
    examples = contents.records - contents.others
    if contents.others <= examples:
        message, place = f"this record is not an Example: it looks like {looks}", first_other
    else:
        message, place = (
            f"this record is an Example, but record {first_other[0]} looks like {looks}",
            min(contents.firsts.values()),
        )
    counts = f"the file has {plural(examples, 'Example')} and {plural(contents.others, 'other record')}"
    contents.faults.add("mixed records", f"{message}; {counts}", _MIX_HINT, *place)


def _add_misfits(contents: Inventory, tree: Tree) -> None:
    """Report the first record that breaks each rule of features.json."""
    from tfredit.sidecars.tfds.survey.fit import mismatches

    for mismatch in mismatches(tree, contents.survey):
        contents.faults.add("features.json", mismatch.sentence("holds"), _MISMATCH_HINT, *mismatch.place)
    if contents.first_other and not contents.census:
        looks, place = contents.first_other
        contents.faults.add("features.json", f"TFDS reads only Examples, and this looks like {looks}", None, *place)
    contents.survey = Survey()


def _add_mixed_types(files: Sequence[Inventory]) -> None:
    """Report the first record with each type but a feature's most common."""
    kinds: dict[tuple[int, str], Counter[str]] = {}
    firsts: dict[tuple[int, str, str], tuple[Faults, Location]] = {}
    for file in files:
        for (section, name, kind), count in file.census.items():
            if kind:
                kinds.setdefault((section, name), Counter())[kind] += count
                firsts.setdefault((section, name, kind), (file.faults, file.firsts[section, name, kind]))
    for (section, name), counts in sorted(kinds.items()):
        common = max(counts, key=lambda kind: (kind != "mixed", counts[kind]))
        for kind, count in counts.items():
            faults, place = firsts[section, name, kind]
            if kind == "mixed":
                message = f"the steps of {name} have several types, in {plural(count, 'record')}"
            elif kind != common:
                example = describe_place(firsts[section, name, common][0].path, firsts[section, name, common][1][0])
                message = (
                    f"{name} is {kind} in {plural(count, 'record')}, but {common} in {counts[common]:,} ({example})"
                )
            else:
                continue
            faults.add("mixed types", message, _RETYPE_HINT, *place)


def _conclude(files: Sequence[Inventory], checks: Checks) -> Iterator[str]:
    """Add the faults that only the whole dataset shows, and give the warnings."""
    if checks.images:
        yield from conclude_images([(file.images, file.faults) for file in files])
    if rules := checks.boxes:
        conclude_classes([(file.classes, file.faults) for file in files])
        if not any(rules.checks(name) for file in files for _, name, _ in file.census):
            yield f"no feature's name starts with {rules.prefixes()[0]!r}, so --boxes checked nothing. See --prefix."


def _mend(facts: Sequence[ShardFacts], damaged: Sequence[Shard]) -> list[str]:
    with Transaction([each.shard for each in facts]) as transaction:
        mended = mend_sidecars(facts, transaction, damaged)
        transaction.commit()
    return mended


def _place_in_file(fault: Fault) -> int:
    return -1 if fault.offset is None else fault.offset
