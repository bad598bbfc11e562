"""The packed arrays of many records as lists of their elements, and back: `records.elements` on columns."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import repeat

import numpy as np

from tfredit import kernel
from tfredit.columns.lists import Array, Lists, array_of, magnitude
from tfredit.errors import require
from tfredit.kernel.types import MAX_NEW_BYTES
from tfredit.records.arrays.codec import cast, from_bytes, to_bits
from tfredit.records.arrays.dtypes import DTYPES, REAL_DTYPES
from tfredit.records.arrays.elements import keeping_nans, real_array, repack
from tfredit.records.arrays.tensors import tensor_prefix
from tfredit.records.descriptions import Description
from tfredit.records.values import INT64_MAX


class Packed:
    """One array in each record that has any, all of one `dtype`. `elements` have the kind of a list of them."""

    def __init__(self, stored: Lists, description: Description) -> None:
        require(stored.kind == "bytes" and len(stored.values) and stored.sizes().max() == 1)
        self._description, self._filled = description, stored.filled()
        self._values: list[bytes] = stored.values.tolist()
        sizes = list(map(len, self._values))
        examples = dict(zip(sizes, self._values, strict=True))
        require(0 not in examples)
        self.dtype = dtype = description.of_value(self._values[0]).dtype or ""
        require(dtype in REAL_DTYPES)
        self._prefixes = self._plain_prefixes(examples, sizes)
        if self._prefixes is None:
            self._flat, self._lengths = self._one_by_one()
        else:
            contents = list(map(bytes.removeprefix, self._values, self._prefixes))
            self._flat = from_bytes(b"".join(contents), dtype)
            self._lengths = array_of("int64", list(map(len, contents))) // DTYPES[dtype].size

    def elements(self) -> Lists:
        values, kind = self._flat, DTYPES[self.dtype].kind
        if kind == "int64":
            require(self.dtype != "uint64" or magnitude(values) <= INT64_MAX)
        values = values.astype(np.int64 if kind == "int64" else np.promote_types(values.dtype, "f4"), copy=False)
        return Lists(kind, values, self._lengths).among(self._filled)

    def holding(self, elements: Lists) -> Lists:
        """The stored values for as many new elements."""
        require(self._filled.all() and elements.kind != "bytes" and np.array_equal(elements.sizes(), self._lengths))
        new, bounds = cast(elements.values, self.dtype), np.concatenate(([0], self._lengths.cumsum()))
        if self._prefixes is None:
            values = list(map(repack, self._values, np.split(new, bounds[1:-1]), repeat(self._description)))
        else:
            data = np.ascontiguousarray(to_bits(keeping_nans(new, self._flat), self.dtype)).view(np.uint8)
            contents = kernel.split(data.data, (bounds * DTYPES[self.dtype].size).data)
            values = list(map(bytes.__add__, self._prefixes, contents))
        return Lists("bytes", array_of("bytes", values))

    def _plain_prefixes(self, examples: dict[int, bytes], sizes: Sequence[int]) -> list[bytes] | None:
        """What precedes each value's elements, if those follow as they are, and values of one size are alike."""
        description, prefixes = self._description, {}
        if description.storage == "zlib" or self.dtype == "bool":
            return None
        for size, value in examples.items():
            dtype, array = real_array(value, description)
            length = array.size * DTYPES[dtype].size
            prefixes[size] = tensor_prefix(dtype, array.shape, length) if description.storage == "tensor" else b""
            if dtype != self.dtype or len(prefixes[size]) + length != size:
                return None
        found = list(map(prefixes.__getitem__, sizes))
        return found if all(map(bytes.startswith, self._values, found)) else None

    def _one_by_one(self) -> tuple[Array, Array]:
        arrays, room = [], MAX_NEW_BYTES
        for value in self._values:
            dtype, array = real_array(value, self._description)
            require(dtype == self.dtype and (room := room - array.nbytes) >= 0)
            arrays.append(array.ravel())
        return np.concatenate(arrays), array_of("int64", list(map(len, arrays)))
