"""Pairing records by a key, or by their whole meaning, in any order.

One pass spills a digest of each record's key and meaning. SQLite sorts them, which pairs the records. A second pass
fetches the records that differ, so that only their payloads ever reach the disk.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import count, islice
from operator import itemgetter
from typing import Any

from tfredit.compare.cursor import Found, found_in
from tfredit.compare.findings import Findings
from tfredit.compare.meaning import Keep, Reading, digest, meaning_of
from tfredit.compare.near import pair_near
from tfredit.compare.sides import Side
from tfredit.compare.spill import Replay, spill
from tfredit.records.reader import Chunk

# A row of `old` or `new` is one blob that sorts by key and then by appearance: key digest, number, meaning digest.
_KEY, _NUMBER, _MEANING = slice(0, 16), slice(16, 24), slice(24, None)
_END = b"\xff" * 24
_BATCH_ROWS = 10_000

_TABLES = """
CREATE TABLE old (row BLOB);
CREATE TABLE new (row BLOB);
CREATE TABLE differing (old INTEGER, new INTEGER);
CREATE TABLE fetched (number INTEGER PRIMARY KEY, shard INTEGER, position INTEGER, payload BLOB, meaning BLOB);
"""


class ByKey:
    """Without `keys`, the key is the whole meaning."""

    def __init__(self, old: Side, new: Side, keys: Sequence[str], keep: Keep, findings: Findings) -> None:
        self._old, self._new, self._keys, self._keep, self._findings = old, new, keys, keep, findings

    def run(self) -> None:
        with spill() as database:
            self._database = database
            database.executescript(_TABLES)
            old, new = Replay(self._old, database, "old"), Replay(self._new, database, "new")
            for table, replay in (("old", old), ("new", new)):
                self._spill(table, replay.first())
                replay.side.check_keys()
            pairs = self._differing()
            while batch := list(islice(pairs, _BATCH_ROWS)):
                database.executemany("INSERT INTO differing VALUES (?, ?)", batch)
            if self._findings.tolerance and not self._keys:
                sides = self._meanings(old, "old"), self._meanings(new, "new")
                self._findings.unchanged += pair_near(database, *sides, self._findings.tolerance)
            self._report(old, new)

    def _spill(self, table: str, chunks: Iterable[Chunk]) -> None:
        numbers, is_key = count(), set(self._keys).__contains__
        for chunk in chunks:
            reading = Reading(chunk)
            meanings = list(map(digest, reading.meanings(self._keep)))
            keys = map(digest, reading.meanings(is_key, of_form=False)) if self._keys else meanings
            rows = [
                (key + number.to_bytes(8) + meaning,)
                for key, meaning, number in zip(keys, meanings, numbers, strict=False)
            ]
            self._database.executemany(f"INSERT INTO {table} VALUES (?)", rows)

    def _differing(self) -> Iterator[tuple[int | None, int | None]]:
        """The numbers of the records that differ from their partner, or have none. The rest are counted."""
        olds, news = (
            map(itemgetter(0), self._database.execute(f"SELECT row FROM {table} ORDER BY row"))
            for table in ("old", "new")
        )
        old, new = next(olds, _END), next(news, _END)
        while old is not _END or new is not _END:
            if old[_KEY] == new[_KEY]:
                if old[_MEANING] == new[_MEANING]:
                    self._findings.unchanged += 1
                else:
                    yield int.from_bytes(old[_NUMBER]), int.from_bytes(new[_NUMBER])
                old, new = next(olds, _END), next(news, _END)
            elif old < new:
                yield int.from_bytes(old[_NUMBER]), None
                old = next(olds, _END)
            else:
                yield None, int.from_bytes(new[_NUMBER])
                new = next(news, _END)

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
        for chunk, record, meaning, (_, partner) in self._records(old, rows):
            if partner is None:
                findings.report_removed(found_in(chunk, record))
                continue
            found, new_meaning = self._fetched(partner)
            changes = findings.count_pair(meaning, new_meaning)
            if changes is not None and findings.wants_records:
                findings.report_changed(found_in(chunk, record), found, changes)
        wanted = findings.wanted(findings.added)
        for (number,) in query("SELECT new FROM differing WHERE old IS NULL ORDER BY new LIMIT ?", [wanted]):
            findings.report_added(self._fetched(number)[0])

    def _fetch(self, new: Replay) -> None:
        rows = self._database.execute(
            "SELECT new FROM differing WHERE old NOT NULL AND new NOT NULL UNION ALL "
            "SELECT * FROM (SELECT new FROM differing WHERE old IS NULL ORDER BY new LIMIT ?) ORDER BY new",
            [self._findings.wanted(self._findings.added)],
        )
        shards = new.side.shard_numbers
        fetched = (
            (number, shards[chunk.path], chunk.position + record, chunk.payload(record), meaning)
            for chunk, record, meaning, (number,) in self._records(new, rows)
        )
        self._database.executemany("INSERT INTO fetched VALUES (?, ?, ?, ?, ?)", fetched)

    def _fetched(self, number: int) -> tuple[Found, bytes]:
        query = "SELECT shard, position, payload, meaning FROM fetched WHERE number = ?"
        shard, position, payload, meaning = self._database.execute(query, [number]).fetchone()
        return Found(self._new.shards[shard].path, position, payload), meaning

    def _count(self, condition: str) -> int:
        return int(self._database.execute(f"SELECT count(*) FROM differing WHERE {condition}").fetchone()[0])

    def _meanings(self, replay: Replay, column: str) -> Iterator[tuple[int, bytes]]:
        rows = self._database.execute(f"SELECT {column} FROM differing WHERE {column} NOT NULL ORDER BY {column}")
        return ((row[0], meaning) for _, _, meaning, row in self._records(replay, rows))

    def _records(self, replay: Replay, rows: sqlite3.Cursor) -> Iterator[tuple[Chunk, int, bytes, Any]]:
        """Each row starts with a rising number. It comes after that record's chunk, place in it and meaning."""
        row, first = rows.fetchone(), 0
        with closing(replay.again()) as chunks:
            while row and (chunk := next(chunks, None)):
                here = []
                while row and row[0] < first + chunk.records:
                    here.append(row)
                    row = rows.fetchone()
                # Reading one record on its own costs about as much as reading fifty together.
                meanings = Reading(chunk).meanings(self._keep) if 50 * len(here) > chunk.records else None
                for each in here:
                    record = each[0] - first
                    meaning = meanings[record] if meanings else meaning_of(chunk.payload(record), self._keep)
                    yield chunk, record, meaning, each
                first += chunk.records
        replay.side.check_unchanged()
