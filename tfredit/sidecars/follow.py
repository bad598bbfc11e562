"""Keeping the files beside the shards true through an edit, in the same commit."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from tfredit.changes.schema import ShardChanges
from tfredit.errors import Error
from tfredit.sidecars.beside import TFDS_INFO, Neighbours, ShardSize, Updates
from tfredit.sidecars.companions import Companions, Placement
from tfredit.sidecars.indexes import IndexSlot
from tfredit.sidecars.mixers import RecordCounts, check_mixers, find_mixers
from tfredit.sidecars.tfds.catalogue import Catalogue, Member, new_home
from tfredit.sidecars.tfds.survey.findings import Survey
from tfredit.sidecars.watch import Intent, Revision, Watch
from tfredit.storage.commit.slots import Staged
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import DatasetFiles
from tfredit.storage.files import read_bytes, resolve
from tfredit.storage.paths import basename, join, parent
from tfredit.storage.store import Shard

if TYPE_CHECKING:
    from tfredit.patches.sidecars import SidecarChange
    from tfredit.sidecars.carried import Carrier, Files
    from tfredit.sidecars.tfds.edit.dataset import TfdsEdit
    from tfredit.sidecars.tfds.features import Features
    from tfredit.sidecars.tfds.folder import TfdsFolder
    from tfredit.sidecars.tfds.info import DatasetInfo

_TFDS_FILE = r"dataset_info\.json|features\.json|.*\.labels\.txt"


class _Shard(NamedTuple):
    places: list[str]  # the names of the file that is written
    indexes: dict[str, Shard | None]  # those to write, and what is there now
    source: Member | None  # the TFDS dataset whose metadata follows
    overwritten: Member | None  # another, which lists the file that is written


class Follower:
    """Ask for the `watches`, `take` the changes of each shard in order, and `finish` before the commit."""

    def __init__(
        self,
        dataset: DatasetFiles,
        placement: Placement,
        transaction: Transaction,
        dry_run: bool,
        allow_empty: bool = False,
    ) -> None:
        self._dataset, self._placement, self._allow_empty = dataset, placement, allow_empty
        sources = [shard.path for shard in dataset.shards if shard.version]
        self._neighbours = Neighbours([*sources, *(placement.targets or ())])
        self._catalogue = Catalogue(self._neighbours)
        self._transaction, self._dry_run = transaction, dry_run
        self._updates = Updates(transaction, self._neighbours, dry_run)
        self._companions = Companions(dataset, placement, self._neighbours, self._updates)
        self._shards: list[_Shard] = []
        self._edits: dict[DatasetInfo, TfdsEdit] = {}
        self._homes: dict[DatasetInfo, str] = {}  # where each dataset's metadata goes, if not in place
        self._overwritten: dict[DatasetInfo, dict[str, ShardSize]] = {}
        self._warnings: dict[str, None] = {}
        self._counts: list[RecordCounts] = []
        self._has_changed = False
        self._given: Mapping[DatasetInfo, Files] = {}
        self.mapped_ids = Survey()  # what became of those that a label map describes

    @property
    def has_metadata(self) -> bool:
        """Whether there may be `changes` besides those of extra files. It is known after `watches`."""
        return bool(self._edits or self._companions.label_maps_written)

    @property
    def has_label_maps(self) -> bool:
        return bool(self._companions.label_maps)

    def prescribe(self, changes: Sequence[SidecarChange], is_whole: bool) -> None:
        """Make the changes that a patch carries, before all else. The edit `is_whole` if it is just that patch."""
        carrier = self._carrier()
        carrier.prescribe(changes, is_whole)
        self._given = carrier.tfds
        self._companions.label_maps_written = carrier.put_label_maps(self._updates, *self._placement)
        self._companions.left_out.update(carrier.replaced)
        self._warnings |= carrier.warnings

    def changes(self, extra_files: Files) -> list[SidecarChange]:
        """What a patch of the edit must carry, once it is finished. `extra_files` are written by its operations."""
        carrier, (targets, folder) = self._carrier(), self._placement
        changes = list(carrier.tfds_changes({info: edit.files for info, edit in self._edits.items()}))
        if targets is None or folder is not None:
            paths = targets or [shard.path for shard in self._dataset.shards]
            changes += carrier.label_map_changes({**self._companions.label_maps_written, **extra_files}, paths)
        return changes

    def watches(self, compressions: Sequence[str | None], intent: Intent) -> list[Watch]:
        """One for each shard. A compression is None where the shard's own stays."""
        if self._placement.targets is None:
            self._shards = list(map(self._in_place, self._dataset.shards))
        else:
            self._shards = self._elsewhere(self._placement.targets)
        members: dict[DatasetInfo, dict[str, str]] = {}
        for shard, each in zip(self._dataset.shards, self._shards, strict=True):
            if each.source:
                members.setdefault(each.source.info, {})[each.source.split.name] = shard.path
        for info, files in members.items():
            from tfredit.sidecars.tfds.edit.dataset import TfdsEdit

            edit = self._edits[info] = TfdsEdit(info, self._allow_empty, self._given.get(info, {}))
            edit.expect(intent, list(files.values()))
            self._companions.left_out.update(join(info.folder, name) for name in edit.own_files())
        watches = [self._watch(shard, each or "none") for shard, each in zip(self._shards, compressions, strict=True)]
        mapped = intent.mapped if intent.mapped and intent.class_names != "keep" and self.has_label_maps else ()
        follows = intent.class_names == "follow"
        return [each._replace(renumbered=(*each.renumbered, *mapped), names_follow=follows) for each in watches]

    def take(
        self, changes: ShardChanges, counts: RecordCounts, indexes: Sequence[Staged], survey: Survey | None
    ) -> None:
        shard = self._shards[len(self._counts)]
        self._counts.append(counts)
        if changes.has_changed or self._placement.targets is not None:
            _check_plain(shard, changes.compression)
            for path in [*shard.places, *(staged.path for staged in indexes)]:
                self._updates.remove_checksum(path)
        if shard.source:
            self._edits[shard.source.info].take(shard.source.name, changes, survey)
        self.mapped_ids.ids.update(survey.ids if survey else ())
        if survey and (features := self._features_at(shard)):
            features.check(survey)
        if shard.overwritten:
            info, name = shard.overwritten
            self._overwritten.setdefault(info, {})[name] = ShardSize(changes.records, changes.size)

    def revise_label_maps(self, revision: Revision, is_saved: bool) -> None:
        """If a new map `is_saved` anyway, the old one stays in place: the next split starts from it."""
        self._companions.revise_label_maps(revision, in_place_too=not is_saved)

    def finish(self) -> list[str]:
        """Stage the sidecars, or refuse the edit. Returns warnings."""
        self._follow_mixers()
        warnings = list(self._warnings)
        for path, name in self._catalogue.strays.items():
            warnings.append(f"{path} does not list {name}, so it does not follow what happens to that file.")
        copied = {file.path for file in self._dataset.companions}
        for info, edit in self._edits.items():
            if info in self._homes:
                warnings += edit.write_to(self._output_for(edit), is_whole=info.path in copied)
            else:
                warnings += edit.update_in_place(self._updates)
        for info, shards in self._overwritten.items():
            info.put_counts(shards, self._updates)
        self._companions.fill_folder()
        return warnings

    def _output_for(self, edit: TfdsEdit) -> TfdsFolder:
        from tfredit.sidecars.tfds.folder import TfdsFolder

        name, splits = edit.info.document.content["name"], [split.name for split in edit.splits]
        return TfdsFolder(self._homes[edit.info], name, splits, (), self._transaction, self._dry_run)

    def _carrier(self) -> Carrier:
        from tfredit.sidecars.carried import Carrier

        return Carrier(self._dataset.shards, self._neighbours, self._catalogue)

    def _follow_mixers(self) -> None:
        """Those beside the files that are written, and those that go with the input to a folder."""
        shards, targets, folder = self._dataset.shards, *self._placement
        if any(counts.has_shifted for counts in self._counts):
            check_mixers(zip((shard.places for shard in self._shards), self._counts, strict=True), self._neighbours)
        if folder is None or targets is None:
            return
        sources = [[shard.path] if shard.version else [] for shard in shards]
        whole = check_mixers(zip(sources, self._counts, strict=True), self._neighbours)
        copied = {file.path for file in self._dataset.companions}
        for file, number in whole.items():
            if file.path not in copied:
                self._updates.put(_moved(file, shards[number], targets[number]), read_bytes(file), may_replace=False)

    def _in_place(self, shard: Shard) -> _Shard:
        places = self._neighbours.spellings(shard.path) if shard.version else []
        member = self._catalogue.member_through_link(shard.path) if places else None
        return _Shard(places, self._indexes_at(places), member, None)

    def _elsewhere(self, targets: Sequence[str]) -> list[_Shard]:
        has_folder = self._placement.folder is not None
        sources = [self._catalogue.member(each.path) if has_folder else None for each in self._dataset.shards]
        self._find_homes(sources, targets)
        shards = []
        for shard, target, source in zip(self._dataset.shards, targets, sources, strict=True):
            places = self._neighbours.spellings(target)
            own = self._neighbours.indexes(shard.path) if shard.version else []
            indexes: dict[str, Shard | None] = {_moved(file, shard, target): None for file in own}
            # The input's own index stays, even if a.idx could be that of the output a.record too.
            kept = {resolve(file.path) for file in own}
            found = {path: file for path, file in self._indexes_at(places).items() if resolve(path) not in kept}
            self._companions.left_out.update(
                file.path for file in [*own, self._neighbours.checksum(shard.path)] if file
            )
            source = source if source and source.info in self._homes else None
            overwritten = None if source else self._catalogue.member_through_link(target)
            shards.append(_Shard(places, (indexes if has_folder else {}) | found, source, overwritten))
        return shards

    def _find_homes(self, sources: Sequence[Member | None], targets: Sequence[str]) -> None:
        """The metadata of a dataset follows if the output holds whole splits, under the names that it lists."""
        placed: dict[DatasetInfo, dict[str, str]] = {}
        for source, target in zip(sources, targets, strict=True):
            if source:
                placed.setdefault(source.info, {})[source.name] = target
        for info, paths in placed.items():
            is_whole = all(name in paths for split in info.splits_with(paths) for name in split.shards)
            if is_whole and (home := new_home(paths)) is not None:
                self._homes[info] = home
            else:
                self._companions.left_out.add(info.path)
                self._warnings[info.partly_copied] = None

    def _indexes_at(self, places: Sequence[str]) -> dict[str, Shard | None]:
        files = {resolve(file.path): file for place in places for file in self._neighbours.indexes(place)}
        return {file.path: file for file in files.values()}

    def _watch(self, shard: _Shard, compression: str) -> Watch:
        _check_plain(shard, compression)
        slots = [(self._updates.reserve(path, existing), existing) for path, existing in shard.indexes.items()]
        indexes = tuple(IndexSlot(slot, existing) for slot, existing in slots if slot)
        if features := self._features_at(shard):
            return Watch(indexes, features.descriptions(), is_foreign=True)
        edit = shard.source and self._edits[shard.source.info]
        return Watch(indexes, edit.descriptions, edit.packed, edit.new, edit.renumbered) if edit else Watch(indexes)

    def _features_at(self, shard: _Shard) -> Features | None:
        """Those of the dataset whose shard is overwritten."""
        if not shard.overwritten:
            return None
        from tfredit.sidecars.tfds.features import Features

        return Features.of(shard.overwritten.info)


