"""Surveying what an edit writes, piece by piece."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import compress, product
from typing import Any

import numpy as np

from tfredit import kernel
from tfredit.changes.schema import SchemaChange
from tfredit.columns.batch import Batch
from tfredit.kernel.types import CONTEXT, Buffer
from tfredit.sidecars.tfds.survey.findings import Survey
from tfredit.sidecars.tfds.survey.measuring import KeyColumns, measure, read_keys
from tfredit.sidecars.watch import Watch

# The position of a record, and its payload before and after. None where there is no record.
Rewrite = tuple[int, bytes | memoryview | None, bytes | memoryview | None]


def survey_piece(
    frames: Buffer,
    written: bytes,
    rewrites: Callable[[], Iterator[Rewrite]],
    schema: Iterable[SchemaChange],
    watch: Watch,
) -> Survey:
    """`written` has a 1 for each of the frames that is new or changed. `schema` is what the edit has done so far."""
    batch, descriptions = Batch.of_frames(frames), watch.descriptions or {}
    if watch.is_foreign:
        return measure(batch, range(len(batch)), descriptions, descriptions)
    pairs = {(old, new) for section, old, _, new, _ in schema if section == CONTEXT}
    sources = {new: old for old, new in pairs if old and new}
    gone = {old for old, new in pairs if old and old != new}
    current = {key: each for key, each in (watch.new or {}).items() if (None, key) in pairs}
    current |= {key: each for key, each in descriptions.items() if key not in gone}
    current |= {new: descriptions[old] for new, old in sources.items() if old in descriptions}
    current |= watch.packed or {}
    records = np.flatnonzero(np.frombuffer(written, bool)).astype(np.int32).data
    keys = {new for _, new in pairs if new and watch.descriptions is not None}
    survey = measure(batch, records, current, keys) if len(records) and keys else Survey()
    moves = list(
        product((old for old, new in pairs if old and not new), (new for old, new in pairs if new and not old))
    )
    targets = {old: next((new for new in sources if sources[new] == old), old) for old in watch.renumbered}
    if moves or targets:
        changed = [(bytes(old), bytes(new)) for _, old, new in rewrites() if old is not None and new is not None]
        before, after = (
            read_keys(Batch.of_frames(kernel.frame([pair[side] for pair in changed])), None, names)
            for side, names in enumerate(
                ({*targets, *(old for old, _ in moves)}, {*targets.values(), *(new for _, new in moves)})
            )
        )
        survey.moves.update({(old, new): _copies(before[old], after[new]) for old, new in moves})
        everything = read_keys(batch, None, set(targets.values()))
        for old, new in targets.items():
            counts = _id_pairs(before[old], after[new], everything[new])
            survey.ids.update({(old, *pair): count for pair, count in counts.items()})
    return survey


def _copies(old: KeyColumns, new: KeyColumns) -> int:
    """In how many records the feature has its values under the new key, provided that it has in all."""
    are_equal = [(each.kind, *(part and part.tobytes() for part in each[3:])) for each in old.columns] == [
        (each.kind, *(part and part.tobytes() for part in each[3:])) for each in new.columns
    ]
    return sum(len(column.rows) for column in new.columns) if are_equal else 0


def _id_pairs(old: KeyColumns, new: KeyColumns, everything: KeyColumns) -> Counter[tuple[Any, Any]]:
    """`old` and `new` are of the records that changed.

    Where one lost or gained values, ids do not tell. Its texts have stayed, or else come from an empty one.
    """
    after = new.classes()
    unchanged = Counter(everything.classes()) - Counter(after)
    pairs = Counter({(each, each): count for each, count in unchanged.items()})
    is_aligned = old.lengths == new.lengths
    sides = [(old.classes(), is_aligned.repeat(old.lengths).tolist()), (after, is_aligned.repeat(new.lengths).tolist())]
    keeps_kind = bool(old.of_kind("int64")) == bool(new.of_kind("int64"))
    if keeps_kind and all(len(classes) == len(tells) for classes, tells in sides):
        olds, news = (compress(*side) for side in sides)
        pairs.update(zip(olds, news, strict=True))
        had, has = ({each for each, tells in zip(*side, strict=True) if not tells} for side in sides)
        pairs.update((text if text in had else b"", text) for text in has if isinstance(text, bytes))
    return pairs
