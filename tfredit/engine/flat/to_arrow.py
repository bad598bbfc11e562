"""The kernel's columns as Arrow's, which share their values' memory unless records lack the feature."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tfredit.engine.flat.columns import Decoded, FlatColumn
from tfredit.engine.flat.shapes import arrays_of, element_type
from tfredit.errors import import_extra
from tfredit.kernel.types import STEPS, Column
from tfredit.records.arrays.codec import Array
from tfredit.tables.marks import ExportMarks

pa = import_extra("pyarrow", "tables")


def arrow_schema(columns: Sequence[FlatColumn]) -> Any:
    arrays = {each.heading: each.array for each in columns if each.array and each.array.dtype and each.kind}
    lists = [each.heading for each in columns if each.heading in arrays and each.holds_lists]
    marks = ExportMarks([each.heading for each in columns if each.has_steps], arrays, lists)
    return pa.schema([(each.heading, arrow_type(each)) for each in columns], marks.metadata())


def arrow_type(column: FlatColumn) -> Any:
    array = column.array if column.kind else None
    if array and array.dtype != "string":
        found = pa.type_for_alias(element_type(array))
    elif column.kind == "bytes":
        found = pa.binary() if column.is_binary and not column.has_files else pa.string()
    else:
        found = pa.type_for_alias(column.kind or "null")
    for size in reversed(array.shape or ()) if array else ():
        # Most versions of pyarrow cannot read a null list of a fixed size from Parquet.
        found = pa.list_(found, size if size and not column.has_nulls else -1)
    for _ in range(column.holds_lists + column.has_steps):
        found = pa.list_(found)
    return found


def record_batch(columns: Sequence[FlatColumn], schema: Any, decoded: Decoded, records: int) -> Any:
    """The columns hold these records."""
    typed = zip(columns, schema.types, strict=True)
    return pa.RecordBatch.from_arrays(
        [_feature(column, type, decoded.get(column.key, ()), records) for column, type in typed], schema=schema
    )


def _feature(column: FlatColumn, type: Any, parts: Sequence[Column], rows: int, are_steps: bool = False) -> Any:
    kind = STEPS if column.has_steps and not are_steps else column.kind
    part = next((each for each in parts if kind and each.kind == kind), None)
    if part is None:
        return pa.nulls(rows, type)
    if kind == STEPS:
        present = _lists(type, part.offsets, _feature(column, type.value_type, parts, part.offsets[-1], True))
    elif column.holds_lists:
        present = _lists(type, part.offsets, _values(column, type.value_type, part))
    else:
        present = _values(column, type, part)
    return present if len(present) == rows else _with_nulls(present, np.asarray(part.rows), rows)


def _values(column: FlatColumn, type: Any, part: Column) -> Any:
    if column.array is None:
        return _flat(type, part.values, part.bounds)
    elements, shapes = arrays_of(column.array, part)

    def nested(type: Any, axis: int) -> Any:
        if axis == shapes.shape[1]:
            return _flat(type, elements, None if column.array and column.array.is_packed else part.bounds)
        items, counts = nested(type.value_type, axis + 1), shapes[:, :axis].prod(axis=1)
        if pa.types.is_fixed_size_list(type):
            return pa.Array.from_buffers(type, int(counts.sum()), [None], children=[items])
        return _lists(type, np.concatenate([[0], shapes[:, axis].repeat(counts).cumsum()]), items)

    return nested(type, 0)


# These build from buffers, since `pyarrow.array` would import pandas.
def _flat(type: Any, values: Any, bounds: memoryview | None) -> Any:
    if bounds is not None:
        return pa.Array.from_buffers(type, len(bounds) - 1, [None, _offsets(bounds), pa.py_buffer(values)])
    data = _bits(values) if pa.types.is_boolean(type) else pa.py_buffer(values)
    return pa.Array.from_buffers(type, len(values), [None, data])


def _lists(type: Any, offsets: Any, items: Any) -> Any:
    return pa.Array.from_buffers(type, len(offsets) - 1, [None, _offsets(offsets)], children=[items])


def _with_nulls(present: Any, rows: Array, count: int) -> Any:
    places, is_present = np.zeros(count, np.int32), np.zeros(count, bool)
    places[rows], is_present[rows] = np.arange(len(rows)), True
    return present.take(pa.Array.from_buffers(pa.int32(), count, [_bits(is_present), pa.py_buffer(places)]))


def _offsets(offsets: Any) -> Any:
    return pa.py_buffer(np.array(offsets, np.int32))


def _bits(flags: Array) -> Any:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))
