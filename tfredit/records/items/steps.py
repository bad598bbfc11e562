"""The steps of a record: the feature lists of a SequenceExample, or a TFDS sequence such as an RLDS episode.

TFDS flattens each feature of a sequence into one list, and does not store the number of steps.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate

from tfredit.errors import plural
from tfredit.records.arrays.dtypes import LIST_DTYPES
from tfredit.records.descriptions import Description, Descriptions, Shape
from tfredit.records.draft import Draft
from tfredit.records.items.aligned import Items
from tfredit.records.messages import Message, values_of
from tfredit.records.values import Kind

RLDS_PREFIX = "steps/"
IS_FIRST, IS_LAST = "is_first", "is_last"
FLAT_VALUES, ROW_LENGTHS = "/ragged_flat_values", "/ragged_row_lengths_"

_RAGGED = re.compile(rf"(.*)(?:{FLAT_VALUES}|{ROW_LENGTHS}(\d{{1,3}}))", re.DOTALL)
FLAGS = (IS_FIRST, IS_LAST, "is_terminal")


class Steps(Items):
    noun = "step"
    advice = (
        "--prefix picks the features that belong together. Without a features.json, "
        "describe one step of a feature, as in --as steps/action=float32[7]."
    )

    def __init__(self, draft: Draft, prefix: str, lists: Mapping[str, Message], descriptions: Descriptions) -> None:
        super().__init__(draft, prefix, lists)
        self.descriptions = descriptions
        self.are_feature_lists = any(name in draft.lists for name in lists)
        self.sizes |= {name: 0 for name in lists if name.endswith(FLAT_VALUES) and name not in self.sizes}
        counts = [size // width for name, size in self.sizes.items() if (width := self.width(name))]
        self.count = max(counts, key=counts.count, default=0)

    def width(self, name: str) -> int | None:
        """How many elements of the list each step has, if that is known in advance."""
        if self.are_feature_lists or name.endswith(f"{ROW_LENGTHS}0"):
            return 1
        description = self.descriptions.get(name)
        if description is None or description.source == "content":
            return 1 if name.removeprefix(self.prefix) in FLAGS else None
        is_shapeless = description.form == "array" and description.shape is None and not description.is_packed
        return None if is_shapeless or _RAGGED.fullmatch(name) else description.values_per_step

    def _share_out(self, name: str) -> Sequence[int] | None:
        if self._is_unknown(name):
            return None
        if width := self.width(name):
            return self._evenly(width)
        ragged = _RAGGED.fullmatch(name)
        rows = self._rows(ragged[1], int(ragged[2]) if ragged[2] else None) if ragged else range(self.count + 1)
        return [row * (self.sizes[name] // (rows[-1] or 1)) for row in rows] if rows else None

    def _rows(self, name: str, depth: int | None) -> Sequence[int] | None:
        """The bounds of the steps among the rows of a ragged feature: those at `depth`, or else the innermost."""
        rows: Sequence[int] = range(self.count + 1)
        level = 0
        while level != depth and (feature := self.lists.get(f"{name}{ROW_LENGTHS}{level}")) is not None:
            lengths = values_of(feature)
            if len(lengths) != rows[-1] or not all(isinstance(length, int) and length >= 0 for length in lengths):
                return None
            starts = list(accumulate(lengths, initial=0))
            rows, level = [starts[row] for row in rows], level + 1
        return rows if level else None

    def _fault(self, name: str) -> str:
        if self._is_unknown(name):
            return f"{name} is a {self.descriptions[name].tfds_class}, whose layout tfredit does not know"
        if self.are_feature_lists:
            return f"{name} has {plural(self.sizes[name], 'step')}, and other feature lists have {self.count}"
        return super()._fault(name) if self.count else f"nothing says how many steps {name} has"

    def _is_unknown(self, name: str) -> bool:
        return name in self.descriptions and self.descriptions[name].form == "unknown"


def is_under(name: str, prefix: str) -> bool:
    """A sequence of single values, such as a video, is one feature with the sequence's own name."""
    return name.startswith(prefix) or name + "/" == prefix


def describe_steps(episodes: Iterable[Draft], known: Descriptions) -> Descriptions:
    """For RLDS that has lost its features.json: what a step holds in these episodes, which its flags count."""
    found: dict[str, set[tuple[Kind | None, float]]] = {}
    for steps in (steps_in(draft, {}, RLDS_PREFIX) for draft in episodes):
        for name, size in steps.sizes.items() if steps.count and not steps.are_feature_lists else ():
            if not _RAGGED.fullmatch(name):
                found.setdefault(name, set()).add((steps.kind(name), size / steps.count))
    described = {}
    for name, layouts in found.items():
        (kind, width), *others = layouts
        shape: Shape = (None,) if others or not width.is_integer() else () if width == 1 else (int(width),)
        is_flag = kind == "int64" and name.removeprefix(RLDS_PREFIX) in FLAGS
        description = Description("array", "content", "bool" if is_flag else LIST_DTYPES[str(kind)], shape)
        if kind == "bytes" and not shape:
            description = known.get(name, Description("bytes", "content"))
        described[name] = description._replace(sequences=(RLDS_PREFIX[:-1],))
    return described


def steps_in(draft: Draft, descriptions: Descriptions, prefix: str | None = None) -> Steps:
    """The steps under `prefix`. By default, those of the feature lists, of a sequence at the root, or of RLDS."""
    lists = {name: draft.lists[name] for name in sorted(draft.lists) if is_under(name, prefix or "")}
    if lists:
        return Steps(draft, prefix or "", lists, descriptions)
    if prefix is None:
        prefix = "" if any(each.sequences[:1] == ("",) for each in descriptions.values()) else RLDS_PREFIX
    lists = {name: draft.features[name] for name in sorted(draft.features) if is_under(name, prefix)}
    return Steps(draft, prefix, lists, descriptions)
