"""New records from columns."""

from __future__ import annotations

from collections.abc import Sequence

from tfredit import kernel
from tfredit.columns.batch import Batch
from tfredit.kernel import wire
from tfredit.kernel.types import CONTEXT, STEPS, Buffer, Column, ColumnSplice, Joined


def encode_records(columns: Sequence[Column], records: int) -> Buffer:
    """The frames of so many records, whose features are in the order of `columns`. It undoes `Batch.columns`."""
    empty = bytearray(kernel.frame([wire.delimited(CONTEXT, b"")])) * records
    splices = [
        ColumnSplice(each.section, None, each.name, each.rows, _entries(each, columns))
        for each in columns
        if each.section == CONTEXT or each.kind == STEPS
    ]
    return Batch.of_frames(empty).splice_columns(splices)


def _entries(column: Column, columns: Sequence[Column]) -> Joined:
    if column.kind != STEPS:
        return kernel.encode(column.kind, column.offsets, column.values, column.bounds)
    typed = [each for each in columns if each[:2] == column[:2] and each.kind not in (STEPS, None)]
    if len(typed) == 1 and len(typed[0].rows) == column.offsets[-1]:
        return kernel.encode(STEPS, column.offsets, *_entries(typed[0], ()))
    steps = [b""] * column.offsets[-1]
    for each in typed:
        for number, feature in zip(each.rows, kernel.split(*_entries(each, ())), strict=True):
            steps[number] = feature
    return kernel.encode(STEPS, column.offsets, *kernel.join(steps))
