import threading

import numpy as np
import pytest

import tfredit
from tests.support import payloads, read, write
from tfredit import ops
from tfredit.records.arrays.codec import pack
from tfredit.records.descriptions import ANY_TENSOR

RECORDS = [{"id": n, "x": n / 2, "name": f"{n}.jpg", "ids": list(range(1 + n % 3)), "box": [n, 1.0]} for n in range(40)]


@pytest.fixture(autouse=True, params=["drafts", "columns"])
def path(request, here, monkeypatch):
    if request.param == "columns":
        monkeypatch.setattr("tfredit.engine.paths.pace._GROUPS_WORTH_COLUMNS", 0)
        monkeypatch.setattr("tfredit.engine.paths.pace._GROUPS_WORTH_NUMPY", 0)
    monkeypatch.setattr("tfredit.records.frames.reader.CHUNK_SIZE", 700)
    monkeypatch.setattr("tfredit.engine.paths.stream._BYTES_WORTH_THREADS", 0)
    monkeypatch.setattr("tfredit.engine.flat.survey.SURVEYED_BYTES", 1000)
    write("in", RECORDS)


def edit(*steps, **options):
    return tfredit.edit("in", list(steps), output="out", force=True, **options)


def column(name):
    return [record.get(name) for record in read("out")]


def test_it_sees_what_a_dataset_gives_once_and_in_order():
    seen = []
    report = edit(ops.MapBatches(lambda batch: seen.append((threading.get_ident(), batch)) or batch, size=3))
    assert {thread for thread, _ in seen} == {threading.get_ident()}
    assert [n for _, batch in seen for n in batch["id"]] == list(range(40))
    assert repr(seen[0][1]) == repr(next(tfredit.Dataset("in").batches(3)))
    assert (report.matched, report.changed, payloads("out")) == (40, 0, payloads("in"))


def test_columns_of_every_form_are_stored_and_a_patch_follows():
    def function(batch):
        ids = batch["id"]
        return {
            "x": batch["x"] * 2,
            "ids": [np.append(each, 9) for each in batch["ids"]],
            "name": np.where(ids % 2, "odd", "even"),
            "grid": np.ones((len(ids), 2, 2), np.float16),
            "gaps": np.ma.masked_array(ids, ids > 0),
            "flag": [bool(n) or None for n in ids],
        }

    edit(ops.MapBatches(function, columns=["id", "x", "ids"], size=7), save_patch="patch")
    first = {"id": [0], "x": [0], "name": [b"even"], "ids": [0, 9], "box": [0, 1], "grid": [1] * 4, "gaps": [0]}
    last = {"id": [38], "x": [38], "name": [b"even"], "ids": [0, 1, 2, 9], "box": [38, 1], "grid": [1] * 4, "flag": [1]}
    assert read("out")[::38] == [first, last]
    tfredit.edit("in", ops.Patch("patch"), output="patched")
    assert payloads("patched") == payloads("out")


def test_among_other_steps():
    report = edit(
        ops.Delete("id % 2 = 1"),
        ops.Rename({"x": "y"}),
        ops.MapBatches(lambda batch: {"y": batch["y"] + 100}, "y", where="index() > 3"),
        ops.MapBatches(lambda batch: {"z": -batch["y"]}, where=lambda record: record["id"][0] != 6),
        ops.Set({"z": ops.Expr("z * 2")}, where="has(z)"),
        where="id < 9",
    )
    assert column("z")[:6] == [[0], [-2], [-204], None, [-208], None]
    assert [step.matched for step in report.steps] == [4, 5, 3, 4, 4]


def test_arrays_keep_their_dtype_shape_and_storage():
    write("in", [{"raw": np.arange(4, dtype=np.int16).tobytes(), "small": 200}])
    as_ = {"raw": "int16[2,2]", "small": "uint8[]"}
    edit(ops.MapBatches(lambda batch: {"raw": batch["raw"].transpose(0, 2, 1) * 2.0}), as_=as_)
    assert column("raw") == [[np.array([0, 4, 2, 6], np.int16).tobytes()]]
    with pytest.raises(tfredit.Error, match="300 does not fit uint8"):
        edit(ops.MapBatches(lambda batch: {"small": [300]}), as_=as_)


def test_swapped_axes_are_refused():
    write("in", [{"grid": list(range(6))}])
    with pytest.raises(tfredit.Error, match=r"shape \[3, 2\] does not fit int64\[2,3\]"):
        edit(ops.MapBatches(lambda batch: {"grid": batch["grid"].swapaxes(1, 2)}), as_={"grid": "int64[2,3]"})


