import os
import tracemalloc
from pathlib import Path

import numpy
import pytest

import tfredit
from tests.support import entry, example, floats, payloads, read


@pytest.mark.parametrize("save", [numpy.savez, numpy.savez_compressed])
@pytest.mark.parametrize("order", "CF")
def test_each_row_is_a_record(cli, monkeypatch, save, order):
    monkeypatch.setattr("tfredit.convert.imports.arrays._ROWS_AT_ONCE", 2)
    x = numpy.arange(30, dtype=">i2").reshape(5, 2, 3).copy(order)
    save("a.npz", x=x, y=numpy.arange(5) / 2, name=numpy.array(list("abcdé")), flag=x[:, 0, 0] > 6, other=[1])
    cli("import a.npz --columns x,raw=x,label=y,name,flag --type raw=bytes -o out")
    assert len(read("out")) == 5
    raw = numpy.arange(24, 30, dtype="<i2").tobytes()
    assert read("out")[4] == {"x": [*range(24, 30)], "raw": [raw], "label": [2.0], "name": ["é".encode()], "flag": [1]}


def test_float_bits_stay(here):
    bits = b"\x01\x00\xa0\x7f"
    tfredit.import_({"x": numpy.frombuffer(bits, "<f4").reshape(1, 1)}, "out")
    assert payloads("out") == [example(entry("x", floats(bits)))]


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        ([3.0], "int64", [3]),
        ([2**63 - 1], "int64", [2**63 - 1]),
        ([3], "float", [3.0]),
        ([3], "bytes", [b"3"]),
        (["3"], "int64", [3]),
        (numpy.zeros((1, 0)), "float", []),
    ],
)
def test_types(here, values, kind, expected):
    numpy.savez("a.npz", x=values)
    tfredit.import_("a.npz", "out", types={"x": kind})
    assert repr(read("out")) == repr([{"x": expected}])


@pytest.mark.parametrize(
    ("arrays", "options", "said"),
    [
        ({"x": [1, 2], "y": [1]}, "", "x (2,), y (1,)"),
        ({"x": [0, 1e39]}, "", "x[1]: 1e+39 does not fit"),
        ({"x": numpy.array([2**63], "u8")}, "", "does not fit int64"),
        ({"x": [0.5]}, "--type x=int64", "does not fit int64"),
        ({"x": [float("nan")]}, "--type x=int64", "does not fit int64"),
        (
            {"x": [[0.5], [2.0**24 + 1]]},
            "",
            "x[1]: a float keeps about 7 digits, and would turn 16777217.0 into",
        ),
        ({"x": [1j]}, "", "complex"),
        ({"x": 1}, "", "one value"),
        ({"x_train": [1]}, "--columns x=xtrain", "Did you mean 'x_train'"),
        ({}, "", "no array"),
    ],
)
def test_refusals(cli, arrays, options, said):
    numpy.savez("a.npz", **arrays)
    assert said in cli(f"import a.npz -o out {options}", code=2).err
    assert os.listdir() == ["a.npz"]


class MakesFolder:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def test_nothing_is_unpickled(cli):
    numpy.savez("a.npz", x=numpy.array([MakesFolder()]), y=[1])
    assert "Python objects" in cli("import a.npz -o out", code=2).err
    cli("import a.npz --columns y -o out")
    assert not os.path.exists("unpickled")


@pytest.mark.parametrize("damage", [lambda data: data[:-30], lambda data: data[:5000] + b"?" + data[5001:]])
def test_damage(cli, damage):
    numpy.savez("a.npz", x=numpy.arange(5000))
    Path("a.npz").write_bytes(damage(Path("a.npz").read_bytes()))
    assert "cannot be read" in cli("import a.npz -o out", code=2).err
    assert os.listdir() == ["a.npz"]


def test_an_array_is_not_loaded_whole(here):
    numpy.savez_compressed("a.npz", x=numpy.zeros((64, 1 << 20), "u1"))
    tracemalloc.start()
    try:
        tfredit.import_("a.npz", os.devnull, types={"x": "bytes"})
        assert tracemalloc.get_traced_memory()[1] < 32 << 20
    finally:
        tracemalloc.stop()


def test_what_becomes_of_doubles_is_said(cli):
    numpy.savez("a.npz", x=numpy.ones((2, 2)), t=[0.5, 1700000001.5])
    assert "--type t=float" in cli("import a.npz --type x=bytes -o out", code=2).err
    said = cli("import a.npz --type x=bytes,t=float -o out").err
    assert "x: bytes (raw float64, little-endian)" in said and read("out")[1]["t"] == [1700000000.0]
    assert ".astype('float32') and use --type x=bytes" in cli("import a.npz --type x=float32 -o other", code=2).err
