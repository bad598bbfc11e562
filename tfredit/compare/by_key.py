"""Pairing records by a key, or by all their features, in any order.

One pass, on all cores, takes a digest of each record's key and of its features. SQLite groups the digests, which pairs
the records. A second pass fetches those that differ, so that only they reach Python one by one, or the disk.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any

from tfredit.changes.features import Keep
from tfredit.columns.batch import Batch
from tfredit.compare.cursor import Found, found_in, part_of
from tfredit.compare.findings import Findings
from tfredit.compare.near import pair_near
from tfredit.compare.sides import Side
from tfredit.compare.spill import Replay, spill
from tfredit.records.frames.reader import Chunk
from tfredit.threads import threaded_map, usable_cores

_DIGEST_SIZE = 16
_BATCH_ROWS = 10_000

# A row of `records` has the record's number under `old` or under `new`.
_TABLES = f"""
CREATE TABLE records (key BLOB, digest BLOB, old INTEGER, new INTEGER);
CREATE TABLE differing (old INTEGER, new INTEGER);
CREATE TABLE fetched (number INTEGER PRIMARY KEY, shard INTEGER, position INTEGER, payload BLOB, form BLOB);
CREATE TABLE places (n INTEGER PRIMARY KEY);
INSERT INTO places WITH each (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM each LIMIT {_BATCH_ROWS}) SELECT n FROM each;
"""
# SQLite cuts the digests apart itself: a call for each row would wait for the GIL each time.
_INSERT = """
INSERT INTO records (key, digest, {side})
SELECT substr(:keys, n * :size + 1, :size), substr(:digests, n * :size + 1, :size), :first + n
FROM places WHERE n < length(:keys) / :size
"""
# Where a key is repeated, its records take turns in order of appearance.
_PAIR = """
CREATE TABLE unequal AS
    SELECT key, min(old) AS old, min(new) AS new, max(count(old), count(new)) > 1 AS is_repeated FROM records
    GROUP BY key HAVING count(old) != count(new) OR min(digest) != max(digest);
INSERT INTO differing SELECT old, new FROM unequal WHERE NOT is_repeated;
DELETE FROM unequal WHERE NOT is_repeated;
INSERT INTO differing
    SELECT min(old), min(new) FROM (
        SELECT *, row_number() OVER (PARTITION BY key, old IS NULL ORDER BY old, new) AS turn FROM records
        WHERE EXISTS (SELECT * FROM unequal) AND key IN (SELECT key FROM unequal)
    )
    GROUP BY key, turn HAVING count(*) = 1 OR min(digest) != max(digest);
