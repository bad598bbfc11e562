"""import: new records from a table, class folders, arrays, a COCO file or an export."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import cast

from tfredit.convert.imports.embedding import Embedder
from tfredit.convert.imports.request import Findings, Request
from tfredit.convert.results import Imported
from tfredit.convert.shards.output import ShardedOutput, threads_for
from tfredit.convert.shards.sharding import Sharding, Target, refuse_split
from tfredit.errors import Error, NotCommitted, plural
from tfredit.records.frames.reader import Chunk
from tfredit.records.frames.sink import Format
from tfredit.records.values import Kind, parse_kind
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.naming import split_in
from tfredit.storage.files import find_file, is_folder
from tfredit.storage.outputs import as_output
from tfredit.storage.paths import basename, parent
from tfredit.storage.progress import Progress


def import_(
    source: object,
    output: str | os.PathLike[str],
    *,
    columns: Mapping[str, str] | Sequence[str] | None = None,
    types: Mapping[str, str] | None = None,
    embed: Mapping[str, str] | None = None,
    root: str | os.PathLike[str] | None = None,
    group_by: str | None = None,
    boxes: bool = False,
    clip: bool = False,
    no_masks: bool = False,
    label_map: str | os.PathLike[str] | None = None,
    skip_bad: bool = False,
    names: Sequence[str] | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    sheet: str | int | None = None,
    all_rows: bool = False,
    shards: int | None = None,
    size: int | str | None = None,
    tfds: str | None = None,
    split: str | None = None,
    compression: str | None = None,
    level: int | None = None,
    force: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Imported:
    """Make records from a table, a folder of class folders, an .npz file, a COCO file or an export.

    `source` is a path, a DataFrame, an Arrow stream, a list of dicts, or a dict of columns or arrays. `columns` and
    `embed` map features to columns; `embed` stores the files that a column names, which must be within `root`.

    With `tfds`, the folder `output` becomes a TFDS dataset of that name, or gets another `split`. `source` may then
    yield nested dicts of NumPy arrays and images, such as episodes with a list of `steps`.
    """
    from tfredit.convert.imports.classes import MapFile
    from tfredit.convert.imports.folders import import_folder
    from tfredit.convert.imports.sources import open_source

    request = Request(
        columns=_columns(columns),
        type={name: _kind(name, kind) for name, kind in _mapping(types, 'types={"id": "int64"}').items()},
        embed=_mapping(embed, 'embed={"image": "filename"}'),
        root=None if root is None else os.fspath(root),
        group_by=group_by,
        boxes=boxes,
        clip=clip,
        no_masks=no_masks,
        label_map=None if label_map is None else os.fspath(label_map),
        skip_bad=skip_bad,
        names=_listed(names) or None,
        encoding=encoding,
        delimiter=delimiter,
        sheet=sheet,
        all_rows=all_rows,
        threads=threads_for(jobs),
    )
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    file = find_file(path) if path and path != "-" else None
    name = basename(os.path.abspath(path)).partition(".")[0] if path and path != "-" else ""
    output, sharding, format = as_output(output), Sharding.parse(shards, size), Format.parse(compression, level)
    inputs, findings = [file] if file else [], Findings(skip_bad)
    folder = path if path and path != "-" and not file and is_folder(path) else None
    embedder = Embedder(folder or (parent(file.path) if file and file.version else "."), request.root, folder)
    with Transaction(inputs, force) as transaction:
        dataset, is_nested = None, False
        if tfds is None:
            refuse_split(split)
            target = Target.parse(output, name or "data", sharding, format)
        else:
            from tfredit.convert.imports.nested import peek_nested
            from tfredit.convert.shards.tfds_folders import TfdsOutput

            split = (split_in(name) or "train") if split is None else split
            dataset = TfdsOutput(output, tfds, [split], None, format, transaction, request.threads)
            target, (source, is_nested) = dataset.target(split, sharding), peek_nested(source)
        labels = partial(MapFile.choose, request.label_map, target.path, force, transaction)
        with ShardedOutput(transaction, inputs, target, request.threads) as sharded:
            if folder:
                incoming = import_folder(folder, request, embedder, findings, target, dataset, transaction)
            elif dataset and is_nested:
                from tfredit.convert.imports.episodes import import_episodes

                incoming = import_episodes(cast(Iterable[object], source), request, findings, dataset.declared)
            else:
                incoming = open_source(source if path is None else path, request, embedder, findings, labels, target)
                if dataset and dataset.declared:  # Rows of arrays have to fit the shapes that are there.
                    findings.features.clear()
            if incoming.total is not None:
                sharded.expect(incoming.total)
            written = 0
            chunks = _numbered(incoming.chunks)
            for chunk in dataset.watch(chunks, is_nested) if dataset else chunks:
                sharded.write(chunk)
                written += len(chunk.data)
                if progress:
                    progress(written, None)
        if findings.skipped and not sharded.records:
            raise NotCommitted(
                f"all of {plural(len(findings.skipped), 'record')} would be left out, as for {findings.skipped[0]}",
                hint="Check --root, where the paths start.",
                path=path,
            )
        if dataset and split:
            findings.warnings += dataset.finish({split: sharded}, findings.features)
        transaction.commit()
    empty = [] if sharded.records else ["the source has no records"]
    return Imported(
        records=sharded.records,
        files=sharded.files,
        warnings=findings.warnings + sharded.warnings + empty,
        types=findings.types,
        dtypes=findings.dtypes,
        skipped=findings.skipped,
        classes=findings.classes,
        label_map=findings.label_map,
    )


def _numbered(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    position = 0
    for chunk in chunks:
        yield chunk._replace(position=position)
        position += chunk.records


def _listed(names: Sequence[str] | None) -> list[str]:
    if names is not None and not isinstance(names, Iterable):
        raise Error(f"expected a list of names, not {names!r:.60}", hint='Write it as ["filename", "label"].')
    return [name.strip() for name in names.split(",")] if isinstance(names, str) else list(names or ())


def _mapping(given: object, example: str) -> dict[str, str]:
    if given is not None and not isinstance(given, Mapping):
        raise Error(f"expected a dict, not {given!r:.60}", hint=f"Write it as {example}.")
    return dict(given or {})


def _columns(given: Mapping[str, str] | Sequence[str] | None) -> dict[str, str]:
    if isinstance(given, Mapping) or (isinstance(given, str) and "=" in given):
        return _mapping(given, 'columns={"image": "x_train"}')
    return {name: name for name in _listed(given)}


def _kind(name: str, kind: str) -> Kind:
    try:
        return parse_kind(kind)
    except Error as error:
        if re.fullmatch(r"(float|u?int)\d+", str(kind)):
            error.hint = (
                f"For a list of numbers, use {'float' if 'float' in str(kind) else 'int64'}. For raw {kind}, "
                f"save the array with .astype('{kind}') and use --type {name}=bytes."
            )
        raise
