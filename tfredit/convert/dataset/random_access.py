"""Where each record of a Dataset lies, from the indexes beside its shards or else from one pass."""

from __future__ import annotations

import os
import warnings
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from contextlib import closing
from itertools import accumulate
from typing import NamedTuple, cast

import numpy as np

from tfredit import kernel
from tfredit.columns.sampling import first_adapter
from tfredit.convert.exports.selection import Selection, check_unchanged
from tfredit.engine.scan import Picked
from tfredit.errors import DamageError, Error
from tfredit.kernel.types import FRAME_OVERHEAD, HEADER_SIZE, claimed_length
from tfredit.records.adapters.adapter import Adapter
from tfredit.records.arrays.codec import Array
from tfredit.records.frames.reader import Chunk, ShardReader
from tfredit.sidecars.beside import Neighbours
from tfredit.storage.compression import is_frame_header
from tfredit.storage.fan_out import map_requests
from tfredit.storage.files import read_bytes
from tfredit.storage.local.open_files import same_content, version_of
from tfredit.storage.paths import is_remote
from tfredit.storage.store import Shard

_ENTRIES_CHECKED = 16


class _Frames(NamedTuple):
    """Those of one shard that the Dataset has."""

    shard: Shard
    starts: Array
    ends: Array
    positions: Array | None = None  # None if it has all
    first_index: int = 0


class RandomAccess:
    def __init__(self, selection: Selection) -> None:
        selection.check_unchanged()
        self._pipes, self._adapters = selection.pipes, dict[str, Adapter | None]()
        self._shards = {self._pipes.get(shard.path, shard.path): shard for shard in selection.shards}
        if selection.where is None:
            neighbours, self._parts, index = Neighbours(shard.path for shard in selection.shards), [], 0
            for shard in selection.shards:
                bounds = _all_frames(shard, neighbours.indexes(shard.path) if shard.version else ())
                self._parts.append(_Frames(shard, bounds[:-1], bounds[1:], first_index=index))
                index += len(bounds) - 1
        else:
            self._parts = _picked_frames(selection, self._shards)
        self._firsts = list(accumulate((len(part.starts) for part in self._parts), initial=0))
        self.count = self._firsts[-1]

    def read(self, number: int) -> tuple[Chunk, int]:
        """The one record, whose checksums are right, and its index in the whole input."""
        at = bisect_right(self._firsts, number) - 1
        (shard, starts, ends, positions, first_index), number = self._parts[at], number - self._firsts[at]
        start, position = starts.item(number), number if positions is None else positions.item(number)
        data = cast(bytearray, _read(shard, start, ends.item(number) - start))
        offsets, _ = kernel.scan(data)
        if len(offsets) != 2 or offsets[1] != len(data):
            raise _explain(shard, position)
        path = self._pipes.get(shard.path, shard.path)
        return Chunk(data, offsets, path, position, start, 0, shard.adapter), first_index + position

    def recognised(self, chunk: Chunk) -> Chunk:
        """With the adapter that the first records of its shard call for. An Example spares that read."""
        if chunk.path not in self._adapters:
            self._adapters[chunk.path] = first_adapter([ShardReader(self._shards[chunk.path])])
        return chunk._replace(adapter=self._adapters[chunk.path])


def _read(shard: Shard, start: int, size: int) -> bytes:
    """Fewer bytes if the file has no more. No file stays open, so threads and forked workers share nothing."""
    if not is_remote(shard.path):
        try:
            descriptor = os.open(shard.path, os.O_RDONLY)
            try:
                is_same = same_content(version_of(os.fstat(descriptor)), shard.version)
                if is_same and len(whole := os.pread(descriptor, size, start)) == size:
                    return whole
            finally:
                os.close(descriptor)
        except OSError:
            pass  # The general way below takes longer than the read itself, but words every failure.
        check_unchanged(shard)
    return read_bytes(shard, size, start)


def _explain(shard: Shard, position: int) -> Error:
    """Why no whole frame is where one should be."""
    reader = ShardReader(shard)
    with closing(reader.chunks()) as chunks:
        for chunk in chunks:
            if reader.compression != "none":
                return Error(
                    f"this file is compressed with {reader.compression}, so its records can only be read in order",
                    hint="Iterate, or make a plain copy with `tfredit reshard INPUT --compression none -o OUT`.",
                    path=shard.path,
                )
            if chunk.position + chunk.records > position:
                break
    hint = "If the file has an index, write it again with `tfredit index`. Then make a new Dataset."
    return DamageError("the record is not where it should be", hint=hint, path=shard.path, record=position)


def _all_frames(shard: Shard, indexes: Sequence[Shard]) -> Array:
    """Where each starts, and the last one ends."""
    for index in indexes:
        if (bounds := _indexed_frames(shard, index)) is not None:
            return bounds
    ends = (np.asarray(chunk.offsets)[1:] + chunk.offset for chunk in ShardReader(shard).chunks())
    return np.concatenate([[0], *ends])


def _indexed_frames(shard: Shard, index: Shard) -> Array | None:
    """None unless the entries cover the file without a gap, and some from all over it match their frames."""
    try:
        with warnings.catch_warnings(action="error"):  # Older versions of NumPy only warn of what is no number.
            starts, sizes = np.fromstring(read_bytes(index), np.int64, sep=" ").reshape(-1, 2).T
    except (ValueError, DeprecationWarning):
        return None
    bounds = np.concatenate([[0], sizes.cumsum()])
    if bounds[-1] != shard.size or (sizes < FRAME_OVERHEAD).any() or (starts != bounds[:-1]).any():
        return None

    def matches(entry: int) -> bool:
        header = _read(shard, starts.item(entry), HEADER_SIZE)
        return is_frame_header(header) and claimed_length(header) + FRAME_OVERHEAD == sizes.item(entry)

    entries = np.linspace(0, len(sizes) - 1, min(len(sizes), _ENTRIES_CHECKED), dtype=int).tolist()
    return bounds if all(map_requests(matches, entries, is_remote(shard.path))) else None


def _picked_frames(selection: Selection, shards: Mapping[str, Shard]) -> list[_Frames]:
    def frames(picked: Picked) -> _Frames:
        chunk, records = picked.batch.chunk, np.array(picked.records, np.int64)
        bounds, first_index = np.asarray(chunk.offsets) + chunk.offset, picked.batch.index - chunk.position
        return _Frames(shards[chunk.path], bounds[records], bounds[records + 1], records + chunk.position, first_index)

    return [part for part in selection.map(frames) if len(part.starts)]
