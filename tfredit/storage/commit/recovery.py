"""Finishing or undoing a commit that was cut short, and clearing away what killed runs left."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import compress
from typing import Any, Literal

from tfredit.errors import Error, os_errors
from tfredit.storage.commit import workspaces
from tfredit.storage.commit.cleanup import finishes_in_time, warn_of_leftovers
from tfredit.storage.commit.journal import Journal, read_journal, sync_folders
from tfredit.storage.discovery.patterns import Glob, is_pattern, walk
from tfredit.storage.fan_out import map_requests
from tfredit.storage.files import find_file, is_folder, list_entries, resolve, store_for
from tfredit.storage.paths import WORK_FOLDER, is_remote, join, parent
from tfredit.storage.signals import committing
from tfredit.storage.store import Change


@dataclass(frozen=True, kw_only=True)
class Recovery:
    """What was done, to how many files. `left_alone` are files that are not as `action` says, because somebody
    else has changed them since, or has removed what was kept to restore them.

    `had_leftovers` says that something was cleared away which belonged to no unfinished commit.
    """

    action: Literal["finished", "rolled back", "nothing"]
    files: int
    left_alone: tuple[str, ...] = ()
    had_leftovers: bool = False

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


_NOTHING = Recovery(action="nothing", files=0)


def recover(path: str | os.PathLike[str], *, roll_back: bool = False) -> Recovery:
    """Settle every commit that was cut short in `path`: a folder, or a file, glob or shard set in one.

    A commit whose undoing has begun is always undone.
    """
    result = _NOTHING
    for folder in dict.fromkeys(_folders(os.fspath(path))):
        for workspace in workspaces.find_workspaces(folder):
            with os_errors("recover", folder):
                done = _recover(workspace, roll_back)
            result = Recovery(
                action=result.action if done.action == "nothing" else done.action,
                files=result.files + done.files,
                left_alone=result.left_alone + done.left_alone,
                had_leftovers=result.had_leftovers or done.had_leftovers,
            )
        if not is_remote(folder):
            with suppress(OSError):
                os.rmdir(join(folder, WORK_FOLDER))
    return result


def _folders(path: str) -> Iterator[str]:
    if find_file(path):
        yield parent(resolve(path))
        yield resolve(parent(path))
        return
    if not is_folder(path):
        if is_pattern(path):
            path = Glob(path).folder
        elif is_folder(parent(path)) and ("@" in path or WORK_FOLDER in list_entries(parent(path)).folders):
            path = parent(path)
        else:
            raise Error("no such file or folder", hint="Name the folder that holds the dataset.", path=path)
    for folder, _, listing in walk(path):
        yield resolve(folder)
        yield from (parent(resolve(file.path)) for file in listing.files if os.path.islink(file.path))


def _recover(workspace: str, roll_back: bool) -> Recovery:
    with workspaces.take_over(workspace, exclusive=True) as (home, ended):
        if ended is False:
            raise workspaces.in_use(workspaces.folder_of(workspace))
        journal = read_journal(home)
        parts = workspaces.noted_parts(home)
        if journal is None:
            sync_folders([home] if not is_remote(home) and is_folder(home) else [])  # The journal must not come back.
            _clear([*parts, workspace], home)
            return replace(_NOTHING, had_leftovers=True)
        sync_folders([home])  # The crash may have come between writing the journal and syncing it.
        roll_back = roll_back or journal.is_rolling_back()
        lost = _lost_changes(journal)
        if roll_back:
            _check_can_roll_back(journal, lost)
        else:
            _check_can_finish(lost)
        rest = Journal(home, [change for change in journal.changes if change not in lost])
        parts += [*(change.workspace for change in journal.changes), workspace]
        with committing() as signals:
            if roll_back:
                left_alone = rest.roll_back() + sorted(change.path for change in lost if not _undo_lost(change))
            else:
                left_alone = rest.publish(resuming=True)
            journal.remove()
            if not any(map(is_remote, [*parts, home])):
                _clear(parts, home)
            elif not finishes_in_time(lambda: _clear(parts, home), signals):
                warn_of_leftovers(workspaces.folder_of(home))
        files = len(journal.changes) - len(left_alone)
        return Recovery(action="rolled back" if roll_back else "finished", files=files, left_alone=tuple(left_alone))


def _clear(parts: Sequence[str], home: str) -> None:
    """The home goes last, because it leads to the others."""
    for part in dict.fromkeys(parts):
        if not workspaces.belongs_to(part, home):
            workspaces.sweep(workspaces.folder_of(part))
        elif part != home:
            workspaces.clear_workspace(part)
    if resolve(home) == home:
        workspaces.clear_workspace(home)


def _lost_changes(journal: Journal) -> set[Change]:
    """Those whose workspace is gone or another's, and those that are made and whose backup is gone."""
    parts = {change.workspace for change in journal.changes}
    own = {part for part in parts if workspaces.belongs_to(part, journal.home)}

    def is_lost(change: Change) -> bool:
        if change.workspace not in own:
            return True
        return bool(change.backup) and not find_file(change.inside(change.backup)) and _is_made(change)

    answers = map_requests(is_lost, journal.changes, remote=any(map(is_remote, parts)))
    return set(compress(journal.changes, answers))


def _is_made(change: Change) -> bool:
    return store_for(change.path).state(change) == "new"


def _check_can_finish(lost: set[Change]) -> None:
    if unmade := [change.path for change in lost if not _is_made(change)]:
        raise Error(
            "the commit cannot be finished, because this file's folder has been moved or has lost its .tfredit folder",
            hint="Put that back and recover again, or add --roll-back to undo the commit.",
            path=min(unmade),
        )


def _check_can_roll_back(journal: Journal, lost: set[Change]) -> None:
    """A lost output, such as a patch, is no obstacle. A lost part of the dataset is one while there is a better way."""
    edited = sorted(change.path for change in lost if change.old and not change.is_forced)
    for folder in map(parent, edited):
        if not is_remote(folder) and not is_folder(folder):
            raise Error(
                "the commit also edited files in this folder, which has been moved or removed",
                hint="Put it back and recover again. If it is gone for good, make an empty folder in its place first.",
                path=folder,
            )
    if edited and not journal.is_rolling_back() and all(map(_is_made, lost)):
        raise Error(
            "the original of this file has been removed from .tfredit",
            hint="Finish the commit instead: recover without --roll-back.",
            path=edited[0],
        )


def _undo_lost(change: Change) -> bool:
    """Only a new file can be undone without a workspace, and only its exact version proves that it is the commit's."""
    store, found = store_for(change.path), find_file(change.path)
    if found is None:
        return change.old is None or change.is_forced
    is_ours = change.old is None and found.version == change.new and not is_remote(change.path)
    # If the dataset was copied, the file belongs to the commit of the original.
    if is_ours and not workspaces.has_journal(workspaces.home_of(change.workspace)):
        store.delete(change.path)
        sync_folders([parent(change.path)])
        return True
    return store.state(change) == "old"
