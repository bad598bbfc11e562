"""Writing records as JSON Lines."""

from __future__ import annotations

from contextlib import closing
from functools import partial
from typing import NamedTuple

from tfredit.convert.blobs import Blobs
from tfredit.convert.exports.job import Job
from tfredit.convert.json_lines import printable, to_line, to_opaque_line
from tfredit.engine.flat.doubts import in_doubt, with_doubts
from tfredit.engine.flat.wanted import Wanted
from tfredit.engine.scan import Picked
from tfredit.errors import plural
from tfredit.storage.commit.slots import Staged


class _Lines(NamedTuple):
    text: bytes
    records: int
    opaque: int
    names: set[str]


def write_lines(job: Job) -> tuple[Staged, int, list[str]]:
    """Also the number of records, and warnings."""
    wanted, records, opaque, names = job.selection.wanted, 0, 0, set[str]()
    parts = job.selection.map_in_processes(partial(_lines, wanted, job.blobs, job.to_terminal), job.jobs, job.meter())
    with job.slot.open() as file, file.compressed_as_named(), closing(parts):
        for part in parts:
            file.write(part.text)
            records, opaque = records + part.records, opaque + part.opaque
            names |= part.names
    if records:
        wanted.check_found(names)
    said = "that protobuf and TensorFlow read differently went whole, as base64; `tfredit verify` says why"
    return file.staged, records, [f"{plural(opaque, 'record')} {said}"] if opaque else []


def _lines(wanted: Wanted, blobs: Blobs | None, to_terminal: bool, picked: Picked) -> _Lines:
    lines, opaque, names, adapter = [], 0, set[str](), picked.batch.chunk.adapter
    for draft, doubt in with_doubts(picked, picked.records):
        if not wanted.is_all:
            if doubt:
                raise in_doubt(draft, doubt)
            names.update(draft.names())
        opaque += doubt is not None
        line = (
            to_opaque_line(draft.payload)
            if doubt
            else to_line(draft, wanted, blobs, adapter.descriptions if adapter else {})
        )
        lines.append(f"{printable(line) if to_terminal else line}\n".encode())
    return _Lines(b"".join(lines), len(lines), opaque, names)
