"""Where a transaction keeps what is unfinished: `.tfredit/ID/` in every folder in which it changes files.

Two levels down, its files are out of reach of `*` and `*/*`, which in TensorFlow match hidden names too. The first
workspace of a transaction is its home, and holds the lock and the journal. The others point to it, so that a
transaction keeps one file open however many folders it spans.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from tfredit.errors import Error, os_errors
from tfredit.storage.files import is_folder, resolve, store_for
from tfredit.storage.paths import WORK_FOLDER, absolute, basename, is_remote, join, new_id, parent, relative
from tfredit.storage.store import AccessDenied

JOURNAL = "journal"
_HOME = "home"
_MADE = "made"
_PART = ".part"
_ID = re.compile(r"[0-9a-f]{16}")


def workspace_in(folder: str, transaction_id: str) -> str:
    return join(folder, f"{WORK_FOLDER}/{transaction_id}")


def folder_of(workspace: str) -> str:
    return parent(parent(workspace))


def missing_folders(folder: str) -> list[str]:
    """`folder` and those above it, as far as they would have to be made."""
    missing = []
    while not is_remote(folder) and not os.path.lexists(folder):
        missing.append(folder)
        folder = parent(folder)
    return missing


def make_workspace(workspace: str, home: str, made_folders: int) -> Callable[[], None]:
    """Returns the function that unlocks it."""
    store = store_for(workspace)
    if workspace != home:  # No later run may ever look into its folder, so the home must lead there.
        store_for(home).write_note(join(home, f"{new_id()}{_PART}"), os.fsencode(relative(workspace, folder_of(home))))
    with ExitStack() as stack:
        stack.callback(store.make_workspace(workspace))
        if made_folders:
            store.write_note(join(workspace, _MADE), b"%d" % made_folders)
        if workspace != home:
            store.write_note(join(workspace, _HOME), os.fsencode(relative(home, folder_of(workspace))))
        return stack.pop_all().close


def find_workspaces(folder: str) -> list[str]:
    """The workspaces in a resolved folder. Links are not among them: clearing one would delete files elsewhere."""
    names = []
    # Somebody who may read a file need not be allowed to list its folder.
    with os_errors("list", folder), suppress(PermissionError, AccessDenied):
        names = sorted(store_for(folder).list(join(folder, WORK_FOLDER)).folders)
    found = [workspace_in(folder, name) for name in names if _ID.fullmatch(name)]
    return [workspace for workspace in found if resolve(workspace) == workspace]


def home_of(workspace: str) -> str:
    note = store_for(workspace).read_note(join(workspace, _HOME))
    home = absolute(os.fsdecode(note), folder_of(workspace)) if note else workspace
    return home if home.endswith(f"/{WORK_FOLDER}/{basename(workspace)}") else workspace


def noted_parts(home: str) -> list[str]:
    """Where the other workspaces of a transaction were made."""
    store = store_for(home)
    notes = (store.read_note(file.path) for file in store.list(home).files if file.name.endswith(_PART))
    parts = (absolute(os.fsdecode(note), folder_of(home)) for note in notes if note)
    return [part for part in parts if part != home and part == workspace_in(folder_of(part), basename(home))]


def belongs_to(workspace: str, home: str) -> bool:
    """A transaction has a say only in workspaces that point back to it."""
    return workspace == home or (resolve(workspace) == workspace and home_of(workspace) == home)


def has_journal(home: str) -> bool:
    return store_for(home).find(join(home, JOURNAL)) is not None


def check_journal_can_go(home: str) -> None:
    """A role that may write but not delete would publish everything, and then leave the dataset marked unfinished."""
    store, probe = store_for(home), join(home, "probe")
    store.write_note(probe, b"probe")
    try:
        store.delete(probe)
    except AccessDenied as error:
        hint = f"Writing several objects needs the right to delete under {WORK_FOLDER}/ beside them."
        raise AccessDenied(error.message, hint=hint, path=probe) from None


def clear_workspace(workspace: str) -> None:
    store = store_for(workspace)
    made = None if is_remote(workspace) else store.read_note(join(workspace, _MADE))
    store.clear(workspace, int(made) if made and made.isdigit() else 0)


@contextmanager
def take_over(workspace: str, exclusive: bool = False) -> Iterator[tuple[str, bool | None]]:
    """Lock another transaction. Gives its home, and whether its process has ended (None if nobody can tell)."""
    with store_for(workspace).lock(workspace, exclusive) as ended:
        home = home_of(workspace)
        if home == workspace or ended is False:
            yield home, ended
        else:
            with store_for(home).lock(home, exclusive) as ended:
                yield home, ended


def sweep(folder: str) -> None:
    """Remove what killed transactions left on disk, unless recovery needs it. A bucket cannot tell who is alive."""
    for workspace in () if is_remote(folder) else find_workspaces(folder):
        with suppress(OSError), take_over(workspace) as (home, ended):
            if ended and not has_journal(home):
                store_for(home).sync(home if is_folder(home) else workspace)  # The journal must not come back.
                for part in [*noted_parts(workspace), workspace]:
                    if not is_remote(part) and belongs_to(part, workspace):
                        clear_workspace(part)


def in_use(path: str) -> Error:
    return Error("another tfredit is writing here", hint="Wait until it has ended, then try again.", path=path)


def unfinished(folder: str, cause: str | None = None, may_be_running: bool = False) -> Error:
    import shlex

    message = "a commit was cut short, so some files may be edited and others not"
    run = "Unless another tfredit is still at work there, run" if may_be_running else "Run"
    recover = f"tfredit recover {shlex.quote(folder)}"
    return Error(
        f"{message} ({cause})" if cause else message,
        hint=f"{run} `{recover}` to finish it, or `{recover} --roll-back` to undo it.",
        path=folder,
    )
