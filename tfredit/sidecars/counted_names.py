"""Record counts in the names of shards, as in Kaggle's `train00-2071.tfrec`. Pipelines add them up for an epoch."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from tfredit.errors import DamageError, Error
from tfredit.records.frames.reader import ShardReader
from tfredit.sidecars.beside import Neighbours, cannot_follow
from tfredit.sidecars.indexes import IndexSlot
from tfredit.sidecars.replaced import retire_sidecars
from tfredit.storage.commit.slots import Slot, Staged
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.files import find_file, resolve
from tfredit.storage.paths import basename, is_remote, join, parent
from tfredit.storage.store import Shard

_ENDING = r"\.tfrec(?:\.gz)?"
_COUNTED = rf"(?s)(.*[-_](?<!-of-))([0-9]+)({_ENDING})"


class _Name(NamedTuple):
    stem: str
    number: str
    ending: str

    @classmethod
    def parse(cls, path: str) -> _Name | None:
        match = re.fullmatch(_COUNTED, path)
        return cls(*match.groups()) if match else None

    def with_count(self, count: int) -> str:
        return f"{self.stem}{count:0{len(self.number) if self.number.startswith('0') else 1}}{self.ending}"


class _Output(NamedTuple):
    source: Shard
    name: _Name
    records: int
    files: Sequence[Staged]

    @property
    def path(self) -> str:
        return "".join(self.name)

    @property
    def new_path(self) -> str:
        return self.name.with_count(self.records)


class CountedNames:
    """Adds the files that are written for `shards` to the transaction, under names with their new counts.

    The numbers are counts only if every .tfrec shard has as many records as its name says. So `hold` each slot,
    `add` what was written for each shard, and `finish` before the commit.
    """

    def __init__(self, shards: Sequence[Shard], transaction: Transaction, dry_run: bool = False) -> None:
        self._transaction, self._dry_run = transaction, dry_run
        names = {shard: _Name.parse(shard.path) for shard in shards if re.search(f"{_ENDING}$", shard.path)}
        self._names = {shard: name for shard, name in names.items() if name} if all(names.values()) else {}
        self._slots: dict[str, Slot] = {}
        self._outputs: list[_Output] = []
        self._given_names: set[str] = set()
        self._neighbours = Neighbours(shard.path for shard in self._names)
        self.stages_on_disk = False
        self.renamed: dict[str, str] = {}

    def expect_new_counts(self, targets: Iterable[str]) -> None:
        """An upload is bound to its name, so it waits on disk. One shard is read first, to see if that is needed."""
        if self._names and any(map(is_remote, targets)):
            smallest = min(self._names, key=lambda shard: shard.size or 0)
            self.stages_on_disk = _count(smallest) in (None, int(self._names[smallest].number))

    def hold(self, slot: Slot) -> Slot:
        """The slot to write to in place of `slot`."""
        self._slots[slot.path] = slot
        return self._transaction.provisional(slot.path) if self.stages_on_disk and is_remote(slot.path) else slot

    def hold_indexes(self, indexes: Sequence[IndexSlot]) -> tuple[IndexSlot, ...]:
        """One that is right already is written all the same, if its name may change."""
        return tuple(IndexSlot(self.hold(index.slot), None) if self._names else index for index in indexes)

    def note_input(self, shard: Shard, records: int, is_damaged: bool = False) -> None:
        stated = int(self._names[shard].number) if shard in self._names else records
        if stated < records or (stated > records and not is_damaged):
            self._names = {}

    def add(self, source: Shard, path: str, records: int, files: Sequence[Staged], is_given: bool = False) -> None:
        """`files` are the shard at `path` and its indexes. A name that `is_given` by the user is never changed."""
        name = _Name.parse(path)
        if name and source in self._names and name.number == self._names[source].number:
            is_waiting = records != int(name.number)
            self._outputs.append(_Output(source, name, records, files if is_waiting else ()))
            self._given_names.update([path] if is_given else ())
            if is_waiting:
                return
        self._deliver(files)

    def finish(self) -> list[str]:
        """Returns notes on what is renamed."""
        stale = [output for output in self._outputs if output.new_path != output.path]
        if not self._names or (stale and not all(map(_is_counted, self._namesakes()))):
            self._deliver([file for output in self._outputs for file in output.files])
            return []
        self._refuse_older_counts()
        if not stale:
            return []
        for output in stale:
            self._check_new_name(output)
        self._check_order()
        self.renamed = {output.path: output.new_path for output in stale}
        if not self._dry_run:
            for output in stale:
                self._rename(output)
        others = f", and so for {len(stale) - 1:,} more" if len(stale) > 1 else ""
        note = f"{stale[0].path} becomes {basename(stale[0].new_path)}, after its new count{others}."
        return [note, *(() if self._dry_run else retire_sidecars(self.renamed.values(), self._transaction))]

    def _deliver(self, files: Iterable[Staged]) -> None:
        for staged in files:
            if self.stages_on_disk and is_remote(staged.path):
                self._transaction.add_to(staged, self._slots[staged.path])
            else:
                self._transaction.add(staged)

    def _rename(self, output: _Output) -> None:
        old, new = (basename(path).removesuffix(output.name.ending) for path in (output.path, output.new_path))
        for staged in output.files:
            slot = self._slots[staged.path]
            assert slot.change
            if is_remote(staged.path) and not self.stages_on_disk:
                raise cannot_follow(
                    "the count in this name would be wrong", output.path, "Choose another name, or a folder"
                )
            path = join(parent(staged.path), new + basename(staged.path).removeprefix(old))
            like = find_file(staged.path) if output.path == output.source.path else None
            self._transaction.add_to(staged, self._transaction.create(path, like=like))
            if slot.change.old:
                self._transaction.add(Staged(slot.path, slot.change))  # A slot with no content is a removal.

    def _check_new_name(self, output: _Output) -> None:
        path, new_path = output.path, output.new_path
        if path in self._given_names:
            raise Error(
                f"the name states {output.name.number} records, but the file would hold {output.records:,}",
                hint=f"Name it {new_path}, or name a folder.",
                path=path,
            )
        if len(self._neighbours.spellings(path)) > 1:
            raise cannot_follow("the count in this name has to change, but it is a link", path, "Write a copy with -o")
        if self._transaction.is_reserved(new_path) or (path == output.source.path and find_file(new_path)):
            raise _taken(output)
        self._transaction.check_free(new_path)

    def _check_order(self) -> None:
        """Patches and `index()` go by the order of the names."""
        for first, second in pairwise(sorted(self._outputs, key=lambda output: output.path)):
            if first.new_path >= second.new_path:
                raise _taken(first if first.new_path != first.path else second)

    def _namesakes(self) -> list[Shard]:
        """Other shards whose names differ from an input's only in the number, which may then be a shard's number."""
        stems, inputs = {name.stem for name in self._names.values()}, {shard.path for shard in self._names}
        return [file for file, name in self._numbered_beside(inputs) if name.stem in stems and file.path not in inputs]

    def _refuse_older_counts(self) -> None:
        """An earlier output of the same shard would be read together with the new one."""
        copies = [output for output in self._outputs if output.path not in (output.source.path, *self._given_names)]
        if not copies:
            return
        uses = Counter(name.stem for _, name in self._numbered_beside(shard.path for shard in self._names))
        stems = {output.name.stem for output in copies if uses[self._names[output.source].stem] == 1}
        written = {resolve(path) for output in copies for path in (output.path, output.new_path)}
        for file, name in self._numbered_beside(output.path for output in copies):
            if name.stem in stems and resolve(file.path) not in written:
                raise Error(
                    "this is an older output of the same shard, and would be read together with the new one",
                    hint="Remove the older shards first, or write to another folder.",
                    path=file.path,
                )

    def _numbered_beside(self, paths: Iterable[str]) -> list[tuple[Shard, _Name]]:
        starts = dict.fromkeys(path.removesuffix(basename(path)) for path in paths)
        files = (
            file._replace(path=start + file.name)
            for start in starts
            for file in self._neighbours.files_in(start or ".")
        )
        return [(file, name) for file in files if (name := _Name.parse(file.path))]


def stated_count(path: str) -> int | None:
    """The number that ends the name of a .tfrec shard, which may or may not be its count."""
    name = _Name.parse(path)
    return int(name.number) if name else None


def _taken(output: _Output) -> Error:
    reason = f"with its new count this would be {basename(output.new_path)}, which takes another shard's name or place"
    return cannot_follow(reason, output.path, "Give the shards names that differ before their counts")


def _is_counted(shard: Shard) -> bool:
    return _count(shard) == stated_count(shard.path)


def _count(shard: Shard) -> int | None:
    try:
        return sum(chunk.records for chunk in ShardReader(shard).chunks())
    except DamageError:
        return None
