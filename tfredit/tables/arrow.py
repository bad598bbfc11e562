"""Tables in Arrow's layout: Parquet files, Arrow tables and Arrow streams.

Each field of a struct is a column of its own, such as `image/bytes`. A column becomes Python values only if they are
asked for, so one that nobody wants costs nothing and cannot fail.
"""

from __future__ import annotations

import re
import tempfile
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from tfredit.errors import Error, import_extra, os_errors
from tfredit.tables.batches import BATCH_ROWS, RowBatch
from tfredit.tables.cells import Column, Fault
from tfredit.tables.marks import KEY
from tfredit.tables.sources import Source
from tfredit.tables.typed import is_index, plain_values

pa = import_extra("pyarrow", "tables")

_BYTES_AT_ONCE = 2 * 1024 * 1024
_VIEWS = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}
# DuckDB and Polars pass these off as plain Arrow types: with a sign, with padding, without the zone, as an address.
_DISGUISED = re.compile(r"\b(UHUGEINT|BIT|TIME WITH TIME ZONE)(?=$|[\[,)])|^Object$")
_OWN_TYPE = b"tfredit:type"


class _Leaf(NamedTuple):
    name: str
    type: Any
    field: int  # of the schema
    way: tuple[int, ...]  # from there, through the fields of structs
    code: str | None = None  # the extension type, if what it stores are not its values


class ArrowTable:
    """`read` gives record batches with the fields of `schema` whose numbers it is given."""

    def __init__(self, path: str | None, schema: Any, rows: int, read: Callable[[list[int]], Iterable[Any]]) -> None:
        self.schema, self.rows, self._path, self._read = schema, rows, path, read
        self.marks = (schema.metadata or {}).get(KEY.encode())
        # pandas stores a named index of consecutive numbers in the metadata alone.
        indexes = (schema.pandas_metadata or {}).get("index_columns", [])
        ranges = [index for index in indexes if isinstance(index, dict) and index.get("name") is not None]
        self._ranges = [range(index["start"], index["stop"], index["step"]) for index in ranges]
        if any(len(each) < rows for each in self._ranges):
            raise Error("pandas' index does not match the rows", hint="Save it with reset_index().", path=path)
        kept = [(at, each) for at, each in enumerate(schema) if not (is_index(each.name) and "int" in str(each.type))]
        self._leaves = [leaf for at, each in kept for leaf in _leaves(_Leaf(each.name, each.type, at, (), _code(each)))]
        names = [*(str(index["name"]) for index in ranges), *(leaf.name for leaf in self._leaves)]
        self.columns = [Column(path, name) for name in names]
        self.types = [pa.int64()] * len(ranges) + [leaf.type for leaf in self._leaves]

    def batches(self, wanted: Collection[int] | None = None) -> Iterator[RowBatch]:
        """The columns that are not `wanted` have no values."""
        numbered = enumerate(self._leaves, len(self._ranges))
        leaves = {at: leaf for at, leaf in numbered if wanted is None or at in wanted}
        fields, done = sorted({leaf.field for leaf in leaves.values()}), 0
        places = {field: place for place, field in enumerate(fields)}
        for piece in self._read(fields):
            rows = max(1, min(BATCH_ROWS, _BYTES_AT_ONCE * len(piece) // max(1, piece.nbytes)))
            rows = len(piece) if len(piece) < 2 * rows else rows  # which leaves no tiny rest
            for start in range(0, len(piece), rows or 1):
                part = piece.slice(start, rows).columns
                numbers = range(done + 1, done + min(rows, len(piece) - start) + 1)
                data: list[Sequence[Any]] = [list(each[done : numbers[-1]]) for each in self._ranges]
                data += [()] * len(self._leaves)
                for at, leaf in leaves.items():
                    data[at] = ArrowCells(part[places[leaf.field]], leaf.way, self.columns[at], numbers)
                    if leaf.code:
                        data[at] = _faults(_follow(part[places[leaf.field]], leaf.way), leaf.code)
                yield RowBatch(self.columns, numbers, data, typed=True)
                done = numbers[-1]


class ArrowCells(Sequence[Any]):
    """One column of a RowBatch."""

    def __init__(self, field: Any, way: tuple[int, ...], column: Column, numbers: Sequence[int]) -> None:
        self._field, self._way, self._column, self._numbers = field, way, column, numbers
        self._cells: Sequence[Any] | None = None

    @property
    def array(self) -> Any:
        return _follow(self._field, self._way)

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, at: Any) -> Any:
        return self._converted()[at]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._converted())

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self._converted(),)

    def _converted(self) -> Sequence[Any]:
        if self._cells is None:
            self._cells = plain_values(self._column, _to_python(self.array), self._numbers)
        return self._cells


def from_parquet(source: Source) -> ArrowTable:
    parquet = import_extra("pyarrow.parquet", "tables")

    @contextmanager
    def opened() -> Iterator[Any]:
        with source.binary() as file:
            try:
                # In nanoseconds, Spark's times after 2262 would wrap around to other dates.
                yield parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us")
            except (pa.ArrowException, OSError, ValueError) as error:
                message = f"the Parquet file cannot be read: {error}"
                raise Error(message, hint="Copy or write it again.", path=source.path) from error

    def read(fields: list[int]) -> Iterator[Any]:
        with opened() as file:
            names = [file.schema_arrow.names[at] for at in fields]
            for index in range(file.num_row_groups):
                group = file.metadata.row_group(index)
                values = sum(group.column(at).num_values for at in range(group.num_columns))
                rows = _BYTES_AT_ONCE * group.num_rows // max(1, group.total_byte_size, 8 * values)
                for piece in file.iter_batches(max(1, min(rows, BATCH_ROWS)), [index], names, use_threads=False):
                    piece.validate(full=True)
                    yield piece if piece.schema.names == names else piece.select(names)

    with opened() as file:
        return ArrowTable(source.path, file.schema_arrow, file.metadata.num_rows, read)


