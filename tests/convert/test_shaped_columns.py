"""Arrays keep their shape in Parquet and in a Dataset, and come back as they were stored."""

import zlib

import numpy as np
import pyarrow.parquet as pq
import pytest

import tfredit
from tests.support import read, write
from tfredit.records.arrays.codec import pack
from tfredit.records.descriptions import Description

GRID = np.arange(6).reshape(2, 3)


def tensor(array, dtype="float32"):
    return pack(array, Description("array", "user", dtype, storage="tensor"))


def exported(values, spec):
    """The column, once the records are known to come back."""
    write("a", [{"id": at} | ({} if value is None else {"x": value}) for at, value in enumerate(values)])
    as_ = spec and {"x": spec}
    tfredit.export("a", "a.parquet", as_=as_)
    tfredit.import_("a.parquet", "b")
    assert read("b") == read("a")
    table = pq.read_table("a.parquet")
    assert tfredit.Dataset("a", as_=as_).to_arrow().to_pylist() == table.to_pylist()
    return table["x"]


@pytest.mark.parametrize(
    ("values", "spec", "dtype", "cells"),
    [
        ([GRID * 1.0], "float32[2,3]", "float", [GRID]),
        ([GRID, None, GRID[:1]], "uint8[?,3]", "uint8", [GRID, None, GRID[:1]]),
        ([[0, 1]], "bool[2]", "bool", [[False, True]]),
        ([-1], "uint64[]", "uint64", [2**64 - 1]),
        ([["a", "b"]], "string[1,2]", "string", [[["a", "b"]]]),
        ([GRID.astype("<f8").tobytes()], "float64[2,3]", "double", [GRID]),
        ([zlib.compress(GRID.astype("<i2").tobytes())], "int16[3,?]", "int16", [GRID.reshape(3, 2)]),
        ([tensor(GRID), tensor(GRID[:0]), None], None, "float", [GRID, [], None]),
        ([tensor(GRID, "bfloat16"), tensor(GRID.T, "bfloat16")], None, "float", [GRID, GRID.T]),
        ([tensor(0.5, "float16")], None, "float", [0.5]),
        ([[tensor(GRID, "int32")] * 2, tensor(GRID, "int32")], None, "int32", [[GRID, GRID], [GRID]]),
        ([[[tensor(GRID)], [tensor(GRID + 1)]]], None, "float", [[GRID, GRID + 1]]),
    ],
)
def test_arrays_have_their_shape(here, values, spec, dtype, cells):
    column = exported(values, spec)
    assert column.to_pylist() == [np.asarray(cell).tolist() for cell in cells]
    assert f" {dtype}>" in f" {column.type}>"


@pytest.mark.parametrize(
    "last", [tensor(GRID, "int32"), tensor(GRID[0]), tensor(np.empty((0, 4))), tensor(GRID) + b"\x18\x00", b""]
)
def test_tensors_that_a_column_could_not_restore_stay_binary(here, last):
    assert exported([tensor(GRID)] * 20 + [last], None).type == "binary"


def test_only_a_column_without_nulls_has_lists_of_a_fixed_size(here):
    tfredit.export(
        write("a", [{"x": [1, 2], "y": [1, 2]}, {"x": [3, 4]}]), "a.parquet", as_=dict.fromkeys("xy", "int64[2]")
    )
    assert [getattr(type, "list_size", None) for type in pq.read_schema("a.parquet").types] == [2, None]


def test_a_record_that_does_not_fit_the_users_shape_is_named(cli):
    write("a", [{"x": [1, 2]}, {"x": [1, 2, 3]}])
    error = cli("export a -o a.parquet --as x=int64[2]", code=2).err
    assert "record 1" in error and "3 values do not make a int64[2]" in error


def test_records_have_the_shape(here):
    dataset = tfredit.Dataset(write("a", [{"x": GRID}]), as_={"x": "uint8[3,2]"})
    assert dataset[0].array("x").shape == next(iter(dataset)).array("x").shape == (3, 2)


def test_numpy_and_pandas_have_the_shape(here):
    dataset = tfredit.Dataset(write("a", [{"x": tensor(GRID), "y": tensor(np.ones((n, n)))} for n in (1, 2)]))
    [batch] = dataset.batches()
    assert (batch["x"].shape, batch["x"].dtype, batch["y"][1].shape) == ((2, 2, 3), np.float32, (2, 2))
    assert [cell.shape for cell in dataset.to_pandas().iloc[1]] == [(2, 3), (2, 2)]
