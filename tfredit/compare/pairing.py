"""Which records differ, given a digest of the key and of the features of each."""

from __future__ import annotations

import sqlite3

import numpy as np

from tfredit.columns.lists import Array, Mask
from tfredit.columns.sieve import BloomFilter, Sieve, Signatures

NEW = 1 << 62  # An old record's place is its number, and a new one's is that plus this.

_SLOTS, _SEEN_WORDS = 20, 21  # as powers of two: 9 and 16 MiB

# Where a key is repeated, its records take turns in order of appearance.
_PAIR = f"""
CREATE VIEW records AS SELECT key, rest AS digest,
    CASE WHEN place < {NEW} THEN place END AS old, CASE WHEN place >= {NEW} THEN place - {NEW} END AS new
    FROM candidates;
CREATE TABLE unequal AS
    SELECT key, min(old) AS old, min(new) AS new, max(count(old), count(new)) > 1 AS is_repeated FROM records
    GROUP BY key HAVING count(old) != count(new) OR min(digest) != max(digest);
CREATE TABLE differing AS SELECT old, new FROM unequal WHERE NOT is_repeated;
DELETE FROM unequal WHERE NOT is_repeated;
INSERT INTO differing
    SELECT min(old), min(new) FROM (
        SELECT *, row_number() OVER (PARTITION BY key, old IS NULL ORDER BY old, new) AS turn FROM records
        WHERE EXISTS (SELECT * FROM unequal) AND key IN (SELECT key FROM unequal)
    )
    GROUP BY key, turn HAVING count(*) = 1 OR min(digest) != max(digest);
DROP TABLE candidates;
DROP TABLE unequal;
"""


class Pairing(Sieve):
    """`settle` leaves the table `differing`, with the numbers of an `old` and a `new` record, or of only one.

    Each key has a slot, to which old records add a hash and from which new ones subtract it. Where a slot ends at 0,
    its records are the same on both sides. Their order may not be, which counts if a key is repeated.
    """

    def __init__(self, database: sqlite3.Connection) -> None:
        super().__init__(database)
        self._sums, self._has_repeats = np.zeros(1 << _SLOTS, np.uint64), np.zeros(1 << _SLOTS, bool)
        self._old_keys = BloomFilter(_SEEN_WORDS)

    def settle(self) -> None:
        del self._old_keys
        super().settle()
        del self._sums
        self._database.executescript(_PAIR)

    def _note(self, signatures: Signatures) -> None:
        keys, words = signatures.hashes[:, 0], signatures.data.view(np.uint64)
        hashes = (keys | np.uint64(1)) * words[:, -1]  # A sum would not show which key has which features.
        if signatures.places[0] < NEW:
            np.add.at(self._sums, _slots(keys), hashes)
            self._has_repeats[_slots(self._old_keys.add(keys))] = True
        else:
            np.subtract.at(self._sums, _slots(keys), hashes)

    def _passes(self, hashes: Array) -> Mask:
        slots = _slots(hashes)
        passes: Mask = self._has_repeats.take(slots) | (self._sums.take(slots) != 0)
        return passes


def _slots(keys: Array) -> Array:
    return (keys >> np.uint64(64 - _SLOTS)).view(np.int64)