def from_arrow(data: Any) -> ArrowTable:
    """From anything with `__arrow_c_stream__`. A stream may come only once, so it waits in a temporary file."""
    if isinstance(data, pa.Table):
        return ArrowTable(None, data.schema, len(data), lambda fields: data.select(fields).to_batches())
    with os_errors("write", "a temporary file"):
        file, rows = tempfile.NamedTemporaryFile(prefix="tfredit-"), 0  # noqa: SIM115

    def read(fields: list[int]) -> Iterator[Any]:
        with pa.OSFile(file.name) as opened:
            yield from (batch.select(fields) for batch in pa.ipc.open_stream(opened))

    weakref.finalize(read, file.close)
    try:
        stream = pa.RecordBatchReader.from_stream(data)
        with pa.OSFile(file.name, "wb") as opened, pa.ipc.new_stream(opened, stream.schema) as writer:
            for batch in stream:
                writer.write_batch(batch)
                rows += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise Error(f"the Arrow stream cannot be read, or kept in a temporary file: {error}") from error
    return ArrowTable(None, _marking_disguised(stream.schema, getattr(data, "dtypes", ())), rows, read)


def _marking_disguised(schema: Any, own_types: Iterable[object]) -> Any:
    for at, own_type in enumerate(own_types):
        if found := _DISGUISED.search(str(own_type)):
            schema = schema.set(at, schema.field(at).with_metadata({_OWN_TYPE: found[0]}))
    return schema


def is_list(type: Any) -> bool:
    return type.num_fields == 1 and hasattr(type, "value_type") and not pa.types.is_map(type)


def stored_type(type: Any) -> Any:
    if pa.types.is_map(type):
        return pa.list_(pa.struct([type.key_field.with_name("key"), type.item_field.with_name("value")]))
    if pa.types.is_dictionary(type):
        return stored_type(type.value_type)
    return stored_type(type.storage_type) if isinstance(type, pa.BaseExtensionType) else _VIEWS.get(str(type), type)


def stored(array: Any) -> Any:
    """Without the dictionary, the extension or the view that wraps its values. A map is a list of its entries."""
    if pa.types.is_map(array.type):
        return array.view(stored_type(array.type))
    if str(array.type) in _VIEWS:
        return array.cast(_VIEWS[str(array.type)])
    if isinstance(array, pa.DictionaryArray):
        return stored(stored(array.dictionary).take(array.indices))
    return stored(array.storage) if isinstance(array, pa.ExtensionArray) else array


def _leaves(leaf: _Leaf) -> Iterator[_Leaf]:
    inner, lists = stored_type(leaf.type), 0
    while is_list(inner):
        inner, lists = stored_type(inner.value_type), lists + 1
    if not pa.types.is_struct(inner):
        yield leaf
        return
    for at, field in enumerate(inner):
        type = field.type
        for _ in range(lists):
            type = pa.large_list(type)
        yield from _leaves(
            _Leaf(f"{leaf.name}/{field.name}", type, leaf.field, (*leaf.way, at), leaf.code or _code(field))
        )


def _code(field: Any) -> str | None:
    """pandas stores a month as a count, DuckDB a large number in its own layout, and a tensor may be transposed."""
    type, metadata = field.type, field.metadata or {}
    if _OWN_TYPE in metadata:
        return str(metadata[_OWN_TYPE].decode())
    name = getattr(type, "extension_name", None) or metadata.get(b"ARROW:extension:name", b"").decode()
    order = list(getattr(type, "permutation", None) or ())
    if name in ("pandas.period", "arrow.opaque") or order != sorted(order):
        return f"transposed {name}" if order else str(name)
    return _code(type.value_field) if is_list(type) else None


def _follow(array: Any, way: tuple[int, ...]) -> Any:
    """A list of structs gives a list for each of their fields."""
    array = stored(array)
    if not way:
        return array
    if not is_list(array.type):
        return _follow(array.flatten()[way[0]], way[1:])
    compute = import_extra("pyarrow.compute", "tables")
    ends = compute.cumulative_sum(compute.list_value_length(array).fill_null(0).cast("int64"))
    offsets = pa.concat_arrays([pa.array([0], "int64"), ends])
    return pa.LargeListArray.from_arrays(offsets, _follow(array.flatten(), way), mask=array.is_null())


def _to_python(array: Any) -> list[Any]:
    try:
        if pa.types.is_timestamp(array.type) and array.type.unit == "ns":
            return _nanosecond_texts(array)
        if array.type == pa.time64("ns"):
            return [text and text.partition(" ")[2] for text in _nanosecond_texts(array.view(pa.timestamp("ns")))]
        return list(array.to_pylist())
    except (ValueError, OverflowError, pa.ArrowException):
        return _faults(array, array.type)


def _faults(array: Any, type: object) -> list[Fault | None]:
    fault = Fault("", f"a feature cannot hold this {type}", "Convert the column, or leave it out.")
    return [fault if is_valid else None for is_valid in array.is_valid().to_pylist()]


def _nanosecond_texts(times: Any) -> list[str | None]:
    """As pandas writes them. Python's own times end at microseconds."""
    counts = times.view(pa.int64()).to_pylist()
    rounded = pa.array([count and count // 1000 for count in counts], pa.timestamp("us", times.type.tz)).to_pylist()

    def text(time: Any, nanoseconds: int) -> str:
        full = time.isoformat(" ", "microseconds")
        return f"{full[:26]}{nanoseconds:03}{full[26:]}" if nanoseconds else str(time)

    return [time and text(time, count % 1000) for time, count in zip(rounded, counts, strict=True)]
