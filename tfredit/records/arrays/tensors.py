"""TensorFlow's TensorProto, as `tf.io.serialize_tensor` and `tf.make_tensor_proto` write it."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any, NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from tfredit.kernel import wire
from tfredit.records.arrays.dtypes import DTYPES

_NAMES = {dtype.number: name for name, dtype in DTYPES.items()} | {
    11: "qint8", 12: "quint8", 13: "qint32", 15: "qint16", 16: "quint16", 20: "resource", 21: "variant",
    24: "float8_e5m2", 25: "float8_e4m3fn", 26: "float8_e4m3fnuz", 27: "float8_e4m3b11fnuz", 28: "float8_e5m2fnuz",
    29: "int4", 30: "uint4",
}  # fmt: skip
_REPEATED = {
    "float_val": (5, "FLOAT"), "double_val": (6, "DOUBLE"), "int_val": (7, "INT32"), "string_val": (8, "BYTES"),
    "scomplex_val": (9, "FLOAT"), "int64_val": (10, "INT64"), "bool_val": (11, "BOOL"), "dcomplex_val": (12, "DOUBLE"),
    "half_val": (13, "INT32"), "resource_handle_val": (14, "BYTES"), "variant_val": (15, "BYTES"),
    "uint32_val": (16, "UINT32"), "uint64_val": (17, "UINT64"), "float8_val": (18, "BYTES"),
}  # fmt: skip
_CONTENT_TAG = b"\x22"


class Tensor(NamedTuple):
    """`dtype` may be one that `DTYPES` lacks."""

    dtype: str
    shape: tuple[int, ...]
    message: Any


def tensor_header(data: bytes) -> Tensor | None:
    """The tensor that `data` holds, or None if it holds something else: a dtype comes first, and then a shape."""
    if data[:1] != b"\x08" or data[2:3] != b"\x12" or data[1] not in _NAMES:
        return None
    try:
        message = _tensor_proto().FromString(data)
    except DecodeError:
        return None
    shape = tuple(dim.size for dim in message.tensor_shape.dim)
    if len(UnknownFieldSet(message)) or len(UnknownFieldSet(message.tensor_shape)) or min(shape, default=0) < 0:
        return None
    return Tensor(_NAMES[data[1]], shape, message)


def has_tensor(values: Iterable[bytes]) -> bool:
    for value in values:  # noqa: SIM110 (every text that a condition reads comes this way)
        if value < b"\x09" and tensor_header(value):
            return True
    return False


def wide_numbers(data: bytes) -> list[Any]:
    """The elements of a feature that `is_wide`."""
    tensor = tensor_header(data)
    assert tensor
    return memoryview(tensor.message.tensor_content).cast("d" if tensor.dtype == "float64" else "Q").tolist()


@lru_cache(256)
def tensor_prefix(dtype: str, shape: tuple[int, ...], size: int) -> bytes:
    """What `tf.io.serialize_tensor` puts before `size` bytes of elements."""
    message = _tensor_proto()(dtype=DTYPES[dtype].number, tensor_shape={"dim": [{"size": each} for each in shape]})
    prefix: bytes = message.SerializeToString()
    return prefix + _CONTENT_TAG + wire.varint(size) if size else prefix


@cache
def _tensor_proto() -> Any:
    field: Any = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="tensor.proto", syntax="proto3")
    file.message_type.add(name="Dim").field.add(name="size", number=1, type=field.TYPE_INT64)
    file.message_type.add(name="Shape").field.add(name="dim", number=2, type_name="Dim", label=field.LABEL_REPEATED)
    fields = file.message_type.add(name="TensorProto").field
    fields.add(name="dtype", number=1, type=field.TYPE_INT32)
    fields.add(name="tensor_shape", number=2, type_name="Shape")
    fields.add(name="version_number", number=3, type=field.TYPE_INT32)
    fields.add(name="tensor_content", number=4, type=field.TYPE_BYTES)
    for name, (number, type_) in _REPEATED.items():
        fields.add(name=name, number=number, type=getattr(field, f"TYPE_{type_}"), label=field.LABEL_REPEATED)
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("TensorProto"))
