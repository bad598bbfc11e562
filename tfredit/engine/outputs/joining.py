"""Writing the records of several shards to one file."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from contextlib import closing

from tfredit.errors import Error, os_errors
from tfredit.records.frames.reader import ShardReader
from tfredit.records.frames.sink import Format, Sink
from tfredit.sidecars.beside import Neighbours
from tfredit.storage.commit.transaction import Slot, Staged, Transaction
from tfredit.storage.files import is_remote, require_file, store_for


def refuse_clashing_classes(readers: Sequence[ShardReader]) -> None:
    """In one file, an id must mean one class. Where that is in doubt, this takes a pass of its own."""
    from tfredit.sidecars.class_ids import ClassIds, may_clash

    files = [reader for reader in readers if reader.shard.size is not None]  # A pipe can be read only once.
    if may_clash(files):
        shards = [reader.shard for reader in files]
        ids = ClassIds(shards, Neighbours(shard.path for shard in shards))
        for shard in shards:
            with closing(ShardReader(shard).chunks()) as chunks:
                deque(ids.watch(chunks), maxlen=0)
        ids.refuse_clash()


class JoinedFile:
    """Each task stages its records in `part`. `append` those in order, and `finish` before the commit."""

    part_format = Format("none")  # Streams of zlib cannot be joined.

    def __init__(self, slot: Slot, format: Format, transaction: Transaction, on_cluster: bool) -> None:
        if on_cluster and is_remote(slot.path):
            hint = "Name a folder, or leave out --cluster."
            raise Error("a cluster cannot join shards into one file", hint=hint, path=slot.path)
        self._slot, self._format, self._transaction = slot, format, transaction
        self.part = transaction.provisional(slot.path)
        self._paths: list[str] = []

    def append(self, part: Staged) -> None:
        assert part.change
        self._paths.append(part.change.inside(part.change.staged))

    def finish(self) -> None:
        with Sink(self._slot, self._format) as sink:
            for path in self._paths:
                with closing(ShardReader(require_file(path)).chunks()) as chunks:
                    for chunk in chunks:
                        sink.write(chunk.frames(0, chunk.records))
                with os_errors("remove", path):
                    store_for(path).delete(path)
        self._transaction.add(sink.staged)
