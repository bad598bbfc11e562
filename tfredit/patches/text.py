"""The bytes of a patch, line by line. Nothing is held for a line that cannot be a patch's, however long it is."""

from __future__ import annotations

import os
import weakref
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing

from tfredit.errors import Error, os_errors
from tfredit.patches.lines import FORMAT
from tfredit.storage.files import blocks_of, is_unchanged, read_bytes, require_file
from tfredit.storage.store import Shard

# A patch up to this size is held in memory, and so travels to workers with the plan.
MAX_HELD_BYTES = 8 * 1024 * 1024
# Only a file shows in advance that a line has an end.
MAX_PIPED_LINE = 256 * 1024 * 1024
_MAX_FIRST_LINE = 128 * 1024 * 1024  # the names of millions of shards
_BLOCK_SIZE = 256 * 1024

NOT_JSON = "this is not JSON"
CUT_IN_LINE = "the patch is cut short in this line"


class PatchText:
    """A pipe is kept during the first reading: in memory, or if it is large in a temporary file."""

    def __init__(self, file: Shard) -> None:
        self._file = file
        self._is_unread_pipe = file.size is None
        self._held: bytearray | None = None
        if file.size is None or file.size <= MAX_HELD_BYTES:
            self._held = bytearray(b"" if file.size is None else read_bytes(file))

    @property
    def is_held(self) -> bool:
        return self._held is not None

    def has_changed(self) -> bool:
        return not self.is_held and not is_unchanged(self._file)

    def last_line(self) -> bytes | None:
        """That of a file which would take long to read. Of a long line, only the end."""
        if self.is_held or self._file.size is None:
            return None
        return b"".join(self._blocks(max(self._file.size - _BLOCK_SIZE, 0))).rstrip().rpartition(b"\n")[2]

    def lines(self, start: int) -> Generator[bytes | bytearray, None, None]:
        """The lines from the byte `start` on, with their ends. A long one is measured first, and then read again."""
        is_piped, begun, size = self._is_unread_pipe, b"", 0
        with closing(self._keep_pipe() if is_piped else self._blocks(start)) as blocks:
            for block in blocks:
                *whole, rest = block.split(b"\n") if b"\n" in block else [block]  # `in` is much the faster
                for text in whole:
                    size += len(text) + 1
                    yield begun + text + b"\n" if len(begun) <= _BLOCK_SIZE else self._long_line(start, size)
                    start, begun, size = start + size, b"", 0
                size += len(rest)
                begun += rest if len(begun) <= _BLOCK_SIZE else b""
                if len(begun) > _BLOCK_SIZE:
                    _check_long_line(begun[:1024], rest, size, is_first=not start)
                if is_piped and size > MAX_PIPED_LINE:
                    limit = f"a line that comes from a pipe can have {MAX_PIPED_LINE >> 20} MiB at most"
                    raise Error(limit, hint="Save the patch as a file, and name that.")
        if size:
            yield begun if len(begun) <= _BLOCK_SIZE else self._long_line(start, size)

    def _long_line(self, start: int, size: int) -> bytearray:
        ending = self._read(start + max(size - _BLOCK_SIZE, 0), min(size, _BLOCK_SIZE))
        if not ending.rstrip().endswith(b"}"):
            raise Error(NOT_JSON if ending.endswith(b"\n") else CUT_IN_LINE)
        return self._read(start, size)

    def _read(self, start: int, size: int) -> bytearray:
        try:
            data, filled = bytearray(size), 0
        except MemoryError:
            raise Error(f"its {size:,} bytes do not fit in memory", hint="Apply the patch with more memory.") from None
        with closing(self._blocks(start)) as blocks:
            while filled < size and (block := next(blocks, b"")[: size - filled]):
                data[filled : filled + len(block)] = block
                filled += len(block)
        return data

    def _blocks(self, start: int) -> Generator[bytes, None, None]:
        if self._held is None:
            yield from _copied_blocks(self._file, start)
        else:
            yield from (bytes(self._held[at : at + _BLOCK_SIZE]) for at in range(start, len(self._held), _BLOCK_SIZE))

    def _keep_pipe(self) -> Generator[bytes, None, None]:
        import tempfile

        self._is_unread_pipe = False
        with ExitStack() as stack, os_errors("write", tempfile.gettempdir()):
            for block in _copied_blocks(self._file, 0):
                if self._held is not None and len(self._held) + len(block) > MAX_HELD_BYTES:
                    copy = stack.enter_context(tempfile.NamedTemporaryFile(prefix="tfredit-", delete=False))
                    weakref.finalize(self, os.remove, copy.name)
                    copy.write(self._held)
                    self._held = None
                if self._held is None:
                    copy.write(block)
                    copy.flush()
                    self._file = require_file(copy.name)
                else:
                    self._held += block
                yield block


def _copied_blocks(file: Shard, start: int) -> Iterator[bytes]:
    return map(bytes, blocks_of(file, start=start, size=_BLOCK_SIZE))


def _check_long_line(head: bytes, latest: bytes, size: int, is_first: bool) -> None:
    if is_first and (FORMAT.encode() not in head or size > _MAX_FIRST_LINE):
        raise not_a_patch()
    if not (is_first or head.lstrip().startswith(b"{")) or b"\0" in latest:
        raise Error(NOT_JSON)


def not_a_patch() -> Error:
    return Error("this is not a tfredit patch", hint="Name the patch first: tfredit patch FILE INPUT.")
