"""Noticing that a split's key keeps whole classes together, so that a model would be tested on none that it knows."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from collections.abc import Sequence

from tfredit.columns.batch import Batch
from tfredit.columns.cells import to_cells
from tfredit.columns.classes import MAX_CLASSES
from tfredit.errors import Error, plural
from tfredit.kernel.types import CONTEXT
from tfredit.records.census import names_in
from tfredit.records.descriptions import Descriptions
from tfredit.records.frames.reader import Chunk

_CLASS_NAME = r"(?i)(.*[/_])?(labels?|class|classes|category|target)([/_](id|index|name|text))?"
_PLAIN_NAMES = ("label", "image/class/label")
# How many records a class must have on average. With fewer it may be a transcript, or a number that describes a group.
_RECORDS_FOR_KEY, _RECORDS_FOR_OTHER = 2, 10


class WholeClasses:
    """A feature is watched only until one of its classes is divided, which with a sound key is at once."""

    def __init__(self, keys: Sequence[str], descriptions: Descriptions) -> None:
        self._keys = keys
        self._declared = {name for name, each in descriptions.items() if each.form == "class"}
        self._named: set[str] | None = None
        self._parts: dict[str, dict[int, int]] = {}  # by feature, and by the hash of a class
        self._records = Counter[str]()
        self._divided: set[str] = set()

    def add(self, chunk: Chunk, parts: Sequence[int]) -> None:
        """`parts` has the split of each record."""
        if self._named is None and parts:
            names = {*names_in(Batch(chunk).census()), *self._keys}
            self._named = {name for name in names if re.fullmatch(_CLASS_NAME, name)}
            self._parts = {name: {} for name in sorted(self._named or self._declared)}
        if self._parts:
            batch = Batch(chunk)
            self._parts = {name: known for name, known in self._parts.items() if self._are_whole(name, batch, parts)}

    def refuse(self) -> None:
        if self._divided.intersection(_PLAIN_NAMES):  # Then a `category_id` or a `speaker_label` is only a group.
            return
        # TFDS has classes of speakers and the like too, so where no name tells, all of them must be whole.
        if not self._named and self._parts.keys() != self._declared:
            return
        for name in sorted(self._parts, key=lambda name: name not in self._keys):
            parts, is_key = self._parts[name], name in self._keys
            are_large = self._records[name] >= len(parts) * (_RECORDS_FOR_KEY if is_key else _RECORDS_FOR_OTHER)
            if are_large and (is_key or len(set(parts.values())) > 1):
                raise Error(
                    f"each class of {name!r} would go whole into one split, so no two splits would share one "
                    f"({plural(len(parts), 'value')} in {plural(self._records[name], 'record')})",
                    hint=f"To give every split its share of each class, use --stratify {shlex.quote(name)} and not "
                    "this --key.\nIf the splits are meant to have different classes, add --allow-uneven.",
                )

    def _are_whole(self, name: str, batch: Batch, parts: Sequence[int]) -> bool:
        columns, known = [each for each in batch.columns(name.__eq__) if each.section == CONTEXT], self._parts[name]
        if name not in self._keys and any(each.kind != "int64" or len(each.values) > len(batch) for each in columns):
            return False  # Masks, captions and tokens go by such names too.
        for values, part in zip(to_cells(columns, len(batch)), parts, strict=True):
            if values and known.setdefault(hash(repr(values)), part) != part:
                self._divided.add(name)
                return False
            self._records[name] += bool(values)
        return len(known) <= MAX_CLASSES
