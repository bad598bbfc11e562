"""Reading a shard of any compression to its end, whatever has happened to it."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from itertools import takewhile
from typing import TYPE_CHECKING

from tfredit import kernel
from tfredit.damage.salvage.echoes import without_echoes
from tfredit.damage.salvage.findings import Flaw, Loss, Run
from tfredit.damage.salvage.frames import Frames
from tfredit.damage.salvage.joins import file_starting_at, join_flaw
from tfredit.damage.salvage.window import Window, first_header
from tfredit.kernel.types import FRAME_OVERHEAD, HEADER_SIZE, claimed_length
from tfredit.records.frames import damage
from tfredit.storage import file_types
from tfredit.storage.compression import Compression, Readable, detect_compression, is_frame_header
from tfredit.storage.files import open_shard
from tfredit.storage.progress import Advance
from tfredit.storage.store import Shard

if TYPE_CHECKING:
    from tfredit.damage.salvage.inflater import Inflater

_HEAD_SIZE = 1024 * 1024
_MAX_LAYERS = 4
_CONVERTED = Flaw("crlf", file_types.CRLF, damage.UNDO_HINT)


class SalvagingReader:
    """The runs and losses of one shard, in order. Without the compressed losses, they cover it exactly.

    `compression` is known once the first has been asked for; `flaws` and `size` after the last. Of several layers it
    is the innermost, and of joined files that of the first.
    """

    def __init__(self, shard: Shard, advance: Advance) -> None:
        self._shard, self._advance = shard, advance
        self._inflaters: list[Inflater] = []
        self._has_searched = False
        self.compression: Compression = "none"
        self.flaws: list[Flaw] = []
        self.size = 0  # after decompression

    def read(self) -> Generator[Run | Loss, None, None]:
        with open_shard(self._shard) as file:
            stored, window = self._unwrap(Window(_Metered(file, self._advance), self._shard.size or None))
            at = records = 0
            joins: list[Flaw] = []
            while True:
                start, gaps = (0, self._inflaters[-1].losses) if self._inflaters else (at, ())
                frames = Frames(window, gaps, start, is_stored=not self._inflaters)
                yield from (_moved(found, self.size - start, records) for found in self._read_part(frames))
                self.size, records = self.size + frames.end - start, records + frames.records
                at = self._inflaters[0].position if self._inflaters else frames.end
                if (compression := file_starting_at(stored, at)) is None:
                    break
                joins = joins or [join_flaw(self.compression, compression, at)]
                window = self._open_joined(stored, compression, at)
        self.flaws += joins

    def _read_part(self, frames: Frames) -> Iterator[Run | Loss]:
        """One of the files that were joined. Most often there is only one."""
        for found in without_echoes(frames, self._inflaters[-1].losses) if self._inflaters else frames:
            if isinstance(found, Loss):
                yield from self._gaps(found.start, found.record)
                yield found
                yield from self._gaps(found.end, found.record)
                continue
            if found.is_converted and _CONVERTED not in self.flaws:
                self.flaws.append(_CONVERTED)
            for run in self._split_at_gaps(found):
                yield from self._gaps(run.start, run.record)
                yield run._replace(searched=True) if self._has_searched else run
        yield from self._gaps(frames.end, frames.records)
        self._has_searched |= frames.has_searched
        self.flaws += [inflater.flaw for inflater in self._inflaters if inflater.flaw]

    def _open_joined(self, stored: Window, compression: Compression, start: int) -> Window:
        from tfredit.damage.salvage.inflater import Inflater

        self._inflaters = [] if compression == "none" else [Inflater(stored, compression, start, is_stored=True)]
        return Window(self._inflaters[0]) if self._inflaters else stored

    def _gaps(self, offset: int, record: int) -> Iterator[Loss]:
        """The compressed losses up to `offset`. Those of an outer layer have no exact place among the records."""
        for inflater in self._inflaters:
            is_outer = inflater is not self._inflaters[-1]
            while inflater.losses and (is_outer or inflater.losses[0].offset <= offset):
                gap, self._has_searched = inflater.losses.popleft(), True
                yield gap._replace(record=record, offset=offset if is_outer else gap.offset)

    def _split_at_gaps(self, run: Run) -> Iterator[Run]:
        """A gap between two records leaves no damaged frame behind, so it can lie within a run."""
        gaps = self._inflaters[-1].losses if self._inflaters and not run.is_converted else ()
        ahead = takewhile(lambda end: end < run.size, (gap.offset - run.start for gap in gaps))
        ends = [end for end in ahead if end > 0]
        start, record = 0, run.record
        for end in ends:
            offsets = kernel.scan(run.frames[start:end])[0]
            if size := offsets[-1]:
                yield Run(run.frames[start : start + size], offsets, run.start + start, size, record, run.searched)
                start, record = start + size, record + len(offsets) - 1
        rest = run.frames[start:]
        yield Run(rest, kernel.scan(rest)[0], run.start + start, len(rest), record, run.searched) if start else run

    def _unwrap(self, window: Window) -> tuple[Window, Window]:
        """The windows on what the outermost layer reads, and on what the innermost gives."""
        stored = window
        while len(self._inflaters) < _MAX_LAYERS and window.length_at(0) is None:
            from tfredit.damage.salvage.inflater import Inflater

            head = bytes(window.take(0, _HEAD_SIZE))
            compression, blocks_start = _find_compression(head)
            if compression == "none":
                break
            if _is_converted(head, compression):
                self.flaws.append(_CONVERTED)
                window = Window(_WithoutReturns(window))
            if len(self._inflaters) == 1:
                twice = (
                    damage.COMPRESSED_TWICE if compression == self.compression == "gzip" else "it is compressed twice"
                )
                self.flaws.append(Flaw("compressed twice", twice, damage.UNDO_HINT))
            self.compression = compression
            stored = stored if self._inflaters else window
            self._inflaters.append(Inflater(window, compression, 0, blocks_start, is_stored=window is stored))
            window = Window(self._inflaters[-1])
        return stored, window


def _moved(found: Run | Loss, size: int, records: int) -> Run | Loss:
    """`found` in its place in the file, after the parts that have this size and so many records."""
    found = found._replace(record=found.record + records)
    if isinstance(found, Run):
        return found._replace(start=found.start + size)
    shift = 0 if found.compressed else size
    return found._replace(start=found.start + shift, end=found.end + shift, offset=found.offset + size)


def _find_compression(head: bytes) -> tuple[Compression, int]:
    """The compression of a file that starts with no frame, and where its blocks start if its header is damaged."""
    from tfredit.damage.salvage.inflater import new_inflater, try_inflating

    compression = detect_compression(head[:HEADER_SIZE])
    trial = None if compression == "none" else try_inflating(new_inflater(compression), head[:1024], HEADER_SIZE)
    if trial and (trial.head or trial.unused is not None):
        return compression, 0
    after_name = head.find(0, 10, 1024) + 1
    starts: list[tuple[Compression, int]] = [("gzip", 10), ("gzip", after_name), ("zlib", 2)]
    for candidate, start in starts:
        if start and is_frame_header(try_inflating(new_inflater(None), head[start : start + 1024], HEADER_SIZE).head):
            return candidate, start
    # A plain file's first header may have been damaged, and may look like the start of a stream.
    if head.startswith(b"\x1f\x8b\x08"):
        second = claimed_length(head[:3]) + FRAME_OVERHEAD
        is_plain = is_frame_header(head[second : second + HEADER_SIZE])
    else:
        is_plain = compression == "none" or first_header(memoryview(head)) is not None
    return "none" if is_plain else compression, 0


def _is_converted(head: bytes, compression: Compression) -> bool:
    from tfredit.damage.salvage.inflater import new_inflater, try_inflating

    if not file_types.has_only_crlf(head):
        return False
    as_it_is = try_inflating(new_inflater(compression), head)
    if as_it_is.has_failed or (as_it_is.unused is None and len(head) < _HEAD_SIZE):
        restored = try_inflating(new_inflater(compression), head.replace(b"\r\n", b"\n"))
        return restored.unused is not None or head.count(b"\r\n") > 2
    return bool(as_it_is.unused and _is_converted(as_it_is.unused, compression))


class _Metered:
    def __init__(self, file: Readable, advance: Advance) -> None:
        self._file, self._advance = file, advance

    def readinto(self, buffer: memoryview, /) -> int:
        count = self._file.readinto(buffer)
        self._advance(count)
        return count


class _WithoutReturns:
    """The bytes of a window, with LF for every CRLF."""

    def __init__(self, window: Window) -> None:
        self._window, self._at = window, 0

    def readinto(self, buffer: memoryview, /) -> int:
        data = bytes(self._window.take(self._at, len(buffer) + 1))
        if not data.endswith(b"\r\n"):
            data = data[: len(buffer)]
        self._at += len(data)
        self._window.release(self._at)
        data = data.replace(b"\r\n", b"\n")
        buffer[: len(data)] = data
        return len(data)
