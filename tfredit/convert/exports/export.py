"""export: records as JSON Lines, CSV or Parquet."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing

from tfredit.convert.blobs import Blobs
from tfredit.convert.exports.flat_columns import check_columns, find_columns
from tfredit.convert.exports.picking import Picked
from tfredit.convert.results import Exported
from tfredit.convert.shards.output import check_free
from tfredit.convert.shards.runs import Spool
from tfredit.engine.scan import Scan
from tfredit.errors import Error, import_extra, plural
from tfredit.ops.where import WhereLike
from tfredit.records.draft import Draft
from tfredit.records.forms import examine
from tfredit.records.reader import ShardReader
from tfredit.storage.commit.slots import StagingFile
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import Inputs, Shard, find_dataset
from tfredit.storage.outputs import as_output, compression_in_name, is_stream, plain_name
from tfredit.storage.progress import Advance, Progress, meter
from tfredit.storage.terminals import check_not_terminal, is_terminal

_FORMATS = {"jsonl": "jsonl", "ndjson": "jsonl", "csv": "csv", "parquet": "parquet"}
# Tiny records are many to a chunk, and each is much larger once it is parsed.
_RECORDS_AT_ONCE = 2048


def export(
    inputs: Inputs,
    output: str | os.PathLike[str],
    *,
    format: str | None = None,
    columns: str | Sequence[str] | None = None,
    blobs: str | os.PathLike[str] | None = None,
    where: WhereLike = None,
    force: bool = False,
    progress: Progress | None = None,
) -> Exported:
    """Write the records that `where` picks as "jsonl", "csv" or "parquet": by default, as the output's name ends.

    Only JSON Lines holds every record exactly. `columns` names the features to write, with `*` for any run of
    characters. With `blobs`, images go to files in that folder.
    """
    path, shards = as_output(output), find_dataset(inputs).shards
    format = _choose_format(path, format)
    source = _Records(shards, where, Picked(columns), meter(progress, shards * (1 if format == "jsonl" else 2)))
    warnings: list[str] = []
    with Transaction(shards, force) as transaction, source.stack:
        check_free(transaction, shards, path)
        slot = transaction.create(path)
        saved = None if blobs is None else Blobs(transaction, os.fspath(blobs), path)
        with slot.open() as file, file.compressed_as_named():
            if format == "jsonl":
                warnings += _write_lines(file, source, saved, is_terminal(path))
            else:
                _write_table(file, format, source, saved, is_terminal(path))
        transaction.add(file.staged)
        transaction.commit()
    if saved and not saved.count:
        warnings.append("the records hold no image, so --blobs wrote no file")
    return Exported(
        records=source.count, files={path: source.count}, warnings=warnings, blobs=saved.count if saved else 0
    )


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


class _Records:
    """The picked records, for one pass or for several."""

    def __init__(self, shards: Sequence[Shard], where: WhereLike, features: Picked, advance: Advance) -> None:
        self._readers, self._where, self._advance = list(map(ShardReader, shards)), where, advance
        self._pipes: dict[str, str] = {}  # by the temporary file that stands for each
        self.features, self.stack, self.count = features, ExitStack(), 0

    def keep_pipes(self) -> None:
        for at, reader in enumerate(self._readers):
            if reader.shard.size is None:
                spool = Spool(self.stack)
                for chunk in reader.chunks():
                    spool.write(chunk)
                self._readers[at], self._pipes[spool.path] = spool.reader(), reader.shard.path

    def with_doubts(self) -> Iterator[list[tuple[Draft, str | None]]]:
        """Runs of records, each with the reason, if any, why protobuf and TensorFlow read it differently."""
        self.count = 0
        with closing(Scan(self._readers, self._where).batches(self._advance)) as batches:
            for batch, picked, _ in batches:
                batch.chunk = batch.chunk._replace(path=self._pipes.get(batch.chunk.path, batch.chunk.path))
                noncanonical = set(batch.noncanonical)
                for start in range(0, len(picked), _RECORDS_AT_ONCE):
                    records = picked[start : start + _RECORDS_AT_ONCE]
                    yield [
                        (draft, self._doubt(draft) if at in noncanonical else None)
                        for at, draft in zip(records, batch.drafts(records=records), strict=True)
                    ]
                self.count += len(picked)

    def beyond_doubt(self) -> Iterator[list[Draft]]:
        for run in self.with_doubts():
            for draft, doubt in run:
                if doubt:
                    raise _in_doubt(draft, doubt)
            yield [draft for draft, _ in run]

    def _doubt(self, draft: Draft) -> str | None:
        doubts = (f"in {name!r}, {why}" for name, why in draft.disputed.items() if name in self.features)
        return next(doubts, None) or examine(draft.payload).rejection


def _in_doubt(draft: Draft, doubt: str) -> Error:
    return Error(
        f"protobuf and TensorFlow read this record differently: {doubt}",
        hint="A column would have to pick one reading. Export whole records to .jsonl, or leave it out with --where.",
    ).at(draft.file, draft.position)


def _write_lines(file: StagingFile, source: _Records, blobs: Blobs | None, to_terminal: bool) -> list[str]:
    """Returns warnings."""
    from tfredit.convert.json_lines import printable, to_line, to_opaque_line

    def line(draft: Draft, doubt: str | None) -> str:
        if doubt and not source.features.is_all:
            raise _in_doubt(draft, doubt)
        text = to_opaque_line(draft.payload) if doubt else to_line(draft, source.features, blobs)
        return printable(text) if to_terminal else text

    opaque = 0
    for run in source.with_doubts():
        file.write("".join(f"{line(draft, doubt)}\n" for draft, doubt in run).encode())
        opaque += sum(doubt is not None for _, doubt in run)
    if source.count:
        source.features.check_found()
    said = "that protobuf and TensorFlow read differently went whole, as base64; `tfredit verify` says why"
    return [f"{plural(opaque, 'record')} {said}"] if opaque else []


def _write_table(file: StagingFile, format: str, source: _Records, blobs: Blobs | None, to_terminal: bool) -> None:
    from tfredit.convert.exports.to_csv import check_fit, write_csv
    from tfredit.convert.exports.to_parquet import write_parquet

    source.keep_pipes()
    columns = find_columns((draft for drafts in source.beyond_doubt() for draft in drafts), source.features)
    if not source.count:
        raise Error("there is no record, so a table would have no columns", hint="Check the input and the condition.")
    source.features.check_found()
    for column in columns:
        if column.has_binary if format == "csv" else column.has_images:
            column.blobs = blobs
    check_columns(columns)
    if format == "csv":
        check_fit(columns)
        write_csv(file, columns, source.beyond_doubt(), to_terminal)
    else:
        write_parquet(file, columns, source.beyond_doubt())
