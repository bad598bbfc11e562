"""The columns that an export or a Dataset has marked as feature lists or arrays, which come back as they were."""

from __future__ import annotations

from collections.abc import Mapping

from tfredit.convert.imports.request import Request
from tfredit.convert.imports.table.fields import Field, profile_columns
from tfredit.errors import Error
from tfredit.records.arrays.dtypes import DTYPES
from tfredit.records.descriptions import Description
from tfredit.tables.table import Table


def marked_fields(table: Table, columns: Mapping[str, int], request: Request) -> dict[str, Field]:
    """`columns` gives the column of each feature."""
    marks, fields = table.marks, {}
    marked = {at for at in columns.values() if table.columns[at] in (*marks.feature_lists, *marks.arrays)}
    profiles = profile_columns(table, marked)[0] if marked and not table.arrow else {}
    for name, at in columns.items():
        heading = table.columns[at]
        has_steps, array = heading in marks.feature_lists, marks.arrays.get(heading)
        if at in profiles:  # A frame's marks outlive the changes to its columns.
            array = None if array and _is_plain(array) else array
            if not profiles[at].has_typed_lists and (has_steps or (array and array.shape)):
                continue
        if not has_steps and (array is None or (name in request.type and not array.is_packed and not array.shape)):
            continue
        what = "a feature list" if has_steps else "an array"
        if table.arrow:
            from tfredit.convert.imports.table.arrow import kind_and_depth

            kind, lists = kind_and_depth(type := table.arrow.types[at])
            lists -= has_steps + (len(array.shape or ()) if array else 0)
            if lists not in (0, 1) or not (kind or str(type).rstrip(">").endswith("null")):
                hint = "Export it again, or leave out the column with --columns."
                raise Error(f"column {heading!r} is marked as {what}, but is {type}", hint=hint, path=table.path)
        else:
            kind = profiles[at].kind(name)
        if array:
            kind = "bytes" if array.is_packed else DTYPES[str(array.dtype)].kind
        if request.type.get(name, kind) != kind and (has_steps or (array and array.is_packed)):
            raise Error(f"{name!r} is {what}, and keeps its type", hint="Change it afterwards with `tfredit retype`.")
        if has_steps:
            request.allow_only("an export with feature lists", "columns", "type", "root")
        field = Field(name, at, request.type.get(name) or kind or "bytes", is_chosen=name in request.type)
        fields[name] = field._replace(
            has_steps=has_steps, array=array, has_arrays=heading in marks.array_lists, is_nested=at in profiles
        )
    return fields


def _is_plain(array: Description) -> bool:
    """Whether its cells are stored the same without a mark."""
    return not array.is_packed and len(array.shape or ()) < 2 and array.dtype != "uint64"
