"""Handing the files that an edit has written to its transaction, under their final names."""

from __future__ import annotations

from tfredit.engine.outputs.destinations import Destination
from tfredit.engine.outputs.joining import JoinedFile
from tfredit.engine.plan import Plan
from tfredit.engine.rewrite import Rewritten, Task
from tfredit.errors import Error
from tfredit.sidecars.counted_names import CountedNames
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import DatasetFiles
from tfredit.storage.outputs import joins_shards


class Delivery:
    """With `follows`, a count in a shard's name follows its records. `take` the results in order."""

    def __init__(
        self, destination: Destination, dataset: DatasetFiles, transaction: Transaction, follows: bool
    ) -> None:
        self._shards = dataset.shards
        self._transaction = transaction
        self._joined: JoinedFile | None = None
        is_joined = joins_shards(dataset, destination.output)
        follows = follows and not destination.is_stream and not is_joined
        self._names = CountedNames(dataset.shards if follows else (), transaction, destination.dry_run)
        self._outputs, self._rejects = (
            destination.paths(path, dataset) if path else [] for path in (destination.output, destination.rejects)
        )
        self._joins_rejects = joins_shards(dataset, destination.rejects) and not is_joined
        if self._joins_rejects:
            self._rejects = []
        self._given = {path for path in (destination.output, destination.rejects) if path}
        if destination.output is None:
            self._outputs = [shard.path for shard in dataset.shards]
        self._is_dry_run, self._taken = destination.dry_run, 0

    def prepared(self, tasks: list[Task], plan: Plan, on_cluster: bool) -> list[Task]:
        if not self._is_dry_run and any(each.changes_count for each in plan.operations):
            self._names.expect_new_counts([*self._outputs, *self._rejects])
        if on_cluster and self._names.stages_on_disk:
            raise Error(
                "a cluster cannot rename shards in a bucket, and the counts in these names may have to change",
                hint="Leave out --cluster, or add --no-sidecars to keep the names.",
            )
        tasks = list(map(self._held, tasks))
        if self._joins_rejects and (slot := tasks[0].rejects):
            format = tasks[0].rejects_format.following(tasks[0].readers[0].compression)
            self._joined = joined = JoinedFile(slot, format, self._transaction, on_cluster)
            return [task._replace(rejects=joined.part, rejects_format=joined.part_format) for task in tasks]
        return tasks

    def take(self, result: Rewritten) -> None:
        at, counts = self._taken, result.counts()
        shard, self._taken = self._shards[at], at + 1
        if self._joined and result.rejects:
            self._joined.append(result.rejects)
        self._names.note_input(shard, result.tally.totals["read"])
        for paths, records, files in (
            (self._outputs, counts.written, [result.output, *result.indexes]),
            (self._rejects, counts.deleted, [result.rejects]),
        ):
            if paths:
                self._names.add(shard, paths[at], records, list(filter(None, files)), paths[at] in self._given)

    def finish(self) -> list[str]:
        if self._joined:
            self._joined.finish()
        return self._names.finish()

    def _held(self, task: Task) -> Task:
        output = task.output and self._names.hold(task.output)
        rejects = self._names.hold(task.rejects) if task.rejects and self._rejects else task.rejects
        indexes = self._names.hold_indexes(task.watch.indexes)
        return task._replace(output=output, rejects=rejects, watch=task.watch._replace(indexes=indexes))
