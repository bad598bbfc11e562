"""SequenceExamples from a Parquet export whose metadata marks feature lists. Its other columns are a plain table."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tfredit.convert.blobs import FILE_COLUMN
from tfredit.convert.exports.to_parquet import METADATA_KEY
from tfredit.convert.imports.embedding import Embedder, File
from tfredit.convert.imports.from_table import TableImport
from tfredit.convert.imports.request import Findings, Incoming, Request
from tfredit.errors import Error, import_extra
from tfredit.kernel import wire
from tfredit.kernel.types import LISTS
from tfredit.records.messages import FeatureList, store
from tfredit.records.values import Kind
from tfredit.tables.sources import Source
from tfredit.tables.table import Table, table_format
from tfredit.tables.typed import Typed, from_parquet, from_python

_KINDS: dict[str, Kind | None] = {"int64": "int64", "float": "float", "null": None}
_KINDS |= dict.fromkeys(("string", "large_string", "binary", "large_binary"), "bytes")
_AGAIN = "Export it again, or leave out the column with --columns."


class _Steps(NamedTuple):
    """A column that is a feature list."""

    name: str
    column: int
    kind: Kind | None
    has_files: bool


def import_sequences(source: Any, request: Request, embedder: Embedder, findings: Findings) -> Incoming | None:
    """None unless `source` is a Parquet file or an Arrow table, and a marked column is to be imported."""
    if isinstance(source, Source) and table_format(source) == "parquet":
        path, contents = source.path, from_parquet(source)
        with source.binary() as file:
            schema = import_extra("pyarrow.parquet", "tables").read_schema(file)
    elif hasattr(source, "schema") and hasattr(source, "column_names"):
        path, contents, schema = None, from_python(source), source.schema
    else:
        return None
    table, marked = Table(path, contents), _marked(schema, path)
    picked = {name: table.column(column) for name, column in request.columns.items()}
    picked = picked or {heading: at for at, heading in enumerate(table.columns)}
    context = {name: table.columns[at] for name, at in picked.items() if table.columns[at] not in marked}
    lists = [
        _steps(name, at, schema.field(table.columns[at]), path) for name, at in picked.items() if name not in context
    ]
    if not lists:
        return None
    request.allow_only("an export with feature lists", "columns", "type", "root")
    if name := next((steps.name for steps in lists if steps.name in request.type), None):
        raise Error(f"the feature list {name!r} keeps its type", hint="Change it afterwards with `tfredit retype`.")
    request.check_types(context)
    sections = _sections(contents, lists, embedder, path)
    incoming = Incoming.of_payloads(sections)
    if context:
        root = None if any(steps.has_files for steps in lists) else request.root  # which a table without files refuses
        plain = Table(path, _without(contents, marked))
        rows = TableImport(plain, request._replace(columns=context, root=root), embedder, findings).incoming()
        payloads = (chunk.payload(at) for chunk in rows.chunks for at in range(chunk.records))
        incoming = Incoming.of_payloads(map(b"".join, zip(payloads, sections, strict=True)), rows.total)
    findings.types.update((steps.name, steps.kind) for steps in lists if steps.kind)
    return incoming


def _marked(schema: Any, path: str | None) -> set[str]:
    try:
        return set(json.loads((schema.metadata or {}).get(METADATA_KEY, "{}")).get("feature_lists", ()))
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise Error("the metadata on feature lists cannot be read", hint="Export it again.", path=path) from None


def _steps(name: str, column: int, field: Any, path: str | None) -> _Steps:
    item, depth = field.type, 0
    while str(item).startswith(("list<", "large_list<")):
        item, depth = item.value_type, depth + 1
    has_files = field.name.endswith(FILE_COLUMN)
    if depth not in (1, 2) or str(item) not in _KINDS or (has_files and "string" not in str(item)):
        raise Error(f"column {field.name!r} is marked as a feature list, but is {field.type}", hint=_AGAIN, path=path)
    return _Steps(name.removesuffix(FILE_COLUMN), column, _KINDS[str(item)], has_files)


def _without(contents: Typed, headings: set[str]) -> Typed:
    kept = [at for at, column in enumerate(contents.columns) if column.name not in headings]

    def read() -> Iterator[tuple[Sequence[int], list[Sequence[Any]]]]:
        return ((numbers, [data[at] for at in kept]) for numbers, data in contents.read())

    return contents._replace(columns=[contents.columns[at] for at in kept], read=read)


def _sections(contents: Typed, lists: list[_Steps], embedder: Embedder, path: str | None) -> Iterator[bytes]:
    """For each row, the part of its record that holds the feature lists."""
    for numbers, data in contents.read():
        for number, *cells in zip(numbers, *(data[steps.column] for steps in lists), strict=True):
            entries = []
            for steps, cell in zip(lists, cells, strict=True):
                try:
                    entries += [] if cell is None else [_entry(steps, cell, embedder)]
                except Error as error:
                    error.message = f"row {number}, column {contents.columns[steps.column].name!r}: {error.message}"
                    raise error.at(path) from None
            yield wire.delimited(LISTS, b"".join(entries)) if entries else b""


def _entry(steps: _Steps, cell: list[Any], embedder: Embedder) -> bytes:
    feature_list = FeatureList()
    for step in cell:
        feature = feature_list.feature.add()
        if step is None or steps.kind is None:
            continue
        values = step if isinstance(step, list) else [step]
        if None in values:
            raise Error("a step cannot hold a null among its values", hint=_AGAIN)
        if steps.has_files:
            values = [embedder.read(File(value, is_blob=True)) for value in values]
        store(feature, steps.kind, [value.encode() if isinstance(value, str) else value for value in values])
    return wire.entry(steps.name, feature_list.SerializeToString())
