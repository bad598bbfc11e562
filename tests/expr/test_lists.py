"""Formulas that make lists or choose between them."""

import math

import numpy as np
import pytest

import tfredit
from tests.expr.sources import ROW
from tests.support import read, write
from tfredit import ops
from tfredit.errors import Error
from tfredit.expr import Condition, Formula
from tfredit.records.arrays.codec import pack
from tfredit.records.descriptions import parse_description

RESULTS = {
    "tokens[:2]": [1, 2],
    "tokens[-2:]": [2, 3],
    "tokens[::-1]": [3, 2, 1],
    "tokens[1:label - 1]": [2],
    "tokens[5:]": [],
    "tokens[5:] * 2 + label": [],
    "lower(names[2:])": [],
    "tokens[5:] > 1": [],
    "if(tokens[5:] > 1, 1, 0)": [],
    "tokens[5:] + gone": None,
    "gone[:2]": None,
    "tokens[:gone]": None,
    "tokens[tokens != 2]": [1, 3],
    "tokens[tokens!=2][-1]": [3],
    "tokens[tokens > 5][0]": None,
    "tokens[label = 3]": [1, 2, 3],
    "tokens[gone = 1]": None,
    "names[xmin > 0.5]": [b"dog"],
    "names[names=cat]": [b"cat"],
    "names[names~^[d]]": [b"dog"],
    "sum(tokens[tokens > 5])": [0],
    "len(tokens[tokens > 1])": [2],
    "mean(tokens[tokens > 5])": None,
    "pad(tokens, 5, -1)": [1, 2, 3, -1, -1],
    "pad(tokens, 2, 0)": [1, 2],
    "pad(xmax, 3, 0)": [0.5, 0.5, 0.0],
    "pad(none, 2, 0)": [0, 0],
    "pad(gone, 1, '')": [b""],
    "pad(tokens, 0, 0)": [],
    "chain(101, tokens, none, gone, 102)": [101, 1, 2, 3, 102],
    "chain(label, 0.5)": [3.0, 0.5],
    "chain(none, gone)": None,
    "coalesce(gone, tokens[5:], label, 1 / zero)": [3],
    "coalesce(gone, none)": None,
    "if(label = 3, tokens, 1 / 0)": [1, 2, 3],
    "if(has(gone), gone, 'x')": [b"x"],
    "if(gone > 1, 1, 0)": None,
    "if(label > 5, 0.5, 1)": [1.0],
    "if(tokens > 1, 6 // (tokens - 1) + sum(tokens), -1)": [-1, 12, 9],
    "if(tokens = 1, 0, if(tokens = 2, 1, 6 // (tokens - 2) // (tokens - 1)))": [0, 1, 3],
    "mean(tokens)": [2.0],
    "log(label)": [math.log(3)],
    "log1p(zero) + exp(zero) + sqrt(16)": [5.0],
    "floor(-box)": [-1, -1, -1, -1],
    "ceil(box)": [1, 1, 1, 1],
    "floor(big)": [2**53 + 1],
    "bucketize(tokens * 9, 18, 20, 65)": [0, 1, 2],
    "bucketize(score, -1, 0.1)": [2],
    r"regex_replace(filename, '_(\d+)\.jpg$', '-\1')": [b"cat-12"],
    "regex_replace(binary, 'a', '')": [b"\xff\x00"],
}


@pytest.mark.parametrize("text", RESULTS)
def test_results(text):
    assert repr(Formula(text).values(ROW)) == repr(RESULTS[text])


