"""What `schema` keeps of one feature."""

from __future__ import annotations

import math
import operator
from typing import NamedTuple

from tfredit.inspect.contents import Content, ContentCounts, Form, by_form, is_plain_text
from tfredit.inspect.schema.result import FeatureSchema
from tfredit.kernel.types import LISTS, STEPS, Column
from tfredit.records.arrays.dtypes import DTYPES
from tfredit.records.descriptions import Description, spell_array
from tfredit.records.display import step_noun
from tfredit.records.values import KINDS

_LISTS_WORTH_NUMPY = 200


class _Lengths(NamedTuple):
    """Of some lists. All but `empty` are of those that have values, and 0 if there are none."""

    empty: int = 0
    shortest: int = 0
    longest: int = 0
    divisor: int = 0  # the greatest that they have in common

    @classmethod
    def between(cls, offsets: memoryview, is_large: bool) -> _Lengths:
        if not is_large or len(offsets) < _LISTS_WORTH_NUMPY:
            sizes = list(map(operator.sub, offsets[1:], offsets))
            distinct = set(sizes) - {0} or {0}
            return cls(sizes.count(0), min(distinct), max(distinct), math.gcd(*distinct))
        import numpy as np

        ends = np.frombuffer(offsets, np.int64)
        lengths = ends[1:] - ends[:-1]
        filled = int(np.count_nonzero(lengths))
        if filled == offsets[-1] - offsets[0]:
            return cls(len(lengths) - filled, *[min(filled, 1)] * 3)
        some = lengths if filled == len(lengths) else lengths[lengths > 0]
        shortest, longest = int(some.min()), int(some.max())
        divisor = shortest if shortest in (1, longest) else int(np.gcd.reduce(some))
        return cls(len(lengths) - filled, shortest, longest, divisor)

    def merged(self, other: _Lengths) -> _Lengths:
        if not (other.empty or other.longest) or not (self.empty or self.longest):
            return other if other.empty or other.longest else self
        shortest = min(self.shortest or other.shortest, other.shortest or self.shortest)
        longest, divisor = max(self.longest, other.longest), math.gcd(self.divisor, other.divisor)
        return _Lengths(self.empty + other.empty, shortest, longest, divisor)


class FeatureTally:
    __slots__ = ("contents", "description", "kinds", "lengths", "steps")

    def __init__(self, description: Description | None) -> None:
        self.description = description
        self.kinds: dict[str | None, int] = {}  # of columns, so with None and STEPS
        self.lengths = self.steps = _Lengths()
        self.contents = ContentCounts()

    def add(self, column: Column, is_large: bool) -> None:
        self.kinds[column.kind] = self.kinds.get(column.kind, 0) + len(column.rows)
        if column.kind == STEPS:
            self.steps = self.steps.merged(_Lengths.between(column.offsets, is_large))
        elif column.kind:
            self.lengths = self.lengths.merged(_Lengths.between(column.offsets, is_large))
        if column.bounds is None:
            return
        if is_plain_text(column, self.description):
            empty = _count_empty(column.bounds, is_large)
            self.contents.add(Form("empty"), empty)
            self.contents.add(Form("text"), column.offsets[-1] - empty)
        else:
            for form, values in by_form(column, self.description):
                self.contents.add(form, len(values))

    def merge(self, other: FeatureTally) -> None:
        for kind, count in other.kinds.items():
            self.kinds[kind] = self.kinds.get(kind, 0) + count
        self.lengths, self.steps = self.lengths.merged(other.lengths), self.steps.merged(other.steps)
        self.contents.merge(other.contents)

    def result(self, section: int, name: str, records: int, dispute: str | None) -> FeatureSchema:
        types = _commonest_first({kind: count for kind, count in self.kinds.items() if kind and kind != STEPS})
        mixed = f"it is {' and '.join(types)}, and TensorFlow reads only one type" if len(types) > 1 else None
        contents, by_kind = self.contents.commonest_first(), dict[str, int]()
        for content in contents:
            by_kind[content.kind] = by_kind.get(content.kind, 0) + content.count
        misfit = self.misfit()
        steps, width = self.steps, 1 if section == LISTS else 0
        if section != LISTS and self.description and step_noun(self.description) and not misfit:
            steps, width = self.lengths, self.description.values_per_step or 0
        return FeatureSchema(
            name=name,
            is_list=section == LISTS,
            types=types,
            min_length=self.lengths.shortest or None,
            max_length=self.lengths.longest or None,
            min_steps=(0 if steps.empty else steps.shortest // width) if width else None,
            max_steps=steps.longest // width if width else None,
            present=sum(types.values()) - self.lengths.empty,
            no_key=records - (self.kinds[STEPS] if section == LISTS else sum(self.kinds.values())),
            no_type=self.kinds.get(None, 0),
            empty_list=self.lengths.empty,
            content=_commonest_first(by_kind),
            contents=contents,
            description=self.description,
            misfit=misfit,
            problem=dispute or mixed,
        )

    def misfit(self) -> str | None:
        """How the values contradict the description of an array."""
        description = self.description
        if description is None or description.form not in ("array", "box") or not self.lengths.longest:
            return None
        kind = "bytes" if description.is_packed else DTYPES[description.dtype or "string"].kind
        described = f"described as {spell_array(description.dtype, description.shape)}"
        if others := [other for other in KINDS if other != kind and other in self.kinds]:
            return f"{described}, but it is stored as {others[0]}"
        if description.is_packed:
            wrong = [each for each in self.contents.commonest_first() if not _is_as_described(each, description)]
            return f"{described}, but it holds {wrong[0]}" if wrong else None
        shape = (None,) if description.shape is None else description.shape
        size = math.prod(size for size in shape if size is not None)
        is_open = None in shape or description.sequences
        if size and (self.lengths.divisor % size == 0 if is_open else self.lengths[1:3] == (size, size)):
            return None
        return f"{described}, but not every record has {'a multiple of ' if is_open else ''}{size:,} values"


def _count_empty(offsets: memoryview, is_large: bool) -> int:
    if not is_large or len(offsets) < _LISTS_WORTH_NUMPY:
        return sum(map(operator.eq, offsets[1:], offsets))
    import numpy as np

    ends = np.frombuffer(offsets, np.int64)
    return int(np.count_nonzero(ends[1:] == ends[:-1]))


def _is_as_described(content: Content, description: Description) -> bool:
    if content.kind != "tensor" or description.storage != "tensor":
        return content.kind == description.storage
    shape, smallest, largest = description.shape, content.smallest or (), content.largest or ()
    sizes = zip(shape or (), smallest, largest, strict=False)
    has_shape = shape is None or (len(shape) == len(largest) and all(n is None or n == a == b for n, a, b in sizes))
    return has_shape and description.dtype in (None, content.dtype)


def _commonest_first(counts: dict[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))
