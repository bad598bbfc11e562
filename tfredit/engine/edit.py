"""An edit from start to end: find the shards, rewrite each, check the whole, commit once."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tfredit.engine.binding.plans import bound_for_edit
from tfredit.engine.checks.approval import Guards
from tfredit.engine.executors.executor import Executor
from tfredit.engine.outputs.delivery import Delivery
from tfredit.engine.outputs.destinations import Destination
from tfredit.engine.outputs.extra_files import stage_extra_files
from tfredit.engine.outputs.intent import intent_of
from tfredit.engine.outputs.joining import check_join
from tfredit.engine.outputs.label_maps import LabelMapRevision
from tfredit.engine.plan import Plan
from tfredit.engine.report import Report
from tfredit.engine.rewrite import Task
from tfredit.engine.run import Run
from tfredit.errors import Error
from tfredit.ops.interfaces import ReadsFiles
from tfredit.ops.operation import Operation
from tfredit.ops.options import checked_count, parse_types
from tfredit.ops.patch import Patch, leading_patch
from tfredit.ops.recipes.reading import read_recipe
from tfredit.ops.where import Where, WhereLike
from tfredit.records.frames.reader import ShardReader
from tfredit.records.frames.sink import Format
from tfredit.sidecars.follow import Follower
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import Inputs, find_dataset
from tfredit.storage.progress import Progress, meter
from tfredit.storage.store import Shard

if TYPE_CHECKING:
    from tfredit.engine.outputs.recording import SavedPatch

Path = str | os.PathLike[str]


def edit(
    inputs: Inputs,
    operations: Operation | Iterable[Operation] | Path,
    *,
    output: Path | None = None,
    in_place: bool = False,
    dry_run: bool = False,
    force: bool = False,
    where: WhereLike = None,
    expect: int | None = None,
    allow_no_match: bool = False,
    allow_empty: bool = False,
    types: Mapping[str, str] | None = None,
    as_: Mapping[str, str] | None = None,
    rejects: Path | None = None,
    save_patch: Path | None = None,
    compression: str | None = None,
    level: int | None = None,
    sidecars: bool = True,
    class_names: str | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> Report:
    """Apply `operations`, or the recipe at a path, in one pass and one commit. After an Error, no file has changed.

    `save_patch` names a file for what changed, which `ops.Patch` applies or undoes. A dry run writes only that file.
    `as_` says what features hold, as in {"emb": "float32[4,6]"}.
    `class_names` says whether those in TFDS or a label map "follow" ids that change by number, or "keep" their places.
    """
    format = Format.parse(compression, level)
    destination = Destination(_text(output), in_place, dry_run, _text(rejects), format, _text(save_patch))
    destination.validate()
    if class_names not in (None, "follow", "keep"):
        raise Error(f"--class-names is follow or keep, not {class_names!r}")
    plan = Plan(_as_operations(operations), Where.of(where))
    guards = Guards(checked_count(expect), allow_no_match, allow_empty)
    if plan.maps_payloads:
        from tfredit.engine.paths.adapting import payload_inputs

        inputs = payload_inputs(plan, inputs)
    dataset = find_dataset(inputs)
    readers = [ShardReader(shard) for shard in dataset.shards]
    patching = leading_patch(plan.operations)
    others = [file for each in plan.operations if isinstance(each, ReadsFiles) for file in each.accept(dataset.shards)]
    with Transaction([*dataset.shards, *others], force) as transaction:
        tasks = destination.tasks(dataset, readers, transaction)
        follower = destination.follower(dataset, transaction, sidecars, allow_empty)
        if patching and (changes := patching.sidecar_changes()):
            follower.prescribe(changes, is_whole=len(plan.operations) == 1 and not (plan.where or patching.where))
        found = [each.found_in(dataset.shards) if isinstance(each, ReadsFiles) else each for each in plan.operations]
        plan = bound_for_edit(Plan(found, plan.where), parse_types(types), readers, as_)
        check_join(dataset, destination.output, plan)
        tasks = _watched(tasks, plan, follower, class_names)
        extra_files = stage_extra_files(plan, transaction, dry_run)
        rejected = [task.rejects for task in tasks if task.rejects and sidecars]
        delivery = Delivery(destination, dataset, transaction, sidecars)
        tasks = delivery.prepared(tasks, plan, cluster is not None)
        run = Run(plan, guards, readers)
        has_sidecars = save_patch is not None and (
            follower.has_metadata or follower.has_label_maps or bool(extra_files)
        )
        with _saved_patch(destination.patch, dataset.shards, transaction, cluster is not None, has_sidecars) as saved:
            tasks = [task._replace(saves_patch=True, patch=saved.scratch) for task in tasks] if saved else tasks
            executor = Executor(jobs, cluster, plan, sorted({folder for task in tasks for folder in task.workspaces()}))
            results = run.rewrite_all(tasks, executor, meter(progress, dataset.shards))
            with closing(results):
                for result in results:
                    follower.take(result.changes(), result.counts(), result.indexes, result.survey)
                    delivery.take(result)
                    if saved and result.fragment:
                        saved.append(result.fragment)
            report = run.approve()
            revision = LabelMapRevision(plan, dataset.shards, run.tally, follower.mapped_ids, class_names)
            follower.revise_label_maps(revision, is_saved=bool(extra_files))
            report.warnings.extend(follower.finish())
            if saved and has_sidecars:
                saved.sidecars = follower.changes(extra_files)
        report.warnings.extend([*destination.retire_beside_rejects(rejected, transaction), *delivery.finish()])
        if saved or not dry_run:
            transaction.commit()
    return replace(report, outcome=destination.outcome(report))


def patch(file: Path, inputs: Inputs, *, reverse: bool = False, **options: Any) -> Report:
    """Apply the patch in `file`, or undo it. `options` are those of `edit`."""
    return edit(inputs, Patch(file, reverse=reverse), **options)


def _watched(tasks: list[Task], plan: Plan, follower: Follower, class_names: str | None) -> list[Task]:
    watches = follower.watches([task.format.compression for task in tasks], intent_of(plan, class_names))
    if plan.maps_payloads and follower.has_metadata:
        raise Error("TFDS's metadata cannot follow an edit of whole records", hint="Use ops.Map, or sidecars=False.")
    return [task._replace(watch=watch) for task, watch in zip(tasks, watches, strict=False)]


def _saved_patch(
    path: str | None, shards: Sequence[Shard], transaction: Transaction, on_cluster: bool, has_sidecars: bool
) -> AbstractContextManager[SavedPatch | None]:
    if path is None:
        return nullcontext()
    from tfredit.engine.outputs.recording import saving_patch

    return saving_patch(path, shards, transaction, on_cluster, has_sidecars)


def _text(path: Path | None) -> str | None:
    return None if path is None else os.fspath(path)


def _as_operations(operations: Operation | Iterable[Operation] | Path) -> list[Operation]:
    if isinstance(operations, str | os.PathLike):
        return read_recipe(operations)
    operations = list(operations) if isinstance(operations, Iterable) else [operations]
    for operation in operations:
        if not isinstance(operation, Operation):
            hint = "Wrap a function in ops.Map." if callable(operation) else "Take one from tfredit.ops."
            raise Error(f"{operation!r:.60} is not an operation", hint=hint)
    return operations