@pytest.mark.parametrize(
    "text, cause",
    [
        ("log(zero)", r"log\(\) needs x > 0"),
        ("sqrt(-1)", "needs x >= 0"),
        ("exp(1000)", "needs x < 709"),
        ("floor(odd)", "NaN"),
        ("bucketize(odd, 1)", "no bucket"),
        ("bucketize(label, 2, 1)", "rising order"),
        ("bucketize(label, tokens)", "are numbers"),
        ("pad(tokens, 1000000000000, 0)", "limit of 50,000,000"),
        (f"pad(names, 40000000, '{'x' * 60}')", "2 GiB"),
        ("pad(tokens, -1, 0)", "0 or more"),
        ("pad(tokens, 4, box)", "one value"),
        ("pad(names, 3, 0)", "bytes and numbers"),
        ("tokens[:label / 2]", "one integer, not 1.5"),
        ("tokens[box > 0]", "4 values cannot pick from a list of 3"),
        ("if(tokens > 1, box, 0)", "3 values cannot pick from a list of 4"),
        ("tokens[5:] + tokens", "different lengths"),
        ("tokens[label]", "no number, slice or condition"),
        ("tokens[::0]", "closing ]"),
        ("tokens[:, 0]", "column"),
        ("tokens" + "[:]" * 50, "nests deeper"),
        ("if(label, 1, 0)", "not a condition"),
        ("regex_replace(filename, '(', '')", "bad regular expression"),
        (r"regex_replace(filename, 'c', '\2')", "bad replacement"),
    ],
)
def test_errors(text, cause):
    with pytest.raises(Error, match=cause):
        Formula(text).values(ROW)


@pytest.mark.parametrize("text", ["tokens[5:] != 1", "not any(tokens[5:] > 1)", "label = tokens[1:]", "id != a[b]"])
def test_conditions(text):
    assert Condition(text).holds(ROW)


def edited(records, values, **options):
    write("in", records)
    tfredit.edit("in", ops.Set({name: ops.Expr(text) for name, text in values.items()}, **options), output="out")
    return read("out")


def test_a_list_may_shrink_to_one_value_or_none(here):
    found = edited([{"ids": [0, 0]}, {"ids": [4, 0]}], {"ids": "ids[ids != 0]", "rest": "ids[ids != 0] / 2"})
    assert found == [{"ids": [], "rest": []}, {"ids": [4], "rest": [2.0]}]
    assert next(iter(tfredit.read("out"))).type("rest") == "float"


def test_a_new_feature_has_one_type_whichever_branch_is_taken(here):
    found = edited([{"n": 0}, {"n": 1, "x": 0.5}], {"a": "coalesce(x, 0)", "b": "if(n > 0, log(n), 0)"})
    assert repr([[each["a"], each["b"]] for each in found]) == "[[[0.0], [0.0]], [[0.5], [0.0]]]"


def test_a_tensor_stays_one(here):
    tensor = pack(np.array([3, 0, 5], np.int16), parse_description("tensor"))
    edited([{"t": tensor}], {"t": "pad(t[t > 0], 4, -1)"})
    found = next(iter(tfredit.read("out"))).array("t")
    assert (found.dtype, found.tolist()) == (np.int16, [3, 5, -1, -1])


EPISODE = {"steps/is_first": [1, 0, 0], "steps/reward": [1.0, 0.0, 4.0], "steps/action": [1, 2, 3, 4, 5, 6], "on": 0}


@pytest.mark.parametrize(
    "target, text, result",
    [
        ("steps/new", "steps/action[::-1]", [2, 1, 4, 3, 6, 5]),
        ("flat", "steps/action[:1]", [1, 3, 5]),
        ("steps/new", "pad(steps/action, 3, 0)", [1, 2, 0, 3, 4, 0, 5, 6, 0]),
        ("steps/new", "chain(steps/is_first, steps/reward)", [1, 1, 0, 0, 0, 4]),
        ("steps/new", "chain(steps/reward[1:], 0)", [0, 4, 0]),
        ("steps/new", "mean(steps/action)", [1.5, 3.5, 5.5]),
        ("steps/new", "steps/reward - mean(steps/reward[steps/reward > 0])", [-1.5, -2.5, 1.5]),
        ("steps/new", "if(index() = 1, steps/reward, 7)", [7, 7, 7]),
        ("steps/action[*]", "if(steps/reward > 0, steps/action, 0)", [1, 2, 0, 0, 5, 6]),
        ("steps/reward[:]", "steps/reward[::-1]", [4, 0, 1]),
    ],
)
def test_steps_follow_the_rule_of_an_index(here, target, text, result):
    found = edited([EPISODE], {target: text}, as_={"steps/action": "int64[2]"})
    assert found[0][target.partition("[")[0]] == result


def test_one_feature_cannot_lose_steps(here):
    with pytest.raises(Error, match="2 values for 3 steps"):
        edited([EPISODE], {"steps/reward": "steps/reward[1:]"})
