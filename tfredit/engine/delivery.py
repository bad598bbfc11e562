"""Handing the files that an edit has written to its transaction, under their final names."""

from __future__ import annotations

from tfredit.engine.destinations import Destination
from tfredit.engine.plan import Plan
from tfredit.engine.rewrite import Rewritten, Task
from tfredit.errors import Error
from tfredit.sidecars.counted_names import CountedNames
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import Dataset


class Delivery:
    """With `follows`, a count in a shard's name follows its records. `take` the results in order."""

    def __init__(self, destination: Destination, dataset: Dataset, transaction: Transaction, follows: bool) -> None:
        self._shards = dataset.shards
        follows = follows and not destination.is_stream
        self._names = CountedNames(dataset.shards if follows else (), transaction, destination.dry_run)
        self._outputs, self._rejects = (
            destination.paths(path, dataset) if path else [] for path in (destination.output, destination.rejects)
        )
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
        return list(map(self._held, tasks))

    def take(self, result: Rewritten) -> None:
        at, counts = self._taken, result.counts()
        shard, self._taken = self._shards[at], at + 1
        self._names.note_input(shard, result.tally.totals["read"])
        for paths, records, files in (
            (self._outputs, counts.written, [result.output, *result.indexes]),
            (self._rejects, counts.deleted, [result.rejects]),
        ):
            if paths:
                self._names.add(shard, paths[at], records, list(filter(None, files)), paths[at] in self._given)

    def finish(self) -> list[str]:
        return self._names.finish()

    def _held(self, task: Task) -> Task:
        output, rejects = (slot and self._names.hold(slot) for slot in (task.output, task.rejects))
        indexes = self._names.hold_indexes(task.watch.indexes)
        return task._replace(output=output, rejects=rejects, watch=task.watch._replace(indexes=indexes))
