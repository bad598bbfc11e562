"""Finding the records with equal digests, among more than memory holds.

Most records have no repeat, and a sieve of fixed size spares SQLite those. It only saves time: the fuller it gets, the
more it lets through, and SQLite decides.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tfredit.columns.lists import Array, Mask

DIGEST_SIZE = 16

_SEEN_WORDS, _SEEN_AGAIN_WORDS = 23, 21  # as powers of two: 64 and 16 MiB

_TABLES = """
CREATE TABLE signatures (places BLOB, hashes BLOB, data BLOB);
CREATE TABLE candidates (place INTEGER PRIMARY KEY, key BLOB, rest BLOB);
CREATE TABLE links (place INTEGER, original INTEGER, disagrees INTEGER);
"""
# SQLite cuts the rows apart itself, several times as fast as Python could hand them over.
_INSERT = """
INSERT INTO candidates
SELECT value, substr(?2, key * ?3 + 1, ?3), ifnull(substr(?4, key * ?5 + 1, ?5), '') FROM json_each(?1)
"""
# Beside min() or max(), SQLite takes `rest` from the same row.
_LINK = """
INSERT INTO links SELECT own.place, original.place, own.rest != original.rest
FROM (SELECT {pick}(place) AS place, key, rest FROM {source} WHERE place BETWEEN ? AND ? GROUP BY key) AS original
CROSS JOIN candidates AS own ON own.key = original.key AND own.place BETWEEN ? AND ? AND own.place != original.place
"""


class Signatures(NamedTuple):
    """A row for each record. Two that match have one of their `hashes` in common, and their `data` decides."""

    places: Array  # int64, rising through the whole input
    hashes: Array  # uint64, with random high bits
    data: Array  # uint8: the key, then a digest of the rest of the record, if that counts


class Span(NamedTuple):
    """Of places, with both ends."""

    first: int
    last: int


class _Filter:
    """A Bloom filter that keeps the three bits of a hash in one word, for one cache miss."""

    def __init__(self, size: int) -> None:
        self._words, self._shift = np.zeros(1 << size, np.uint64), np.uint64(64 - size)

    def has(self, hashes: Array) -> Mask:
        words, bits = self._spots(hashes)
        return ~(bits & ~self._words.take(words)).astype(bool)

    def add(self, hashes: Array) -> Mask:
        """Returns what `has` would have said before."""
        words, bits = self._spots(hashes)
        before = self._words.take(words)
        np.bitwise_or.at(self._words, words, bits)
        return ~(bits & ~before).astype(bool)

    def _spots(self, hashes: Array) -> tuple[Array, Array]:
        a, b, c = (np.uint64(1) << (hashes >> np.uint64(shift) & np.uint64(63)) for shift in (20, 26, 32))
        return (hashes >> self._shift).view(np.int64), a | b | c


class Repeats:
    """`add` all records, then `settle`. Each `link` then pairs records with their originals, for the other methods."""

    key_size = DIGEST_SIZE

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._seen, self._seen_again = _Filter(_SEEN_WORDS), _Filter(_SEEN_AGAIN_WORDS)
        database.executescript(_TABLES)

    def add(self, signatures: Signatures) -> None:
        hashes = np.sort(signatures.hashes, axis=None)
        is_again = self._seen.add(hashes)
        is_again[1:] |= hashes[1:] == hashes[:-1]
        self._seen_again.add(hashes[is_again])
        self._database.execute("INSERT INTO signatures VALUES (?, ?, ?)", [each.tobytes() for each in signatures])

    def settle(self) -> None:
        del self._seen
        for row in self._database.execute("SELECT * FROM signatures ORDER BY rowid"):
            places = np.frombuffer(row[0], np.int64)
            hashes = np.frombuffer(row[1], np.uint64).reshape(len(places), -1)
            recurs = self._seen_again.has(hashes)
            rows = np.flatnonzero(recurs.any(axis=1))
            data = np.frombuffer(row[2], np.uint8).reshape(len(places), -1)[rows]
            keys, rests = self._keys(data[:, : self.key_size], hashes[rows] * recurs[rows]), data[:, self.key_size :]
            values = str(places[rows].tolist()), keys.tobytes(), keys.shape[1], rests.tobytes(), rests.shape[1]
            self._database.execute(_INSERT, values)
        del self._seen_again

    def link(self, own: Span, originals: Span, last: bool = False) -> int:
        """Link each of the `own` records to the first or `last` of the `originals` that it repeats, and count them."""
        self._database.execute("DELETE FROM links")
        self._link(own, originals, last)
        return self._number("SELECT count(*) FROM links")

    def count_groups(self, disagreeing: bool = False) -> int:
        groups = f"SELECT 1 FROM links {'WHERE disagrees' * disagreeing} GROUP BY original"
        return self._number(f"SELECT count(*) FROM ({groups})")

    def groups(self, limit: int, most: int, disagreeing: bool = False) -> list[tuple[list[int], int]]:
        """The original and some repeats of the first groups, `most` places in all, with the size of each group."""
        groups: dict[int, tuple[list[int], int]] = {}
        query = """
            SELECT original, place, size FROM (
                SELECT *, count() OVER (PARTITION BY original) + 1 AS size,
                    row_number() OVER (PARTITION BY original ORDER BY disagrees DESC, place) AS turn
                FROM links
                WHERE original IN (SELECT DISTINCT original FROM links WHERE disagrees >= ? ORDER BY 1 LIMIT ?)
            ) WHERE turn < ? ORDER BY original, place
        """
        for original, place, size in self._database.execute(query, [disagreeing, limit, most]):
            groups.setdefault(original, ([original], size))[0].append(place)
        return list(groups.values())

    def places(self, with_originals: bool) -> Iterator[Array]:
        """Of the linked records, in rising runs of places that differ only in their last 16 bits."""
        places = f"SELECT place FROM links {'UNION SELECT original FROM links' * with_originals}"
        for (listed,) in self._database.execute(f"SELECT group_concat(place) FROM ({places}) GROUP BY place >> 16"):
            yield np.sort(np.fromstring(listed, np.int64, sep=","))

    def _keys(self, keys: Array, recurring: Array) -> Array:
        """What `_link` needs of each candidate. Its hashes that do not recur are 0."""
        return keys

    def _link(self, own: Span, originals: Span, last: bool) -> None:
        self._database.execute("CREATE INDEX IF NOT EXISTS keys ON candidates (key, place, rest)")
        source = "candidates INDEXED BY keys" if own == originals else "candidates"
        self._database.execute(_LINK.format(pick="max" if last else "min", source=source), [*originals, *own])

    def _number(self, query: str) -> int:
        return int(self._database.execute(query).fetchone()[0])
