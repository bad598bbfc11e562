"""The one way by which frames reach a file: compressed, staged, and ready for a transaction to commit."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import pairwise
from typing import Any, NamedTuple, Self

from tfredit import kernel
from tfredit.errors import Error
from tfredit.kernel.types import FRAME_OVERHEAD, MAX_RECORD_SIZE, Buffer
from tfredit.storage.commit.slots import Slot, Staged
from tfredit.storage.compression import DEFAULT_LEVEL, Compression, parse_compression
from tfredit.storage.outputs import output_compression


class Format(NamedTuple):
    """How to compress. Without a `compression`, an output follows its input."""

    compression: Compression | None = None
    level: int = DEFAULT_LEVEL

    @classmethod
    def parse(cls, compression: str | None, level: int | None) -> Format:
        if level is not None and level not in range(10):
            raise Error(f"the compression level must be from 0 to 9, not {level}")
        parsed = None if compression is None else parse_compression(compression)
        return cls(parsed, DEFAULT_LEVEL if level is None else level)

    def for_output(self, path: str, source: str = "") -> Format:
        """That of a new file at `path`, whose records come from the file `source`."""
        return Format(output_compression(path, self.compression, source), self.level)

    def following(self, compression: Compression) -> Format:
        return Format(self.compression or compression, self.level)


class Sink:
    """Writes frames to a slot. After the `with` block, `staged` goes to `Transaction.add`.

    If the block fails, the file is discarded, and a compressed stream on standard output gets no trailer.
    """

    def __init__(self, slot: Slot, format: Format, threads: int = 1) -> None:
        self._slot, self._format, self._threads = slot, format, threads
        self.size = 0  # before compression

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._file = stack.enter_context(self._slot.open())
            self._write = self._file.write
            if self._format.compression in ("gzip", "zlib"):
                from tfredit.storage.deflate import Deflater

                deflater = Deflater(self._file.write, self._format.compression, self._format.level, self._threads)
                stack.callback(deflater.close)
                stack.push(lambda failure, *_: None if failure else deflater.finish())
                self._write = deflater.write
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)

    @property
    def staged(self) -> Staged:
        return self._file.staged

    def write(self, frames: Buffer) -> None:
        if len(frames) > MAX_RECORD_SIZE + FRAME_OVERHEAD:
            offsets = kernel.scan(frames)[0]
            if any(end - start > MAX_RECORD_SIZE + FRAME_OVERHEAD for start, end in pairwise(offsets)):
                raise too_large()
        self._write(frames)
        self.size += len(frames)

    def write_payloads(self, payloads: Sequence[bytes]) -> None:
        self.write(kernel.frame(payloads))


def too_large() -> Error:
    return Error(
        "a record would reach 2 GiB, where TensorFlow silently reads default values",
        hint="Spread the data over several records.",
    )
