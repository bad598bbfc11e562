"""Telling what an import's source is, and starting the reader for it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from tfredit.convert.imports.classes import MapFile
from tfredit.convert.imports.embedding import Embedder
from tfredit.convert.imports.request import Findings, Incoming, Request
from tfredit.convert.shards.sharding import Target
from tfredit.errors import Error
from tfredit.storage.compression import is_frame_header
from tfredit.tables.options import TableOptions
from tfredit.tables.sources import Source
from tfredit.tables.table import read_table

_TABLE_OPTIONS = ("columns", "root", "skip_bad", "names", "encoding", "delimiter", "sheet", "all_rows")


def open_source(
    source: object,
    request: Request,
    embedder: Embedder,
    findings: Findings,
    labels: Callable[[], MapFile],
    target: Target,
) -> Incoming:
    """`source` is the path of a file, or data from Python."""
    options = TableOptions(request.encoding, request.delimiter, request.sheet, request.names, request.all_rows)
    if isinstance(source, str):
        source = Source(source, options)
        if is_frame_header(source.head):
            raise Error("this is a TFRecord file already", hint="Use reshard or export.", path=source.path)
        if source.head.startswith(b"\x93NUMPY"):
            raise Error("one .npy array has no name", hint="Save it with numpy.savez.", path=source.path)
    if incoming := _open_arrays(source, request, findings):
        return incoming
    if isinstance(source, Source | Mapping):
        from tfredit.convert.imports.detection.coco import CocoImport, read_coco

        if coco := read_coco(source):
            request.allow_only("a COCO file", "root", "skip_bad", "encoding", "boxes", "clip", "no_masks", "label_map")
            return CocoImport(coco, getattr(source, "path", None), request, embedder, findings, labels()).incoming()
    if isinstance(source, Source):
        from tfredit.convert.json_lines import is_export, read_export

        if is_export(source):
            request.allow_only("an export, which is restored exactly", "root", "skip_bad", "encoding")
            return Incoming.of_payloads(read_export(source, embedder, findings))
    expect = [*request.columns.values(), *request.embed.values(), *filter(None, [request.group_by])]
    if request.boxes:
        from tfredit.convert.imports.detection.boxes import ROLES, BoxesImport

        request.allow_only("--boxes, whose layout is fixed", *_TABLE_OPTIONS, "boxes", "clip", "label_map")
        table = read_table(source, options, expect=[*expect, *ROLES])
        return BoxesImport(table, request, embedder, findings, labels()).incoming()
    from tfredit.convert.imports.table.rows import TableImport

    request.allow_only("a table without --boxes", *_TABLE_OPTIONS, "type", "embed", "group_by")
    return TableImport(read_table(source, options, expect=expect), request, embedder, findings, target).incoming()


def _open_arrays(source: Any, request: Request, findings: Findings) -> Incoming | None:
    is_zip = isinstance(source, Source) and source.head.startswith(b"PK")
    if not is_zip and not _holds_matrices(source):
        return None
    from tfredit.convert.imports.arrays import import_arrays
    from tfredit.convert.imports.npz import from_memory, from_npz, is_npz

    if isinstance(source, Source) and not is_npz(source):
        return None
    request.allow_only("arrays", "columns", "type")
    try:
        arrays = from_npz(source) if isinstance(source, Source) else from_memory(source)
        return import_arrays(arrays, request, findings)
    except Error as error:
        raise error.at(getattr(source, "path", None)) from None


def _holds_matrices(source: object) -> bool:
    """Whether this is a dict of NumPy arrays that is more than a table: some have several values a row."""
    arrays = list(source.values()) if isinstance(source, Mapping) else []
    return all(type(array).__module__ == "numpy" for array in arrays) and any(array.ndim > 1 for array in arrays)
