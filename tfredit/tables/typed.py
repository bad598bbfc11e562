"""Tables whose values have types: JSON, pandas, and Python's dicts and lists."""

from __future__ import annotations

import datetime
import json
import reprlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from decimal import Decimal
from functools import partial
from os import PathLike, fspath
from typing import Any, NamedTuple, TypeAlias

from tfredit.errors import Error
from tfredit.tables.batches import BATCH_BYTES, BATCH_ROWS, RowBatch
from tfredit.tables.cells import MAX_DEPTH, UNNAMED_INDEX, Cell, Column, Fault
from tfredit.tables.marks import KEY
from tfredit.tables.sources import Source

_Runs: TypeAlias = Iterator[tuple[Sequence[int], list[Sequence[Any]]]]
_Objects: TypeAlias = Iterator[tuple[int, Any, int]]

_SINGLE = {str, int, float, bytes}
_PLAIN = {*_SINGLE, type(None), Fault}
_WAYS = "Give numbers, text or bytes, or a flat list of them."


class Typed(NamedTuple):
    """Each call of `read` gives the row numbers and the columns of one run of rows after another."""

    columns: list[Column]
    read: Callable[[], _Runs]
    marks: str | None = None

    def batches(self) -> Iterator[RowBatch]:
        for numbers, data in self.read():
            plain = [plain_values(column, values, numbers) for column, values in zip(self.columns, data, strict=True)]
            yield RowBatch(self.columns, numbers, plain, typed=True)


def plain_values(column: Column, values: Sequence[Any], numbers: Sequence[int]) -> Sequence[Any]:
    """As a RowBatch holds them."""
    return values if set(map(type, values)) <= _PLAIN else list(map(partial(_plain, column), values, numbers))


def from_python(data: Any, path: str | None = None) -> Typed:
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        return _from_frame(data)
    if isinstance(data, Mapping):
        return _from_columns(data, path)
    if isinstance(data, Iterable) and not isinstance(data, bytes):
        rows = list(data)
        return _from_objects(path, lambda: ((number, row, 0) for number, row in enumerate(rows, 1)))
    raise Error(
        f"a value of type {type(data).__name__} is not a table",
        hint="Give a path, a dict of columns, a list of dicts, a DataFrame or an Arrow stream.",
    )


def from_json(source: Source) -> Typed:
    """JSON Lines, or one JSON document that holds a list of rows."""
    with source.text() as file:
        is_array = file.read(4096).lstrip().startswith("[")  # Its first line may be all of it.
        file.seek(0)
        first = "[]" if is_array else next((line.strip() for line in file if line.strip()), "{}")
    if first[0] + first[-1] == "{}" or (first[0] != "[" and source.suffix in (".jsonl", ".ndjson")):
        return _from_objects(source.path, partial(json_lines, source))
    return from_python(_parse_json(source.read(), 1, source.path), source.path)


def _typed(path: str | None, names: Iterable[object], read: Callable[[], _Runs]) -> Typed:
    return Typed([Column(path, str(name)) for name in names], read)


def _spans(count: int) -> Iterator[tuple[range, slice]]:
    for start in range(0, count, BATCH_ROWS):
        end = min(count, start + BATCH_ROWS)
        yield range(start + 1, end + 1), slice(start, end)


def is_index(name: object) -> bool:
    return str(name).startswith(("Unnamed: 0", UNNAMED_INDEX))


def _from_frame(frame: Any) -> Typed:
    levels = {
        at: f"{UNNAMED_INDEX}{at}__" if name is None else name
        for at, name in enumerate(frame.index.names)
        if (name not in frame.columns if name is not None else frame.index.get_level_values(at).dtype.kind not in "iu")
    }
    kept = [at for at, name in enumerate(frame.columns) if not (is_index(name) and frame.dtypes.iloc[at].kind == "i")]

    def read() -> _Runs:
        for numbers, span in _spans(len(frame)):
            part = frame.iloc[span]
            columns = [*map(part.index.get_level_values, levels), *(part.iloc[:, at] for at in kept)]
            yield numbers, [_as_list(column) for column in columns]

    names = [*levels.values(), *(frame.columns[at] for at in kept)]
    return _typed(None, names, read)._replace(marks=getattr(frame, "attrs", {}).get(KEY))


def _as_list(column: Any) -> list[Any]:
    if hasattr(column, "isna"):
        return [None if missing else value for value, missing in zip(column.tolist(), column.isna(), strict=True)]
    return column.to_pylist() if hasattr(column, "to_pylist") else list(column)


