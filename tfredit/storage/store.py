"""What tfredit needs from a place that keeps files. The disk is one such store, and each kind of bucket another."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeAlias

from tfredit.errors import Error
from tfredit.kernel.types import Buffer

if TYPE_CHECKING:
    from tfredit.storage.permissions import Permissions

State: TypeAlias = Literal["old", "new", "other"]

STANDARD_STREAM = "-"


class AccessDenied(Error):
    """A bucket's PermissionError."""


class Shard(NamedTuple):
    """A file as it was when it was found.

    `path` is how the user would name it, and `name` is its place under an output folder. A pipe has neither `size`
    nor `version`. The `adapter` (see records/adapters) is there if the user has said what kind of records it holds.
    """

    path: str
    name: str
    size: int | None
    version: str | None
    adapter: Any = None


class Listing(NamedTuple):
    """The files directly in a folder, and the names of the folders in it."""

    files: list[Shard]
    folders: list[str]


class Change(NamedTuple):
    """The step of a commit that concerns one file. `staged` and `backup` are names in `workspace`.

    `old` is the version to replace, or None for a new file. `new` identifies the staged content, or is None for a
    removal. A change `is_forced` if it is an output that takes the place of an unrelated file, and not an edit of it.
    """

    path: str
    workspace: str
    old: str | None
    new: str | None = None
    staged: str | None = None
    backup: str | None = None
    is_forced: bool = False

    def inside(self, name: str | None) -> str:
        """The path of `staged` or `backup`."""
        assert name
        return f"{self.workspace}/{name}"


class Origin(NamedTuple):
    """What staged content takes from the files that it is made from.

    It gets the attributes of the file `like`, and on disk no permission that one of `limits` denies. `size` is a guess.
    """

    like: str | None = None
    limits: frozenset[Permissions] = frozenset()
    size: int = 0


class Reader(Protocol):
    def readinto(self, buffer: bytearray | memoryview, /) -> int:
        """Fill the start of `buffer` and return the number of bytes, which is 0 only at the end."""

    def close(self) -> None: ...


class Upload(Protocol):
    """Content on its way to a store, which no reader sees until it is published."""

    def write(self, data: Buffer, /) -> None: ...

    def finish(self) -> str:
        """Make the content durable, and return what identifies it (`Change.new`)."""

    def abort(self) -> None: ...


class Store(Protocol):
    """Every method reports a failure as an OSError or an Error."""

    def resolve(self, path: str) -> str:
        """The one spelling that all names of this file share."""

    def find(self, path: str) -> Shard | None: ...

    def is_folder(self, path: str) -> bool: ...

    def list(self, folder: str) -> Listing:
        """A missing folder is empty."""

    def open(self, shard: Shard, limit: int | None = None, start: int = 0) -> Reader:
        """The bytes from `start` on. `limit` promises that no more than so many bytes are needed."""

    def read_note(self, path: str) -> bytes | None:
        """One of tfredit's own small files, or None if it is not there."""

    def write_note(self, path: str, data: bytes) -> None:
        """A note is whole or absent, and outlasts a crash once its folder is synced."""

    def delete(self, path: str) -> None: ...

    def sync(self, folder: str) -> None:
        """Make the folder's entries outlast a power cut."""

    def make_workspace(self, workspace: str) -> Callable[[], None]:
        """Make and lock a workspace. Returns the function that unlocks it."""

    def lock(self, workspace: str, exclusive: bool) -> AbstractContextManager[bool | None]:
        """Lock another transaction's workspace: True if done, False if it is in use, None if nobody can tell."""

    def claim(self, workspace: str, name: str) -> tuple[str, ...]:
        """Reserve a file name in the workspace's folder. Returns the other workspaces that have reserved it."""

    def clear(self, workspace: str, made_folders: int) -> None:
        """Remove a workspace, and up to `made_folders` folders above it if that leaves them empty."""

    def stage(self, change: Change, origin: Origin) -> Upload:
        """Start the content of `change.staged`."""

    def back_up(self, change: Change) -> None: ...

    def state(self, change: Change) -> State:
        """Whether the file is as it was, as the change leaves it, or somebody else's work."""

    def withdraw(self, change: Change) -> State:
        """`state`, once a `publish` that seemed to fail can no longer take effect. The staged content may be gone."""

    def publish(self, change: Change) -> bool:
        """Apply the change in one atomic step. False, with nothing done, if the file is not the old one."""

    def restore(self, change: Change) -> bool:
        """Undo the change in one atomic step. False, with nothing done, if the file is not the new one."""
