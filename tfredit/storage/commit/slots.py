"""The part of a transaction that travels to workers: a place to write one file, and the receipt for it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

from tfredit.errors import Error, os_errors
from tfredit.kernel.types import Buffer
from tfredit.storage.compression import DEFAULT_LEVEL
from tfredit.storage.files import store_for
from tfredit.storage.local.open_files import Stream
from tfredit.storage.outputs import compression_in_name
from tfredit.storage.paths import new_id
from tfredit.storage.store import Change, Origin, Upload


class Staged(NamedTuple):
    """The receipt for durable content, to be given to `Transaction.add`."""

    path: str
    change: Change | None


class StagingFile:
    """A file being written. `staged` is there once its `with` block has ended."""

    staged: Staged

    def __init__(self, path: str, upload: Upload) -> None:
        self._path = path
        self._write: Callable[[Buffer], None] = upload.write

    def write(self, data: Buffer, /) -> None:
        """Write all of `data`. The caller may reuse its memory afterwards."""
        with os_errors("write", self._path):
            self._write(data)

    @contextmanager
    def compressed_as_named(self) -> Iterator[None]:
        """Within the block, what is written is compressed if the file's name says so."""
        if not (compression := compression_in_name(self._path)):
            yield
            return
        from tfredit.storage.deflate import Deflater

        with os_errors("write", self._path):
            deflater = Deflater(self._write, compression, DEFAULT_LEVEL, threads=1)
        with closing(deflater):
            self._write = deflater.write
            yield
            with os_errors("write", self._path):
                deflater.finish()


class Slot(NamedTuple):
    """A reserved output. It can be opened in any process, and again after a failure."""

    path: str
    change: Change | None
    origin: Origin = Origin()

    @property
    def is_stream(self) -> bool:
        """Standard output, a pipe or a device: written at once, and only from the transaction's own process."""
        return self.change is None

    @contextmanager
    def open(self) -> Iterator[StagingFile]:
        change = self.change and self.change._replace(staged=f"{new_id()}.new")
        with os_errors("write", self.path):
            upload = store_for(change.path).stage(change, self.origin) if change else Stream(self.path)
        try:
            file = StagingFile(self.path, upload)
            yield file
            with os_errors("write", self.path):
                new = upload.finish()
        except BaseException:
            with suppress(OSError, Error):  # The transaction clears what is left.
                upload.abort()
            raise
        file.staged = Staged(self.path, change and change._replace(new=new))
