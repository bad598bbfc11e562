"""The columns that an export has marked as feature lists or arrays, which come back as they were."""

from __future__ import annotations

from collections.abc import Mapping

from tfredit.convert.imports.request import Request
from tfredit.convert.imports.table.arrow import kind_and_depth
from tfredit.convert.imports.table.fields import Field
from tfredit.engine.flat.marks import ExportMarks
from tfredit.errors import Error
from tfredit.records.arrays.dtypes import DTYPES
from tfredit.tables.arrow import ArrowTable


def marked_fields(table: ArrowTable, columns: Mapping[str, int], request: Request) -> dict[str, Field]:
    """`columns` gives the column of each feature."""
    path = table.columns[0].path
    marks, fields = ExportMarks.of(table.schema, path), {}
    for name, at in columns.items():
        heading, type = str(table.columns[at].name), table.types[at]
        has_steps, array = heading in marks.feature_lists, marks.arrays.get(heading)
        if not has_steps and (array is None or (name in request.type and not array.is_packed and not array.shape)):
            continue
        what, (kind, depth) = "a feature list" if has_steps else "an array", kind_and_depth(type)
        lists = depth - has_steps - (len(array.shape or ()) if array else 0)
        if lists not in (0, 1) or not (kind or str(type).rstrip(">").endswith("null")):
            hint = "Export it again, or leave out the column with --columns."
            raise Error(f"column {heading!r} is marked as {what}, but is {type}", hint=hint, path=path)
        if array:
            kind = "bytes" if array.is_packed else DTYPES[str(array.dtype)].kind
        if request.type.get(name, kind) != kind and (has_steps or (array and array.is_packed)):
            raise Error(f"{name!r} is {what}, and keeps its type", hint="Change it afterwards with `tfredit retype`.")
        if has_steps:
            request.allow_only("an export with feature lists", "columns", "type", "root")
        field = Field(name, at, request.type.get(name) or kind or "bytes", is_chosen=name in request.type)
        fields[name] = field._replace(has_steps=has_steps, array=array)
    return fields
