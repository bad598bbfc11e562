"""What a Dataset or a Parquet export gives goes straight back, through `update` and through `import_`."""

import zlib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import tfredit
from tests.support import entry, example, integers, payloads, read, steps, write
from tfredit import ops
from tfredit.records.arrays.codec import pack
from tfredit.records.descriptions import Description

AS = {"raw": "float64[?,2]", "zipped": "int16[2,2]", "shaped": "uint8[2,?]", "huge": "uint64[]"}


def tensor(array):
    return pack(array, Description("array", "user", storage="tensor"))


def record(number, seed):
    """Its number decides the lengths, and the seed the values."""
    rng, count = np.random.default_rng([number, seed]), [2, 0, 1, 3][number]

    def floats(*shape):
        return rng.random(shape, np.float32)

    features = {
        "plain": int(rng.integers(2**62)),
        "text": f"[{rng.integers(99)}]",
        "list": floats(count),
        "values": floats(count + 1, 1).tolist(),
        "words": [[f"w{each}"] for each in floats(count + 1)],
        "pairs": floats(count + 1, 2).tolist(),
        "ragged": [rng.integers(99, size=size).tolist() for size in range(count + 2)],
        "matrix": tensor(floats(count, 3)),
        "double": tensor(rng.random()),
        "flags": tensor(rng.random(9) < 0.5),
        "strings": tensor(np.array([str(rng.random())])),
        "tensors": [tensor(floats(2, 2)) for _ in range(count + 1)],
        "frames": [[tensor(floats(2))] for _ in range(count + 1)],
        "raw": rng.random((count, 2)).tobytes(),
        "zipped": zlib.compress(rng.integers(999, size=4, dtype="<i2").tobytes()),
        "shaped": rng.integers(256, size=2 * count + 2),
        "huge": -int(rng.integers(1, 99)),
    }
    return {"id": number} | (features if number < 3 else {})


def episode(number, seed):
    rng = np.random.default_rng([number, seed])

    def step():
        image = rng.integers(256, size=(2, 2, 3), dtype="u1")
        return {"action": rng.random(2, "f4"), "pose": rng.random((2, 3)), "reward": rng.random(), "image": image}

    return {"id": number, "steps": [step() for _ in range(number + 1)]}


def exported(path, as_):
    tfredit.export(path, "t.parquet", as_=as_, force=True)
    return "t.parquet"


def from_duckdb(path, as_):
    import duckdb

    return duckdb.from_arrow(tfredit.Dataset(path, as_=as_).to_arrow())


def from_polars(path, as_):
    import polars

    return polars.DataFrame(tfredit.Dataset(path, as_=as_))


TABLES = {
    "dataset": lambda path, as_: tfredit.Dataset(path, as_=as_),
    "pandas": lambda path, as_: tfredit.Dataset(path, as_=as_).to_pandas(),
    "parquet": exported,
    "duckdb": from_duckdb,
    "polars": from_polars,
}
MARKED = ["dataset", "pandas", "parquet"]


def updated(path, table, as_=None):
    report = tfredit.edit(path, ops.Update(table, key="id", as_=as_), in_place=True)
    return report.changed, read(path)


@pytest.mark.parametrize("form", TABLES)
def test_an_update_changes_just_the_cells_that_differ(here, form):
    records, as_ = (
        [record(number, 0) for number in range(4)],
        None if form in MARKED else AS | {"tensors": "float32[2,2]"},
    )
    before = payloads(write("a", records))
    assert updated("a", TABLES[form]("a", AS), as_)[0] == 0
    assert payloads("a") == before
    for at, name in enumerate(list(records[0])[1:]):  # one cell of each column
        records[at % 2 * 2][name] = record(at % 2 * 2, 1)[name]
    assert updated("a", TABLES[form](write("b", records), AS), as_) == (2, read("b"))
    others = [record(number, 2) | {"id": at} for at, number in enumerate([1, 2, 0, 0])]  # other lengths; none missing
    assert updated("a", TABLES[form](write("c", others), AS), as_) == (4, read("c"))


@pytest.mark.parametrize("form", TABLES)
def test_the_steps_of_tfds_episodes(here, form):
    for seed, name in enumerate("ab"):
        tfredit.import_((episode(number, seed * (number == 1)) for number in range(3)), f"{name}/", tfds="arm")
    assert updated("a", TABLES[form]("a", None))[0] == 0
    assert updated("a", TABLES[form]("b", None)) == (1, read("b"))


