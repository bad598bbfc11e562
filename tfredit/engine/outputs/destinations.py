"""Where the records of an edit go: one task for each file that is written, with its outputs reserved."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tfredit.engine.report import Report
from tfredit.engine.rewrite import Task
from tfredit.errors import Error, plural
from tfredit.records.frames.reader import ShardReader
from tfredit.records.frames.sink import Format
from tfredit.sidecars.companions import Placement
from tfredit.sidecars.follow import Bystander, Follower
from tfredit.sidecars.replaced import retire_sidecars
from tfredit.storage.commit.slots import Slot
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import DatasetFiles
from tfredit.storage.discovery.mixing import refuse_older_sets, refuse_within_input
from tfredit.storage.discovery.naming import stem_and_total
from tfredit.storage.outputs import is_standard_output, is_stream, joins_shards, output_is_folder, output_paths
from tfredit.storage.paths import basename


class Destination(NamedTuple):
    output: str | None
    in_place: bool
    dry_run: bool
    rejects: str | None
    format: Format
    patch: str | None = None

    def validate(self) -> None:
        if self.output is not None and self.in_place:
            raise Error("-o and -i cannot go together", hint="Keep -o OUT for a new file, or -i to replace the input.")
        if is_standard_output(self.patch) and not self.dry_run and is_standard_output(self.output, self.rejects):
            raise Error("the patch and the records cannot share standard output", hint="Give --save-patch a file.")
        if self.output is None and not self.in_place and not self.dry_run:
            raise Error(
                "the edit has nowhere to go",
                hint="Add -o OUT for a new file, -i to replace the input, or --dry-run to see what would change.",
            )

    @property
    def is_stream(self) -> bool:
        return self.output is not None and is_stream(self.output)

    def outcome(self, report: Report) -> str:
        if self.dry_run:
            return f"Dry run: {'nothing' if self.patch is None else 'only the patch'} was written."
        if self.in_place:
            return f"Replaced {plural(report.files_changed, 'file')}." if report.files_changed else "No file changed."
        return (
            f"Wrote {plural(report.written, 'record')} to {'standard output' if self.output == '-' else self.output}."
        )

    def tasks(self, dataset: DatasetFiles, readers: Sequence[ShardReader], transaction: Transaction) -> list[Task]:
        is_joined = joins_shards(dataset, self.output)
        groups = [readers] if is_joined else [[reader] for reader in readers]
        if is_joined and self.rejects is not None and output_is_folder(dataset, self.rejects):
            hint = "Give --rejects a name such as rejects.tfrecord."
            raise Error("the records go to one file, so their rejects must too", hint=hint, path=self.rejects)
        if self.rejects is not None and is_stream(self.rejects) and (self.is_stream or len(groups) > 1):
            raise Error("the rejects need a place of their own", hint="Give --rejects a file or a folder.")
        formats, rejects_formats = (self._formats(path, dataset) for path in (self.output, self.rejects))
        outputs = self._reserve(self.output, dataset, transaction)
        if self.in_place and not self.dry_run:
            outputs = [transaction.replace(shard) for shard in dataset.shards]
        rejects = self._reserve(self.rejects, dataset, transaction)  # Last, since the first folder holds the journal.
        return [
            Task(group, outputs[at], rejects[at], self.in_place, formats[at], rejects_formats[at], first_shard=at)
            for at, group in enumerate(groups)
        ]

    def follower(self, dataset: DatasetFiles, transaction: Transaction, sidecars: bool, allow_empty: bool) -> Follower:
        if self.is_stream:
            return Bystander(dataset, Placement([], None), transaction, self.dry_run)
        placement = Placement(None, None)
        if self.output is not None:
            folder = self.output if output_is_folder(dataset, self.output) else None
            if joins_shards(dataset, self.output):
                # One shard stands for all. A namesake of the output comes first, so that it keeps its index.
                stem = basename(self.output).partition(".")[0] + "."
                first = min(dataset.shards, key=lambda shard: not shard.name.startswith(stem))
                dataset = DatasetFiles((first,), is_set=False)
            placement = Placement(self.paths(self.output, dataset), folder)
        return (Follower if sidecars else Bystander)(dataset, placement, transaction, self.dry_run, allow_empty)

    def retire_beside_rejects(self, slots: Sequence[Slot], transaction: Transaction) -> list[str]:
        replaced = [slot.path for slot in slots if slot.change and slot.change.old]
        return retire_sidecars(replaced, transaction)

    def paths(self, path: str, dataset: DatasetFiles) -> list[str]:
        return output_paths(dataset, path, self.format.compression)

    def _formats(self, path: str | None, dataset: DatasetFiles) -> list[Format]:
        if path is not None:
            targets = zip(self.paths(path, dataset), dataset.shards, strict=False)
            return [self.format.for_output(target, shard.path) for target, shard in targets]
        if self.in_place and self.format.compression:
            return [self.format.for_output(shard.path, shard.path) for shard in dataset.shards]
        return [self.format] * len(dataset.shards)

    def _reserve(self, path: str | None, dataset: DatasetFiles, transaction: Transaction) -> Sequence[Slot | None]:
        targets = [] if path is None else list(dict.fromkeys(self.paths(path, dataset)))
        if path and (output_is_folder(dataset, path) or stem_and_total(path)[1]):  # One file is not worth a listing.
            refuse_older_sets(targets, dataset.shards)
        refuse_within_input(targets, dataset)
        if self.dry_run:
            transaction.check_all_free(targets)
        if self.dry_run or not targets:
            return [None] * len(dataset.shards)
        slots = transaction.create_all(targets)
        return slots * len(dataset.shards) if len(slots) == 1 else slots
