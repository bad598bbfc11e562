"""Pairing records by a key, or by all their features, in any order.

One pass, on all cores, takes a digest of each record's key and of its features. Those pair the records.
A second pass fetches the ones that differ, so that only they reach Python one by one, or the disk.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from tfredit.changes.features import Keep
from tfredit.columns.batch import Batch
from tfredit.columns.lists import Array
from tfredit.columns.sieve import Signatures, digest_rows
from tfredit.compare.cursor import Found, found_in
from tfredit.compare.findings import Findings
from tfredit.compare.near import pair_near
from tfredit.compare.pairing import NEW, Pairing
from tfredit.compare.replay import Replay
from tfredit.compare.sides import Side
from tfredit.storage.scratch import scratch_database
from tfredit.threads import threaded_map, usable_cores

_TOO_LARGE = "A record of 500 MB or more can be compared by position."
_FETCHED = "CREATE TABLE fetched (number INTEGER PRIMARY KEY, shard INTEGER, position INTEGER, payload BLOB, form BLOB)"


class ByKey:
    """Without `keys`, the key is the whole record."""

    def __init__(self, old: Side, new: Side, keys: Sequence[str], keep: Keep, findings: Findings) -> None:
        self._old, self._new, self._keys, self._keep, self._findings = old, new, set(keys), keep, findings

    def run(self) -> None:
        findings = self._findings
        with scratch_database("the comparison", _TOO_LARGE) as database:
            self._database = database
            old, new = Replay(self._old, database, "old"), Replay(self._new, database, "new")
            pairing = Pairing(database)
            old_records, _ = self._sign_all(old, 0, pairing), self._sign_all(new, NEW, pairing)
            pairing.settle()
            findings.unchanged += old_records - self._count("old NOT NULL")
            if findings.tolerance and not self._keys:
                findings.unchanged += pair_near(
                    database, self._differing(old, "old"), self._differing(new, "new"), findings.tolerance
                )
            self._report(old, new)

    def _sign_all(self, replay: Replay, first: int, pairing: Pairing) -> int:
        """Returns the number of records."""
        place = first
        with closing(threaded_map(self._digests, map(Batch, replay.first()), usable_cores())) as digested:
            for data in digested:
                pairing.add(Signatures(place + np.arange(len(data)), data.view(np.uint64)[:, :1], data))
                place += len(data)
        replay.side.check_keys()
        return place - first

    def _digests(self, batch: Batch) -> Array:
        features = digest_rows(batch.digests(self._keep))
        if not self._keys:
            return features
        return np.hstack([digest_rows(batch.digests(self._keys.__contains__, disputes=False)), features])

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
        self._database.execute(_FETCHED)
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
