"""Arrow's columns as NumPy and pandas have theirs, with no integer rounded and no null passed off as a value."""

from __future__ import annotations

from typing import Any

import numpy as np

from tfredit.errors import import_extra
from tfredit.records.arrays.codec import Array
from tfredit.tables.marks import KEY, ExportMarks

pa = import_extra("pyarrow", "tables")


def to_arrays(batch: Any) -> dict[str, Array]:
    return dict(zip(batch.schema.names, map(to_numpy, batch.columns), strict=True))


def to_numpy(column: Any) -> Array:
    """Lists of one length make an axis, and others are objects. Numbers with nulls are masked."""
    type_ = column.type
    if len(column) and not column.null_count and (pa.types.is_integer(type_) or pa.types.is_floating(type_)):
        # Arrow's own conversion would import pandas.
        letter = "f" if pa.types.is_floating(type_) else "i" if pa.types.is_signed_integer(type_) else "u"
        size = type_.bit_width // 8
        return np.frombuffer(column.buffers()[1], f"{letter}{size}", len(column), column.offset * size).copy()
    if not _is_list(column.type):
        if not column.null_count or not pa.types.is_primitive(column.type) or pa.types.is_null(column.type):
            return np.asarray(column.to_numpy(zero_copy_only=False, writable=True))
        filled = column.fill_null(pa.scalar(0).cast(column.type))
        return np.ma.masked_array(to_numpy(filled), to_numpy(column.is_null()))
    lengths = set(column.value_lengths().unique().to_pylist())
    if len(lengths) == 1 and None not in lengths:
        items = to_numpy(column.flatten())
        if items.dtype != object or not _is_list(column.type.value_type):
            return items.reshape(len(column), lengths.pop(), *items.shape[1:])
    return _cells(column)


def to_pandas(table: Any) -> Any:
    import pandas

    def series(column: Any) -> Any:
        if _is_list(column.type):
            return pandas.Series(np.concatenate([np.empty(0, object), *map(_cells, column.chunks)]), dtype=object)
        if column.null_count and (pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)):
            name = str(column.type).replace("uint", "UInt").replace("int", "Int").replace("bool", "boolean")
            return column.to_pandas(types_mapper=lambda type: pandas.api.types.pandas_dtype(name))
        return column.to_pandas()

    frame = pandas.DataFrame(dict(zip(table.column_names, map(series, table.columns), strict=True)), copy=False)
    if any(marks := ExportMarks.parse((table.schema.metadata or {}).get(KEY.encode()), None)):
        frame.attrs.update(marks.metadata())
    return frame


def _cells(lists: Any) -> Array:
    """An array or None for each list."""
    items, cells, start = to_numpy(lists.flatten()), np.empty(len(lists), object), 0
    is_ragged = items.dtype == object and _is_list(lists.type.value_type)
    for row, length in enumerate(lists.value_lengths().to_pylist()):
        if length is not None:
            cells[row] = to_numpy(lists[row].values) if is_ragged else items[start : start + length]
            start += length
    return cells


def _is_list(type_: Any) -> bool:
    return bool(type_.num_fields)  # `is_nested` misses lists of a fixed size in pyarrow 15.
