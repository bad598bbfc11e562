"""Finding the records with equal digests."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tfredit.columns.lists import Array, Mask
from tfredit.columns.sieve import BloomFilter, Sieve, Signatures

_SEEN_WORDS, _SEEN_AGAIN_WORDS = 23, 21  # as powers of two: 64 and 16 MiB

# Beside min() or max(), SQLite takes `rest` from the same row.
_LINK = """
INSERT INTO links SELECT own.place, original.place, own.rest != original.rest
FROM (SELECT {pick}(place) AS place, key, rest FROM {source} WHERE place BETWEEN ? AND ? GROUP BY key) AS original
CROSS JOIN candidates AS own ON own.key = original.key AND own.place BETWEEN ? AND ? AND own.place != original.place
"""


class Span(NamedTuple):
    """Of places, with both ends."""

    first: int
    last: int


class Repeats(Sieve):
    """Once it has settled, each `link` pairs records with their originals, for the other methods."""

    def __init__(self, database: sqlite3.Connection) -> None:
        super().__init__(database)
        self._seen, self._seen_again = BloomFilter(_SEEN_WORDS), BloomFilter(_SEEN_AGAIN_WORDS)
        database.execute("CREATE TABLE links (place INTEGER, original INTEGER, disagrees INTEGER)")

    def settle(self) -> None:
        del self._seen
        super().settle()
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

    def _note(self, signatures: Signatures) -> None:
        self._seen_again.add(self._seen.add(signatures.hashes))

    def _passes(self, hashes: Array) -> Mask:
        return self._seen_again.has(hashes)

    def _link(self, own: Span, originals: Span, last: bool) -> None:
        self._database.execute("CREATE INDEX IF NOT EXISTS keys ON candidates (key, place, rest)")
        source = "candidates INDEXED BY keys" if own == originals else "candidates"
        self._database.execute(_LINK.format(pick="max" if last else "min", source=source), [*originals, *own])

    def _number(self, query: str) -> int:
        return int(self._database.execute(query).fetchone()[0])
