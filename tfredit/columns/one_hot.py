"""Classes as lists with a single 1, and back."""

from __future__ import annotations

import numpy as np

from tfredit.columns.lists import Lists, scatter
from tfredit.errors import require
from tfredit.kernel.types import MAX_NEW_BYTES


def from_one_hot(lists: Lists) -> Lists:
    filled = lists.filled()
    require(lists.kind != "bytes" and np.count_nonzero(lists.values) == np.count_nonzero(filled))
    is_one = lists.values == 1
    require(np.array_equal(lists.any(is_one), filled))
    return Lists("int64", is_one.nonzero()[0] - lists.starts()[filled]).among(filled)


def to_one_hot(lists: Lists, size: int) -> Lists:
    classes, sizes = lists.fit("int64").values, lists.sizes()
    require(sizes.max() <= 1 and ((classes >= 0) & (classes < size)).all() and len(classes) * size * 8 <= MAX_NEW_BYTES)
    ones = np.arange(len(classes)) * size + classes
    return Lists("int64", scatter(np.zeros(len(classes) * size, np.int64), ones, np.ones(1, np.int64)), sizes * size)
