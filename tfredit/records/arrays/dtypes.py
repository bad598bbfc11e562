"""The types of an array's elements, by TensorFlow's names."""

from __future__ import annotations

from typing import NamedTuple

from tfredit.errors import Error, did_you_mean
from tfredit.records.values import Kind


class Dtype(NamedTuple):
    number: int  # in TensorFlow's DataType
    size: int
    kind: Kind | None  # of a feature that holds such elements as a list
    field: str  # of a TensorProto that holds them one by one


DTYPES = {
    "float16": Dtype(19, 2, "float", "half_val"),
    "bfloat16": Dtype(14, 2, "float", "half_val"),
    "float32": Dtype(1, 4, "float", "float_val"),
    "float64": Dtype(2, 8, "float", "double_val"),
    "int8": Dtype(6, 1, "int64", "int_val"),
    "int16": Dtype(5, 2, "int64", "int_val"),
    "int32": Dtype(3, 4, "int64", "int_val"),
    "int64": Dtype(9, 8, "int64", "int64_val"),
    "uint8": Dtype(4, 1, "int64", "int_val"),
    "uint16": Dtype(17, 2, "int64", "int_val"),
    "uint32": Dtype(22, 4, "int64", "uint32_val"),
    "uint64": Dtype(23, 8, "int64", "uint64_val"),
    "bool": Dtype(10, 1, "int64", "bool_val"),
    "complex64": Dtype(8, 8, None, "scomplex_val"),
    "complex128": Dtype(18, 16, None, "dcomplex_val"),
    "string": Dtype(7, 0, "bytes", "string_val"),
}
LIST_DTYPES = {"int64": "int64", "float": "float32", "bytes": "string"}  # of the elements of each kind of list
SHORT_FLOATS = ("float32", "bfloat16")  # Their range takes in a Unix time, but their digits do not.
REAL_DTYPES = [name for name, dtype in DTYPES.items() if dtype.kind in ("int64", "float")]


def integer_range(dtype: str) -> range:
    count = 2 if dtype == "bool" else 256 ** DTYPES[dtype].size
    return range(-count // 2, count // 2) if dtype.startswith("int") else range(count)


def parse_real_dtype(name: str) -> str:
    if name not in REAL_DTYPES:
        raise Error(f"{name!r} is not a dtype: give {', '.join(REAL_DTYPES)}", hint=did_you_mean(name, REAL_DTYPES))
    return name
