import itertools
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.expr.sources import Row
from tfredit.expr import Condition
from tfredit.kernel import types
from tfredit.records.values import INT64_MAX, INT64_MIN


def rules_out(tests, row):
    """What the kernel does with `tests`."""
    places = {types.Place.INDEX: row.index, types.Place.RECORD: row.position}
    for test in tests:
        kind, values = ("int64", [places[test.name]]) if test.name in places else row.read(test.name)
        if not values:
            return True
        allowed = {"bytes": test.texts, "int64": test.integers, "float": test.floats}[kind]
        if allowed is None:
            return False
        if kind == "bytes":
            passes = any(value in allowed for value in values)
        else:
            passes = any(math.isnan(v) or any(low <= v <= high for low, high in allowed) for v in values)
        if not passes:
            return True
    return False


NUMBERS = st.sampled_from(["0", "1", "2", "-1", "0.1", "1.5", "2.0", "16777217", "1e39", str(INT64_MAX), str(2**64)])
LITERALS = NUMBERS | st.sampled_from(["cat", "'1'", "nan", "inf", "-inf"])
VALUES = [
    *([], 0, 1, 2, -1, INT64_MAX, INT64_MIN, [1, 2], -0.0, 0.1, 1.5, 16777216.0, math.inf, -math.inf, math.nan),
    *([0.1, math.nan], "cat", "1", ["2", "cat"]),
]
ROWS = [Row({"a": a, "b": b}, n % 3, n % 2) for n, (a, b) in enumerate(itertools.product(VALUES, repeat=2))]


@st.composite
def conjuncts(draw):
    subject = st.just(draw(st.sampled_from(["a", "a", "b", "b", "index()", "record()", "a[1]", "1 / b"])))
    comparison = st.one_of(
        st.builds("{} {} {}".format, subject, st.sampled_from(["=", "!="]), LITERALS),
        st.builds("{} {} {}".format, subject, st.sampled_from(["<", "<=", ">", ">="]), NUMBERS | st.just("'b'")),
        st.builds("{} {} {}".format, NUMBERS, st.sampled_from(["<", ">="]), subject),
        st.builds("{} {} ({}, {})".format, subject, st.sampled_from(["in", "not in"]), LITERALS, LITERALS),
    )
    chain = " or ".join(draw(st.lists(comparison, min_size=1, max_size=3)))
    return draw(st.sampled_from(["({})"] * 6 + ["not ({})", "({} or b=1)"])).format(chain)


@settings(max_examples=400, deadline=None)
@given(st.lists(conjuncts(), min_size=1, max_size=3))
def test_a_record_that_is_ruled_out_neither_matches_nor_raises(parts):
    condition = Condition(" and ".join(parts))
    for row in ROWS:
        if rules_out(condition.tests, row):
            assert condition.holds(row) is False
    for test in condition.tests:
        for ranges in (test.integers or (), test.floats or ()):
            assert all(low <= high for low, high in ranges)
            assert all(first[1] < second[0] for first, second in itertools.pairwise(ranges))
        assert all(INT64_MIN <= end <= INT64_MAX for span in test.integers or () for end in span)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("f=x.jpg", [("f", {b"x.jpg"}, None, None)]),
        ("f=1 or f in (3, 1)", [("f", {b"1", b"3"}, ((1, 1), (3, 3)), ((1.0, 1.0), (3.0, 3.0)))]),
        ("f>=2.5", [("f", None, ((3, INT64_MAX),), ((2.5, math.inf),))]),
        ("index()!=3", [(types.Place.INDEX, None, ((INT64_MIN, 2), (4, INT64_MAX)), None)]),
        ("(f=x and g=y) and len(h)>1 and i=z", [("f", {b"x"}, None, None), ("g", {b"y"}, None, None)]),
        ("f!=x and g=y", []),
        ("f=x or g=y", []),
    ],
)
def test_the_tests_are_tight(text, expected):
    assert list(Condition(text).tests) == expected