@pytest.mark.parametrize("form", MARKED)
def test_marks_restore_features_that_are_not_there(here, form):
    write("a", [record(number, 0) for number in range(4)])
    tfredit.import_(TABLES[form]("a", AS), "b")
    assert read("b") == read("a")
    write("c", [{"id": number} for number in range(4)])
    assert updated("c", TABLES[form]("a", AS)) == (3, read("a"))


def test_a_frames_marks_give_way_to_its_columns(here):
    frame = tfredit.Dataset(write("a", [{"x": [[1], [2]], "y": tensor(np.ones((2, 2), "i1"))}])).to_pandas()
    tfredit.import_(frame.assign(x=frame["x"].map(sum), y=0.5, z=1), "b")
    assert read("b") == [{"x": [3], "y": [0.5], "z": [1]}]
    with pytest.raises(tfredit.Error, match=r"(?s)0.5 does not fit int8.*attrs.clear"):
        tfredit.import_(frame.assign(y=frame["y"] / 2), "c")
    deeper = frame.assign(id=0, y=frame["y"].map(np.atleast_3d))
    write("d", [{"id": 0, **read("a")[0]}])
    assert updated("d", deeper)[1][0]["y"] == [tensor(np.ones((2, 2, 1), "i1"))]


def test_a_record_that_lacks_a_feature_list_gets_one(here):
    write("a", [{"id": 0, "x": [[1], [2]]}, {"id": 1}])
    assert updated("a", {"id": [1], "x": [[3, 4]]})[1][1] == {"id": [1], "x": [[3], [4]]}


@pytest.mark.parametrize("form", TABLES)
def test_steps_without_values_stay_as_they_are(here, form):
    lists = [entry("x", steps(integers(1), b"")), entry("y", steps(integers(), b"", integers(1, 2))), entry("z", b"")]
    write("a", [example(entry("id", integers(0)), lists=lists)])
    assert updated("a", TABLES[form]("a", None))[0] == 0


@pytest.mark.parametrize(
    ("old", "cell", "new"),
    [
        ([[1.0], [2.0]], "[3. 4. 5.]", [[3], [4], [5]]),
        ([[1, 2], [3, 4]], "[[5, 6], [], [7]]", [[5, 6], [], [7]]),
        ([[1, 2], [3, 4]], "[5, 6]", [[5, 6], [5, 6]]),
        ([["a"], ["b"]], "[['c', ']'], ['d']]", [[b"c", b"]"], [b"d"]]),
        ("a", "[['c']]", [b"[['c']]"]),
        ([1, 2], "[[1, 2], [3, 4]]", [1, 2, 3, 4]),
        (tensor(np.ones((2, 1))), "[[0.1, 2]]", [tensor([[0.1, 2]])]),
    ],
)
def test_lists_in_csv(here, old, cell, new):
    Path("t.csv").write_text(f'id,x\n0,"{cell}"\n')
    assert updated(write("a", [{"id": 0, "x": old}]), "t.csv")[1] == [{"id": [0], "x": new}]


@pytest.mark.parametrize(
    ("old", "as_", "cell", "cause"),
    [
        ([[1, 2], [3]], None, [5, 6], "could be one step or all"),
        ([1, 2], None, [[1], [2, 3]], "differ in length"),
        ([1, 2], None, [1, None], "None within a list"),
        ([0] * 6, "int64[2,3]", [[1, 2]] * 3, r"shape \[3, 2\] does not fit"),
        (bytes(6), "uint8[2,3]:raw", [[1, 2]] * 3, r"shape \[3, 2\] does not fit"),
        (tensor(np.ones((1, 1), "i1")), None, [[300]], "300 does not fit int8"),
        (tensor([1]), None, [[1], [2]], "one tensor or several"),
        (bytes(8), None, [0.5], "as_="),
        (bytes(2), None, [[1], [2]], "as_="),
    ],
)
def test_cells_that_do_not_fit_the_features_form(here, old, as_, cell, cause):
    with pytest.raises(tfredit.Error, match=f"(?s)row 1, column 'x'.*{cause}"):
        updated(write("a", [{"id": 0, "x": old}]), pa.table({"id": [0], "x": [cell]}), as_ and {"x": as_})