DROP TABLE records;
DROP TABLE unequal;
"""


class ByKey:
    """Without `keys`, the key is the whole record."""

    def __init__(self, old: Side, new: Side, keys: Sequence[str], keep: Keep, findings: Findings) -> None:
        self._old, self._new, self._keys, self._keep, self._findings = old, new, set(keys), keep, findings

    def run(self) -> None:
        findings = self._findings
        with spill() as database:
            self._database = database
            database.executescript(_TABLES)
            old, new = Replay(self._old, database, "old"), Replay(self._new, database, "new")
            old_records, _ = self._store_digests(old, "old"), self._store_digests(new, "new")
            database.executescript(_PAIR)
            findings.unchanged += old_records - self._count("old NOT NULL")
            if findings.tolerance and not self._keys:
                findings.unchanged += pair_near(
                    database, self._differing(old, "old"), self._differing(new, "new"), findings.tolerance
                )
            self._report(old, new)

    def _store_digests(self, replay: Replay, side: str) -> int:
        """Returns the number of records."""
        first = 0
        with closing(threaded_map(self._digests, _batches(replay.first()), usable_cores())) as digested:
            for keys, digests in digested:
                values = {"keys": keys, "digests": digests, "size": _DIGEST_SIZE, "first": first}
                self._database.execute(_INSERT.format(side=side), values)
                first += len(keys) // _DIGEST_SIZE
        replay.side.check_keys()
        return first

    def _digests(self, batch: Batch) -> tuple[bytes, bytes]:
        digests = b"".join(batch.digests(self._keep))
        return b"".join(batch.digests(self._keys.__contains__, disputes=False)) if self._keys else digests, digests

    def _report(self, old: Replay, new: Replay) -> None:
        findings, query = self._findings, self._database.execute
        findings.removed, findings.added = self._count("new IS NULL"), self._count("old IS NULL")
        self._fetch(new)
        # Those of the removed records that are not going to be shown are only counted.
        rows = query(
            "SELECT old, new FROM differing WHERE old NOT NULL AND new NOT NULL UNION ALL "
            "SELECT * FROM (SELECT old, new FROM differing WHERE new IS NULL ORDER BY old LIMIT ?) ORDER BY old",
            [findings.wanted(findings.removed)],
        )
        for found, form, (_, partner) in self._records(old, rows):
            if partner is None:
                findings.report_removed(found)
                continue
            other, other_form = self._fetched(partner)
            changes = findings.count_pair(form, other_form)
            if changes is not None and findings.wants_records:
                findings.report_changed(found, other, changes)
        wanted = findings.wanted(findings.added)
        for (number,) in query("SELECT new FROM differing WHERE old IS NULL ORDER BY new LIMIT ?", [wanted]):
            findings.report_added(self._fetched(number)[0])

    def _fetch(self, new: Replay) -> None:
        rows = self._database.execute(
            "SELECT new FROM differing WHERE old NOT NULL AND new NOT NULL UNION ALL "
            "SELECT * FROM (SELECT new FROM differing WHERE old IS NULL ORDER BY new LIMIT ?) ORDER BY new",
            [self._findings.wanted(self._findings.added)],
        )
        fetched = (
            (number, new.side.shard_numbers[found.path], found.position, found.payload, form)
            for found, form, (number,) in self._records(new, rows)
        )
        self._database.executemany("INSERT INTO fetched VALUES (?, ?, ?, ?, ?)", fetched)

    def _fetched(self, number: int) -> tuple[Found, bytes]:
        query = "SELECT shard, position, payload, form FROM fetched WHERE number = ?"
        shard, position, payload, form = self._database.execute(query, [number]).fetchone()
        path = self._new.shards[shard].path
        return Found(path, position, payload, self._new.adapters[path]), form

    def _count(self, condition: str) -> int:
        return int(self._database.execute(f"SELECT count(*) FROM differing WHERE {condition}").fetchone()[0])

    def _differing(self, replay: Replay, side: str) -> Iterator[tuple[int, bytes]]:
        rows = self._database.execute(f"SELECT {side} FROM differing WHERE {side} NOT NULL ORDER BY {side}")
        return ((row[0], form) for _, form, row in self._records(replay, rows))

    def _records(self, replay: Replay, rows: sqlite3.Cursor) -> Iterator[tuple[Found, bytes, Any]]:
        """Each row starts with a rising number. It comes after that record and its normal form."""
        row, first = rows.fetchone(), 0
        with closing(replay.again()) as chunks:
            while row and (chunk := next(chunks, None)):
                here = []
                while row and row[0] < first + chunk.records:
                    here.append(row)
                    row = rows.fetchone()
                if records := [each[0] - first for each in here]:
                    picked = Batch(chunk.only(records))
                    found = (found_in(chunk, record) for record in records)
                    yield from zip(found, picked.normal_forms(self._keep), here, strict=True)
                first += chunk.records
        replay.side.check_unchanged()


def _batches(chunks: Iterable[Chunk]) -> Iterator[Batch]:
    for chunk in chunks:
        for start in range(0, chunk.records, _BATCH_ROWS):
            yield Batch(part_of(chunk, start, start + _BATCH_ROWS))
