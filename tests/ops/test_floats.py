"""A float may round what is approximate already, but not the whole part of an exact number."""

from pathlib import Path

import numpy as np
import pytest

import tfredit
from tests.engine.test_paths import columns_from, counting_columns
from tests.ops.test_arrays import tensor
from tests.support import read, write
from tfredit import ops

TIME = 1_700_000_001
RECORD = {"n": 20, "ts": TIME, "ms": TIME * 1000 + 500, "text": str(TIME), "x": 20.3, "t": 0.5, "image/object/w": 20.3}


@pytest.fixture(params=["drafts", "columns"])
def edit(request, here):
    write("in", [RECORD | {"a": tensor([1, 2]), "d": tensor([TIME, 1], "float64")}] * 2)

    def run(plan, **options):
        with columns_from(0 if request.param == "columns" else 256):
            tfredit.edit("in", plan, output="out", force=True, **options)
        return read("out")[0]

    return run


@pytest.mark.parametrize("target", ["t", "new"])
@pytest.mark.parametrize(
    "formula",
    ["float(ts)", "ts * 1.0", "ms / 1000", "float(text)", "t + ts", "(ts + t) * 1", "max(x, ts)", "coalesce(ts, x)",
     "if(x > 0, ts, x)", "t + 1700000001", "1700000001.0", "d[0]"],
)  # fmt: skip
def test_a_formula_keeps_the_whole_part_of_an_exact_number(edit, target, formula):
    step = ops.Set({target: ops.Expr(formula)})
    with pytest.raises(tfredit.Error, match=r"would turn 1700000001.\d into 1700000000\n.*float"):
        edit(step)
    assert edit(step, types={target: "float"})[target] == [1.7e9]


@pytest.mark.parametrize(
    ("formula", "result"),
    [("x * 1e9", 20.3e9), ("x * 1000000000 + 5", 20.3e9), ("exp(x)", np.exp(20.3)), ("exp(n)", np.exp(20)),
     ("x * ts", 20.3 * TIME), ("clip(x * 1e9, 0, 1e12)", 20.3e9), ("if(n > 0, x * 1e9, 0)", 20.3e9),
     ("ts / 1e6", 1700), ("round(x * 1e7)", 20.3e7)],
)  # fmt: skip
def test_arithmetic_on_floats_is_rounded(edit, formula, result):
    assert edit(ops.Set({"t": ops.Expr(formula)}))["t"] == [pytest.approx(result)]


def test_a_constant_with_an_exponent_is_a_magnitude(cli):
    write("in", [RECORD])
    assert "about 7 digits" in cli("set t=1000000000000 in -i", 2).err
    cli("set t=1e12 in -i")
    assert read("in")[0]["t"] == [pytest.approx(1e12)]


def test_a_division_without_spaces_gets_a_hint(cli):
    write("in", [RECORD])
    assert "operators: ts / 1e6" in cli("set t:=ts/1e6 in -i", 2).err


def test_large_floats_stay_on_columns(here):
    write("in", [RECORD])
    with counting_columns() as finished:
        tfredit.edit("in", ops.Set({"t": ops.Expr("x * 1e9")}), output="out")
    assert finished


def test_floats_are_known_under_short_names_and_from_earlier_steps(edit):
    plan = [
        ops.Set({"y": ops.Expr("x * 2")}),
        ops.Set({"y": ops.Expr("y * 1e9")}),
        ops.BoxesSet({"w": ops.Expr("w * 1e9")}),
    ]
    record = edit(plan)
    assert record["y"] + record["image/object/w"] == pytest.approx([40.6e9, 20.3e9])


@pytest.mark.parametrize(
    "step",
    [
        ops.Set({"a": ops.Expr("a + ts")}),
        ops.Set({"a[0]": TIME + 0.5}),
        ops.BoxesSet({"w": ops.Expr("w + ts")}),
        ops.Relabel("t", offset=TIME),
        ops.Relabel("t", {0.5: TIME + 0.5}),
        ops.MapBatches(lambda batch: {"t": batch["ts"].astype(float)}),
        ops.MapBatches(lambda batch: {"new": batch["ms"] / 1000}),
        ops.MapBatches(lambda batch: {"new": np.array([TIME, np.nan])}),
        ops.MapBatches(lambda batch: {"new": [None, float(TIME)]}),
        ops.MapBatches(lambda batch: {"new": [[1.0], [2.0, float(TIME)]]}),
        ops.MapBatches(lambda batch: {"a": batch["d"]}),
        ops.MapBatches(lambda batch: {"new": batch["ts"] + 0.1234567}),
    ],
)
def test_so_does_every_other_edit(edit, step):
    with pytest.raises(tfredit.Error, match="a float keeps about 7 digits"):
        edit(step)


def test_what_has_room_for_the_digits_takes_them(edit):
    assert edit(ops.Set({"d": ops.Expr("d + ts")}))["d"] == [tensor([2 * TIME, TIME + 1], "float64")]
    assert edit(ops.MapBatches(lambda batch: {"n": batch["ts"] / 1}))["n"] == [TIME]


