"""Finding the pictures that look the same after they were encoded anew or resized.

A fingerprint is a perceptual hash, with a bit for each of the 256 coarsest terms of the picture's cosine transform, and
a thumbnail. Only pictures that agree in a whole band of those bits are compared, so the work grows with their number.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from hashlib import shake_128

import numpy as np
from xxhash import xxh3_64_intdigest

from tfredit.columns.lists import Array
from tfredit.curate.repeats import Repeats, Span
from tfredit.records.images import open_image

_SIDE, _TERMS, _THUMBNAIL_SIDE = 64, 16, 16
_BITS = _TERMS * _TERMS
_HASH_SIZE = _BITS // 8
_MAX_DIFFERENT_BITS = 48
_MAX_DIFFERENCE = 0.5  # at any spot of the thumbnails, as a share of their contrast
_MAX_COMPARED = 16  # in one band, which thousands of nearly equal pictures may share

_COSINES = np.cos(np.pi / _SIDE * np.outer(np.arange(1, _TERMS + 1), np.arange(_SIDE) + 0.5))
_MEANS = np.eye(_THUMBNAIL_SIDE).repeat(_SIDE // _THUMBNAIL_SIDE, axis=1) * _THUMBNAIL_SIDE / _SIDE
_BANDS = np.array(
    [sorted(range(_BITS), key=lambda bit: xxh3_64_intdigest(b"%d" % bit, band))[:28] for band in range(48)]
)
_SCATTER = np.uint64(0x9E3779B97F4A7C15)


def fingerprint(data: bytes) -> bytes:
    from PIL import Image

    image = open_image(data)
    if getattr(image, "is_animated", False):  # One frame would not speak for the others.
        return _only_equal(data)
    if is_deep := image.mode.startswith(("I", "F")):
        image = image.convert("F")
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "gray"), image.convert("RGBA"))
    image = image if image.mode in ("F", "L", "RGB") else image.convert("RGB")
    resized = image.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR, reducing_gap=4)
    small = np.atleast_3d(np.asarray(resized)) * np.ones(3)
    if is_deep:
        small = np.nan_to_num(small, posinf=0, neginf=0)
        small = np.abs(small) * 255 / (np.abs(small).max() or 1)
    terms = (_COSINES @ (small @ np.ones(3)) @ _COSINES.T).round(3)
    if np.count_nonzero(terms) < _BITS // 2:  # Plain colours and stripes would all have one hash.
        return _only_equal(np.asarray(resized).tobytes() if is_deep else small.tobytes())
    thumbnail = _MEANS @ (_MEANS @ small.reshape(_SIDE, -1)).reshape(-1, _SIDE, 3)
    return bytes(np.append(np.packbits(terms > np.median(terms)), thumbnail.round().astype(np.uint8)))


def _only_equal(data: bytes) -> bytes:
    return shake_128(data).digest(Similar.key_size)


def bands(fingerprints: Sequence[bytes]) -> Array:
    """The hashes for `Signatures`. The first is of the whole fingerprint, so that equal pictures always meet."""
    bits = np.unpackbits(np.array([np.frombuffer(each, np.uint8, _HASH_SIZE) for each in fingerprints]), axis=1)
    values = np.ascontiguousarray(np.packbits(bits[:, _BANDS], axis=2)).view(np.uint32)[:, :, 0]
    numbered = values.astype(np.uint64) << np.uint64(8) | np.arange(1, len(_BANDS) + 1, dtype=np.uint64)
    return np.column_stack([np.array(list(map(xxh3_64_intdigest, fingerprints)), np.uint64), numbered * _SCATTER])


def look_alike(one: bytes, other: bytes) -> bool:
    """The hash overlooks colour and single objects, and says little of a flat picture. The thumbnails see to those."""
    if (int.from_bytes(one[:_HASH_SIZE]) ^ int.from_bytes(other[:_HASH_SIZE])).bit_count() > _MAX_DIFFERENT_BITS:
        return False
    pair = np.frombuffer(one[_HASH_SIZE:] + other[_HASH_SIZE:], np.uint8).reshape(2, -1, 3).astype(float)
    return bool(np.abs(pair[0] - pair[1]).max() <= _MAX_DIFFERENCE * pair.std(axis=1).mean(axis=1).min())


class Similar(Repeats):
    """A picture is linked only to one that looks like it and stays, never along a chain of small differences."""

    key_size = _HASH_SIZE + 3 * _THUMBNAIL_SIDE**2

    def __init__(self, database: sqlite3.Connection) -> None:
        super().__init__(database)
        database.execute("CREATE TABLE bands (band INTEGER, place INTEGER, PRIMARY KEY (band, place)) WITHOUT ROWID")

    def _keys(self, keys: Array, passing: Array) -> Array:
        return np.hstack([keys, passing.view(np.uint8)])

    def _link(self, own: Span, originals: Span, last: bool) -> None:
        execute = self._database.execute
        query = f"SELECT * FROM candidates WHERE place BETWEEN ? AND ? ORDER BY place {'DESC' * last}"
        execute("DELETE FROM bands")
        for place, key, _ in execute(query, originals) if own != originals else ():
            self._offer(place, key)
        for place, key, rest in execute(query, own):
            if original := self._original_of(key):
                execute("INSERT INTO links VALUES (?, ?, ?)", [place, original[0], rest != original[1]])
            elif own == originals:
                self._offer(place, key)

    def _offer(self, place: int, key: bytes) -> None:
        rows = ((band, place) for band in self._bands_in(key))
        self._database.executemany("INSERT OR IGNORE INTO bands VALUES (?, ?)", rows)

    def _original_of(self, key: bytes) -> tuple[int, bytes] | None:
        query = "SELECT place, key, rest FROM bands JOIN candidates USING (place) WHERE band = ? ORDER BY 1 LIMIT ?"
        for band in self._bands_in(key):
            for place, other, rest in self._database.execute(query, [band, _MAX_COMPARED]).fetchall():
                if look_alike(key[: self.key_size], other[: self.key_size]):
                    return place, rest
        return None

    def _bands_in(self, key: bytes) -> filter[int]:
        return filter(None, memoryview(key)[self.key_size :].cast("q"))
