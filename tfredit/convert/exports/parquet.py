"""Arrow batches as Parquet, one bounded row group at a time."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from tfredit.errors import import_extra
from tfredit.kernel.types import Buffer
from tfredit.storage.commit.slots import StagingFile

ROW_GROUP_BYTES = 16 * 1024 * 1024


class _Output:
    """What pyarrow asks of a file. Once closed it takes nothing, so a failed export gets no footer."""

    def __init__(self, file: StagingFile) -> None:
        self._file, self.closed = file, False

    def write(self, data: Buffer) -> None:
        if not self.closed:
            self._file.write(data)


def write_parquet(file: StagingFile, schema: Any, batches: Iterable[Any]) -> int:
    """Returns the number of rows."""
    arrow, parquet = import_extra("pyarrow", "tables"), import_extra("pyarrow.parquet", "tables")
    # Dictionaries and statistics of images would only take memory, and floats seldom repeat.
    plain = [each for each in schema if not (each.type.num_fields or each.type == arrow.binary())]
    repeating = [each.name for each in plain if not arrow.types.is_floating(each.type)]
    output = _Output(file)
    writer = parquet.ParquetWriter(
        output, schema, use_dictionary=repeating, write_statistics=[each.name for each in plain]
    )
    group, size, rows = [], 0, 0
    try:
        for batch in filter(len, batches):
            group.append(batch)
            rows += len(batch)
            if (size := size + batch.get_total_buffer_size()) >= ROW_GROUP_BYTES:
                writer.write_table(arrow.Table.from_batches(group))
                group, size = [], 0
        if group:
            writer.write_table(arrow.Table.from_batches(group))
    except BaseException:
        output.closed = True
        with suppress(Exception):
            writer.close()
        raise
    writer.close()
    return rows