@pytest.mark.parametrize(
    ("function", "types", "result"),
    [
        (lambda batch: np.exp(batch["x"].astype(float)), None, np.exp(20.3)),
        (lambda batch: batch["x"].astype(float) * 1e9, None, 20.3e9),
        (lambda batch: batch["n"] * 1.23e9, None, 24.6e9),
        (lambda batch: batch["ts"] / 1, {"t": "float"}, 1.7e9),
    ],
)
def test_a_functions_doubles_are_rounded(edit, function, types, result):
    assert edit(ops.MapBatches(lambda batch: {"t": function(batch)}, types=types))["t"] == [pytest.approx(result)]


def test_a_batch_is_judged_as_a_whole(edit):
    outputs = np.array([TIME + 0.1234567, 2e8 / 3])
    assert edit(ops.MapBatches(lambda batch: {"new": outputs}))["new"] == [1.7e9]


def by_writer(value, types):
    with tfredit.Writer("out", types=types) as writer:
        writer.write({"new": value})


def by_assignment(value, types):
    def add(record):
        record["new"] = value
        return record

    tfredit.edit(write("in", [{"n": 1}]), ops.Map(add, types=types), output="out")


def by_dict(value, types):
    tfredit.edit(write("in", [{"n": 1}]), ops.Map(lambda record: {"new": value}, types=types), output="out")


@pytest.mark.parametrize("store", [by_writer, by_assignment, by_dict])
class TestNewFeaturesInPython:
    @pytest.mark.parametrize(
        "value", [TIME + 0.1234567, TIME * 1000 + 0.123, 123456789.0, [0.0, TIME + 0.5], np.array([[TIME + 0.5]])]
    )
    def test_an_id_or_a_time_is_rounded_only_if_its_type_is_given(self, here, store, value):
        with pytest.raises(tfredit.Error, match=r"(?s)cannot set 'new': a float keeps.*types=\{'new': 'float'\}"):
            store(value, None)
        store(value, {"new": "float"})
        assert read("out")[0]["new"] == np.float32(value).ravel().tolist()

    @pytest.mark.parametrize(
        "value", [2e8 / 3, np.exp(30), np.exp(40), 9e9, -1e30, 0.1, [TIME + 0.5, 1 / 3], float("inf")]
    )
    def test_other_doubles_are_rounded(self, here, store, value):
        store(value, None)
        assert read("out")[0]["new"] == np.float32(value).ravel().tolist()


@pytest.mark.parametrize(
    "formula", ["floor(x * 640)", "ceil(x * 640)", "int(x * 640)", "int(x * 640 // 1)", "round(x * 640 - x * 640 % 1)"]
)
def test_a_fraction_is_cut_off_as_in_float32(edit, formula):
    write("in", [{"x": np.arange(640) / 640}])
    assert edit(ops.Set({"n": ops.Expr(formula)}))["n"] == list(range(640))


def test_a_large_number_keeps_its_digits_when_it_is_cut(edit):
    assert edit(ops.Set({"n": ops.Expr("floor(ts + t)")}))["n"] == [TIME]
    assert edit(ops.Set({"n": ops.Expr("int((ts + t) % 10)")}))["n"] == [1]


def test_both_sides_of_a_division_are_rounded_alike(edit):
    assert edit(ops.Set({"n": ops.Expr("int((x * 3) // (x * 3))")}))["n"] == [1]
    assert edit(ops.Set({"t": ops.Expr("x * 3 % (x * 3)")}))["t"] == [0]


def test_a_sum_with_a_large_integer_keeps_its_fraction(edit):
    write("in", [{"start": 8_400_000, "offset": 0.75}])
    record = edit(ops.Set({"n": ops.Expr("floor(start + offset)"), "t": ops.Expr("(start + offset) % 60")}))
    assert (record["n"], record["t"]) == ([8_400_000], [0.75])


def test_a_writer_watches_a_feature_until_it_is_plainly_approximate(here):
    with tfredit.Writer("out") as writer:
        writer.write({"time": 0.0, "price": 1 / 3})
        writer.write({"price": TIME + 0.5})
        with pytest.raises(tfredit.Error, match="cannot set 'time'"):
            writer.write({"time": TIME + 0.5})


def test_neither_an_exponent_nor_a_table_hides_the_digits_of_a_time(cli):
    write("in", [RECORD | {"a": tensor([1, 2])}])
    Path("t.csv").write_text('n,a\n20,"[1700000001.0, 2]"\n')
    for edit in ("set t=1.700000001e9", "set 't:=t + 1.700000001e9'", "update --from t.csv --key n"):
        assert "about 7 digits" in cli(f"{edit} in -i", 2).err
    Path("t.csv").write_text('n,a\n20,"[1e39, 2]"\n')
    assert cli("update --from t.csv --key n in -i", 2).err.count("row 2") == 1
