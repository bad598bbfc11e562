"""Records as a function sees them, lazy or with a draft from the start."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfredit
from tests import strategies
from tests.support import write
from tfredit import ops

_VALUES = [1, True, 2**63, 2.0, 0.0, -0.0, 0.1, float("nan"), 1e39, "é", b"1", None, [], [1, 2], [1, 0.5], [[1], [2]]]
_ACTIONS = [
    "seen.append(repr(record.get(name)))",
    "seen.append(name in record)",
    "seen.append((list(record), len(record)))",
    "record[name] = value",
    "record[name] = record.get(name, 1)",
    "record.setdefault(name, [3]).append(value)",
    "held = record.get(name, [])",
    "held.reverse()",
    "record.pop(name, None)",
    "seen.append(record.position)",
]
_steps = st.tuples(st.sampled_from(_ACTIONS), st.sampled_from([*strategies.NAMES, "n"]), st.sampled_from(_VALUES))


@settings(max_examples=150)
@given(strategies.tables() | st.lists(strategies.records(False), min_size=1, max_size=3), st.lists(_steps, max_size=5))
def test_a_function_cannot_tell_the_difference(tmp_path, records, steps):
    def result(where):
        seen = []

        def function(record):
            names = {"record": record, "seen": seen, "held": []}
            for action, names["name"], names["value"] in steps:
                try:
                    exec(action, names)
                except tfredit.Error as error:
                    seen.append(str(error))
            return record

        report = tfredit.edit(tmp_path / "in", ops.Map(function, where=where), output=tmp_path / "out", force=True)
        return seen, report.changed, (tmp_path / "out").read_bytes()

    write(tmp_path / "in", records)
    assert result(None) == result("index() >= 0")


@pytest.mark.parametrize(
    "value",
    [np.ma.masked, np.ma.array([1, 2], "f4", mask=[0, 1]), [np.ma.array([1.0], mask=[1])], pa.array([1.0, None])],
)
@pytest.mark.parametrize("as_", [None, {"x": "float32"}])
def test_a_missing_value_is_not_stored_as_a_number(here, value, as_):
    [record] = tfredit.read(write("in", [{"x": bytes(8) if as_ else [0.5, 0.5]}]), as_=as_)
    with pytest.raises(tfredit.Error, match="cannot set 'x'"):
        record["x"] = value


def test_numpy_bytes_keep_their_zeros():
    assert tfredit.Record({"x": np.bytes_(b"a\0"), "y": np.str_("a\0")}) == {"x": [b"a\0"], "y": [b"a\0"]}


_CHANGES = [
    "x[n] = 7",
    "x.append(n)",
    "x.pop()",
    "x.reverse()",
    "held.append(n)",
    "held[0] = n",
    "held = x",
    "x[n] = 0.5",
]
_STEP_CHANGES = ["steps.reverse()", "steps.pop(0)", "steps.insert(0, [n])", "x = steps[n % len(steps)]", "x = flat"]


@given(st.lists(st.tuples(st.sampled_from(_CHANGES + _STEP_CHANGES), st.integers(-3, 3)), max_size=8))
def test_long_lists_change_their_record(changes):
    def after(record):
        names = {"flat": record["flat"], "steps": record["steps"], "x": record["steps"][1], "held": [0]}
        for change, names["n"] in changes:
            if "0.5" not in change or record.__class__ is not dict:
                with suppress(tfredit.Error):
                    exec(change, names)
        return record

    def features():
        return {"flat": list(range(20)), "steps": [list(range(step, 12 + step)) for step in range(9)]}

    assert tfredit.Record(after(tfredit.Record(features())).to_bytes()) == after(features())


@pytest.mark.parametrize("mistake", ["r['x'] = r['x'] * 2", "r['x'] = 2 * r['x']", "r['x'] *= 2", "r['s'] += '_x'"])
def test_a_list_is_not_taken_for_its_value(mistake):
    record = tfredit.Record({"x": 1.0, "s": "a"})
    with pytest.raises(tfredit.Error, match="is a list"):
        exec(mistake, {"r": record})
    record["s"] += ["b"]
    assert record.to_bytes() == tfredit.Record({"x": 1.0, "s": ["a", "b"]}).to_bytes()


def test_text_is_found_among_bytes():
    record = tfredit.Record({"s": "é", "steps": [["a"], ["b"]]})
    assert record["s"] == ["é"] and "é" in record["s"] and record["s"] != ["e"] and record["steps"] == [["a"], ["b"]]


@pytest.mark.parametrize("length", [1, 40])
def test_text_that_was_just_added_to_a_list_is_found_in_it(length):
    record = tfredit.Record({"tags": ["a"] * length, "steps": [["a"]]})
    tags, steps = record["tags"], record["steps"]
    tags.append("x")
    tags[0] = "y"
    tags += ["z"]
    steps.append(["x"])
    assert ("x" in tags, tags.count("y"), tags.index("z"), "x" in steps[1]) == (True, 1, length + 1, True)
    tags.remove("x")
    assert tfredit.Record(record.to_bytes())["tags"] == tags == [b"y", *[b"a"] * (length - 1), b"z"]


def test_only_an_array_multiplies_a_list():
    record = tfredit.Record({"box": [0.5, 0.25]})
    record["box"] *= np.array([4, 8])
    assert (record["box"] * np.array([1, 2])).tolist() == [2.0, 4.0]
    with pytest.raises(tfredit.Error, match="would repeat"):
        record["box"] * 2
