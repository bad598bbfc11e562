"""What an import is asked for, and what it finds on the way."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from tfredit import kernel
from tfredit.columns.cells import from_cells
from tfredit.columns.encoding import encode_records
from tfredit.convert.shards.runs import gathered
from tfredit.errors import Error, did_you_mean
from tfredit.kernel.types import CONTEXT, FRAME_OVERHEAD, LISTS, MAX_RECORD_SIZE, Buffer, Column
from tfredit.records.descriptions import Description
from tfredit.records.frames.reader import Chunk
from tfredit.records.frames.sink import too_large
from tfredit.records.values import Kind


class Request(NamedTuple):
    """The options that only some sources take, named as on the command line."""

    columns: Mapping[str, str]  # by feature
    type: Mapping[str, Kind]
    embed: Mapping[str, str]
    root: str | None
    group_by: str | None
    boxes: bool
    clip: bool
    no_masks: bool
    label_map: str | None
    skip_bad: bool
    names: Sequence[str] | None
    encoding: str | None
    delimiter: str | None
    sheet: str | int | None
    all_rows: bool
    threads: int

    def allow_only(self, source: str, *allowed: str) -> None:
        for name, value in self._asdict().items():
            if value and name not in (*allowed, "threads"):
                raise Error(f"--{name.replace('_', '-')} does not apply to {source}", hint="Leave it out.")

    def check_types(self, features: Collection[str]) -> None:
        for name in self.type:
            if name not in features:
                hint = did_you_mean(name, features) or f"The features are {', '.join(map(repr, features)):.400}."
                raise Error(f"--type names {name!r}, which is not imported", hint=hint)


class Findings:
    def __init__(self, skip_bad: bool) -> None:
        self._skip_bad = skip_bad
        self.types: dict[str, str] = {}
        self.classes: dict[str, int] = {}
        self.skipped: list[str] = []
        self.warnings: list[str] = []
        self.dtypes: dict[str, str] = {}
        self.label_map: str | None = None
        self.features: dict[tuple[str, ...], Description] = {}  # for TFDS, where the records do not show enough

    def reject(self, error: Error) -> None:
        """Leave out a record, or stop the import."""
        if not self._skip_bad:
            error.hint = f"{error.hint} To leave out such records, add --skip-bad."
            raise error from None
        self.skipped.append(error.message)


class Incoming(NamedTuple):
    """The records of a source, and their number where that is known beforehand."""

    chunks: Iterator[Chunk]
    total: int | None = None

    @classmethod
    def of_payloads(cls, payloads: Iterable[bytes], total: int | None = None) -> Incoming:
        return cls((_checked(kernel.frame(run)) for run in gathered(payloads)), total)

    @classmethod
    def of_rows(
        cls,
        kinds: Mapping[str, Kind | None],
        rows: Iterable[Sequence[Any]],
        total: int | None = None,
        feature_lists: Collection[str] = (),
    ) -> Incoming:
        """Each row has a cell for each feature in `kinds`."""

        def encoded(run: list[Sequence[Any]]) -> Chunk:
            named = zip(kinds, zip(*run, strict=True), strict=True)
            features = (from_cells(n, kinds[n], cells, LISTS if n in feature_lists else CONTEXT) for n, cells in named)
            return chunk_of(features, len(run))

        return cls(map(encoded, gathered(rows, _size)), total)


def chunk_of(features: Iterable[Sequence[Column]], records: int) -> Chunk:
    """New records, from the columns of each feature."""
    return _checked(encode_records([column for columns in features for column in columns], records))


def _checked(frames: Buffer) -> Chunk:
    chunk, limit = Chunk.of(frames), MAX_RECORD_SIZE + FRAME_OVERHEAD
    if len(frames) > limit and any(end - start > limit for start, end in pairwise(chunk.offsets)):
        raise too_large()
    return chunk


def _size(cell: Any) -> int:
    return sum(map(_size, cell)) if type(cell) in (list, tuple) else 32 + (len(cell) if type(cell) is bytes else 0)
