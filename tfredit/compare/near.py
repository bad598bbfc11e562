"""Pairing records without a key or an order, when their floats need only be close."""

from __future__ import annotations

import cmath
import math
import sqlite3
from collections.abc import Iterable

from tfredit.changes.features import changes_between
from tfredit.changes.packed import unpacked
from tfredit.changes.tolerance import Tolerance
from tfredit.errors import Error
from tfredit.records.descriptions import Descriptions
from tfredit.records.messages import SequenceExample, steps_of
from tfredit.records.normal_form import digest

# The comparisons that may fail, for each record that has been looked up and for each that could be a partner.
_TRIES_PER_OLD, _TRIES_PER_NEW = 1000, 100
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2

_TABLES = """
CREATE TABLE near_old (number INTEGER PRIMARY KEY, outline BLOB, total REAL, reach REAL, form BLOB);
CREATE TABLE near_new (number INTEGER PRIMARY KEY, outline BLOB, total REAL, reach REAL, form BLOB);
CREATE INDEX near_totals ON near_new (outline, total);
"""
_CANDIDATES = "SELECT number, form FROM near_new WHERE outline = ? AND total BETWEEN ? AND ? ORDER BY total"


def pair_near(
    database: sqlite3.Connection,
    old: Iterable[tuple[int, bytes]],
    new: Iterable[tuple[int, bytes]],
    tolerance: Tolerance,
) -> int:
    """Of the records in `differing`, given by number and normal form, take out those that have a close partner.

    Close records agree in all but their floats, and have close weighted sums of those, which an index can look up.
    """
    database.executescript(_TABLES)
    for table, records, descriptions in (("near_old", old, tolerance.old), ("near_new", new, tolerance.new)):
        rows = ((number, *_outline(form, descriptions, tolerance), form) for number, form in records)
        database.executemany(f"INSERT INTO {table} VALUES (?, ?, ?, ?, ?)", rows)
    database.execute("DELETE FROM differing")
    paired, tries = 0, _TRIES_PER_NEW * database.execute("SELECT count(*) FROM near_new").fetchone()[0]
    for number, outline, total, reach in database.execute(
        "SELECT number, outline, total, reach FROM near_old ORDER BY outline, total"
    ):
        (form,) = database.execute("SELECT form FROM near_old WHERE number = ?", [number]).fetchone()
        candidates = database.execute(_CANDIDATES, [outline, total - reach, total + reach])
        partner, tries = None, tries + _TRIES_PER_OLD
        for at, other in candidates:
            if changes_between(form, other, tolerance) is None:
                partner = at
                break
            if (tries := tries - 1) < 0:
                raise Error(
                    "too many records are nearly alike to pair them within a tolerance and without a key",
                    hint="Name a feature that tells them apart with --key, or give a smaller tolerance.",
                )
        candidates.close()
        if partner is None:
            database.execute("INSERT INTO differing VALUES (?, NULL)", [number])
        else:
            database.execute("DELETE FROM near_new WHERE number = ?", [partner])
            paired += 1
    database.execute("INSERT INTO differing SELECT NULL, number FROM near_new")
    return paired


def _outline(form: bytes, descriptions: Descriptions, tolerance: Tolerance) -> tuple[bytes, float, float]:
    """A digest of all but the floats; the sum of the finite ones; how far from it the sum of a close record can be.

    Each place has its own weight below 1, since the plain sums of probabilities are all the same.
    """
    record = SequenceExample.FromString(form)
    floats: list[float] = []
    sections = record.context.feature, record.feature_lists.feature_list
    for name, entry in ((name, section[name]) for section in sections for name in sorted(section)):
        for step in steps_of(entry):
            if step.HasField("float_list"):
                floats += filter(math.isfinite, step.float_list.value)
                del step.float_list.value[:]
            for place, value in enumerate(step.bytes_list.value):
                if (packed := unpacked(value, descriptions.get(name))) and packed.has_floats:
                    floats += (number.real for number in packed.array.ravel().tolist() if cmath.isfinite(number))
                    step.bytes_list.value[place] = packed.spelling.encode()
    size = math.fsum(map(abs, floats))
    reach = len(floats) * tolerance.absolute + size * tolerance.relative
    reach = reach / (1 - tolerance.relative) + size * 1e-12 if tolerance.relative < 1 else math.inf
    total = math.fsum(value * (place * _GOLDEN_RATIO % 1) for place, value in enumerate(floats, 1))
    return digest(record.SerializeToString(deterministic=True)), total, reach
