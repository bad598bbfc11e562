"""export: records as JSON Lines, CSV, Parquet or COCO."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from tfredit.convert.blobs import Blobs
from tfredit.convert.exports.job import Job
from tfredit.convert.exports.selection import Selection
from tfredit.convert.results import Exported
from tfredit.convert.shards.output import check_free, threads_for
from tfredit.engine.flat.wanted import Wanted
from tfredit.errors import Error, import_extra
from tfredit.ops.where import WhereLike
from tfredit.sidecars.class_ids import CLASS_TEXTS
from tfredit.sidecars.joins import refuse_clashing_classes
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import Inputs, find_dataset
from tfredit.storage.outputs import as_output, compression_in_name, is_stream, plain_name
from tfredit.storage.progress import Progress
from tfredit.storage.store import Shard
from tfredit.storage.terminals import check_not_terminal

_FORMATS = {"jsonl": "jsonl", "ndjson": "jsonl", "csv": "csv", "parquet": "parquet", "coco": "coco"}


def export(
    inputs: Inputs,
    output: str | os.PathLike[str],
    *,
    format: str | None = None,
    columns: str | Sequence[str] | None = None,
    blobs: str | os.PathLike[str] | None = None,
    label_map: str | os.PathLike[str] | None = None,
    where: WhereLike = None,
    as_: Mapping[str, str] | None = None,
    force: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Exported:
    """Write the records that `where` picks as "jsonl", "csv" or "parquet": by default, as the output's name ends.

    Only JSON Lines holds every record exactly. `columns` names the features to write, with `*` for any run of
    characters. With `blobs`, images go to files in that folder. The format "coco" is for detection data, whose
    categories come from the records and `label_map`, by default the one beside them.
    """
    path, shards = as_output(output), find_dataset(inputs).shards
    format = _choose_format(path, format)
    if format != "coco" and label_map is not None:
        raise Error("--label-map applies only to --format coco", hint="Leave it out.")
    selection, threads = Selection(shards, where, Wanted(columns), as_), threads_for(jobs)
    if format != "coco":  # That has checks of its own, and a label map can end a clash.
        _check_classes(shards, selection.wanted)
    with Transaction(shards, force) as transaction:
        check_free(transaction, shards, path)
        slot = transaction.create(path)
        saved = None if blobs is None else Blobs(transaction, os.fspath(blobs), path)
        job = Job(slot, selection, saved, 1 if saved else threads, progress)  # Blobs are staged in order.
        if format == "jsonl":
            from tfredit.convert.exports.jsonl import write_lines

            staged, records, warnings = write_lines(job)
        elif format == "coco":
            from tfredit.convert.exports.coco import write_coco

            staged, records, warnings = *write_coco(job, None if label_map is None else os.fspath(label_map)), []
        else:
            from tfredit.convert.exports.table import write_table

            staged, records, warnings = *write_table(job, format), []
        transaction.add(staged)
        transaction.commit()
    if saved and not saved.count:
        warnings.append("the records hold no image, so --blobs wrote no file")
    return Exported(records=records, files={path: records}, warnings=warnings, blobs=saved.count if saved else 0)


def _check_classes(shards: Sequence[Shard], wanted: Wanted) -> None:
    """Ids that clash can still be told apart beside their texts. One list of ids shows the clash of all."""
    has_ids = any(ids in wanted for ids in CLASS_TEXTS)
    has_texts = any(texts in wanted for texts in ("class", *filter(None, CLASS_TEXTS.values())))
    refuse_clashing_classes(shards, lambda key: has_ids if key in CLASS_TEXTS else key in wanted, by_text=has_texts)


def _choose_format(path: str, format: str | None) -> str:
    inner = os.path.splitext(path)[0] if compression_in_name(path) else path
    ending = os.path.splitext(inner)[1][1:] or ("jsonl" if is_stream(path) else "")
    chosen = _FORMATS.get((format or ending).lower())
    if chosen is None and format:
        raise Error(f"{format!r} is not a format", hint="Give jsonl, csv, parquet or coco.")
    if chosen is None:
        hint = "End it in .jsonl, .csv or .parquet, or add --format, as in --format coco."
        raise Error("the name shows no format", hint=hint, path=path)
    if chosen == "parquet":
        check_not_terminal(plain_name(path))
        import_extra("pyarrow.parquet", "tables")
    return chosen