def test_feature_lists():
    write("in", [{"frames": [[1, 2], [3, 4]]}, {"frames": [[5, 6]]}])
    edit(ops.MapBatches(lambda batch: {"frames": batch["frames"] * 2}))
    assert [record["frames"] for record in tfredit.read("out")] == [[[2, 4], [6, 8]], [[10, 12]]]


@pytest.mark.parametrize(
    "function, cause, record",
    [
        (lambda batch: None, "returned None", 0),
        (lambda batch: {"x": batch["x"][batch["id"] != 4]}, "2 rows as 'x', for 3 records", 3),
        (lambda batch: {"x": 1}, "returned 1 as 'x'", 0),
        (lambda batch: {"id": batch["x"]}, "0.5 does not fit int64", 1),
        (lambda batch: {"x": batch["id"] + 2**24}, "does not fit float", 1),
        (lambda batch: {"name": batch["id"]}, "does not fit bytes", 0),
        (lambda batch: {"id": batch["id"].astype("M8[ns]")}, "no feature can hold", 0),
        (lambda batch: {"box": np.ma.masked_equal(batch["box"], 0)}, "gaps within a list", 0),
        (lambda batch: {"new": [n if n < 20 else "a" for n in batch["id"].tolist()]}, "was added as", None),
        (lambda batch: {"nmae": batch["name"]}, "misspelling", None),
        (lambda batch: batch["gone"], "raised KeyError", 0),
    ],
)
def test_a_result_that_does_not_fit(here, function, cause, record):
    with pytest.raises(tfredit.Error, match=cause) as caught:
        edit(ops.MapBatches(function, size=3))
    assert caught.value.record == record and not (here / "out").exists()


def test_integers_among_floats_make_a_new_float_feature():
    write("in", [{"id": n} for n in range(3)])
    edit(ops.MapBatches(lambda batch: {"n": [1, 2.5, 3], "lists": [[1], [], [2, 0.5]]}))
    assert [record["n"] for record in read("out")] == [[1.0], [2.5], [3.0]]
    assert {record.type(name) for record in tfredit.read("out") for name in ("n", "lists")} == {"float"}
    with pytest.raises(tfredit.Error, match="does not fit float"):
        tfredit.edit("in", ops.MapBatches(lambda batch: {"n": [2**24 + 1, 0.12345, 3]}), dry_run=True)
    with pytest.raises(tfredit.Error, match=r"types=\{'n': 'float'\}"):
        tfredit.edit("in", ops.MapBatches(lambda batch: {"n": [1, np.float32(2.5), 3]}), dry_run=True)


def test_refusals():
    with pytest.raises(tfredit.Error, match="Did you mean 'name'"):
        edit(ops.MapBatches(dict, columns=["nmae"]))
    with pytest.raises(tfredit.Error, match="cannot follow"):
        edit(ops.Map(dict), ops.MapBatches(dict))
    write("in", [*RECORDS, {"id": [1, 2]}])
    with pytest.raises(tfredit.Error, match=r"record 40.*'id' is a list of int64 here"):
        edit(ops.MapBatches(dict))
    assert edit(ops.MapBatches(dict), ops.Map(dict), as_={"id": "int64[?]"}).matched == 41


def test_a_single_number_becomes_a_list_only_if_that_is_said():
    def scores(batch):
        return {"id": np.zeros((len(batch["x"]), 3), int)}

    with pytest.raises(tfredit.Error, match=r"(?s)returned 3 for each.*types=\{'id': 'int64'\}"):
        edit(ops.MapBatches(scores, ["x"]))
    edit(ops.MapBatches(scores, ["x"], types={"id": "int64"}))
    assert column("id") == [[0, 0, 0]] * 40


def test_hints_are_about_batches():
    with pytest.raises(tfredit.Error, match="give MapBatches types="):
        edit(ops.MapBatches(lambda batch: {"id": batch["x"]}, ["x"]))
    write("in", [*RECORDS, {"late": 1}])
    with pytest.raises(tfredit.Error, match=r"where='has\(late\)'"):
        edit(ops.MapBatches(dict, ["late"]))
    assert edit(ops.MapBatches(dict, ["late"], where="has(late)")).matched == 1


@pytest.mark.parametrize(
    "make",
    [
        lambda cells: list(np.ma.masked_equal([-1 if cell is None else cell for cell in cells], -1)),
        lambda cells: pytest.importorskip("pyarrow").array(cells),
        lambda cells: pytest.importorskip("polars").Series(cells),
        lambda cells: pytest.importorskip("pandas").Series(cells, dtype="Int64"),
    ],
)
def test_a_null_leaves_its_record_alone(make):
    def function(batch):
        cells = [None if n % 2 else 2**60 + 1 for n in batch["id"]]
        return {"id": make(cells), "new": make(cells)}

    edit(ops.MapBatches(function))
    assert column("id")[:2] == [[2**60 + 1], [1]] and column("new")[:2] == [[2**60 + 1], None]


