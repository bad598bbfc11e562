"""Records as Parquet, one bounded row group at a time.

The file's metadata marks the columns that are feature lists: `tfredit` is `{"feature_lists": [HEADING]}`.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from tfredit.convert.exports.flat_columns import FlatColumn
from tfredit.errors import import_extra
from tfredit.kernel.types import Buffer
from tfredit.records.draft import Draft
from tfredit.storage.commit.slots import StagingFile

METADATA_KEY = b"tfredit"
ROW_GROUP_BYTES = 8 * 1024 * 1024


class _Output:
    """What pyarrow asks of a file. Once closed it takes nothing, so a failed export gets no footer."""

    def __init__(self, file: StagingFile) -> None:
        self._file, self.closed = file, False

    def write(self, data: Buffer) -> None:
        if not self.closed:
            self._file.write(data)


def write_parquet(file: StagingFile, columns: list[FlatColumn], runs: Iterable[list[Draft]]) -> None:
    arrow, parquet = import_extra("pyarrow", "tables"), import_extra("pyarrow.parquet", "tables")
    marks = {METADATA_KEY: json.dumps({"feature_lists": [column.heading for column in columns if column.has_steps]})}
    schema = arrow.schema([(column.heading, _arrow_type(arrow, column)) for column in columns], marks)
    output = _Output(file)
    # Dictionaries and statistics of images would only take memory.
    plain = [column.heading for column in columns if not (column.has_binary or column.is_list or column.has_steps)]
    writer = parquet.ParquetWriter(output, schema, use_dictionary=plain, write_statistics=plain)
    group: list[Any] = []
    try:
        for drafts in runs:
            arrays = [[column.cell(draft) for draft in drafts] for column in columns]
            group.append(arrow.record_batch(list(map(arrow.array, arrays, schema.types)), schema=schema))
            if sum(batch.nbytes for batch in group) >= ROW_GROUP_BYTES:
                writer.write_table(arrow.Table.from_batches(group))
                group = []
        if group:
            writer.write_table(arrow.Table.from_batches(group))
    except BaseException:
        output.closed = True
        with suppress(Exception):
            writer.close()
        raise
    writer.close()


def _arrow_type(arrow: Any, column: FlatColumn) -> Any:
    text = arrow.binary() if column.has_binary and not column.blobs else arrow.string()
    types = {"int64": arrow.int64(), "float": arrow.float32(), "bytes": text}
    found = next((types[kind] for kind in column.kinds), arrow.null())
    for _ in range(column.is_list + column.has_steps):
        found = arrow.list_(found)
    return found