class Bystander(Follower):
    """Leaves the sidecars alone, and keeps them out of a new folder."""

    def prescribe(self, changes: Sequence[SidecarChange], is_whole: bool) -> None:
        self._warnings[f"The patch also changes {changes[0].name}, which is not written."] = None

    def changes(self, extra_files: Files) -> list[SidecarChange]:
        return []

    def revise_label_maps(self, revision: Revision, is_saved: bool) -> None:
        self._companions.revise_label_maps(revision, in_place_too=False, is_strict=False)

    def watches(self, compressions: Sequence[str | None], intent: Intent) -> list[Watch]:
        return [Watch()] * len(self._dataset.shards)

    def take(
        self, changes: ShardChanges, counts: RecordCounts, indexes: Sequence[Staged], survey: Survey | None
    ) -> None:
        self._has_changed |= changes.has_changed

    def finish(self) -> list[str]:
        paths, targets = [shard.path for shard in self._dataset.shards if shard.version], self._placement.targets
        if self._placement.folder is not None:
            others = [file.path for file in self._dataset.companions]
            homes = {parent(path) for path in others if basename(path) == TFDS_INFO}
            self._companions.left_out.update(
                (file.path for path in paths for file in self._sidecars_of(path)),
                (file.path for file in find_mixers(paths)),
                (path for path in others if parent(path) in homes and re.fullmatch(_TFDS_FILE, basename(path))),
            )
            self._companions.fill_folder()
        for path in (paths if self._has_changed else ()) if targets is None else targets:
            for file in [*self._neighbours.find_all(parent(path), [TFDS_INFO]), *self._sidecars_of(path)]:
                return [f"Sidecars such as {file.path} stay as they are, and may no longer be true."]
        return list(self._warnings)

    def _sidecars_of(self, path: str) -> list[Shard]:
        return [*self._neighbours.indexes(path), *filter(None, [self._neighbours.checksum(path)])]


def _moved(sidecar: Shard, shard: Shard, target: str) -> str:
    """Where a file beside `shard`, or in a folder there, goes when the shard goes to `target`."""
    return join(parent(target), sidecar.path.removeprefix(join(parent(shard.path), "")))


def _check_plain(shard: _Shard, compression: str) -> None:
    if compression == "none":
        return
    if member := shard.source or shard.overwritten:
        raise Error(f"TFDS cannot read {compression} shards", hint="Use --compression none.", path=member.info.path)
    for path in shard.indexes:
        raise Error(
            f"an index cannot point into a {compression} file",
            hint="Use --compression none, or remove the index.",
            path=path,
        )
