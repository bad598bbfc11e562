"""Dataset: records as a table and as a sequence."""

from __future__ import annotations

import operator
import weakref
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from copy import copy
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal, NoReturn, SupportsIndex, overload

from tfredit import kernel
from tfredit.columns.batch import Batch
from tfredit.convert.dataset.notebook import table_of
from tfredit.convert.exports.selection import Selection
from tfredit.engine.flat.wanted import Wanted
from tfredit.engine.scan import Picked
from tfredit.errors import Error, check_at_least, import_extra, plural
from tfredit.kernel import wire
from tfredit.kernel.types import CONTEXT, FOOTER_SIZE, HEADER_SIZE
from tfredit.keywords import names_keywords
from tfredit.ops.where import WhereLike
from tfredit.records.descriptions import Descriptions
from tfredit.records.lines import Line, Printable
from tfredit.records.python.lazy import LazyRecord
from tfredit.records.python.live_list import LiveList
from tfredit.records.python.record import Record
from tfredit.records.python.values import plain
from tfredit.storage.discovery.datasets import Inputs, find_dataset

if TYPE_CHECKING:
    from tfredit.convert.dataset.random_access import RandomAccess
    from tfredit.engine.flat.survey import TableTypes

_RECORDS_SHOWN = 5


class _Item(LazyRecord):
    """Grain rebuilds a mapping as `type(item)(pairs)`, with values that no feature could hold. That gives a dict."""

    __slots__ = ()

    def __new__(cls, pairs: Iterable[tuple[str, Any]]) -> Any:
        return {name: _unbound(values) for name, values in pairs}

    def __copy__(self) -> Any:
        """PyTorch's default collate function fills a copy of the first item with the whole batch."""
        return _Item(self.items())


def _unbound(values: Any) -> Any:
    return list(map(_unbound, values)) if isinstance(values, LiveList) else values


