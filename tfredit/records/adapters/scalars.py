"""The scalars of event logs as a table. One event may hold several, so these are records of their own."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator
from typing import Any, TypeAlias

from google.protobuf.message import DecodeError

from tfredit.errors import Error
from tfredit.kernel.types import ColumnSplice
from tfredit.records.adapters.adapter import Adapter, Wanted, examples, feature, payloads_of
from tfredit.records.adapters.events import EventLog
from tfredit.records.adapters.fields import wide_feature
from tfredit.records.arrays.dtypes import REAL_DTYPES
from tfredit.records.arrays.tensors import tensor_header
from tfredit.records.descriptions import ANY_TENSOR, Description, Descriptions
from tfredit.records.frames.reader import Chunk, ShardReader
from tfredit.records.messages import Message
from tfredit.records.values import encode_text

COLUMNS = ("run", "wall_time", "step", "tag", "value")

_Scalars: TypeAlias = tuple[list[Any], list[Any], list[Any], list[Any]]  # wall times, steps, tags and values
_BLOCK = 256  # events
# A float32 scalar with its element as content or in a list, which is nearly every tensor of a log.
_FLOAT_SCALARS = (b"\x08\x01\x12\x00\x22\x04", b"\x08\x01\x12\x00\x2a\x04")
_FLOAT = struct.Struct("<6xf")
_DOUBLE = Description("array", "schema", "float64", (), "tensor")


class Scalars(Adapter):
    """For what `scalars_of` makes, which are Examples already."""

    @property
    def descriptions(self) -> Descriptions:
        return {"wall_time": _DOUBLE, "value": _DOUBLE}

    def view(self, chunk: Chunk, wanted: Wanted = None, exact: bool = False) -> Chunk:
        return chunk._replace(adapter=None)


def run_names(paths: list[str]) -> list[str]:
    """As in TensorBoard, a log's run is its folder, below the one that all have in common."""
    folders = [os.path.dirname(os.path.abspath(path)) for path in paths]
    common = os.path.commonpath(folders)
    return [os.path.relpath(folder, common) for folder in folders]


def scalars_of(reader: ShardReader, run: str | None, for_condition: bool) -> Iterator[Chunk]:
    """A condition may also call the tag what it is called in an event."""
    plugins: dict[str, str] = {}
    for chunk in reader.chunks():
        if not isinstance(chunk.adapter, EventLog):
            raise Error(
                "this is not an event log, as the first input is", hint="Export it on its own.", path=chunk.path
            )
        times, steps, tags, values = _scalars(chunk.adapter, chunk, plugins)
        rows = range(len(times))
        features = [
            wide_feature("wall_time", "double", rows, None, times),
            feature("step", "int64", rows, None, steps),
            wide_feature("value", "double", rows, None, values),
            *(_texts(name, tags) for name in ("tag", "summary/value/tag")[: 1 + for_condition]),
            *([] if run is None else [_texts("run", [run] * len(rows))]),
        ]
        yield examples(features, len(rows))


def _texts(name: str, texts: list[Any]) -> ColumnSplice:
    encoded = {each: encode_text(each) if isinstance(each, str) else each for each in set(texts)}
    return feature(name, "bytes", range(len(texts)), None, list(map(encoded.__getitem__, texts)))


def _scalars(log: EventLog, chunk: Chunk, plugins: dict[str, str]) -> _Scalars:
    found: _Scalars = [], [], [], []
    payloads = payloads_of(chunk)
    for start in range(0, chunk.records, _BLOCK):
        block = chunk._replace(offsets=chunk.offsets[start : start + _BLOCK + 1], position=chunk.position + start)
        columns = _one_each(log, payloads[start : start + _BLOCK], plugins) or _any(log.parse_each(block), plugins)
        for whole, part in zip(found, columns, strict=True):
            whole += part
    return found


def _one_each(log: EventLog, payloads: list[bytes], plugins: dict[str, str]) -> _Scalars | None:
    """If each event is one scalar, as is usual, no message need be made for it."""
    try:
        events = log.columns("Events", payloads)
        summaries = events.summary[:]
        values = log.columns("Summaries", summaries).value[:]
        fields = log.columns("Values", values)
    except DecodeError:
        return None
    tags, numbers = fields.tag[:], fields.simple_value[:]
    if not numbers and all(plugins.get(tag) == "scalars" for tag in set(tags)):
        numbers = [number for number in map(_number_in, fields.tensor[:]) if number is not None]
    found = events.wall_time[:], events.step[:], tags, numbers
    return found if all(summaries) and set(map(len, (summaries, values, *found))) == {len(payloads)} else None


def _any(events: Iterator[Message], plugins: dict[str, str]) -> _Scalars:
    times, steps, tags, numbers = [], [], [], []
    for event in events:
        for value in event.summary.value[:]:
            tag, number = value.tag, value.simple_value
            if not number and not value.HasField("simple_value"):
                if tag not in plugins:
                    plugins[tag] = value.metadata.plugin_data.plugin_name or "scalars"
                if plugins[tag] != "scalars" or (number := _number_in(value.tensor)) is None:
                    continue
            times.append(event.wall_time)
            steps.append(event.step)
            tags.append(tag)
            numbers.append(number)
    return times, steps, tags, numbers


def _number_in(tensor: bytes) -> float | None:
    if len(tensor) == _FLOAT.size and tensor.startswith(_FLOAT_SCALARS):
        return _FLOAT.unpack(tensor)[0]  # type: ignore[no-any-return]
    if not tensor:
        return None
    from tfredit.records.arrays.codec import unpack

    if tensor[2:3] != b"\x12":  # A scalar's shape may be left out.
        tensor = tensor[:2] + b"\x12\x00" + tensor[2:]
    header = tensor_header(tensor)
    if header is None or header.dtype not in REAL_DTYPES or set(header.shape) - {1}:
        return None
    return float(unpack(tensor, ANY_TENSOR).item())
