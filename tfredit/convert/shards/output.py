"""The one output of reshard, split and import: a file, N even shards, or shards of a size."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, Self

from tfredit.convert.shards.runs import Spool
from tfredit.convert.shards.sharding import MAX_SHARDS, Target
from tfredit.errors import Error, check_at_least, plural
from tfredit.records.frames.reader import Chunk
from tfredit.records.frames.sink import Sink
from tfredit.sidecars.beside import ShardSize
from tfredit.sidecars.replaced import Newcomers, retire_sidecars
from tfredit.storage.commit.slots import Slot, Staged
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.mixing import refuse_older_sets
from tfredit.storage.files import find_file, list_folder, resolve
from tfredit.storage.outputs import is_stream
from tfredit.storage.paths import parent
from tfredit.storage.store import Shard
from tfredit.threads import usable_cores


def threads_for(jobs: int | None) -> int:
    """What an Executor would say, without the time that loading the engine takes."""
    if jobs is not None:
        check_at_least(1, "jobs", jobs)
    return jobs or usable_cores()


def check_free(transaction: Transaction, inputs: Sequence[Shard], path: str) -> None:
    """Refuse `path` as the transaction would, but for commands that have no -i to offer."""
    if not is_stream(path) and resolve(path) in (resolve(shard.path) for shard in inputs):
        raise Error("the output would replace an input", hint="Write to another name or folder.", path=path)
    transaction.check_free(path)


class ShardedOutput:
    """Stages chunks, in order and with one file open at a time. The `with` block adds them to `transaction`.

    Even shards need the number of records. Unless `expect` gives it, the records wait in a temporary file.
    """

    def __init__(self, transaction: Transaction, inputs: Sequence[Shard], target: Target, threads: int) -> None:
        self._transaction, self._target, self._threads = transaction, target, threads
        self._shards, self._size = target.sharding
        self._total: int | None = None
        self._counts: list[int] = []
        self._written: list[tuple[Staged, int]] = []  # with its size
        self._stack, self._open_file = ExitStack(), ExitStack()
        self._spool: Spool | None = None
        self.files: dict[str, int] = {}
        self.warnings: list[str] = []
        self.replaced = self._make_room(inputs)
        paths = [] if self._size else map(self._path, range(self._shards or 1))
        self._newcomers = Newcomers(dict.fromkeys([*paths, *(file.path for file in self.replaced)]))
        if not is_stream(target.path):  # Numbered sets of this name are all replaced, so any total will do.
            refuse_older_sets([target.shard_path(0, 1) if any(target.sharding) else target.path], inputs, self.replaced)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.enter_context(self._open_file)
        if failure[0]:
            self._stack.__exit__(*failure)
        else:
            with self._stack:
                self._finish()

    @property
    def needs_total(self) -> bool:
        return self._total is None and (self._shards or 1) > 1

    @property
    def records(self) -> int:
        return sum(self._counts)

    @property
    def size(self) -> int:
        """That of all `files`, before compression."""
        return sum(size for _, size in self._written)

    def expect(self, total: int) -> None:
        self._total = total

    def write(self, chunk: Chunk) -> None:
        if self.needs_total:
            self._spool = self._spool or Spool(self._stack)
            self._spool.write(chunk)
            return
        self._newcomers.add(chunk.frames(0, chunk.records))
        start = 0
        while start < chunk.records:
            stop = self._fitting(chunk, start) if self._counts else start
            if stop == start:
                self._next_file()
                continue
            self._sink.write(chunk.frames(start, stop))
            self._counts[-1] += stop - start
            start = stop

    def _make_room(self, inputs: Sequence[Shard]) -> list[Shard]:
        """Refuse what is in the way. Returns the files of the same name, which the new ones are to replace."""
        target = self._target
        if not any(target.sharding):
            check_free(self._transaction, inputs, target.path)
            return [] if is_stream(target.path) else list(filter(None, [find_file(target.path)]))
        shards = [file for file in list_folder(parent(target.stem)) if target.names_shard(file.name)]
        for shard in shards:
            check_free(self._transaction, inputs, shard.path)
        return shards

    def _fitting(self, chunk: Chunk, start: int) -> int:
        """Where the records from `start` stop fitting the open file."""
        if self._size:
            stop = bisect_right(chunk.offsets, chunk.offsets[start] + self._size - self._sink.size) - 1
            return max(stop, start if self._counts[-1] else start + 1)
        if len(self._counts) == (self._shards or 1):
            return chunk.records
        each, extra = divmod(self._total or 0, self._shards or 1)
        return min(chunk.records, start + each + (len(self._counts) <= extra) - self._counts[-1])

    def _next_file(self) -> None:
        self._close_file()
        self._sink: Sink = self._open_file.enter_context(Sink(self._next_slot(), self._target.format, self._threads))
        self._counts.append(0)

    def _next_slot(self) -> Slot:
        if not self._size:
            return self._transaction.create(self._path(len(self._counts)))
        if len(self._counts) == MAX_SHARDS:
            raise Error(f"there would be more than {MAX_SHARDS:,} shards", hint="Give a larger --size.")
        return self._transaction.provisional(self._target.path)

    def _close_file(self) -> None:
        self._open_file.close()
        if self._counts:
            self._written.append((self._sink.staged, self._sink.size))

    def _path(self, number: int) -> str:
        target = self._target
        return target.shard_path(number, self._shards or len(self._counts)) if any(target.sharding) else target.path

    def _finish(self) -> None:
        if self._spool:
            self.expect(self._spool.records)
            for chunk in self._spool.reader().chunks():
                self.write(chunk)
        while len(self._counts) < (self._shards or 1):
            self._next_file()
        self._close_file()
        self.files = {self._path(number): count for number, count in enumerate(self._counts)}
        for path, (staged, _) in zip(self.files, self._written, strict=True):
            self._transaction.add_as(staged, path) if self._size else self._transaction.add(staged)
        if self.replaced or self._newcomers.listed:
            self._clear_away()
        if self.records and (empty := self._counts.count(0)):
            self.warnings.append(f"no record is left for {empty:,} of the shards of {self._target.path}")

    def _clear_away(self) -> None:
        """Remove old shards that no new one replaces, and the sidecars that describe old content."""
        self._newcomers.check(self._transaction)
        new = set(map(resolve, self.files))
        old = list({real: file for file in self.replaced if (real := resolve(file.path)) not in new}.values())
        for file in old:
            self._transaction.remove(file)
        if old:
            self.warnings.append(f"removed {plural(len(old), 'old shard')}, starting with {old[0].path}")
        contents = zip(self.files.items(), self._written, strict=True)
        is_plain = self._target.format.compression == "none"
        plain = {path: ShardSize(records, size) for (path, records), (_, size) in contents if is_plain}
        paths = dict.fromkeys([*(file.path for file in self.replaced), *self._newcomers.listed])
        self.warnings += retire_sidecars(paths, self._transaction, plain)
