"""Writing the records of several shards to one file."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing

from tfredit.errors import Error, os_errors
from tfredit.records.frames.reader import ShardReader
from tfredit.records.frames.sink import Format, Sink
from tfredit.sidecars.beside import Neighbours
from tfredit.storage.commit.transaction import Slot, Staged, Transaction
from tfredit.storage.files import is_remote, parent, require_file, store_for
from tfredit.storage.store import Shard


def refuse_clashing_maps(shards: Sequence[Shard]) -> None:
    """In one file, the records of different folders would have one label map."""
    folders = dict.fromkeys(parent(shard.path) for shard in shards if shard.version)
    neighbours, firsts = Neighbours(()), dict[int | str, tuple[str, int | str]]()
    for folder in folders if len(folders) > 1 else ():
        for label_map in neighbours.label_maps(folder):
            for key, value in [*label_map.names.items(), *label_map.classes.items()]:
                other, theirs = firsts.setdefault(key, (folder, value))
                if theirs != value and other != folder:
                    raise Error(
                        f"the label maps disagree: class {key!r} is {value!r} here, and {theirs!r} in {other}",
                        hint="Merge the sets first, with `tfredit reshard --merge-classes`.",
                        path=folder,
                    )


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