@pytest.mark.parametrize(
    "make",
    [
        lambda rows: [np.ma.array([1, 2], mask=[0, 1])] * rows,
        lambda rows: np.ma.array([[1, 2]] * rows, mask=[[0, 1]] * rows),
        lambda rows: pytest.importorskip("pyarrow").array([[1.0, None]] * rows),
    ],
)
def test_a_gap_within_a_list_is_refused(make):
    with pytest.raises(tfredit.Error, match=r"gaps within|cannot hold None"):
        edit(ops.MapBatches(lambda batch: {"box": make(len(batch["id"]))}))


def test_lists_do_not_replace_single_values():
    with pytest.raises(tfredit.Error, match="one value in each record"):
        edit(ops.MapBatches(lambda batch: {"x": [[0.1, 0.9]] * len(batch["id"])}))


@pytest.mark.parametrize("as_steps", [False, True])
def test_a_lone_tensor_among_lists_of_them_keeps_its_shape(as_steps):
    def tensors(*sizes, scale=1):
        values = [pack(np.full((size, 2), scale, "i1"), ANY_TENSOR) for size in sizes]
        return {"t": [values, values[:1]] if as_steps else values}

    def doubled(cell):
        return cell * 2 if cell.dtype != object else list(map(doubled, cell))

    write("in", [tensors(1), tensors(1, 3)])
    assert edit(ops.MapBatches(lambda batch: batch)).changed == 0
    edit(ops.MapBatches(lambda batch: {"t": doubled(batch["t"])}))
    assert read("out") == [tensors(1, scale=2), tensors(1, 3, scale=2)]


@pytest.mark.parametrize("step", [ops.Set({"t": 3}), ops.MapBatches(lambda batch: {"t": [np.array([3, 4])] * 2})])
def test_a_feature_list_is_not_added_as_a_plain_feature(step):
    write("in", [{"id": 0, "t": [[1], [2]]}, {"id": 1}])
    with pytest.raises(tfredit.Error, match="feature list in some records"):
        edit(step)
    edit(ops.MapBatches(lambda batch: {"t": [[[3], [4]]] * 2}))
    assert column("t") == [[[3], [4]]] * 2


@pytest.mark.parametrize(("is_grouped", "level"), [(False, None), (True, -1)])
def test_a_series_whose_rows_have_changed_places_is_refused(is_grouped, level):
    import pandas

    def reordered(batch):
        ids = pandas.Series(batch["id"])
        return ids.groupby(ids % 2).apply(abs) if is_grouped else ids.sort_values(ascending=False)

    with pytest.raises(tfredit.Error, match=rf"(?s)changed places.*sort_index\({'level=-1' * is_grouped}\)"):
        edit(ops.MapBatches(lambda batch: {"y": reordered(batch)}))
    edit(ops.MapBatches(lambda batch: {"y": reordered(batch).sort_index(level=level)}))
    assert column("y") == column("id")


def test_a_series_that_is_looked_up_by_id_counts_by_position():
    import pandas

    write("in", [{"id": n} for n in (2, 0, 1)])
    table = pandas.DataFrame({"id": [0, 1, 2], "y": [5, 6, 7]}).set_index("id")
    edit(ops.MapBatches(lambda batch: {"y": table.loc[batch["id"], "y"]}))
    assert column("y") == [[7], [5], [6]]


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist])
def test_one_value_does_not_replace_a_list_by_itself(form):
    with pytest.raises(tfredit.Error, match="box has lists of up to 2 values"):
        edit(ops.MapBatches(lambda batch: {"box": form(batch["box"].max(1))}))
    edit(ops.MapBatches(lambda batch: {"box": form(batch["box"].max(1, keepdims=True))}))
    assert column("box")[3] == [3.0]
    edit(ops.MapBatches(lambda batch: {"box": form(batch["box"].min(1))}, types={"box": "float"}))
    assert column("box")[3] == [1.0]


def test_an_empty_array_has_no_say_in_the_type():
    edit(ops.MapBatches(lambda batch: {"y": [np.array([n for n in each if n]) for each in batch["ids"]]}))
    assert column("y")[:3] == [[], [1], [1, 2]]
    assert {record.type("y") for record in tfredit.read("out")} == {"int64"}


@pytest.mark.parametrize("steps", [[[1], [2, 3]], [np.array([1.0]), np.array([2.0, 3.0])]])
def test_steps_may_differ_in_length(steps):
    edit(ops.MapBatches(lambda batch: {"steps": [steps] * len(batch["id"])}))
    assert next(tfredit.read("out"))["steps"] == [[1], [2, 3]]
