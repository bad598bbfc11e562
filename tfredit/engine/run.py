"""Rewriting all shards of an edit, and judging their summed counts."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace

from tfredit.engine.checks.approval import Guards, check
from tfredit.engine.executors.executor import Executor
from tfredit.engine.plan import Plan
from tfredit.engine.report import Report, StepReport
from tfredit.engine.rewrite import MAX_SAMPLES, Rewritten, Task, rewrite
from tfredit.engine.tally import Tally
from tfredit.errors import Error, NotCommitted
from tfredit.records.frames.reader import ShardReader
from tfredit.storage.progress import Advance


class Run:
    def __init__(self, plan: Plan, guards: Guards, readers: Sequence[ShardReader]) -> None:
        self._plan, self._guards, self._readers = plan, guards, readers
        self.tally = Tally()
        self._results: list[Rewritten] = []

    def rewrite_all(self, tasks: list[Task], executor: Executor, advance: Advance) -> Generator[Rewritten, None, None]:
        with closing(self._results_of(tasks, executor, advance)) as results:
            for result in results:
                self.tally += result.tally
                self._results.append(result._replace(tally=Tally(), survey=None, fragment=None))
                yield result

    def approve(self, tally: Tally | None = None) -> Report:
        tally = tally or self.tally
        report = self._report(tally)
        try:
            warnings = check(self._plan, tally, self._guards, self._readers)
        except NotCommitted as error:
            error.report = replace(report, written=0, files_changed=0)
            raise
        return replace(report, warnings=list(warnings))

    def _results_of(self, tasks: list[Task], executor: Executor, advance: Advance) -> Generator[Rewritten, None, None]:
        plan = self._plan
        is_stream = any(slot and slot.is_stream for slot in (tasks[0].output, tasks[0].rejects))
        if is_stream or len(tasks[0].readers) > 1:
            if executor.cluster is not None:
                what = "write to a stream" if is_stream else "join shards into one file"
                raise Error(f"a cluster cannot {what}", hint="Give -o a folder, or leave out --cluster.")
            yield rewrite(plan, tasks[0], executor.cores, advance, self.approve)
        else:
            shards = [reader.shard for reader in self._readers]
            yield from executor.map_numbered(rewrite, plan, tasks, shards, advance, lambda result: result.tally)

    def _report(self, tally: Tally) -> Report:
        counts = ("matched", "changed", "deleted")
        return Report(
            **{name: tally.totals[name] for name in ("read", "added", *counts)},
            written=tally.written,
            files_changed=sum(result.has_changed for result in self._results),
            steps=[
                StepReport(operation=operation.verb, **{name: tally.by_operation[number, name] for name in counts})
                for number, operation in enumerate(self._plan.operations)
            ],
            warnings=[],
            samples=[each for result in self._results for each in result.samples][:MAX_SAMPLES],
            outcome="Nothing was written.",
        )
