"""The last step of a transaction: putting one staged file in place, or several under a journal."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from tfredit.errors import Error, os_errors
from tfredit.storage.commit import workspaces
from tfredit.storage.fan_out import map_requests
from tfredit.storage.files import find_file, store_for
from tfredit.storage.paths import is_remote, parent
from tfredit.storage.store import Change, Shard


class Commit:
    """`reserved` has each target as it was found. While `needs_recovery`, the workspaces must be kept."""

    def __init__(self, reserved: Mapping[str, Shard], made_folders: Collection[str]) -> None:
        self._reserved, self._made_folders = reserved, made_folders
        self.needs_recovery = False

    def publish_one(self, change: Change) -> None:
        store, path = store_for(change.path), self._reserved[change.path].path
        with os_errors("replace", path):
            try:
                is_published = store.publish(change)
            except Error as error:
                if not (is_published := is_remote(path) and _has_landed(change, error)):
                    raise
            if not is_published:
                raise _changed(path)
        with os_errors("sync the folder, so the new file is in place but may not outlast a power cut", path):
            for folder in [parent(change.path), *map(parent, self._made_folders)]:
                store_for(folder).sync(folder)

    def publish_several(self, changes: list[Change], home: str) -> None:
        """Their backups must have been made."""
        from tfredit.storage.commit.journal import Journal, sync_folders

        journal = Journal(home, changes)
        for workspace in dict.fromkeys([home, *(change.workspace for change in changes)]):
            sync_folders([workspace, parent(workspace), workspaces.folder_of(workspace)])
        sync_folders(map(parent, self._made_folders))
        self.needs_recovery = True
        to_undo: list[Change] = []
        try:
            journal.write()
            if remote := [change for change in changes if is_remote(change.path)]:
                # A bucket has no locks, so the journal serves as one, and what was checked before it may be stale.
                journal.refuse_rivals()
                check_versions([self._reserved[change.path] for change in remote])
            to_undo = list(journal.changes)
            if taken := journal.publish():
                theirs = set(taken)  # Even if they hold what this edit would have written.
                to_undo = [change for change in to_undo if change.path not in theirs]
                raise _changed(self._reserved[taken[0]].path)
        except BaseException as error:
            try:
                if to_undo:
                    Journal(home, to_undo).roll_back()
                journal.remove()
            except Error:
                cause = error.message if isinstance(error, Error) else type(error).__name__
                raise workspaces.unfinished(workspaces.folder_of(home), cause) from error
            self.needs_recovery = False
            raise
        try:
            journal.remove()
        except Error as error:
            raise workspaces.unfinished(workspaces.folder_of(home), error.message) from error
        self.needs_recovery = False


def _has_landed(change: Change, failure: Error) -> bool:
    try:
        return store_for(change.path).withdraw(change) == "new"
    except Error:
        raise Error(
            f"cannot tell whether the object was replaced: {failure.message}",
            hint="It is whole, either old or new. Look at it before you repeat the edit.",
            path=change.path,
        ) from None


def check_versions(files: Sequence[Shard]) -> None:
    def check(shard: Shard) -> None:
        found = find_file(shard.path)
        if (found and found.version) != shard.version:
            raise _changed(shard.path)

    map_requests(check, files, remote=any(is_remote(file.path) for file in files))


def _changed(path: str) -> Error:
    return Error(
        "another program changed this file while tfredit was working, so nothing was committed",
        hint="Run the command again once the file is at rest.",
        path=path,
    )
