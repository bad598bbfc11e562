"""Finishing or undoing a commit that was cut short, and clearing away what killed runs left."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from tfredit.errors import Error, os_errors
from tfredit.storage import workspaces
from tfredit.storage.files import find_file, is_folder, list_entries, resolve
from tfredit.storage.journal import Journal, read_journal, sync_folders
from tfredit.storage.paths import WORK_FOLDER, is_remote, join, parent
from tfredit.storage.patterns import Pattern, is_pattern, walk
from tfredit.storage.signals import committing


@dataclass(frozen=True, kw_only=True)
class Recovery:
    """What was done, to how many files. `left_alone` are files of the commit that somebody else has changed since.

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
            path = Pattern(path).folder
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
        if journal is None:
            sync_folders([home] if not is_remote(home) and is_folder(home) else [])  # The journal must not come back.
            for part in dict.fromkeys([*workspaces.remote_parts(home), workspace, *filter(is_remote, [home])]):
                workspaces.clear_workspace(part)
            return replace(_NOTHING, had_leftovers=True)
        parts = [*_workspaces_of(journal), *workspaces.remote_parts(home)]
        sync_folders([home])  # The crash may have come between writing the journal and syncing it.
        roll_back = roll_back or journal.is_rolling_back()
        with committing():
            left_alone = journal.roll_back() if roll_back else journal.publish(resuming=True)
            journal.remove()
            for part in dict.fromkeys([*parts, workspace, home]):
                workspaces.clear_workspace(part)
        files = len(journal.changes) - len(left_alone)
        return Recovery(action="rolled back" if roll_back else "finished", files=files, left_alone=tuple(left_alone))


def _workspaces_of(journal: Journal) -> list[str]:
    """A journal has a say only in folders that point back to it."""
    parts = list(dict.fromkeys(change.workspace for change in journal.changes if change.workspace != journal.home))
    for part in parts:
        if resolve(part) != part or workspaces.home_of(part) != journal.home:
            raise Error(
                "the commit also changed this folder, which has been moved or has lost its .tfredit folder",
                hint="Put it back, then recover again.",
                path=workspaces.folder_of(part),
            )
    return parts
