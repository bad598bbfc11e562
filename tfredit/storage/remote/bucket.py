"""The store for buckets: all that S3 and GCS have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, NamedTuple

from tfredit.errors import Error
from tfredit.storage.fan_out import map_requests
from tfredit.storage.paths import basename, join
from tfredit.storage.remote.faults import Absent, VersionConflict, changed
from tfredit.storage.remote.metadata import still_true
from tfredit.storage.remote.transfer import Batches, DeferredUpload, Download
from tfredit.storage.store import AccessDenied, Change, Listing, Origin, Shard, State, Upload


class Object(NamedTuple):
    """`version` is what conditional requests take. `content` is the same for an object and its copy."""

    url: str
    size: int
    version: str
    content: str

    def shard(self) -> Shard:
        return Shard(self.url, basename(self.url), self.size, self.version)


class ListingPage(NamedTuple):
    objects: list[Object]
    prefixes: list[str]


def content_type(url: str) -> str:
    """That of a new object. A browser shows a page only if it says what it is."""
    return "text/html; charset=utf-8" if url.endswith(".html") else "application/octet-stream"


def split_url(url: str) -> tuple[str, str]:
    """The bucket and the key."""
    bucket, _, key = url.partition("://")[2].partition("/")
    if not bucket:
        raise Error("the URL names no bucket", hint="Write it as s3://bucket/key or gs://bucket/key.", path=url)
    return bucket, key


class BucketStore(ABC):
    """A bucket has no folders to sync and no locks. Conditional writes keep rivals from overwriting each other."""

    @abstractmethod
    def _stat(self, url: str) -> Object | None: ...

    @abstractmethod
    def _pages(self, prefix: str, page_size: int) -> Iterator[ListingPage]:
        """What is directly under a URL that ends in a slash."""

    @abstractmethod
    def _download(self, url: str, version: str, start: int, end: int | None) -> Batches:
        """One attempt to read one version, from `start` to `end` or to its own end."""

    @abstractmethod
    def _copy(self, source: Object, url: str, replacing: str | None, workspace: str) -> None:
        """Copy on the server, with the metadata, if `url` has the version `replacing` (None: does not exist)."""

    @abstractmethod
    def _delete(self, url: str, version: str | None) -> None: ...

    @abstractmethod
    def _publish(self, change: Change) -> None:
        """Turn staged content into the object, if that still has the version `change.old`."""

    @abstractmethod
    def write_note(self, path: str, data: bytes) -> None: ...

    @abstractmethod
    def _attributes(self, url: str) -> dict[str, Any]:
        """What a new object needs to have the metadata, permissions and encryption of this one."""

    @abstractmethod
    def _start_upload(self, change: Change, attributes: dict[str, Any], size: int) -> Upload:
        """`size` is a guess."""

    def stage(self, change: Change, origin: Origin) -> Upload:
        def start(head: bytes) -> Upload:
            try:
                attributes = self._attributes(origin.like) if origin.like else {}
            except Absent:
                raise changed(origin.like or change.path) from None
            return self._start_upload(change, still_true(attributes, is_gzip=head == b"\x1f\x8b"), origin.size)

        return DeferredUpload(start)

    def resolve(self, path: str) -> str:
        return path.rstrip("/")

    def find(self, path: str) -> Shard | None:
        found = self._stat(path) if split_url(path)[1] and not path.endswith("/") else None
        with suppress(AccessDenied):  # Reading an object needs no right to list.
            if found and not found.size and self.is_folder(path):  # Some tools mark a folder with an empty object.
                return None
        return found.shard() if found else None

    def is_folder(self, path: str) -> bool:
        try:
            pages = self._pages(join(path, ""), 1)
            return any(page.objects or page.prefixes for page in pages) or not split_url(path)[1]
        except Error as error:
            error.path = path
            raise

    def list(self, folder: str) -> Listing:
        listing = Listing([], [])
        for objects, prefixes in self._pages(join(folder, ""), 1000):
            listing.files.extend(found.shard() for found in objects if not found.url.endswith("/"))
            listing.folders.extend(prefix[:-1].rpartition("/")[2] for prefix in prefixes)
        folders = set(listing.folders)
        return listing._replace(files=[file for file in listing.files if file.size or file.name not in folders])

    def open(self, shard: Shard, limit: int | None = None, start: int = 0) -> Download:
        path, size, version = shard.path, shard.size, shard.version
        assert size is not None and version is not None
        end = start + limit if limit is not None and start + limit < size else None
        length = (size if end is None else end) - start
        return Download(path, length, lambda done: self._download(path, version, start + done, end))

    def read_note(self, path: str) -> bytes | None:
        if not (note := self.find(path)):
            return None
        data, download = bytearray(note.size or 0), self.open(note)
        rest = memoryview(data)
        try:
            while count := download.readinto(rest):
                rest = rest[count:]
        except Absent:
            return None
        return bytes(data)

    def delete(self, path: str) -> None:
        with suppress(Absent):
            self._delete(path, None)

    def sync(self, folder: str) -> None:
        return None

    def make_workspace(self, workspace: str) -> Callable[[], None]:
        return lambda: None

    def lock(self, workspace: str, exclusive: bool) -> AbstractContextManager[None]:
        return nullcontext()

    def claim(self, workspace: str, name: str) -> tuple[str, ...]:
        return ()

    def clear(self, workspace: str, made_folders: int) -> None:
        map_requests(self._discard, [file.path for file in self.list(workspace).files], remote=True)

    def back_up(self, change: Change) -> None:
        original = self._stat(change.path)
        if original is None or original.version != change.old:
            raise changed(change.path)
        backup = change.inside(change.backup)
        try:
            self._copy(original, backup, None, change.workspace)
        except (VersionConflict, Absent):
            if not self._stat(backup):  # Otherwise an earlier attempt succeeded, and its reply was lost.
                raise changed(change.path) from None

    def state(self, change: Change) -> State:
        return self._judge(change, self._stat(change.path))

    def withdraw(self, change: Change) -> State:
        # A server may go on with a request for minutes after its connection has failed.
        if (state := self.state(change)) != "old" or not change.staged:
            return state
        self._cancel(change.inside(change.staged))
        return self.state(change)

    def publish(self, change: Change) -> bool:
        # Some servers ignore conditions, and there this look is the only protection.
        found = self._stat(change.path)
        if (found.version if found else None) != change.old:
            return False
        if change.staged:
            return self._ensure(change, "new", lambda: self._publish(change))
        return self._ensure(change, "new", lambda: self._delete(change.path, change.old))

    def restore(self, change: Change) -> bool:
        found = self._stat(change.path)
        if self._judge(change, found) != "new":
            return False
        version = found.version if found else None
        if not change.backup:
            return self._ensure(change, "old", lambda: self._delete(change.path, version))
        if not (backup := self._stat(change.inside(change.backup))):
            raise Error("the copy of the original has been removed", path=change.path)
        return self._ensure(change, "old", lambda: self._copy(backup, change.path, version, change.workspace))

    def _cancel(self, staged: str) -> None:
        """Make staged content impossible to publish, but keep what `_is_new` needs."""
        self.delete(staged)

    def _discard(self, url: str) -> None:
        """Remove one of a workspace's objects."""
        self.delete(url)

    def _is_new(self, change: Change, found: Object) -> bool:
        return found.content == change.new

    def _is_copy(self, one: Object, other: Object) -> bool:
        return one.content == other.content

    def _judge(self, change: Change, found: Object | None) -> State:
        if found is None:
            return "old" if change.old is None else "new" if change.new is None else "other"
        if found.version == change.old:
            return "old"
        if change.new and self._is_new(change, found):
            return "new"
        backup = self._stat(change.inside(change.backup)) if change.backup else None
        return "old" if backup and self._is_copy(backup, found) else "other"  # Restoring makes a new version.

    def _ensure(self, change: Change, wanted: State, write: Callable[[], None]) -> bool:
        """A write that seems to have failed may have worked: a repeat after a lost reply fails its own condition."""
        try:
            write()
        except Error as error:
            found = self._stat(change.path)
            state = self._judge(change, found)
            if state == wanted or (wanted == "new" and found and found.content == change.new):
                return True
            if state == "other" or isinstance(error, VersionConflict):
                return False
            raise
        return True
