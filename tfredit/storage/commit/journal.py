"""The commit of several files. Each file changes atomically, and the journal makes the set recoverable.

While the journal exists, the old and the new content of every file is durable, and either can be completed.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from tfredit.errors import Error, os_errors
from tfredit.storage.commit.workspaces import (
    JOURNAL,
    find_workspaces,
    folder_of,
    has_journal,
    home_of,
    in_use,
    take_over,
    unfinished,
    workspace_in,
)
from tfredit.storage.fan_out import map_requests
from tfredit.storage.files import store_for
from tfredit.storage.paths import absolute, basename, is_remote, join, parent, relative
from tfredit.storage.store import Change

VERSION = 1
_ROLLING_BACK = "rolling-back"


class Journal(NamedTuple):
    home: str
    changes: Sequence[Change]

    def write(self) -> None:
        folder = folder_of(self.home)
        entries = [
            {"path": relative(path, folder), "old": old, "new": new, "staged": staged, "backup": backup}
            | ({"forced": True} if is_forced else {})
            for path, _, old, new, staged, backup, is_forced in self.changes
        ]
        self._write_note(JOURNAL, json.dumps({"version": VERSION, "changes": entries}, indent=1).encode())

    def refuse_rivals(self) -> None:
        """Of two commits that each write their journal and then call this, at most one goes on with the same file."""
        paths = {change.path for change in self.changes}
        for folder in dict.fromkeys(map(parent, paths)):
            for workspace in find_workspaces(folder):
                rival = None if basename(workspace) == basename(self.home) else read_journal(home_of(workspace))
                if shared := paths.intersection(change.path for change in (rival.changes if rival else ())):
                    raise in_use(min(shared))

    def publish(self, resuming: bool = False) -> list[str]:
        """Put the new files in place. Returns the paths left alone because somebody else has changed them."""

        def publish(change: Change) -> bool:
            store = store_for(change.path)
            if resuming and (state := store.state(change)) != "old":
                return state == "new"
            return store.publish(change)

        return self._apply("replace", publish)

    def roll_back(self) -> list[str]:
        """Put the old files back. Returns the paths left alone because somebody else has changed them."""

        def restore(change: Change) -> bool:
            store = store_for(change.path)
            state = store.withdraw(change)
            return store.restore(change) if state == "new" else state == "old"

        # Restoring a file drops its new content, so from here on there is no other way out.
        self._write_note(_ROLLING_BACK, b"yes")
        return self._apply("restore", restore)

    def is_rolling_back(self) -> bool:
        return store_for(self.home).find(join(self.home, _ROLLING_BACK)) is not None

    def remove(self) -> None:
        with os_errors("remove the journal", folder_of(self.home)):
            store_for(self.home).delete(join(self.home, JOURNAL))
        sync_folders([self.home])

    def _write_note(self, name: str, data: bytes) -> None:
        with os_errors("write the journal", folder_of(self.home)):
            store_for(self.home).write_note(join(self.home, name), data)
        sync_folders([self.home])

    def _apply(self, action: str, step: Callable[[Change], bool]) -> list[str]:
        def run(change: Change) -> bool:
            with os_errors(action, change.path):
                return step(change)

        done = map_requests(run, self.changes, remote=any(is_remote(change.path) for change in self.changes))
        sync_folders(parent(change.path) for change in self.changes)
        return [change.path for change, ok in zip(self.changes, done, strict=True) if not ok]


def sync_folders(folders: Iterable[str]) -> None:
    for folder in dict.fromkeys(folders):
        with os_errors("sync", folder):
            store_for(folder).sync(folder)


def read_journal(home: str) -> Journal | None:
    path = join(home, JOURNAL)
    with os_errors("read", path):
        data = store_for(home).read_note(path)
    if data is None:
        return None
    try:
        content = json.loads(data)
        if content["version"] != VERSION:
            raise Error(
                f"the journal has version {content['version']!r}, and this tfredit reads version {VERSION}",
                hint="Recover with the tfredit that wrote it, or a later one.",
                path=path,
            )
        return Journal(home, [_read_change(entry, home) for entry in content["changes"]])
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise Error(
            "the journal is damaged",
            hint="Keep its folder: the .old files in it are originals, and the .new files their replacements.",
            path=path,
        ) from error


def _read_change(entry: dict[str, str], home: str) -> Change:
    path = absolute(entry["path"], folder_of(home))
    fields = [entry[key] for key in ("old", "new", "staged", "backup")]
    if not all(isinstance(field, str | None) for field in fields) or any("/" in (name or "") for name in fields[2:]):
        raise ValueError(entry)
    old, new, staged, backup = fields
    return Change(path, workspace_in(parent(path), basename(home)), old, new, staged, backup, "forced" in entry)


def check_settled(folder: str, paths: Collection[str] = ()) -> None:
    """Refuse a resolved folder in which a commit was cut short, or in which one is changing `paths` right now."""
    for workspace in find_workspaces(folder):
        with os_errors("read", workspace), suppress(PermissionError):
            if not has_journal(home_of(workspace)):
                continue
            with take_over(workspace) as (home, ended):
                if ended is False:
                    journal = read_journal(home)
                    for change in journal.changes if journal else ():
                        if change.path in paths:
                            raise in_use(change.path)
                elif has_journal(home):
                    raise unfinished(folder, may_be_running=ended is None)
