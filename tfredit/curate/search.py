"""The pass that `dedupe` and `overlap` share: from the records of some datasets to their repeats."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import accumulate, pairwise

import numpy as np

from tfredit.columns.lists import Array
from tfredit.columns.sieve import Signatures, digest_rows
from tfredit.curate.groups import Criterion
from tfredit.curate.repeats import Repeats, Span
from tfredit.engine.checks.approval import suggest_names
from tfredit.engine.scan import Picked, Scan
from tfredit.errors import Error
from tfredit.expr.scanner import brace
from tfredit.kernel.types import CONTEXT, STEPS, Column
from tfredit.ops.places import Places
from tfredit.ops.where import WhereLike
from tfredit.records.names import exactly
from tfredit.storage.files import resolve
from tfredit.storage.progress import Progress, meter
from tfredit.storage.scratch import scratch_database
from tfredit.storage.store import Shard

_SHARD = 1 << 40  # A place is the number of its shard times this, plus the record's position.


class Search:
    """`spans` has the places of each dataset. With `compares_rest`, repeats can disagree in their other features."""

    def __init__(self, datasets: Sequence[Sequence[Shard]], criterion: Criterion, compares_rest: bool = False) -> None:
        self.shards = [shard for shards in datasets for shard in shards]
        _refuse_shared(self.shards)
        ends = accumulate(map(len, datasets), initial=0)
        self.spans = [Span(start * _SHARD, end * _SHARD - 1) for start, end in pairwise(ends)]
        self.counts = [0] * len(datasets)
        self.criterion, self._datasets = criterion, datasets
        self._compares_rest = compares_rest and bool(criterion.names)
        self._numbers = {shard.path: number for number, shard in enumerate(self.shards)}
        self._kinds: dict[str, tuple[str, str]] = {}  # of each key, and where it was first seen

    @contextmanager
    def run(
        self, wheres: Sequence[WhereLike], as_: Mapping[str, str] | None, jobs: int | None, progress: Progress | None
    ) -> Iterator[Repeats]:
        """There is a condition for each dataset."""
        with scratch_database("finding repeats", "") as database:
            if self.criterion.similar:
                from tfredit.curate.similar import Similar
            repeats, advance = (Similar if self.criterion.similar else Repeats)(database), meter(progress, self.shards)
            for number, (shards, where) in enumerate(zip(self._datasets, wheres, strict=True)):
                scan = Scan(shards, where, self.criterion.names.__contains__, as_ if where else None)
                with closing(scan.map(self._sign, jobs, advance)) as signed:
                    for signatures, path, kinds in filter(None, signed):
                        self._check_kinds(kinds, path)
                        self.counts[number] += len(signatures.places)
                        repeats.add(signatures)
            repeats.settle()
            yield repeats

    def locate(self, place: int) -> tuple[Shard, int]:
        return self.shards[place // _SHARD], place % _SHARD

    def as_places(self, runs: Iterator[Array]) -> Places:
        places = Places()
        for run in runs:
            places.add(self.locate(int(run[0]))[0].path, run % _SHARD)
        return places

    def _sign(self, picked: Picked) -> tuple[Signatures, str, list[tuple[str, str]]] | None:
        picked = picked.removable()
        batch, chunk, (key, similar) = picked.batch, picked.batch.chunk, self.criterion
        whole = len(picked.records) == len(batch)
        records = np.arange(len(batch), dtype=np.int32) if whole else np.asarray(picked.records, np.int32)
        if not len(records):
            return None
        columns = picked.columns() if self.criterion.names else []
        for name in self.criterion.names:
            _require(name, columns, picked)
        if similar:
            hashes, data = _fingerprints(similar, columns, picked)
        else:
            data = _rows(batch.digests(key.__contains__, disputes=False) if key else batch.digests(), records)
            hashes = data.view(np.uint64)[:, :1]
        if self._compares_rest:
            data = np.hstack([data, _rows(batch.digests(lambda name: name != similar), records)])
        places = records.astype(np.int64) + (self._numbers[chunk.path] * _SHARD + chunk.position)
        kinds = sorted((each.name, each.kind) for each in columns if each.kind not in (None, STEPS))
        return Signatures(places, hashes, data), chunk.path, kinds

    def _check_kinds(self, kinds: list[tuple[str, str]], path: str) -> None:
        for name, kind in kinds:
            first, where = self._kinds.setdefault(name, (kind, path))
            if kind != first:
                raise Error(
                    f"the key {name} is {kind} here and {first} in {where}, and such values never match",
                    hint=f"Give it one type first: `tfredit retype {name}=TYPE`.",
                    path=path,
                )


def _refuse_shared(shards: Sequence[Shard]) -> None:
    seen: set[str] = set()
    for shard in shards:
        if (real := resolve(shard.path) if shard.version else shard.path) in seen:
            raise Error(
                "this shard is named on both sides, so each of its records would match itself",
                hint="Name each side with a quoted glob, such as 'data/*train*' and 'data/*test*'.",
                path=shard.path,
            )
        seen.add(real)


def _rows(digests: list[bytes], records: Array) -> Array:
    rows = digest_rows(digests)
    return rows if len(records) == len(rows) else rows[records]


def _require(name: str, columns: list[Column], picked: Picked) -> None:
    """An empty list is no key: all records with one would be repeats of each other."""
    has = np.zeros(len(picked.records), bool)
    for column in columns:
        if column.name == name and (column.section == CONTEXT or column.kind == STEPS):
            has[np.asarray(column.rows)[np.diff(column.offsets) > 0]] = True
    if not has.all():
        known = {known for _, known, _ in picked.batch.census()}
        hint = f"To compare only the records that have one, add --where 'len({brace(name)}) > 0'."
        if not picked.batch.chunk.adapter and name not in known:
            hint = f"{suggest_names(exactly(name), known)} {hint}"
        error = Error(f"this record has no value for {name!r}", hint=hint)
        raise picked.batch.chunk.locate(error, picked.records[int(has.argmin())])


def _fingerprints(name: str, columns: list[Column], picked: Picked) -> tuple[Array, Array]:
    from tfredit.curate.similar import bands, fingerprint

    column = columns[0]
    if len(columns) > 1 or column.bounds is None or len(column.bounds) != len(picked.records) + 1:
        raise Error(
            f"--similar needs one encoded picture in each record, and {name} holds something else",
            hint=f"--key {name} finds exact repeats of any feature.",
            path=picked.batch.chunk.path,
        )
    found = []
    for record, (start, end) in zip(picked.records, pairwise(column.bounds), strict=True):
        try:
            found.append(fingerprint(bytes(column.values[start:end])))
        except Error as error:
            error.hint = f"To compare only the pictures that can be read, add --where 'decodes({brace(name)})'."
            raise picked.batch.chunk.locate(error, record) from None
    return bands(found), np.frombuffer(b"".join(found), np.uint8).reshape(len(found), -1)
