"""Pairing records by position, and finding the way back after a removal or an addition.

There are three gears. Identical bytes are passed a chunk at a time. Where the same features keep changing, the others
confirm the pairing, a block at a time. Only what neither explains is aligned, in a block that grows up to the window.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from itertools import compress, count, islice, takewhile
from operator import ne

from tfredit.compare.alignment import Gap, Pair, anchors, fewest_edits
from tfredit.compare.cursor import Block, Cursor, found_in, skip_identical
from tfredit.compare.findings import Findings
from tfredit.compare.likeness import Likeness
from tfredit.compare.meaning import Keep, Reading

# The longest run of removed or added records after which the pairing is sure to recover.
WINDOW_RECORDS = 5000
WINDOW_BYTES = 20 * 1000 * 1000

_FIRST_BLOCK_RECORDS = 32
_STEADY_BYTES = 2 * 1024 * 1024


class ByPosition:
    """`surplus` gives how many more records the old dataset has in all. It is only asked to break a tie."""

    def __init__(self, old: Cursor, new: Cursor, keep: Keep, findings: Findings, surplus: Callable[[], int]) -> None:
        self._old, self._new, self._keep, self._findings, self._surplus = old, new, keep, findings, surplus
        self._changing: set[str] = set()  # the features that differed in the last block that was aligned
        self._steady_records = self._aligned_records = _FIRST_BLOCK_RECORDS

    def run(self) -> None:
        last_aligned = None
        while True:
            self._findings.unchanged += skip_identical(self._old, self._new)
            if not (self._old.head() and self._new.head()):
                return self._finish()
            if not self._pass_steady():
                is_near = last_aligned is not None and self._old.index - last_aligned < _FIRST_BLOCK_RECORDS
                self._pass_aligned(2 * self._aligned_records if is_near else _FIRST_BLOCK_RECORDS)
                last_aligned = self._old.index

    def _finish(self) -> None:
        for cursor in (self._old, self._new):
            report = self._findings.report_removed if cursor is self._old else self._findings.report_added
            while chunk := cursor.head():
                for record in self._findings.count_lone(chunk.records, removed=cursor is self._old):
                    report(found_in(chunk, record))
                cursor.advance(chunk.records)

    def _pass_steady(self) -> bool:
        """Pass the records that differ at most in the features that were changing before. True if all went so."""
        old, new = (cursor.peek(self._steady_records, _STEADY_BYTES) for cursor in (self._old, self._new))
        sides = list(old.readings()), list(new.readings())
        same, confirmed = self._confirm(*sides)
        if self._changing and confirmed:
            before, after = (_meanings(side, self._changing.__contains__) for side in sides)
            self._findings.compare_many(list(islice(zip(before, after, strict=False), confirmed)), old, new)
        else:
            self._findings.unchanged += confirmed
        self._old.advance(confirmed)
        self._new.advance(confirmed)
        is_steady = same == min(len(old), len(new)) and 2 * confirmed >= same
        self._steady_records = min(2 * self._steady_records, 2 * WINDOW_RECORDS) if is_steady else _FIRST_BLOCK_RECORDS
        return is_steady

    def _confirm(self, old: list[Reading], new: list[Reading]) -> tuple[int, int]:
        """How many pairs agree in the other features, and for how many of them that cannot be chance."""

        def is_steady(name: str) -> bool:
            return name not in self._changing and self._keep(name)

        before, after = ([slim for reading in side for slim in reading.slims(is_steady)] for side in (old, new))
        if _common_start(before, after) < min(len(before), len(after)):
            before, after = _meanings(old, is_steady), _meanings(new, is_steady)
        same = _common_start(before, after)
        if not self._changing:
            return same, same
        counts = Counter(before)
        # The last record may have a twin just beyond the block.
        candidates = range(min(same, len(before) - 1), 0, -1)
        return same, next((records for records in candidates if counts[before[records - 1]] == 1), 0)

    def _pass_aligned(self, records: int) -> None:
        while True:
            self._aligned_records = records = min(records, 2 * WINDOW_RECORDS)
            old, new = (cursor.peek(records, 2 * WINDOW_BYTES) for cursor in (self._old, self._new))
            is_full = records == 2 * WINDOW_RECORDS or all(len(block) < records for block in (old, new))
            if pairs := self._align(old, new, is_full):
                return self._pass(old, new, pairs)
            records *= 8

    def _align(self, old: Block, new: Block, is_full: bool) -> list[Pair]:
        """The pairs that are certain. There are none only if a larger block could tell more."""
        whole = Gap(range(len(old)), range(len(new)), not old.is_last, not new.is_last)
        equal = anchors(old.marks, new.marks, whole)
        is_anchored = 2 * len(equal) >= min(len(old), len(new))
        if whole.is_open and is_anchored:
            whole = Gap(range(equal[-1][0] + 1), range(equal[-1][1] + 1))
        elif whole.is_open and not is_full:
            return []
        elif not is_anchored and _has_mostly_duplicates(old):
            equal = []  # what occurs once among duplicates may do so by chance

        def surplus() -> int:
            return self._surplus() - self._old.index + self._new.index

        equal = whole.filled(equal, lambda gap: fewest_edits(old.marks, new.marks, gap, surplus))
        pairs = whole.filled(equal, Likeness(old, new, self._findings.tolerance).pairs)
        if not whole.is_open:
            return pairs
        # The second half is only there to judge the first.
        old_end, new_end = (len(block) if block.is_last else len(block) // 2 for block in (old, new))
        return list(takewhile(lambda pair: pair[0] < old_end and pair[1] < new_end, pairs)) or pairs[:1]

    def _pass(self, old: Block, new: Block, pairs: list[Pair]) -> None:
        findings, self._changing = self._findings, set()
        old_marks, new_marks = old.marks, new.marks
        next_old = next_new = 0
        for at_old, at_new in pairs:
            if at_old > next_old:
                for record in findings.count_lone(at_old - next_old, removed=True):
                    findings.report_removed(old.found(next_old + record))
            if at_new > next_new:
                for record in findings.count_lone(at_new - next_new, removed=False):
                    findings.report_added(new.found(next_new + record), before=old.found(at_old))
            next_old, next_new = at_old + 1, at_new + 1
            if old_marks[at_old] == new_marks[at_new]:
                findings.unchanged += 1
                continue
            changes = findings.count_pair(old.meaning(at_old), new.meaning(at_new))
            self._changing.update(change.name for change in changes or ())
            if changes is not None and findings.wants_records:
                findings.report_changed(old.found(at_old), new.found(at_new), changes)
        self._old.advance(next_old)
        self._new.advance(next_new)


def _meanings(readings: list[Reading], keep: Keep) -> list[bytes]:
    return [meaning for reading in readings for meaning in reading.meanings(keep)]


def _common_start(old: list[bytes], new: list[bytes]) -> int:
    return next(compress(count(), map(ne, old, new)), min(len(old), len(new)))


def _has_mostly_duplicates(block: Block) -> bool:
    return 4 * len(set(block.marks)) < 3 * len(block)
