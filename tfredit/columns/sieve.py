"""Matching records by their digests, among more than memory holds.

SQLite does the matching. Most records cannot matter to it, and a sieve of fixed size spares it those. The sieve only
saves time: the fuller it gets, the more it lets through.
"""

from __future__ import annotations

import sqlite3
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from tfredit.columns.lists import Array, Mask

DIGEST_SIZE = 16

_TABLES = """
CREATE TABLE signatures (places BLOB, hashes BLOB, data BLOB);
CREATE TABLE candidates (place INTEGER PRIMARY KEY, key BLOB, rest BLOB);
"""
# SQLite cuts the rows apart itself, several times as fast as Python could hand them over.
_INSERT = """
INSERT INTO candidates
SELECT value, substr(?2, key * ?3 + 1, ?3), ifnull(substr(?4, key * ?5 + 1, ?5), '') FROM json_each(?1)
"""


class Signatures(NamedTuple):
    """A row for each record. Two that match have one of their `hashes` in common, and their `data` decides."""

    places: Array  # int64, rising through the whole input
    hashes: Array  # uint64, with random high bits
    data: Array  # uint8: the key, then a digest of the rest of the record, if that counts


def digest_rows(digests: list[bytes]) -> Array:
    return np.frombuffer(b"".join(digests), np.uint8).reshape(-1, DIGEST_SIZE)


class Sieve(ABC):
    """`add` all records. `settle` then puts those that pass into the table `candidates`."""

    key_size = DIGEST_SIZE

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.executescript(_TABLES)

    def add(self, signatures: Signatures) -> None:
        self._note(signatures)
        self._database.execute("INSERT INTO signatures VALUES (?, ?, ?)", [each.tobytes() for each in signatures])

    def settle(self) -> None:
        for row in self._database.execute("SELECT * FROM signatures ORDER BY rowid"):
            places = np.frombuffer(row[0], np.int64)
            hashes = np.frombuffer(row[1], np.uint64).reshape(len(places), -1)
            passes = self._passes(hashes)
            rows = np.flatnonzero(passes.any(axis=1))
            data = np.frombuffer(row[2], np.uint8).reshape(len(places), -1)[rows]
            keys, rests = self._keys(data[:, : self.key_size], hashes[rows] * passes[rows]), data[:, self.key_size :]
            values = str(places[rows].tolist()), keys.tobytes(), keys.shape[1], rests.tobytes(), rests.shape[1]
            self._database.execute(_INSERT, values)
        self._database.execute("DROP TABLE signatures")

    @abstractmethod
    def _note(self, signatures: Signatures) -> None: ...

    @abstractmethod
    def _passes(self, hashes: Array) -> Mask: ...

    def _keys(self, keys: Array, passing: Array) -> Array:
        """What is stored as the key of each candidate. Its hashes that did not pass are 0."""
        return keys


class BloomFilter:
    """It has 2 ** `size` words, and keeps the three bits of a hash in one of them, for one cache miss."""

    def __init__(self, size: int) -> None:
        self._words, self._shift = np.zeros(1 << size, np.uint64), np.uint64(64 - size)

    def has(self, hashes: Array) -> Mask:
        words, bits = self._spots(hashes)
        return ~(bits & ~self._words.take(words)).astype(bool)

    def add(self, hashes: Array) -> Array:
        """Returns those that may have come before, or that come twice now."""
        hashes = np.sort(hashes, axis=None)
        words, bits = self._spots(hashes)
        is_again = ~(bits & ~self._words.take(words)).astype(bool)
        is_again[1:] |= hashes[1:] == hashes[:-1]
        np.bitwise_or.at(self._words, words, bits)
        again: Array = hashes[is_again]
        return again

    def _spots(self, hashes: Array) -> tuple[Array, Array]:
        a, b, c = (np.uint64(1) << (hashes >> np.uint64(shift) & np.uint64(63)) for shift in (20, 26, 32))
        return (hashes >> self._shift).view(np.int64), a | b | c