@names_keywords
class Dataset(Printable):
    """The records of `inputs` that `where` picks, with the features in `columns`. Every read checks its checksums.

    As a table, it has the types of the Parquet export. A stream takes them from the first records or, with
    `full_scan`, from a pass over all.
    """

    def __init__(
        self,
        inputs: Inputs,
        where: WhereLike = None,
        columns: str | Sequence[str] | None = None,
        *,
        as_: Mapping[str, str] | None = None,
        full_scan: bool = False,
    ) -> None:
        self._selection = Selection(find_dataset(inputs).shards, where, Wanted(columns), as_)
        self._full_scan, pipes = full_scan, ExitStack()
        weakref.finalize(self._selection, pipes.close)
        self._selection.keep_pipes(pipes)
        if {"tag", "value", "run"}.intersection(self._selection.wanted.texts):  # An event has no such fields.
            self._selection.take_scalars(pipes)

    @property
    def schema(self) -> Any:
        """The `pyarrow.Schema` of its batches."""
        from tfredit.engine.flat.to_arrow import arrow_schema

        return arrow_schema(self._survey.columns)

    def to_arrow(self) -> Any:
        """A `pyarrow.Table`, whose types hold all records."""
        from tfredit.engine.flat.survey import TypesTooNarrow

        try:
            batches = list(self._batches())
        except TypesTooNarrow:
            self._full_scan = True
            del self._survey
            batches = list(self._batches())
        return import_extra("pyarrow", "tables").Table.from_batches(batches, self.schema)

    def to_pandas(self) -> Any:
        """A DataFrame, in which a list is a NumPy array."""
        from tfredit.engine.flat.to_numpy import to_pandas

        return to_pandas(self.to_arrow())

    def batches(self, size: int | None = 1024, format: Literal["numpy", "arrow"] = "numpy") -> Iterator[Any]:
        """Dicts of NumPy arrays, or `pyarrow.RecordBatch`es. With no `size`, they are of a few MB, and not copied."""
        if format not in ("numpy", "arrow"):
            raise Error(f"{format!r} is not a format of batches", hint='Give "numpy" or "arrow".')
        check_at_least(1, "size", 1 if size is None else size)
        from tfredit.engine.flat.batching import in_sizes
        from tfredit.engine.flat.to_numpy import to_arrays

        batches = self._batches() if size is None else in_sizes(self._batches(), operator.index(size))
        if format == "arrow":
            return batches
        return map(to_arrays, batches)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        reader = import_extra("pyarrow", "tables").RecordBatchReader.from_batches(self.schema, self._batches())
        return reader.__arrow_c_stream__(requested_schema)

    def __len__(self) -> int:
        return self._random_access.count

    def __array__(self, *arguments: object, **keywords: object) -> NoReturn:
        """pandas asks for this too. It would otherwise fill each cell with a list."""
        hint = "Use ds.to_pandas() for a table, ds.batches() for arrays, or list(ds) for records."
        raise Error("a Dataset is not one array", hint=hint)

    @overload
    def __getitem__(self, number: SupportsIndex) -> Record: ...
    @overload
    def __getitem__(self, number: slice | Iterable[SupportsIndex]) -> list[Record]: ...
    def __getitem__(self, number: Any) -> Record | list[Record]:
        try:
            number = operator.index(number)
        except TypeError:
            return [self[each] for each in self._numbers(number)]
        records = self._random_access
        if not -records.count <= number < records.count:
            raise IndexError(f"there is no record {number} among {records.count:,}")
        chunk, index = records.read(number % records.count)
        stored, wanted = kernel.Lookup(memoryview(chunk.data)[HEADER_SIZE:-FOOTER_SIZE]), self._selection.wanted
        if chunk.adapter or (entries := stored.entries()) is None:  # For one record, a Batch costs more than the read.
            batch = Batch(records.recognised(chunk), index)
            return next(self._records(Picked(batch, range(1), self._selection.features)))
        if not wanted.is_all:
            kept = [stored.payload[start:end] for name, (start, end) in entries.items() if name in wanted]
            stored = kernel.Lookup(wire.delimited(CONTEXT, b"".join(kept)))
        return _Item.looking_up(stored, (chunk.path, chunk.position, index), {}, self._descriptions)

    def __iter__(self) -> Generator[Record, None, None]:
        self._selection.check_unchanged()
        self._check_columns()
        with closing(self._selection.map(lambda picked: picked, jobs=1)) as batches:
            for picked in batches:
                yield from self._records(picked)

    def __repr__(self) -> str:
        selection = self._selection
        first, more = selection.shards[0].path, len(selection.shards) - 1
        parts = [repr(selection.pipes.get(first, first)) + (f" and {plural(more, 'more file')}" if more else "")]
        # Grain compares this between runs, so it has no function's address.
        parts += [f"where={selection.where!r}"] if isinstance(selection.where, str) else []
        parts += [] if selection.wanted.is_all else [f"columns={selection.wanted.texts!r}"]
        return f"Dataset({', '.join(parts)})"

    def lines(self) -> Iterator[Line]:
        """The first records, as `tfredit head` shows them."""
        yield repr(self)
        yield from (line for record in self._first_records() for line in record.lines())

    def _repr_html_(self) -> str:
        return table_of(repr(self), [record._draft for record in self._first_records()], self._descriptions)

    @cached_property
    def _survey(self) -> TableTypes:
        from tfredit.engine.flat.survey import check_headings

        self._selection.check_unchanged()
        survey = self._selection.survey(self._selection.descriptions(), self._full_scan)
        if not survey.records and self._selection.where is not None:  # An empty table has its columns too.
            everything = copy(self._selection)
            everything.where = None
            survey = everything.survey(everything.descriptions(), full_scan=False)
        check_headings(survey.columns)
        return survey

    @cached_property
    def _random_access(self) -> RandomAccess:
        from tfredit.convert.dataset.random_access import RandomAccess

        self._check_columns()
        return RandomAccess(self._selection)

    @cached_property
    def _descriptions(self) -> Descriptions:
        return self._selection.stated_descriptions()

    def _numbers(self, key: Any) -> Iterable[int]:
        if isinstance(key, slice):
            return range(len(self))[key]
        numbers = plain(key)
        if not isinstance(numbers, list) or any(type(each) is not int for each in numbers):
            hint = "For a feature, use ds.to_pandas()[name]. To pick records or features, give where= or columns=."
            raise Error(f"records are picked by their numbers, not by {key!r:.60}", hint=hint)
        return numbers

    def _first_records(self) -> list[Record]:
        with closing(iter(self)) as records:
            return list(islice(records, _RECORDS_SHOWN))

    def _batches(self) -> Generator[Any, None, None]:
        from tfredit.engine.flat.to_arrow import record_batch

        self._selection.check_unchanged()
        survey, schema = self._survey, self.schema

        def converted(picked: Picked) -> Any:
            return record_batch(survey.columns, schema, survey.decode(picked), len(picked.records))

        with closing(self._selection.map(converted)) as batches:
            yield from filter(len, batches)

    def _check_columns(self) -> None:
        """Read until each name in `columns` has been seen."""
        wanted, names = self._selection.wanted, set[str]()
        if wanted.missing(names):
            with closing(self._selection.map(lambda picked: picked.batch.census(), jobs=1)) as censuses:
                for census in censuses:
                    names.update(name for _, name, _ in census)
                    if not wanted.missing(names):
                        return
        if names:
            wanted.check_found(names)

    def _records(self, picked: Picked) -> Iterator[Record]:
        wanted = self._selection.wanted
        for draft in picked.drafts():
            if not wanted.is_all:
                draft.disputed = {name: reason for name, reason in draft.disputed.items() if name in wanted}
                for name in [name for name in draft.names() if name not in wanted]:
                    draft.remove(name)
            yield _Item._of(draft, {}, self._descriptions)
