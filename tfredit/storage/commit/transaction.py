"""Changing any number of files together, or not at all."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext, suppress
from functools import cached_property
from itertools import filterfalse
from typing import Self

from tfredit.errors import Error, os_errors
from tfredit.kernel.types import Buffer
from tfredit.storage.commit import workspaces
from tfredit.storage.commit.backups import Backups
from tfredit.storage.commit.cleanup import CUT_SHORT, finishes_in_time, warn_of_leftovers
from tfredit.storage.commit.journal import check_settled
from tfredit.storage.commit.publishing import Commit, check_versions
from tfredit.storage.commit.slots import Slot, Staged
from tfredit.storage.fan_out import map_requests
from tfredit.storage.files import blocks_of, find_file, require_file, resolve, store_for
from tfredit.storage.local.leases import check_no_writer
from tfredit.storage.outputs import check_writable_name, is_stream, names_folder
from tfredit.storage.paths import basename, is_remote, join, new_id, parent
from tfredit.storage.permissions import Permissions, permissions_of
from tfredit.storage.signals import committing, signals_held
from tfredit.storage.store import STANDARD_STREAM, Change, Origin, Shard


class Transaction:
    """Reserve slots, stage content in them, and commit. Leaving the `with` block discards all that is not committed.

    `inputs` are protected from `create`, and must be unchanged at the commit. `force` lets `create` replace a file.
    What `create` makes is as private as the most private input.
    """

    def __init__(self, inputs: Sequence[Shard] = (), force: bool = False) -> None:
        self._inputs = tuple(inputs)
        self._force = force
        self._id = new_id()
        self._workspaces: dict[str, str] = {}  # By folder. The first is the home.
        self._made_folders: set[str] = set()
        self._lock = ExitStack()
        self._reserved: dict[str, Shard] = {}  # By resolved path: each file as it was found.
        self._changes: dict[str, Change] = {}
        self._backups = Backups()
        self._commit = Commit(self._reserved, self._made_folders)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        with signals_held() as signals:
            self._close(signals, is_stopping=kind is KeyboardInterrupt)

    def create(self, path: str, like: Shard | None = None) -> Slot:
        """Reserve a new file. One that is `like` a file in its folder is that file under a new name."""
        slot = self.create_all([path])[0]
        return slot._replace(origin=Origin(like.path, size=like.size or 0)) if like else slot

    def create_all(self, paths: Sequence[str]) -> list[Slot]:
        found = self.check_all_free(paths)
        return [
            self._reserve_output(each) if each else Slot(path, None) for path, each in zip(paths, found, strict=True)
        ]

    def check_all_free(self, paths: Sequence[str]) -> list[Shard | None]:
        """`check_free` for each path, without waiting for a bucket's answers one after another."""
        return map_requests(self.check_free, paths, remote=any(map(is_remote, paths)))

    def is_reserved(self, path: str) -> bool:
        return resolve(path) in self._reserved

    def check_free(self, path: str) -> Shard | None:
        """Refuse `path` as `create` would, but write nothing. Returns what is there now, or None for a stream."""
        if path == STANDARD_STREAM or is_stream(path):
            if os.path.isfile("/dev/stdout" if path == STANDARD_STREAM else path):
                self._refuse_input(path)
            return None
        check_writable_name(path)
        existing = find_file(path)
        if existing:
            self._refuse_input(path)
            if not self._force:
                raise Error("the output already exists", hint="Add --force to replace it.", path=path)
        elif names_folder(path):
            raise Error("the output must be a file, not a folder", hint="Add a file name.", path=path)
        return existing or Shard(path, basename(path), None, None)

    def replace(self, shard: Shard) -> Slot:
        """Reserve an existing file. It stays untouched unless content for it is added."""
        if shard.version is None:
            raise Error("a pipe cannot be edited in place", hint="Name an output with -o.", path=shard.path)
        check_writable_name(shard.path)
        change = self._reserve(shard)
        return Slot(shard.path, change, Origin(change.path, size=shard.size or 0))

    def provisional(self, path: str) -> Slot:
        """A slot for a file whose name is not known yet, in the folder of `path`. Its content goes to `add_as`."""
        if is_remote(path):  # An upload is bound to its name from the start, so the content waits on disk.
            import tempfile

            with os_errors("write", "a temporary folder"):
                folder = workspace = self._lock.enter_context(tempfile.TemporaryDirectory(prefix="tfredit-"))
                self._lock.callback(store_for(workspace).make_workspace(workspace))
        else:
            with os_errors("write", path):
                workspace = self._workspace_in(folder := resolve(parent(path)))
        return Slot(path, Change(join(folder, basename(path)), workspace, None), self._origin)

    def add_as(self, staged: Staged, path: str) -> None:
        """Make the content of a provisional slot the new file `path`."""
        self.add_to(staged, self.create(path))

    def add_to(self, staged: Staged, slot: Slot) -> None:
        """Make content that was staged on disk for another slot that of `slot`."""
        waiting = staged.change
        assert waiting
        if slot.change and slot.change.workspace == waiting.workspace and not slot.change.old:
            self.add(Staged(slot.path, slot.change._replace(staged=waiting.staged, new=waiting.new)))
            return
        # Only staging anew reaches another store, and takes over the attributes of a file that is replaced.
        source = require_file(waiting.inside(waiting.staged))
        self._copy(source, slot, slot.origin.limits)
        with os_errors("write", slot.path):
            store_for(source.path).delete(source.path)

    def copy(self, source: Shard, slot: Slot) -> None:
        self._copy(source, slot, slot.origin.limits | permissions_of([source.path]))

    def add(self, staged: Staged) -> None:
        """Make staged content part of the commit. Of several for one slot, the last counts."""
        if staged.change:
            if basename(staged.change.workspace) != self._id:
                raise Error("this content was staged for another transaction", path=staged.path)
            self._check_no_writer(staged.change)
            self._changes[staged.change.path] = staged.change
            if len(self._changes) == 2 and is_remote(self._home):
                workspaces.check_journal_can_go(self._home)
            if len(self._changes) > 1:  # One file alone needs no backup.
                for change in (next(iter(self._changes.values())), staged.change):
                    self._backups.start(change)

    def write(self, slot: Slot, data: Buffer) -> None:
        with slot.open() as file:
            file.write(data)
        self.add(file.staged)

    def remove(self, shard: Shard) -> None:
        self.add(Staged(shard.path, self.replace(shard).change))

    def commit(self) -> None:
        """Publish all that was added. If this raises, no file has changed, unless the error says otherwise."""
        self._backups.wait()  # This can take hours, so it must be possible to interrupt.
        self._check_inputs()
        with committing() as signals:
            try:
                changes = list(self._changes.values())
                if len(changes) == 1:
                    self._commit.publish_one(changes[0])
                elif changes:
                    self._commit.publish_several(self._backups.finish(changes), self._home)
            finally:
                self._close(signals)

    def _copy(self, source: Shard, slot: Slot, limits: frozenset[Permissions]) -> None:
        slot = slot._replace(origin=Origin(slot.origin.like, limits, source.size or 0))
        with slot.open() as copy:
            for block in blocks_of(source):
                copy.write(block)
        self.add(copy.staged)

    def _refuse_input(self, path: str) -> None:
        if _identity(path, standard_descriptor=1) in self._input_identities:
            raise Error(
                "the output is also an input",
                hint="Name another output. An edit replaces its input with -i.",
                path="standard output" if path == STANDARD_STREAM else path,
            )

    @cached_property
    def _input_identities(self) -> set[object]:
        return {_identity(shard.path, standard_descriptor=0) for shard in self._inputs} - {None}

    @cached_property
    def _origin(self) -> Origin:
        largest = max((shard.size or 0 for shard in self._inputs), default=0)
        return Origin(None, permissions_of(shard.path for shard in self._inputs), largest)

    def _reserve_output(self, shard: Shard) -> Slot:
        change = self._reserve(shard)._replace(is_forced=shard.version is not None)
        return Slot(shard.path, change, self._origin._replace(like=change.path if change.is_forced else None))

    def _reserve(self, shard: Shard) -> Change:
        target = resolve(shard.path)
        if target in self._reserved:
            raise Error("two outputs would go to this one file", hint="Give each its own name.", path=shard.path)
        with os_errors("write", shard.path):
            workspace = self._workspace_in(parent(target))
            for rival in store_for(target).claim(workspace, basename(target)):
                with workspaces.take_over(rival) as (home, ended):
                    if ended is False:
                        raise workspaces.in_use(shard.path)
                    if workspaces.has_journal(home):
                        raise workspaces.unfinished(parent(target))
        self._reserved[target] = shard
        return Change(target, workspace, shard.version)

    def _workspace_in(self, folder: str) -> str:
        if folder not in self._workspaces:
            check_settled(folder)
            workspaces.sweep(folder)
            self._made_folders.update(workspaces.missing_folders(folder))
            # The home's lock must not get lost. The others' notes may wait for a server.
            with nullcontext() if self._workspaces else signals_held():
                workspace = self._workspaces[folder] = workspaces.workspace_in(folder, self._id)
                unlock = workspaces.make_workspace(workspace, self._home, len(self._made_above(folder)))
                if workspace == self._home:
                    self._lock.callback(unlock)
                else:
                    unlock()
        return self._workspaces[folder]

    @property
    def _home(self) -> str:
        return next(iter(self._workspaces.values()))

    def _made_above(self, folder: str) -> list[str]:
        return [folder, *self._made_above(parent(folder))] if folder in self._made_folders else []

    def _check_inputs(self) -> None:
        files = [shard for shard in self._inputs if shard.version is not None]
        check_versions(list(dict.fromkeys(files + [self._reserved[path] for path in self._changes])))
        for change in self._changes.values():
            self._check_no_writer(change)

    def _check_no_writer(self, change: Change) -> None:
        if change.old and not change.is_forced and not is_remote(change.path):
            check_no_writer(self._reserved[change.path].path)

    def _close(self, signals: Sequence[int], is_stopping: bool = False) -> None:
        folders = [] if self._commit.needs_recovery else list(reversed(self._workspaces))
        made, self._workspaces, self._changes = self._workspaces, {}, {}
        left = {folder: CUT_SHORT for folder in folders if is_remote(folder)}

        def clear_buckets() -> None:
            self._backups.stop()
            for folder in list(left):
                try:
                    store_for(folder).clear(made[folder], 0)
                    del left[folder]
                except (OSError, Error) as error:
                    left[folder] = getattr(error, "message", str(error))

        with suppress(OSError), self._lock:
            if any(map(is_remote, made)):
                finishes_in_time(clear_buckets, signals, is_stopping)
            for folder in filterfalse(is_remote, folders):
                with suppress(OSError):  # The next run takes it away.
                    store_for(folder).clear(made[folder], len(self._made_above(folder)))
        for folder, cause in left.copy().items():
            warn_of_leftovers(folder, cause)


def _identity(path: str, standard_descriptor: int) -> object:
    """What all names of a file have in common, hard links included."""
    if is_remote(path):
        return resolve(path)
    try:
        status = os.stat(standard_descriptor if path == STANDARD_STREAM else path)
    except OSError:
        return None
    return status.st_dev, status.st_ino
