"""schema: each feature's types, lengths, presence and content."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Self

from tfredit.columns.sampling import first_adapter
from tfredit.engine.binding.describing import stated_descriptions
from tfredit.engine.scan import Picked, Scan
from tfredit.errors import Error, check_at_least
from tfredit.inspect.schema.code import parser_source
from tfredit.inspect.schema.result import Structure
from tfredit.inspect.schema.tally import FeatureTally
from tfredit.inspect.schema.text import schema_lines
from tfredit.inspect.summary import check_feature_count, summarise, summarise_first
from tfredit.kernel.types import HEADER_SIZE
from tfredit.ops.where import WhereLike
from tfredit.records.descriptions import Descriptions
from tfredit.records.lines import Line, Printable
from tfredit.storage.compression import detect_compression
from tfredit.storage.discovery.datasets import Inputs, find_dataset
from tfredit.storage.fan_out import map_requests
from tfredit.storage.files import read_bytes
from tfredit.storage.paths import is_remote
from tfredit.storage.progress import Progress, total_size
from tfredit.storage.store import Shard

# A smaller input is read in less time than NumPy takes to import.
_BYTES_WORTH_NUMPY = 8 * 1024 * 1024


class Schema(Printable, Structure):
    def code(self) -> str:
        """Python source with a `feature_description`, a `parse` function and a `dataset`."""
        return parser_source(self)

    def lines(self) -> Iterator[Line]:
        return schema_lines(self)


class _MessageSchema(Schema):
    def code(self) -> str:
        raise Error(
            "these records are no Examples, so tf.io.parse_example cannot read them", hint="Use tfredit.Dataset."
        )


def schema(
    inputs: Inputs,
    *,
    where: WhereLike = None,
    limit: int | None = None,
    as_: Mapping[str, str] | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Schema:
    """The features of all records that `where` picks, or of the first `limit`."""
    if limit is not None:
        check_at_least(1, "limit", limit)
    shards = find_dataset(inputs).shards
    scan, size = Scan(shards, where, as_=as_), total_size(shards)
    new_summary = partial(_Features, stated_descriptions(scan.readers, as_), size is None or size > _BYTES_WORTH_NUMPY)
    result_class = _MessageSchema if first_adapter(scan.readers) else Schema
    if limit is None:
        seen, has_more = summarise(new_summary, scan, jobs, progress), False
    else:
        seen, has_more = summarise_first(new_summary, scan, limit, progress)
    files = [shard for shard in shards if shard.size is not None]
    compressions = map_requests(_compression, files, any(is_remote(file.path) for file in files))
    return result_class(
        records=seen.records,
        is_partial=has_more or bool(where),
        compressions={file.path: compression for file, compression in zip(files, compressions, strict=True)},
        features=[
            seen.tallies[section, name].result(section, name, seen.records, seen.disputed.get(name))
            for section, name in sorted(seen.tallies)
        ],
    )


def _compression(file: Shard) -> str:
    return detect_compression(read_bytes(file, HEADER_SIZE))


class _Features:
    def __init__(self, descriptions: Descriptions, is_large: bool) -> None:
        self._descriptions, self._is_large = descriptions, is_large
        self.records = 0
        self.tallies: dict[tuple[int, str], FeatureTally] = {}
        self.disputed: dict[str, str] = {}

    def add(self, picked: Picked) -> None:
        self.records = len(picked.records)
        columns, self.disputed = picked.batch.outline(picked.records)
        for column in columns:
            if (key := (column.section, column.name)) not in self.tallies:
                self.tallies[key] = FeatureTally(self._descriptions.get(column.name))
            self.tallies[key].add(column, self._is_large)

    def merge(self, other: Self) -> None:
        self.records += other.records
        self.disputed = other.disputed | self.disputed
        for key, tally in other.tallies.items():
            if self.tallies.setdefault(key, tally) is not tally:
                self.tallies[key].merge(tally)
        check_feature_count(len(self.tallies), "Look at fewer records with --limit.")

    def compact(self) -> None:
        pass
