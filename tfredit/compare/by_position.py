"""Pairing records by position, and finding the way back after a removal or an addition.

There are three gears. Identical bytes are passed a chunk at a time. Where the same features keep changing, the others
confirm the pairing, a block at a time. Only what neither explains is aligned, in a block that grows up to the window.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from itertools import islice, takewhile

from tfredit.changes.features import Keep, changes_between
from tfredit.changes.matching import common_start
from tfredit.compare.alignment import Gap, Pair, anchors, fewest_edits, is_dense
from tfredit.compare.cursor import Block, Cursor, found_in, skip_identical
from tfredit.compare.findings import Findings
from tfredit.compare.likeness import Likeness

# The longest run of removed or added records after which the pairing is sure to recover.
WINDOW_RECORDS = 5000
WINDOW_BYTES = 20 * 1000 * 1000

_FIRST_BLOCK_RECORDS = 32
_DENSE_BLOCK_RECORDS = 512  # where one removal or addition follows another
_STEADY_BYTES = 2 * 1024 * 1024


class ByPosition:
    """`surplus` gives how many more records the old dataset has in all. It is only asked to break a tie."""

    def __init__(self, old: Cursor, new: Cursor, keep: Keep, findings: Findings, surplus: Callable[[], int]) -> None:
        self._old, self._new, self._keep, self._findings, self._surplus = old, new, keep, findings, surplus
        self._changing: set[str] = set()  # the features that differed in the last block that was aligned
        self._steady_records = _FIRST_BLOCK_RECORDS

    def run(self) -> None:
        records, last_aligned = _FIRST_BLOCK_RECORDS, None
        while True:
            self._findings.unchanged += skip_identical(self._old, self._new)
            if not (self._old.head() and self._new.head()):
                return self._finish()
            if not self._pass_steady():
                is_near = last_aligned is not None and self._old.index - last_aligned < _FIRST_BLOCK_RECORDS
                records = min(2 * records, _DENSE_BLOCK_RECORDS) if is_near else _FIRST_BLOCK_RECORDS
                self._pass_aligned(records)
                last_aligned = self._old.index

    def _finish(self) -> None:
        findings = self._findings
        for chunk in self._old.rest():
            findings.removed += chunk.records
            for record in range(findings.wanted(chunk.records)):
                findings.report_removed(found_in(chunk, record))
        for chunk in self._new.rest():
            findings.added += chunk.records
            for record in range(findings.wanted(chunk.records)):
                findings.report_added(found_in(chunk, record))

    def _pass_steady(self) -> bool:
        """Pass the records that differ at most in the features that were changing before. True if all went so."""
        old, new = (cursor.peek(self._steady_records, _STEADY_BYTES) for cursor in (self._old, self._new))
        same, confirmed = self._confirm(old, new)
        if self._changing and confirmed:
            before, after = (block.normal_forms(self._changing.__contains__) for block in (old, new))
            self._findings.compare_many(list(islice(zip(before, after, strict=False), confirmed)), old, new)
        else:
            self._findings.unchanged += confirmed
        self._old.advance(confirmed)
        self._new.advance(confirmed)
        is_steady = same == min(len(old), len(new)) and 2 * confirmed >= same
        self._steady_records = min(2 * self._steady_records, 2 * WINDOW_RECORDS) if is_steady else _FIRST_BLOCK_RECORDS
        return is_steady

    def _confirm(self, old: Block, new: Block) -> tuple[int, int]:
        """How many pairs agree in the other features, and for how many of them that cannot be chance."""

        def is_steady(name: str) -> bool:
            return name not in self._changing and self._keep(name)

        before, after = old.normal_forms(is_steady), new.normal_forms(is_steady)
        same = common_start(before, after)
        if not self._changing:
            return same, same
        # The last record may have a twin just beyond the block.
        candidates = range(min(same, len(before) - 1), 0, -1)
        if candidates and before.count(before[candidates[0] - 1]) == 1:  # which spares hashing them all
            return same, candidates[0]
        counts = Counter(before)
        return same, next((records for records in candidates if counts[before[records - 1]] == 1), 0)

    def _pass_aligned(self, records: int) -> None:
        while True:
            records = min(records, 2 * WINDOW_RECORDS)
            old, new = (cursor.peek(records, 2 * WINDOW_BYTES) for cursor in (self._old, self._new))
            is_full = records == 2 * WINDOW_RECORDS or all(len(block) < records for block in (old, new))
            if pairs := self._align(old, new, is_full):
                return self._pass(old, new, pairs)
            records *= 8

    def _align(self, old: Block, new: Block, is_full: bool) -> list[Pair]:
        """The pairs that are certain. There are none only if a larger block could tell more."""
        whole = Gap(range(len(old)), range(len(new)), not old.is_last, not new.is_last)
        equal = anchors(old.marks, new.marks, whole)
        likeness = Likeness(old, new, self._findings.tolerance)
        if not is_dense(equal, whole):
            equal = []  # among duplicates, a few records occur once by chance
        elif whole.is_open:
            whole = whole.through(equal[-1])
        if whole.is_open and not is_full and not likeness.kindred(whole):
            return []
        pairs = whole.filled(whole.filled(equal, lambda gap: self._equal_in(gap, old, new)), likeness.pairs)
        if not whole.is_open:
            return pairs
        if not is_full and (confirmed := sorted(set(likeness.kindred(whole)).intersection(pairs))):
            # Nothing follows the last few to contradict them, should they be chance.
            return pairs[: pairs.index(confirmed[3 * len(confirmed) // 4 - 1]) + 1]
        # The second half is only there to judge the first.
        old_end, new_end = (len(block) if block.is_last else len(block) // 2 for block in (old, new))
        return list(takewhile(lambda pair: pair[0] < old_end and pair[1] < new_end, pairs)) or pairs[:1]

    def _equal_in(self, gap: Gap, old: Block, new: Block) -> list[Pair]:
        before, after, tolerance = old.marks, new.marks, self._findings.tolerance

        def same(at_old: int, at_new: int) -> bool:
            if not tolerance:
                return before[at_old] == after[at_new]
            return changes_between(old.normal_form(at_old), new.normal_form(at_new), tolerance) is None

        if not tolerance and {before[at] for at in gap.old}.isdisjoint(after[at] for at in gap.new):
            return []
        return fewest_edits(same, gap, lambda: self._surplus() - self._old.index + self._new.index)

    def _pass(self, old: Block, new: Block, pairs: list[Pair]) -> None:
        findings, before, after = self._findings, old.marks, new.marks
        unequal = [pair for pair in pairs if before[pair[0]] != after[pair[1]]]
        marks = [(before[at_old], after[at_new]) for at_old, at_new in unequal]
        instances, self._changing = dict(zip(marks, unequal, strict=True)), set()
        for distinct, records in Counter(marks).items():
            at_old, at_new = instances[distinct]
            changes = findings.count_pair(old.normal_form(at_old), new.normal_form(at_new), records)
            self._changing.update(change.name for change in changes or ())
        passed_old, passed_new = pairs[-1][0] + 1, pairs[-1][1] + 1
        findings.unchanged += len(pairs) - len(unequal)
        findings.removed += passed_old - len(pairs)
        findings.added += passed_new - len(pairs)
        self._report(old, new, pairs)
        self._old.advance(passed_old)
        self._new.advance(passed_new)

    def _report(self, old: Block, new: Block, pairs: list[Pair]) -> None:
        findings = self._findings
        next_old = next_new = 0
        for at_old, at_new in takewhile(lambda _: findings.wants_records, pairs):
            for record in range(next_old, at_old):
                findings.report_removed(old.found(record))
            for record in range(next_new, at_new):
                findings.report_added(new.found(record), before=old.found(at_old))
            next_old, next_new = at_old + 1, at_new + 1
            if old.marks[at_old] != new.marks[at_new]:
                changes = changes_between(old.normal_form(at_old), new.normal_form(at_new), findings.tolerance)
                if changes is not None:
                    findings.report_changed(old.found(at_old), new.found(at_new), changes)