def _from_columns(data: Mapping[Any, Any], path: str | None) -> Typed:
    for name, values in data.items():
        if isinstance(values, str | bytes | Mapping | set) or not (
            isinstance(values, Iterable) and isinstance(values, Sized)
        ):
            hint = "Give a list of values for each column, or a list of dicts, one for each row."
            raise Error(f"column {name!r} is not a list of values", hint=hint, path=path)
    columns = [_as_list(values) for values in data.values()]
    if len(set(map(len, columns))) > 1:
        lengths = ", ".join(f"{name!r} has {len(values)}" for name, values in data.items())
        raise Error(f"the columns differ in length: {lengths}", hint="Write None for an empty cell.", path=path)
    count = len(columns[0]) if columns else 0
    return _typed(path, data, lambda: ((numbers, [each[span] for each in columns]) for numbers, span in _spans(count)))


def _from_objects(path: str | None, objects: Callable[[], _Objects]) -> Typed:
    """`objects` gives each row with its number and its size in the file."""
    names: dict[object, object] = {}
    for number, row, _ in objects():
        if not isinstance(row, Mapping):
            hint = 'Write each row as {"column": value, ...}.'
            raise Error(f"row {number} does not name its values: {row!r:.60}", hint=hint, path=path)
        names.update(row)

    def read() -> _Runs:
        run: dict[int, Any] = {}
        held = 0
        for number, row, size in objects():
            if len(run) >= BATCH_ROWS or held > BATCH_BYTES:
                yield by_column(run)
                run, held = {}, 0
            if row:
                run[number] = row
            held += size
        if run:
            yield by_column(run)

    def by_column(run: dict[int, Any]) -> tuple[Sequence[int], list[Sequence[Any]]]:
        return list(run), [[row.get(name) for row in run.values()] for name in names]

    return _typed(path, names, read)


def json_lines(source: Source) -> _Objects:
    with source.text() as file:
        for number, line in enumerate(file, 1):
            if not line.isspace():
                yield number, _parse_json(line.rstrip().lstrip("\ufeff"), number, source.path), len(line)


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    row = dict(pairs)
    if len(row) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} is given twice")
    return row


_DECODER = json.JSONDecoder(object_pairs_hook=_unique_keys)


def _parse_json(text: str, line: int, path: str) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        problem = f"line {line + error.lineno - 1}, column {error.colno}: not valid JSON: {error.msg.lower()}"
    except RecursionError:
        problem = f"line {line}: the values are nested too deeply"
    except ValueError as error:
        problem = f"line {line}: {error}"
    raise Error(problem, hint="Write one JSON object on each line.", path=path)


def _plain(column: Column, value: Any, row: int, depth: int = 0) -> object:
    if (kind := getattr(getattr(value, "dtype", None), "kind", "")) in ("m", "M") and not value.ndim:
        return None if value != value else str(value) if kind == "M" else _unfit(value, depth)
    if hasattr(value, "dtype"):
        value = list(value) if kind in ("m", "M") else value.tolist()
    # Arrow's intervals and the times of `time` are tuples too, with `n_fields`.
    if isinstance(value, list | tuple) and not hasattr(value, "n_fields") and depth < MAX_DEPTH:
        return _plain_list(column, value, row, depth)
    if type(value) in _PLAIN:
        return value
    if isinstance(value, int):
        return int(value)
    if isinstance(value, str | PathLike):
        return str.__str__(value) if isinstance(value, str) else fspath(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if isinstance(value, Decimal):
        return Cell(f"{value:f}", row, column)
    if isinstance(value, datetime.date | datetime.time):
        return str(value)
    return _unfit(value, depth)


def _plain_list(column: Column, values: Sequence[Any], row: int, depth: int) -> list[Any] | Fault:
    if set(map(type, values)) <= _SINGLE:
        return list(values)
    items: list[Any] = [_plain(column, item, row, depth + 1) for item in values]
    if fault := next((item for item in items if type(item) is Fault), None):
        return fault
    for item in () if depth else items:
        if item is None or type(item) is list:
            return Fault(reprlib.repr(items), f"a feature cannot hold {reprlib.repr(item)} within a list", _WAYS, items)
    return items


def _unfit(value: object, depth: int) -> Fault:
    shown = reprlib.repr(value) if depth >= MAX_DEPTH else f"{value!r:.60}"
    hint = _WAYS
    if isinstance(value, Mapping):
        hint = "Give each key a column of its own, as pandas.json_normalize(rows, sep='/') does."
    elif type(value).__name__.lower().startswith(("timedelta", "monthdaynano")):
        hint = "Convert it to a number, such as of seconds."
    return Fault(shown, f"a feature cannot hold {shown}{' within a list' if depth else ''}", hint)
