"""Writing the records of several shards to one file."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from functools import partial

from tfredit.engine.plan import Plan
from tfredit.errors import Error, os_errors
from tfredit.ops.boxes.operation import BoxOperation
from tfredit.ops.interfaces import RemovesNames
from tfredit.ops.operation import Operation
from tfredit.records.frames.reader import ShardReader
from tfredit.records.frames.sink import Format, Sink
from tfredit.storage.commit.slots import Slot, Staged
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import DatasetFiles
from tfredit.storage.files import require_file, store_for
from tfredit.storage.outputs import joins_shards
from tfredit.storage.paths import is_remote


def check_join(dataset: DatasetFiles, output: str | None, plan: Plan) -> None:
    """Refuse to write shards to one file or stream if the bound `plan` leaves them at odds."""
    if output is None or not joins_shards(dataset, output):
        return
    from tfredit.sidecars.joins import refuse_clashing_classes, refuse_mixed_splits

    refuse_mixed_splits(dataset, output)
    for_all = [] if plan.where else plan.operations
    has_map = any(isinstance(each, BoxOperation) and each.classes for each in for_all)
    refuse_clashing_classes(dataset.shards, partial(_stays, for_all), by_text=has_map)


def _stays(operations: Sequence[Operation], name: str) -> bool:
    names = {name}
    for operation in operations:
        names = operation.names_after(names) if isinstance(operation, RemovesNames) else names
    return bool(names)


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
