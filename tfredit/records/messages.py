"""TensorFlow's Example messages, in a descriptor pool of their own.

A second `tensorflow.Example` in protobuf's default pool would break `import tensorflow`. Every record is parsed as a
SequenceExample: on the wire, an Example is one that has no feature lists.
"""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from tfredit.kernel import wire
from tfredit.records.values import Kind, Value

# Classes made at run time have no static type.
Message: TypeAlias = Any

LIST_FIELDS: dict[Kind, str] = {"bytes": "bytes_list", "float": "float_list", "int64": "int64_list"}
KIND_OF_FIELD: dict[str | None, Kind | None] = {None: None} | {field: kind for kind, field in LIST_FIELDS.items()}

_QUIET = 1 << 22  # the bit of a float32 NaN

_Field = descriptor_pb2.FieldDescriptorProto


def _describe_messages() -> descriptor_pb2.FileDescriptorProto:
    file = descriptor_pb2.FileDescriptorProto(name="example.proto", syntax="proto3")
    feature = file.message_type.add(name="Feature", oneof_decl=[{"name": "kind"}])
    scalars = (_Field.TYPE_BYTES, _Field.TYPE_FLOAT, _Field.TYPE_INT64)
    for number, ((kind, field), scalar) in enumerate(zip(LIST_FIELDS.items(), scalars, strict=True), 1):
        values = file.message_type.add(name=f"{kind.title()}List")
        values.field.add(name="value", number=1, type=scalar, label=_Field.LABEL_REPEATED)
        feature.field.add(name=field, number=number, type_name=values.name, oneof_index=0)
    steps = file.message_type.add(name="FeatureList")
    steps.field.add(name="feature", number=1, type_name="Feature", label=_Field.LABEL_REPEATED)
    record = file.message_type.add(name="SequenceExample")
    maps = [("context", "Features", "feature"), ("feature_lists", "FeatureLists", "feature_list")]
    for number, (section, name, field) in enumerate(maps, 1):
        holder = file.message_type.add(name=name)
        entry = holder.nested_type.add(name=f"{name[:-1]}Entry", options={"map_entry": True})
        entry.field.add(name="key", number=1, type=_Field.TYPE_STRING)
        entry.field.add(name="value", number=2, type_name=name[:-1])
        holder.field.add(name=field, number=1, type_name=entry.name, label=_Field.LABEL_REPEATED)
        record.field.add(name=section, number=number, type_name=name)
    return file


_pool = descriptor_pool.DescriptorPool()
_pool.AddSerializedFile(_describe_messages().SerializeToString())

Feature: Any = message_factory.GetMessageClass(_pool.FindMessageTypeByName("Feature"))
FeatureList: Any = message_factory.GetMessageClass(_pool.FindMessageTypeByName("FeatureList"))
SequenceExample: Any = message_factory.GetMessageClass(_pool.FindMessageTypeByName("SequenceExample"))


def kind_of(feature: Message) -> Kind | None:
    return KIND_OF_FIELD[feature.WhichOneof("kind")]


def steps_of(entry: Message) -> Sequence[Message]:
    """The steps of a FeatureList, or a Feature as the only step."""
    return list(entry.feature) if type(entry) is FeatureList else (entry,)


def kind_of_entry(entry: Message) -> str | None:
    """The type of a Feature or a FeatureList as a census names it."""
    if type(entry) is not FeatureList:
        return KIND_OF_FIELD[entry.WhichOneof("kind")]
    kinds = set(map(kind_of, entry.feature)) - {None}
    return "mixed" if len(kinds) > 1 else next(iter(kinds), None)


def values_of(feature: Message) -> list[Any]:
    field = feature.WhichOneof("kind")
    return getattr(feature, field).value[:] if field else []


def elements_of(entry: Message) -> Any:
    """The Features of a FeatureList or the values of a Feature, not copied."""
    return (
        entry.feature if type(entry) is FeatureList else getattr(entry, entry.WhichOneof("kind") or "bytes_list").value
    )


def store(feature: Message, kind: Kind, values: Sequence[Value]) -> None:
    """Make `feature` hold `values`, which already fit `kind`."""
    holder = getattr(feature, LIST_FIELDS[kind])
    stored = holder.value
    if not values:
        holder.SetInParent()
    if len(stored) != len(values) or (len(values) > 8 and all(map(operator.eq, values, values))):
        stored[:] = values
        return
    for position, value in enumerate(values):
        # A NaN that stays a NaN is left alone: its bits would not survive a Python float.
        if value == value or stored[position] == stored[position]:
            stored[position] = value


def store_float_bits(feature: Message, packed: bytes) -> None:
    """Make `feature` hold these little-endian float32s, bit for bit."""
    feature.float_list.SetInParent()
    feature.float_list.ParseFromString(wire.delimited(1, packed))


def float_bits(feature: Message) -> bytes:
    """The floats of `feature` as little-endian float32s, bit for bit."""
    return b"".join(run.body for run in wire.fields(feature.float_list.SerializeToString()))


def exact_values_of(feature: Message) -> list[Any]:
    """Like `values_of`, but a signalling NaN stays one, where the processor's own conversion makes it quiet."""
    values = values_of(feature)
    if has_nan(values):
        for position, (bits,) in enumerate(struct.iter_unpack("<I", float_bits(feature))):
            if math.isnan(values[position]):
                wide = bits >> 31 << 63 | 0x7FF << 52 | (bits & 0x7FFFFF) << 29
                values[position] = struct.unpack("<d", wide.to_bytes(8, "little"))[0]
    return values


def has_nan(values: Sequence[Any]) -> bool:
    """For values of one type. It may also say yes to infinities of both signs."""
    return bool(values) and type(values[0]) is float and math.isnan(sum(values))


def restore_nans(feature: Message, values: Iterable[tuple[int, Any]], signalling_only: bool = False) -> None:
    """After these (position, value) were stored in a list of floats: give each NaN the bits that it came with."""
    nans = {}
    for position, value in values:
        if isinstance(value, float) and math.isnan(value):
            wide = int.from_bytes(struct.pack("<d", value), "little")
            payload = wide >> 29 & 0x7FFFFF
            if payload and not (signalling_only and payload & _QUIET):
                nans[position] = wide >> 63 << 31 | 0xFF << 23 | payload
    if nans:
        packed = bytearray(float_bits(feature))
        for position, bits in nans.items():
            struct.pack_into("<I", packed, 4 * position, bits)
        store_float_bits(feature, bytes(packed))
