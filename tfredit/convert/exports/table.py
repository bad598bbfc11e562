"""Writing records as CSV or Parquet, whose columns must be known before the first row."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import TypeVar

from tfredit import kernel
from tfredit.convert.blobs import Blobs
from tfredit.convert.exports import csv
from tfredit.convert.exports.job import Job
from tfredit.engine.flat.columns import Decoded, FlatColumn, Key
from tfredit.engine.flat.shapes import array_in
from tfredit.engine.flat.survey import TableTypes, TypesTooNarrow, check_headings
from tfredit.engine.scan import Picked
from tfredit.errors import Error
from tfredit.kernel.types import CONTEXT
from tfredit.records.descriptions import Descriptions
from tfredit.records.messages import steps_of
from tfredit.storage.commit.slots import Staged

T = TypeVar("T")


def write_table(job: Job, format: str) -> tuple[Staged, int]:
    """Also the number of rows."""
    with ExitStack() as stack:
        job.selection.keep_pipes(stack)
        job.selection.take_scalars(stack)
        if format == "csv":
            return _write_csv(job)
        descriptions = job.selection.descriptions()
        # The first records nearly always show the types, which saves a pass. If not, the file is begun again.
        if not (job.slot.is_stream or job.blobs or any(map(array_in, descriptions.values()))):
            with suppress(TypesTooNarrow):
                return _write_parquet(job, descriptions, full_scan=False)
        return _write_parquet(job, descriptions, full_scan=True)


def _write_csv(job: Job) -> tuple[Staged, int]:
    advance = job.meter(passes=2)
    survey = job.selection.survey(job.selection.wide_fields(), True, job.jobs, advance)
    columns = _columns(survey, lambda column: bool(job.blobs) and column.is_binary)
    csv.check_fit(columns)
    convert = partial(_converted, partial(csv.rows, columns, job.to_terminal), survey, columns, job.blobs)
    texts = job.selection.map_in_processes(convert, job.jobs, advance)
    with job.slot.open() as file, file.compressed_as_named(), closing(texts):
        file.write(csv.header(columns, job.to_terminal))
        for text in texts:
            file.write(text)
    return file.staged, survey.records


def _write_parquet(job: Job, descriptions: Descriptions, full_scan: bool) -> tuple[Staged, int]:
    from tfredit.convert.exports.parquet import write_parquet
    from tfredit.engine.flat.to_arrow import arrow_schema, record_batch

    advance = job.meter(passes=1 + full_scan)
    survey = job.selection.survey(descriptions, full_scan, job.jobs, advance if full_scan else lambda size: None)
    columns = _columns(survey, lambda column: bool(job.blobs) and column.has_images)
    schema = arrow_schema(columns)
    convert = partial(_converted, partial(record_batch, columns, schema), survey, columns, job.blobs)
    with job.slot.open() as file, closing(job.selection.map(convert, job.jobs, advance)) as batches:
        rows = write_parquet(file, schema, batches)
    return file.staged, rows


def _columns(survey: TableTypes, goes_to_files: Callable[[FlatColumn], bool]) -> list[FlatColumn]:
    if not survey.records:
        raise Error("there is no record, so a table would have no columns", hint="Check the input and the condition.")
    if not survey.columns:
        raise Error("there is no feature that a column could hold", hint="Check the input, or export to .jsonl.")
    columns = [each._replace(has_files=True, array=None) if goes_to_files(each) else each for each in survey.columns]
    check_headings(columns)
    return columns


def _converted(
    convert: Callable[[Decoded, int], T],
    survey: TableTypes,
    columns: list[FlatColumn],
    blobs: Blobs | None,
    picked: Picked,
) -> T:
    decoded = survey.decode(picked)
    if blobs:
        decoded = _with_paths(decoded, [each.key for each in columns if each.has_files], blobs, picked)
    return convert(decoded, len(picked.records))


def _with_paths(decoded: Decoded, keys: Sequence[Key], blobs: Blobs, picked: Picked) -> Decoded:
    """Save the values of these features as files, and give their paths in their place."""
    paths: dict[Key, list[bytes]] = {key: [] for key in keys if key in decoded}
    for draft in picked.batch.drafts(records=picked.records) if paths else ():
        for (name, section), saved in paths.items():
            entries = draft.features if section == CONTEXT else draft.lists
            for step in steps_of(entries[name]) if name in entries else ():
                saved += (blobs.save(draft, name, value).encode() for value in step.bytes_list.value)
    replaced = dict(decoded)
    for key, saved in paths.items():
        values, bounds = kernel.join(saved)
        replaced[key] = [
            each._replace(values=memoryview(values), bounds=bounds) if each.bounds else each for each in decoded[key]
        ]
    return replaced
