"""Files that may be pipes or in a bucket, and their text."""

from __future__ import annotations

import codecs
import io
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import zip_longest
from typing import BinaryIO, TypeAlias

from tfredit.errors import Error, os_errors
from tfredit.storage.files import read_bytes, require_file
from tfredit.storage.paths import is_remote
from tfredit.tables.options import TableOptions

Path: TypeAlias = str | os.PathLike[str]

MAX_DOCUMENT_BYTES = 64 << 20
MAX_HELD_BYTES = 16 << 20

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_NOT_TEXT = (
    (b"\xd0\xcf\x11\xe0", "an old .xls workbook, or one with a password", "Save it as .xlsx or CSV, with no password."),
    (b"\x1f\x8b", "compressed with gzip", "Unpack it, or pass <(gunzip -c FILE)."),
    (b"PK\x03\x04", "a workbook or a zip archive, not text", "Save it as text."),
    (b"%PDF-", "a PDF", "Save the data as CSV."),
    (b"version https://git-lfs", "a Git LFS pointer", "Fetch the file with `git lfs pull`."),
)


class Source:
    """A file that can be read any number of times: a pipe is copied to a temporary file first.

    `options` is None where the user has no way to name an encoding, as for a recipe or a label map.
    """

    def __init__(self, path: Path, options: TableOptions | None = None) -> None:
        self.path = os.fspath(path)
        self.suffix = os.path.splitext(self.path)[1].lower()
        self._takes_encoding = options is not None
        self._stated = _known_encoding(options.encoding) if options and options.encoding else None
        self._open = _in_bucket(self.path) if is_remote(self.path) else self._on_disk()
        with self.binary() as file:
            self.head = file.read(4096)
        self._marked = next((encoding for mark, encoding in _MARKS if self.head.startswith(mark)), None)
        self._encoding = self._marked or self._stated or "utf-8"

    def _on_disk(self) -> Callable[[], BinaryIO]:
        path = self.path
        with os_errors("read", path), open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            if path == "-" or not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                path = self._spool(file)
        return lambda: open(path, "rb")

    def _spool(self, pipe: BinaryIO) -> str:
        import shutil
        import tempfile
        import weakref

        descriptor, stored = tempfile.mkstemp(prefix="tfredit-")
        weakref.finalize(self, os.unlink, stored)
        with open(descriptor, "wb") as copy:
            shutil.copyfileobj(pipe, copy)
        return stored

    @contextmanager
    def binary(self) -> Iterator[BinaryIO]:
        with os_errors("read", self.path), self._open() as file:
            yield file

    @contextmanager
    def text(self, newline: str | None = None) -> Iterator[io.TextIOWrapper[BinaryIO]]:
        self._refuse_binary()
        with self._decoded("strict", newline) as text:
            try:
                yield text
            except UnicodeError:
                raise self._undecodable() from None

    def read(self) -> str:
        """The whole text, of a file that is small enough to be parsed in memory."""
        with self.text() as file:
            if file.buffer.seek(0, os.SEEK_END) > MAX_DOCUMENT_BYTES:
                raise Error(
                    f"the file is larger than the limit of {MAX_DOCUMENT_BYTES >> 20} MiB",
                    hint="Check the path, or split the file.",
                    path=self.path,
                )
            file.buffer.seek(0)
            return file.read()

    @contextmanager
    def _decoded(self, errors: str, newline: str | None = None) -> Iterator[io.TextIOWrapper[BinaryIO]]:
        with self.binary() as file, io.TextIOWrapper(file, self._encoding, errors, newline) as text:
            yield text

    def _refuse_binary(self) -> None:
        for magic, what, hint in _NOT_TEXT:
            if self.head.startswith(magic):
                raise Error(f"the file is {what}", hint=hint, path=self.path)
        # A zero byte is valid UTF-8, so decoding alone would let it through.
        start = self.head.decode(self._encoding, "ignore")
        if "\0" in start[:8] + start.partition("\n")[0]:
            raise Error(
                "line 1: the file is binary, or UTF-16 with no byte order mark",
                hint=f"Check the path and the order of arguments. {self._next_step('utf-16-le')}",
                path=self.path,
            )

    def _undecodable(self) -> Error:
        name = self._encoding.removesuffix("-sig").upper()
        with suppress(UnicodeError), self._decoded("replace") as shown, self._decoded("ignore") as valid:
            for number, (line, kept) in enumerate(zip_longest(shown, valid, fillvalue=""), 1):
                if line != kept:
                    message = f"line {number} is not {name} text: {line.strip()!r:.80}"
                    return Error(message, hint=self._next_step("cp1252"), path=self.path)
        return Error(f"line 1 is not {name} text", hint=self._next_step("utf-16-le"), path=self.path)

    def _next_step(self, example: str) -> str:
        if self._marked:
            return "Its byte order mark names that encoding. Correct the line, and save the file as UTF-8."
        if self._takes_encoding:
            return f"Save the file as UTF-8, or name the encoding that it has, as in --encoding {example}."
        return "Save the file as UTF-8."


def _in_bucket(url: str) -> Callable[[], BinaryIO]:
    """A table is read several times, so a small one is kept."""
    found = require_file(url)
    if (found.size or 0) <= MAX_HELD_BYTES:
        held = read_bytes(found)
        return lambda: io.BytesIO(held)
    from tfredit.storage.seekable import open_seekable

    return lambda: open_seekable(found)


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name).decode(name, "ignore")
    except (LookupError, ValueError):
        raise Error(f"{name!r} is not an encoding", hint="Give one such as utf-8, utf-16 or cp1252.") from None
    return codecs.lookup(name).name
