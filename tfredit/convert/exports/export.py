"""export: records as JSON Lines, CSV or Parquet."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from tfredit import kernel
from tfredit.convert.blobs import Blobs
from tfredit.convert.exports.selection import Selection, columns_beyond_doubt, in_doubt, with_doubts
from tfredit.convert.exports.wanted import Wanted
from tfredit.convert.results import Exported
from tfredit.convert.shards.output import check_free, threads_for
from tfredit.engine.scan import Picked
from tfredit.errors import Error, import_extra, plural
from tfredit.kernel.types import CONTEXT
from tfredit.ops.where import WhereLike
from tfredit.records.messages import steps_of
from tfredit.storage.commit.slots import StagingFile
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import Inputs, find_dataset
from tfredit.storage.outputs import as_output, compression_in_name, is_stream, plain_name
from tfredit.storage.progress import Advance, Progress, meter
from tfredit.storage.terminals import check_not_terminal, is_terminal

if TYPE_CHECKING:
    from tfredit.convert.exports.flat_columns import Decoded, FlatColumn

T = TypeVar("T")

_FORMATS = {"jsonl": "jsonl", "ndjson": "jsonl", "csv": "csv", "parquet": "parquet"}


def export(
    inputs: Inputs,
    output: str | os.PathLike[str],
    *,
    format: str | None = None,
    columns: str | Sequence[str] | None = None,
    blobs: str | os.PathLike[str] | None = None,
    where: WhereLike = None,
    as_: Mapping[str, str] | None = None,
    force: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Exported:
    """Write the records that `where` picks as "jsonl", "csv" or "parquet": by default, as the output's name ends.

    Only JSON Lines holds every record exactly. `columns` names the features to write, with `*` for any run of
    characters. With `blobs`, images go to files in that folder.
    """
    path, shards = as_output(output), find_dataset(inputs).shards
    format = _choose_format(path, format)
    selection = Selection(shards, where, Wanted(columns), as_)
    advance, threads = meter(progress, shards * (1 if format == "jsonl" else 2)), threads_for(jobs)
    warnings: list[str] = []
    with Transaction(shards, force) as transaction:
        check_free(transaction, shards, path)
        slot = transaction.create(path)
        saved = None if blobs is None else Blobs(transaction, os.fspath(blobs), path)
        with slot.open() as file, file.compressed_as_named():
            # Files are staged one by one, in order.
            job = _Job(file, selection, saved, is_terminal(path), 1 if saved else threads, advance)
            records = _write_lines(job, warnings) if format == "jsonl" else _write_table(job, format)
        transaction.add(file.staged)
        transaction.commit()
    if saved and not saved.count:
        warnings.append("the records hold no image, so --blobs wrote no file")
    return Exported(records=records, files={path: records}, warnings=warnings, blobs=saved.count if saved else 0)


def _choose_format(path: str, format: str | None) -> str:
    inner = os.path.splitext(path)[0] if compression_in_name(path) else path
    ending = os.path.splitext(inner)[1][1:] or ("jsonl" if is_stream(path) else "")
    chosen = _FORMATS.get((format or ending).lower())
    if chosen is None and format:
        raise Error(f"{format!r} is not a format", hint="Give jsonl, csv or parquet.")
    if chosen is None:
        raise Error("the name shows no format", hint="End it in .jsonl, .csv or .parquet, or add --format.", path=path)
    if chosen == "parquet":
        check_not_terminal(plain_name(path))
        import_extra("pyarrow.parquet", "tables")
    return chosen


class _Job(NamedTuple):
    file: StagingFile
    selection: Selection
    blobs: Blobs | None
    to_terminal: bool
    jobs: int
    advance: Advance

    def on_threads(self, visit: Callable[[Picked], T]) -> closing[Generator[T, None, None]]:
        return closing(self.selection.map(visit, self.jobs, self.advance))

    def in_processes(self, visit: Callable[[Picked], T]) -> closing[Generator[T, None, None]]:
        return closing(self.selection.map_in_processes(visit, self.jobs, self.advance))


class _Lines(NamedTuple):
    text: bytes
    records: int
    opaque: int
    names: set[str]


def _write_lines(job: _Job, warnings: list[str]) -> int:
    records, opaque, names = 0, 0, set[str]()
    with job.in_processes(partial(_lines, job.selection.wanted, job.blobs, job.to_terminal)) as parts:
        for part in parts:
            job.file.write(part.text)
            records, opaque = records + part.records, opaque + part.opaque
            names |= part.names
    if records:
        job.selection.wanted.check_found(names)
    if opaque:
        said = "that protobuf and TensorFlow read differently went whole, as base64; `tfredit verify` says why"
        warnings.append(f"{plural(opaque, 'record')} {said}")
    return records


def _lines(wanted: Wanted, blobs: Blobs | None, to_terminal: bool, picked: Picked) -> _Lines:
    from tfredit.convert.json_lines import printable, to_line, to_opaque_line

    lines, opaque, names = [], 0, set[str]()
    for draft, doubt in with_doubts(picked, picked.records):
        if not wanted.is_all:
            if doubt:
                raise in_doubt(draft, doubt)
            names.update(draft.names())
        opaque += doubt is not None
        line = to_opaque_line(draft.payload) if doubt else to_line(draft, wanted, blobs)
        lines.append(f"{printable(line) if to_terminal else line}\n".encode())
    return _Lines(b"".join(lines), len(lines), opaque, names)


def _write_table(job: _Job, format: str) -> int:
    from tfredit.convert.exports import to_csv

    with ExitStack() as stack:
        job.selection.keep_pipes(stack)
        columns, records = _survey(job, format)
        if format == "csv":
            to_csv.check_fit(columns)
            job.file.write(to_csv.header(columns, job.to_terminal))
            convert = partial(_converted, partial(to_csv.rows, columns, job.to_terminal), columns, job.blobs)
            for text in stack.enter_context(job.in_processes(convert)):
                job.file.write(text)
        else:
            from tfredit.convert.exports.to_arrow import arrow_schema, record_batch
            from tfredit.convert.exports.to_parquet import write_parquet

            schema = arrow_schema(columns)
            batches = job.on_threads(partial(_converted, partial(record_batch, columns, schema), columns, job.blobs))
            write_parquet(job.file, schema, stack.enter_context(batches))
    return records


def _survey(job: _Job, format: str) -> tuple[list[FlatColumn], int]:
    """The columns and the number of rows."""
    from tfredit.convert.exports.flat_columns import Survey, check_headings

    survey = Survey(job.selection.wanted, {} if format == "csv" else job.selection.descriptions())
    with job.on_threads(lambda picked: (picked, columns_beyond_doubt(picked))) as batches:
        for picked, decoded in batches:
            survey.add(picked, decoded)
    if not survey.records:
        raise Error("there is no record, so a table would have no columns", hint="Check the input and the condition.")
    columns = survey.columns()
    if not columns:
        raise Error("there is no feature that a column could hold", hint="Check the input, or export to .jsonl.")
    for at, column in enumerate(columns):
        is_packed = column.array and column.array.is_packed
        if job.blobs and (column.is_binary if format == "csv" else column.has_images and not is_packed):
            columns[at] = column._replace(has_files=True, array=None)
    check_headings(columns)
    return columns, survey.records


def _converted(
    convert: Callable[[Decoded, int], T], columns: list[FlatColumn], blobs: Blobs | None, picked: Picked
) -> T:
    """What `convert` makes of the records, with paths in place of the values that go to files."""
    decoded = columns_beyond_doubt(picked)
    paths: dict[tuple[str, int], list[bytes]] = {column.key: [] for column in columns if column.has_files}
    for draft in picked.batch.drafts(records=picked.records) if paths else ():
        for (name, section), saved in paths.items():
            entries = draft.features if section == CONTEXT else draft.lists
            for step in steps_of(entries[name]) if blobs and name in entries else ():
                saved += (blobs.save(draft, name, value).encode() for value in step.bytes_list.value)  # type: ignore[union-attr]
    for key in paths.keys() & decoded.keys():
        values, bounds = kernel.join(paths[key])
        decoded[key] = [
            each._replace(values=memoryview(values), bounds=bounds) if each.bounds else each for each in decoded[key]
        ]
    return convert(decoded, len(picked.records))
