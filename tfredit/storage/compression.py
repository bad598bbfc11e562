"""Finding a shard's compression from its content, and undoing it."""

from __future__ import annotations

from typing import Any, Literal, Protocol, TypeAlias, cast, get_args

from tfredit import kernel
from tfredit.errors import DamageError, Error
from tfredit.kernel.types import HEADER_SIZE
from tfredit.storage.file_types import CRLF, describe_foreign_bytes, has_only_crlf

Compression: TypeAlias = Literal["none", "gzip", "zlib"]

DEFAULT_LEVEL = 4
WINDOW_BITS = {"gzip": 31, "zlib": 15}
_READ_SIZE = 256 * 1024


class Readable(Protocol):
    def readinto(self, buffer: Any, /) -> int: ...


def parse_compression(name: str) -> Compression:
    if name.lower() in ("", *get_args(Compression)):  # TensorFlow spells them "", "GZIP" and "ZLIB"
        return cast(Compression, name.lower() or "none")
    raise Error(f"{name!r} is not a compression: give none, gzip or zlib")


def is_frame_header(head: bytes) -> bool:
    return len(head) >= HEADER_SIZE and kernel.checksum(head[:8]) == int.from_bytes(head[8:HEADER_SIZE], "little")


def detect_compression(head: bytes) -> Compression:
    # The checksum comes first: a plain file whose first record has 35,615 bytes begins like gzip.
    if is_frame_header(head) or len(head) < 2:
        return "none"
    if head.startswith(b"\x1f\x8b"):
        return "gzip"
    is_zlib = head[0] & 0x0F == 8 and head[0] < 0x80 and int.from_bytes(head[:2]) % 31 == 0 and not head[1] & 0x20
    return "zlib" if is_zlib and head[3:8] != bytes(5) else "none"


def read_up_to(file: Readable, size: int) -> bytes:
    """`size` bytes, or fewer only at the end of the file."""
    view, filled = memoryview(bytearray(size)), 0
    while filled < size and (count := file.readinto(view[filled:])):
        filled += count
    return bytes(view[:filled])


class Decompressed:
    """The bytes of a shard after decompression. Joined gzip members or zlib streams read as one."""

    def __init__(self, file: Readable) -> None:
        self._file = file
        self._pending = read_up_to(file, HEADER_SIZE)
        self._inflater: Any = None
        self.compression = detect_compression(self._pending)
        self.stored_bytes_read = len(self._pending)
        self.streams = 0

    def readinto(self, buffer: memoryview) -> int:
        if self.compression != "none":
            data = self._inflate(min(len(buffer), 4 * _READ_SIZE))
        elif self._pending:
            data, self._pending = self._pending[: len(buffer)], self._pending[len(buffer) :]
        else:
            count = self._file.readinto(buffer)
            self.stored_bytes_read += count
            return count
        buffer[: len(data)] = data
        return len(data)

    def _inflate(self, limit: int) -> bytes:
        from zlib_ng import zlib_ng

        while True:
            if self._inflater is None:
                if not self._at_another_stream():
                    return b""
                self._inflater = zlib_ng.decompressobj(WINDOW_BITS[self.compression])
                self.streams += 1
            exhausted = not self._pending and not self._read_more()
            try:
                data: bytes = self._inflater.decompress(self._pending, limit)
            except zlib_ng.error as error:  # type: ignore[misc]
                reason = f"probably {CRLF}" if has_only_crlf(self._pending) else str(error).rpartition(": ")[2]
                raise DamageError(f"the {self.compression} stream is damaged ({reason})") from None
            self._pending = self._inflater.unused_data if self._inflater.eof else self._inflater.unconsumed_tail
            if self._inflater.eof:
                self._inflater = None
            elif exhausted and not data:
                raise DamageError(f"the {self.compression} stream is cut short: a download or a writer stopped early")
            if data:
                return data

    def _at_another_stream(self) -> bool:
        if len(self._pending) < 256:
            self._read_more()
        if self._pending and detect_compression(self._pending[:HEADER_SIZE]) != self.compression:
            stray = describe_foreign_bytes(self._pending[:1024]) or "bytes that are not part of it"
            raise DamageError(f"the {self.compression} stream is followed by {stray}")
        return bool(self._pending)

    def _read_more(self) -> bool:
        data = read_up_to(self._file, _READ_SIZE)
        self.stored_bytes_read += len(data)
        self._pending += data
        return bool(data)
