"""Files that may be pipes or in a bucket, and text in whichever encoding it was saved."""

from __future__ import annotations

import codecs
import io
import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import BinaryIO, TypeAlias

from tfredit.errors import Error, os_errors
from tfredit.storage.files import is_remote, read_bytes, require_file

Path: TypeAlias = str | os.PathLike[str]

MAX_HELD_BYTES = 16 << 20

_BLOCK = 1 << 20
_SAVE_AS_UTF8 = "Save the file as UTF-8, or name its encoding with --encoding."
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_NOT_TEXT = (
    (b"\xd0\xcf\x11\xe0", "an old .xls workbook, or one with a password", "Save it as .xlsx or CSV, with no password."),
    (b"\x1f\x8b", "compressed with gzip", "Unpack it, or pass <(gunzip -c FILE)."),
    (b"PK\x03\x04", "a workbook or a zip archive, not text", "Save it as text."),
    (b"%PDF-", "a PDF", "Save the data as CSV."),
    (b"version https://git-lfs", "a Git LFS pointer", "Fetch the file with `git lfs pull`."),
)
# Any bytes decode as Windows-1252, but Western text has no long runs of accents, and no Ž or † within a word.
_OTHER_CODE_PAGE = re.compile(rb"[\xa1-\xff\x80-\x90]{4}|[\x81\x8d\x8f\x90\x9d]|[a-z][\x82-\x84\x86-\x8a\x8c\x8e\x9f]")


class Source:
    """A file that can be read any number of times: a pipe is copied to a temporary file first."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = os.fspath(path)
        self.suffix = os.path.splitext(self.path)[1].lower()
        self._stated = _known_encoding(encoding) if encoding else None
        self._open = _in_bucket(self.path) if is_remote(self.path) else self._on_disk()
        with self.binary() as file:
            self.head = file.read(4096)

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
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        with self.binary() as file, io.TextIOWrapper(file, encoding, newline=newline) as text:
            try:
                yield text
            except UnicodeError:
                raise Error(f"the text is not valid {self.encoding}", hint=_SAVE_AS_UTF8, path=self.path) from None

    def read(self, limit: int) -> str:
        """The whole text, if the file has at most `limit` bytes."""
        with self.text() as file:
            if file.buffer.seek(0, os.SEEK_END) > limit:
                raise Error(
                    f"the file is larger than the limit of {limit >> 20} MiB",
                    hint="Check the path, or split the file.",
                    path=self.path,
                )
            file.buffer.seek(0)
            return file.read()

    @cached_property
    def encoding(self) -> str:
        for magic, what, hint in _NOT_TEXT:
            if self.head.startswith(magic):
                raise Error(f"the file is {what}", hint=hint, path=self.path)
        marked = next((encoding for mark, encoding in _MARKS if self.head.startswith(mark)), None)
        return marked or self._stated or self._wide_encoding() or self._narrow_encoding()

    def _wide_encoding(self) -> str | None:
        """UTF-16 with no mark shows by the zero half of each Latin letter."""
        if b"\0" not in self.head[:8] + self.head.partition(b"\n")[0]:
            return None
        even, odd = self.head[0::2].count(0), self.head[1::2].count(0)
        if b"\0\0\0" not in self.head and max(even, odd) > max(len(self.head) // 8, 4 * min(even, odd)):
            return "utf-16-le" if odd > even else "utf-16-be"
        raise Error("the file is binary, not text", hint="Check the path and the order of arguments.", path=self.path)

    def _narrow_encoding(self) -> str:
        decoder = codecs.getincrementaldecoder("utf-8")()
        try:
            for block in self._blocks():
                decoder.decode(block)
            decoder.decode(b"", final=True)
        except UnicodeDecodeError:
            self._check_western()
            return "cp1252"
        return "utf-8"

    def _check_western(self) -> None:
        for block in self._blocks():
            if _OTHER_CODE_PAGE.search(block) or re.search("[\xa0-\u017f\u2010-\u20ac]", block.decode(errors="ignore")):
                raise Error("the text is neither all UTF-8 nor all Windows-1252", hint=_SAVE_AS_UTF8, path=self.path)

    def _blocks(self) -> Iterator[bytes]:
        with self.binary() as file:
            while block := file.read(_BLOCK):
                yield block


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
        "a".encode(name)
    except (LookupError, ValueError):
        raise Error(f"{name!r} is not an encoding", hint="Give one such as utf-8, utf-16 or cp1252.") from None
    return codecs.lookup(name).name
