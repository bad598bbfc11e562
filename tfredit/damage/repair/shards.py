"""repair: save every intact record, and account for every byte that is left out."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import NamedTuple

from tfredit.damage.repair.report import LostRange, Repair, RepairedFile, SearchedRange
from tfredit.damage.repair.sidecars import OutputSidecars
from tfredit.damage.repair.tfds import is_listed
from tfredit.damage.salvage.findings import Loss, Run
from tfredit.damage.salvage.reader import SalvagingReader
from tfredit.engine.executors.executor import Executor
from tfredit.engine.paths.stream import Cores
from tfredit.errors import Error, NotCommitted
from tfredit.records.descriptions import Descriptions
from tfredit.records.frames.damage import REPAIR_HINT
from tfredit.records.frames.sink import Format, Sink
from tfredit.sidecars.beside import ShardSize
from tfredit.sidecars.counted_names import CountedNames
from tfredit.sidecars.indexes import IndexedSink, IndexSlot, IndexWriter
from tfredit.sidecars.joins import refuse_clashing_classes, refuse_mixed_splits
from tfredit.sidecars.replaced import Newcomers, survey_of
from tfredit.sidecars.tfds.survey.findings import Survey
from tfredit.storage.commit.slots import Slot, Staged
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import Inputs, find_dataset
from tfredit.storage.discovery.mixing import refuse_older_sets, refuse_within_input
from tfredit.storage.outputs import is_stream, joins_shards, output_paths
from tfredit.storage.progress import Advance, Progress, meter
from tfredit.storage.store import Shard

MAX_RANGES_LISTED = 100_000  # for each file

_TOTALS = ("records", "found_by_search", "bytes_kept", "bytes_lost", "compressed_bytes_lost")


class _Task(NamedTuple):
    shards: Sequence[Shard]  # several only for a stream
    slot: Slot
    format: Format
    indexes: Sequence[IndexSlot]
    descriptions: Descriptions  # of the TFDS dataset whose shard it replaces


class _Saved(NamedTuple):
    files: list[RepairedFile]
    staged: list[Staged]
    contents: ShardSize
    is_plain: bool
    survey: Survey


def repair(
    inputs: Inputs,
    output: str | os.PathLike[str],
    *,
    force: bool = False,
    compression: str | None = None,
    level: int | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Repair:
    """Write the intact records of `inputs` to `output`. If there is none, nothing is written: `NotCommitted`."""
    format, dataset = Format.parse(compression, level), find_dataset(inputs, may_lack=is_listed)
    shards, targets = dataset.shards, output_paths(dataset, output, format.compression)
    if joins_shards(dataset, os.fspath(output)) and not is_stream(targets[0]):
        hint = "Name a folder. `tfredit reshard` then makes one file of it."
        raise Error("each shard is repaired into a file of its own", hint=hint, path=targets[0])
    formats = [format.for_output(target, shard.path) for target, shard in zip(targets, shards, strict=True)]
    executor, advance = Executor(jobs), meter(progress, shards)
    with Transaction(shards, force) as transaction:
        sidecars = OutputSidecars(dataset, os.fspath(output), targets, transaction)
        formats = list(map(sidecars.tfds.format_of, targets, formats))
        names = CountedNames(() if is_stream(targets[0]) else shards, transaction)
        newcomers = Newcomers(target for target in targets if target not in sidecars.tfds.members)
        if is_stream(targets[0]):
            if len(shards) > 1:
                refuse_mixed_splits(dataset, targets[0])
                refuse_clashing_classes(shards)
            task = _Task(shards, transaction.create(targets[0]), formats[0], (), {})
            results = [_save(None, task, executor.cores, advance)]
        else:
            refuse_older_sets(targets, shards)
            refuse_within_input(targets, dataset)
            names.expect_new_counts(targets)
            tasks = [
                _Task(
                    [shard],
                    names.hold(slot),
                    each,
                    names.hold_indexes(sidecars.index_slots(shard)),
                    newcomers.descriptions_for(slot.path),
                )
                for shard, slot, each in zip(shards, transaction.create_all(targets), formats, strict=True)
            ]
            with closing(executor.map(_save, None, tasks, shards, advance)) as saved:
                results = list(saved)
        files = [file for result in results for file in result.files]
        totals = {name: sum(getattr(file, name) for file in files) for name in _TOTALS}
        report = Repair(**totals, files=files, missing=sidecars.tfds.missing, warnings=[])
        if not report.records:
            raise _nothing_to_save(report)
        for shard, file, result in zip(shards, files, results, strict=False):
            names.note_input(shard, file.records, is_damaged=bool(file.ranges_lost))
            names.add(shard, file.output, file.records, result.staged, is_given=file.output == os.fspath(output))
        plain = {target: result.contents for target, result in zip(targets, results, strict=False) if result.is_plain}
        warnings = sidecars.leave_mixers([file for file in files if file.ranges_lost])
        for target, result in zip(targets, results, strict=False):
            newcomers.add_surveyed(target, result.survey)
        newcomers.check(transaction)
        warnings += sidecars.finish(plain)
        warnings += names.finish()
        transaction.commit()
    emptied = [f"{file.path} has no intact record" for file in files if file.ranges_lost and not file.records]
    files = [replace(file, output=names.renamed.get(file.output, file.output)) for file in files]
    return replace(report, files=files, warnings=[*emptied, *warnings])


def _save(_: None, task: _Task, cores: Cores, advance: Advance) -> _Saved:
    index, sink, files, is_plain = IndexWriter(()), None, [], True
    survey = Survey()
    with ExitStack() as stack:

        def open_sink(reader: SalvagingReader) -> Sink:
            nonlocal index, is_plain
            chosen = task.format.following(reader.compression)
            is_plain = chosen.compression == "none"
            if not task.indexes or not is_plain:
                return stack.enter_context(Sink(task.slot, chosen, cores.threads))
            index = stack.enter_context(IndexWriter(task.indexes))
            return stack.enter_context(IndexedSink(task.slot, chosen, cores.threads, index))

        for shard in task.shards:
            reader, account = SalvagingReader(shard, advance), _Account()
            for run in account.runs_in(stack.enter_context(closing(reader.read()))):
                sink = sink or open_sink(reader)
                sink.write(run.frames)
                if task.descriptions:
                    survey += survey_of(run.frames, task.descriptions)
            files.append(account.report(shard.path, task.slot.path, reader))
        if not sink and not task.slot.is_stream:  # An empty shard keeps its set complete.
            sink = open_sink(reader)
    contents = ShardSize(sum(file.records for file in files), sink.size if sink else 0)
    return _Saved(files, [sink.staged, *index.staged] if sink else [], contents, is_plain, survey)


class _Account:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._lost: list[LostRange] = []
        self._searched: list[SearchedRange] = []

    def runs_in(self, findings: Iterator[Run | Loss]) -> Iterator[Run]:
        for found in findings:
            if isinstance(found, Loss):
                self._add_loss(found)
                continue
            if found.searched:
                self._add_searched(found)
            self._counts.update(records=found.records, bytes_kept=found.size)
            yield found

    def report(self, path: str, output: str, reader: SalvagingReader) -> RepairedFile:
        return RepairedFile(
            path=path,
            output=output,
            size=reader.size,
            **{name: self._counts[name] for name in (*_TOTALS, "ranges_lost")},
            lost=self._lost,
            searched=self._searched,
            undone=[flaw.cause for flaw in reader.flaws],
        )

    def _add_loss(self, loss: Loss) -> None:
        self._counts["compressed_bytes_lost" if loss.compressed else "bytes_lost"] += loss.end - loss.start
        self._counts["ranges_lost"] += 1
        if len(self._lost) < MAX_RANGES_LISTED:
            kind, cause, start, end, _, _, compressed, hint = loss
            self._lost.append(LostRange(start=start, end=end, kind=kind, cause=cause, hint=hint, compressed=compressed))

    def _add_searched(self, run: Run) -> None:
        self._counts["found_by_search"] += run.records
        end, last = run.start + run.size, self._searched[-1] if self._searched else None
        if last and last.end == run.start:
            self._searched[-1] = replace(last, records=last.records + run.records, end=end)
        elif len(self._searched) < MAX_RANGES_LISTED:
            first = self._counts["records"]
            self._searched.append(SearchedRange(first=first, records=run.records, start=run.start, end=end))


def _nothing_to_save(report: Repair) -> NotCommitted:
    file = next((file for file in report.files if file.lost), None)
    if file:
        first = file.lost[0]
        hint = "Fetch the file again." if first.hint == REPAIR_HINT else first.hint
        error = NotCommitted(f"there is no intact record to save: {first.cause}", hint=hint, path=file.path)
    else:
        error = NotCommitted("the input has no records", hint="Check the input.")
    error.report = report
    return error
