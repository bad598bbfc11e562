"""schema: each feature's types, lengths, presence and content."""

from __future__ import annotations

from collections import Counter
from typing import Self

from tfredit.errors import Error
from tfredit.inspect.schema.code import parser_source
from tfredit.inspect.schema.description import Description, FeatureSchema
from tfredit.inspect.summary import (
    Batch,
    Summary,
    check_feature_count,
    count_lengths,
    summarise,
    summarise_first,
    value_runs,
)
from tfredit.kernel.types import HEADER_SIZE, LISTS, STEPS, Column
from tfredit.ops.where import WhereLike
from tfredit.records.content import count_contents
from tfredit.storage.compression import detect_compression
from tfredit.storage.discovery.datasets import Inputs, Shard, find_dataset
from tfredit.storage.fan_out import map_requests
from tfredit.storage.files import is_remote, read_bytes
from tfredit.storage.progress import Progress


class Schema(Description):
    def code(self) -> str:
        """Python source with a `feature_description`, a `parse` function and a `dataset`."""
        return parser_source(self)


def schema(
    inputs: Inputs,
    *,
    where: WhereLike = None,
    limit: int | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Schema:
    """The features of all records that `where` picks, or of the first `limit`."""
    if limit is not None and (not isinstance(limit, int) or limit < 1):
        raise Error(f"limit must be 1 or more, not {limit!r}")
    shards = find_dataset(inputs).shards
    if limit is None:
        shapes, has_more = summarise(_Shapes, shards, where, jobs, progress), False
    else:
        shapes = _Shapes()
        has_more = summarise_first(shapes, limit, shards, where, progress)
    files = [shard for shard in shards if shard.size is not None]
    compressions = map_requests(_compression, files, any(is_remote(file.path) for file in files))
    return Schema(
        records=shapes.records,
        is_partial=has_more or bool(where),
        compressions={file.path: compression for file, compression in zip(files, compressions, strict=True)},
        features=[shapes.describe(*key) for key in sorted(shapes.features)],
    )


def _compression(file: Shard) -> str:
    return detect_compression(read_bytes(file, HEADER_SIZE))


class _Shape:
    """Lengths and steps are kept as their two extremes alone."""

    __slots__ = ("content", "empty", "kinds", "lengths", "steps")

    def __init__(self) -> None:
        self.kinds: Counter[str | None] = Counter()  # of columns, so with None and STEPS
        self.content: Counter[str] = Counter()
        self.lengths: list[int] = []
        self.steps: list[int] = []
        self.empty = 0

    def add(self, column: Column) -> None:
        self.kinds[column.kind] += len(column.rows)
        lengths = count_lengths(column)
        if column.kind == STEPS:
            self.steps = _extremes([*self.steps, *lengths])
        elif column.kind:
            self.empty += lengths.pop(0, 0)
            self.lengths = _extremes([*self.lengths, *lengths])
        for values in value_runs(column) if column.kind == "bytes" else ():
            self.content.update(count_contents(values))

    def merge(self, other: _Shape) -> None:
        self.kinds.update(other.kinds)
        self.content.update(other.content)
        self.lengths, self.steps = _extremes(self.lengths + other.lengths), _extremes(self.steps + other.steps)
        self.empty += other.empty


class _Shapes(Summary):
    def __init__(self) -> None:
        super().__init__()
        self.features: dict[tuple[int, str], _Shape] = {}
        self.disputed: dict[str, str] = {}

    def add(self, batch: Batch) -> None:
        super().add(batch)
        self.disputed = batch.disputed | self.disputed
        for column in batch.columns:
            self._shape((column.section, column.name)).add(column)

    def merge(self, other: Self) -> None:
        super().merge(other)
        self.disputed = other.disputed | self.disputed
        for key, shape in other.features.items():
            self._shape(key).merge(shape)

    def describe(self, section: int, name: str) -> FeatureSchema:
        shape = self.features[section, name]
        types = _commonest_first({kind: count for kind, count in shape.kinds.items() if kind and kind != STEPS})
        mixed = f"it is {' and '.join(types)}, and TensorFlow reads only one type" if len(types) > 1 else None
        return FeatureSchema(
            name=name,
            is_list=section == LISTS,
            types=types,
            min_length=min(shape.lengths, default=None),
            max_length=max(shape.lengths, default=None),
            min_steps=min(shape.steps, default=None),
            max_steps=max(shape.steps, default=None),
            present=sum(types.values()) - shape.empty,
            no_key=self.records - (shape.kinds[STEPS] if section == LISTS else shape.kinds.total()),
            no_type=shape.kinds[None],
            empty_list=shape.empty,
            content=_commonest_first(shape.content),
            problem=self.disputed.get(name, mixed),
        )

    def _shape(self, key: tuple[int, str]) -> _Shape:
        if key not in self.features:
            check_feature_count(len(self.features) + 1, "Look at fewer records with --limit.")
            self.features[key] = _Shape()
        return self.features[key]


def _extremes(numbers: list[int]) -> list[int]:
    return [min(numbers), max(numbers)] if numbers else []


def _commonest_first(counts: dict[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))
