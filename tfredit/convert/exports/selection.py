"""The records and features that an export or a Dataset is of, for one pass or for several."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import chain, islice
from typing import TYPE_CHECKING, TypeVar

from tfredit.columns.batch import Batch, Features
from tfredit.columns.sampling import first_adapter
from tfredit.convert.shards.runs import Spool
from tfredit.engine.binding.describing import stated_descriptions
from tfredit.engine.executors.executor import Executor
from tfredit.engine.flat.doubts import columns_beyond_doubt
from tfredit.engine.flat.wanted import Wanted
from tfredit.engine.scan import Picked, Scan
from tfredit.errors import Error
from tfredit.ops.where import WhereLike
from tfredit.records.descriptions import Descriptions
from tfredit.records.frames.reader import ShardReader
from tfredit.storage.files import is_unchanged
from tfredit.storage.paths import is_remote
from tfredit.storage.progress import Advance
from tfredit.storage.store import Shard
from tfredit.threads import MAX_THREADS, in_order

if TYPE_CHECKING:
    from tfredit.engine.flat.survey import TableTypes

T = TypeVar("T")

# So few are done before other processes would have started.
_CHUNKS_WITHOUT_WORKERS = 2


class Selection:
    def __init__(
        self, shards: Sequence[Shard], where: WhereLike, wanted: Wanted, as_: Mapping[str, str] | None
    ) -> None:
        self.shards, self.where, self.wanted, self._as = list(shards), where, wanted, as_
        self.pipes: dict[str, str] = {}  # by the temporary file that stands for each

    def keep_pipes(self, stack: ExitStack) -> None:
        for at, shard in enumerate(self.shards):
            if shard.size is None:
                spool = Spool(stack)
                for chunk in ShardReader(shard).chunks():
                    spool.write(chunk)
                self.shards[at], self.pipes[spool.path] = spool.reader().shard, shard.path
                self.shards[at] = self.shards[at]._replace(adapter=shard.adapter)

    def take_scalars(self, stack: ExitStack) -> None:
        """A table of event logs is one of their scalars, unless other columns are asked for."""
        readers = list(map(ShardReader, self.shards))
        if not (adapter := first_adapter(readers)):
            return
        from tfredit.records.adapters import events, scalars

        if not isinstance(adapter, events.EventLog) or not (
            self.wanted.is_all or {*self.wanted.texts} <= {*scalars.COLUMNS}
        ):
            return
        runs = scalars.run_names([self.pipes.get(shard.path, shard.path) for shard in self.shards])
        has_runs, spool = len(set(runs)) > 1 or "run" in self.wanted.texts, Spool(stack)
        for reader, run in zip(readers, runs, strict=True):
            for chunk in scalars.scalars_of(reader, run if has_runs else None, self.where is not None):
                spool.write(chunk)
        self.pipes[spool.path] = self.pipes.get(self.shards[0].path, self.shards[0].path)
        self.shards = [spool.reader().shard._replace(adapter=scalars.Scalars())]
        self.wanted = Wanted(scalars.COLUMNS[not has_runs :]) if self.wanted.is_all else self.wanted

    def wide_fields(self) -> Descriptions:
        adapter = first_adapter(map(ShardReader, self.shards))
        return {name: each for name, each in (adapter.descriptions if adapter else {}).items() if each.is_wide}

    @property
    def features(self) -> Features:
        return None if self.wanted.is_all else self.wanted.__contains__

    def check_unchanged(self) -> None:
        for shard in self.shards:
            check_unchanged(shard)

    def descriptions(self) -> Descriptions:
        return self._scan().descriptions

    def stated_descriptions(self) -> Descriptions:
        """Those of the user, TFDS or a schema. A Record looks into its own content."""
        return stated_descriptions(list(map(ShardReader, self.shards)), self._as, check_names=True)

    def survey(
        self, descriptions: Descriptions, full_scan: bool, jobs: int | None = None, advance: Advance = lambda size: None
    ) -> TableTypes:
        from tfredit.engine.flat.survey import TableTypes

        survey = TableTypes(self.wanted, descriptions)
        with closing(self.map(lambda picked: (picked, columns_beyond_doubt(picked)), jobs, advance)) as batches:
            for picked, decoded in batches:
                survey.add(picked, decoded)
                if survey.has_enough() and not full_scan:
                    break
            else:
                survey.is_complete = True
        if survey.records:
            self.wanted.check_found(survey.names())
        return survey

    def map(
        self, visit: Callable[[Picked], T], jobs: int | None = None, advance: Advance = lambda size: None
    ) -> Generator[T, None, None]:
        """What `visit` makes of each batch, in order. It runs on threads."""

        def named(picked: Picked) -> T:
            chunk = picked.batch.chunk
            picked.batch.chunk = chunk._replace(path=self.pipes.get(chunk.path, chunk.path))
            return visit(picked)

        return self._scan().map(named, jobs, advance)

    def map_in_processes(
        self, visit: Callable[[Picked], T], jobs: int | None, advance: Advance
    ) -> Generator[T, None, None]:
        """`map` for work that is done in Python. `visit` must pickle."""
        processes = min(Executor(jobs).cores.processes, MAX_THREADS)
        with closing(self.map(lambda picked: picked, 1, advance)) as batches:
            yield from map(visit, islice(batches, _CHUNKS_WITHOUT_WORKERS) if processes > 1 else batches)
            if (following := next(batches, None)) is None:
                return
            from tfredit.engine.executors.workers import Workers

            with Workers(processes, visit) as workers:
                rest = map(_portable, chain([following], batches))
                yield from in_order(lambda picked: workers.submit(_call, picked), rest, processes + 1)

    def _scan(self) -> Scan:
        return Scan(self.shards, self.where, self.features, self._as)


def check_unchanged(shard: Shard) -> None:
    """A bucket checks this at every read."""
    if shard.version and not is_remote(shard.path) and not is_unchanged(shard):
        raise Error("the file has changed since the Dataset was made", hint="Make a new one.", path=shard.path)


def _portable(picked: Picked) -> Picked:
    chunk = picked.batch.chunk
    batch = Batch(chunk._replace(offsets=array("q", chunk.offsets)), picked.batch.index, features=picked.features)
    return Picked(batch, list(picked.records), picked.features)


def _call(visit: Callable[[Picked], T], picked: Picked) -> T:
    return visit(picked)
