"""Dividing a stream of bytes into intact frames and losses, with no byte left out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from tfredit import kernel
from tfredit.damage.salvage.findings import Loss, Run
from tfredit.damage.salvage.joins import file_starting_at
from tfredit.damage.salvage.window import LOOK_BACK, Window
from tfredit.kernel import wire
from tfredit.kernel.types import FRAME_OVERHEAD, HEADER_SIZE, MAX_RECORD_SIZE
from tfredit.records.frames import damage, line_ends
from tfredit.storage import file_types

_FOOTER_SIZE = FRAME_OVERHEAD - HEADER_SIZE
_SECTOR = bytes(512)
_FIRST_STRIDE, _MAX_CONVERTED_STRIDE = 4096, 1024 * 1024
_HEAD_SIZE = 1024
_FILE_TYPE_SIZE = 1024 * 1024
# How many bytes may go through checksums that fail: at first, and for each byte of the stream.
_WASTE_ALLOWED, _WASTE_PER_BYTE = 64 * 1024 * 1024, 16
# So long a series of frames counts as reaching the end of the file, rather than be held in memory.
_LONG_SERIES = 64 * 1024 * 1024

_INTERRUPTED = "the record breaks off where others begin: two processes wrote to the file, or one restarted"
_OVERWRITTEN = "the record breaks off: two processes wrote to the file, or a part is missing or overwritten"
_AMBIGUOUS = f"{file_types.CRLF}, and this record had too many CRLFs of its own to tell them apart"
_NESTED = "; the frames inside it are taken for its data"


class Frames:
    """`gaps` are the losses ahead in the compressed stream, across which a record's length means nothing.

    If the window `is_stored` as it is, the frames end where a compressed file begins. `end` is known after the last.
    """

    def __init__(self, window: Window, gaps: Iterable[Loss] = (), start: int = 0, is_stored: bool = False) -> None:
        self._window, self._gaps, self._is_stored = window, gaps, is_stored
        self.end = start
        self._stride = _FIRST_STRIDE
        self._converted_stride = 0
        self._wasted = 0
        self.records = 0  # so far, with the damaged ones that have a header
        self.has_searched = False

    def __iter__(self) -> Iterator[Run | Loss]:
        window, at = self._window, self.end
        while window.take(at, 1) and not self._is_join(at):
            found = self._intact(at) or self._unconverted(at)
            if isinstance(found, Run):
                yield found._replace(record=self.records, searched=self.has_searched)
                self.records += found.records
                at += found.size
            else:
                length = window.length_at(at)
                has_header = length is not None and length <= MAX_RECORD_SIZE
                loss = found or (self._damaged_record(at, length or 0) if has_header else self._no_header(at))
                yield loss._replace(record=self.records, offset=at)
                self.records += has_header or bool(found)
                at = loss.end
            window.release(at)
        self.end = at

    def _is_join(self, at: int) -> bool:
        return self._is_stored and at > self.end and file_starting_at(self._window, at) not in (None, "none")

    def _intact(self, at: int) -> Run | None:
        window, length = self._window, self._window.length_at(at)
        if length is None or length > MAX_RECORD_SIZE:
            return None
        size = length + FRAME_OVERHEAD
        if not self._is_worth_checking(at, size) or not window.reach(at + size):
            return None
        # The stride follows the last success, so that little work is lost on a frame that turns out to be damaged.
        data = window.view(at, at + max(size, self._stride))
        offsets = kernel.scan(data)[0]
        self._stride = 2 * offsets[-1] + _FIRST_STRIDE
        if not offsets[-1]:
            self._wasted += size
            return None
        return Run(data[: offsets[-1]], offsets, at, offsets[-1])

    def _unconverted(self, at: int) -> Run | Loss | None:
        window = self._window
        needed = line_ends.bytes_needed(window.take(at, line_ends.CONVERTED_HEADER_SIZE))
        if not needed or not self._is_worth_checking(at, needed):
            return None
        if window.size is not None and at + needed // 2 > window.size + line_ends.CONVERTED_HEADER_SIZE:
            return None
        restored = line_ends.restore(window.take(at, max(needed, self._converted_stride)))
        self._converted_stride = min(2 * restored.converted_size, _MAX_CONVERTED_STRIDE) if restored else 0
        if not restored:
            self._wasted += needed
            return None
        frames, size = restored
        return Run(frames, kernel.scan(frames)[0], at, size) if frames else Loss("crlf", _AMBIGUOUS, at, at + size)

    def _is_worth_checking(self, at: int, size: int) -> bool:
        """Headers that crowd each other, each claiming much, would make the work quadratic."""
        if self._wasted <= _WASTE_ALLOWED + _WASTE_PER_BYTE * at:
            return True
        return self._window.find_header(at + 1, at + size // 64, release=False) is None

    def _damaged_record(self, start: int, length: int) -> Loss:
        window, end = self._window, start + length + FRAME_OVERHEAD
        is_whole = window.reach(end)
        data = window.view(start, end)
        follower = bytes(window.take(end, _HEAD_SIZE)) if is_whole else b""
        is_confirmed = is_whole and (
            (len(follower) < HEADER_SIZE and not self._ends_with_page())
            or window.length_at(end) is not None
            or self._is_join(end)
            or file_types.describe_foreign_bytes(follower) == file_types.WEB_PAGE
        )
        ends_in_zeros = is_whole and not any(data[-_FOOTER_SIZE:])
        is_explained = is_confirmed or ends_in_zeros or follower.startswith(bytes(HEADER_SIZE))
        other_writer, holds_frames = self._search_inside(start, end, is_explained)
        if other_writer is not None:
            self.has_searched = True
            return Loss("interrupted", _INTERRUPTED, start, other_writer)
        stop = end if is_confirmed else self._search(min(end, window.end))
        if stop == window.size and not is_confirmed and self._ends_with_page():
            kind, cause = "page", damage.CUT_BY_PAGE
        elif not is_whole:
            kind, cause = "cut", damage.describe_cut(end - stop)
        elif ends_in_zeros or (is_explained and not is_confirmed):
            kind, cause = "zeros", damage.CUT_BY_ZEROS
        elif not is_explained:
            kind, cause = "interrupted", _OVERWRITTEN
        else:
            zeros = f", and the data holds {file_types.ZEROS}" if _SECTOR in bytes(data) else ""
            kind, cause = "checksum", damage.BAD_DATA + zeros
        return Loss(kind, cause + _NESTED * holds_frames, start, stop)

    def _search_inside(self, start: int, end: int, trusts_length: bool) -> tuple[int | None, bool]:
        """Where another writer's records begin in a damaged record, and whether it holds frames that are its data.

        Frames that run over the place of the record's last checksum cannot be its data. Others are taken for that,
        unless nothing bears out the record's length, and they neither start like a value nor end in a cut of the file.
        """
        window, at, holds_frames = self._window, start + 1, False
        while (first := window.find_header(at, end)) is not None:
            last = first
            while run := self._intact(last):
                last += run.size
                if last > end - _FOOTER_SIZE or last - first >= _LONG_SERIES:
                    break
            if last > first:
                trusts_length = trusts_length or first == start + HEADER_SIZE or self._starts_value(first, last)
                is_cut = last - first < _LONG_SERIES and not window.reach(end) and last != window.size
                follows_gap = start < next((gap.offset for gap in self._gaps if gap.offset > start), 0) <= first
                if last > end - _FOOTER_SIZE or follows_gap or not (trusts_length or is_cut):
                    return first, holds_frames
                holds_frames = True
            at = max(last, first + 1)
        return None, holds_frames

    def _starts_value(self, first: int, last: int) -> bool:
        return any(length >= last - first for length in self._value_lengths(first))

    def _value_lengths(self, start: int) -> Iterator[int]:
        """The lengths of the protobuf values that, by the tag and the length before it, may begin at `start`."""
        before = bytes(self._window.view(start - 6, start))
        for tag in range(len(before) - 1):
            if before[tag] == 0x0A and before[-1] < 0x80:
                length, end = wire.read_varint(before, tag + 1)
                if end == len(before):
                    yield length

    def _no_header(self, start: int) -> Loss:
        window, length = self._window, self._window.length_at(start)
        head = bytes(window.take(start, _HEAD_SIZE if start else _FILE_TYPE_SIZE))
        foreign = file_types.describe_foreign_bytes(head) if start else damage.describe_file_type(head)
        # Snappy leaves some frames as they are. To save those few would pass for a repair.
        end = window.skip_to_end() if not start and foreign in damage.SNAPPY_FORMATS else self._search(start + 1)
        if length is not None:
            return Loss("oversize", damage.describe_oversize(length), start, end)
        if end == window.size and start and self._ends_with_page():
            foreign = file_types.WEB_PAGE
        if foreign:
            kind = {file_types.WEB_PAGE: "page", file_types.ZEROS: "zeros"}.get(foreign, "foreign")
            if start or end != window.size:
                return Loss(kind, f"instead of a record there is {foreign}", start, end)
            error = damage.not_a_tfrecord(foreign)
            return Loss(kind, error.message, start, end, hint=error.hint or damage.REPAIR_HINT)
        if end == window.size and len(head) < HEADER_SIZE:
            return Loss("cut", damage.CUT_HEADER, start, end)
        if bytes(HEADER_SIZE) in head[: min(2 * HEADER_SIZE, end - start)]:
            return Loss("zeros", damage.CUT_BY_ZEROS, start, end)
        if end - start < HEADER_SIZE:
            return Loss("interrupted", _INTERRUPTED, start, end)
        doubt = ", and no other is right, so this may not be a TFRecord file" * (not start and end == window.size)
        return Loss("header", damage.BAD_HEADER + doubt, start, end)

    def _search(self, start: int) -> int:
        """Where the next header is that is not known to lie inside a record, or else the end."""
        self.has_searched = True
        while (first := self._window.find_header(start)) is not None:
            if (start := self._end_of_nested(first)) == first:
                return first
        return self._window.skip_to_end()

    def _end_of_nested(self, first: int) -> int:
        """Where the frames from `first` end, if they are the whole of a value or of a record's data. Else `first`."""
        lengths, last = list(self._value_lengths(first)), first
        while last - first < _LONG_SERIES and (run := self._intact(last)):
            last += run.size
        footer = self._window.take(last, _FOOTER_SIZE)
        is_data = kernel.checksum(self._window.view(first, last)).to_bytes(_FOOTER_SIZE, "little") == footer
        return last if is_data or last - first in lengths else first

    def _ends_with_page(self) -> bool:
        return file_types.ends_with_page(self._window.view(self._window.end - LOOK_BACK, self._window.end))
