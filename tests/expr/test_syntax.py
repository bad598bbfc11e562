import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.expr.sources import ROW
from tfredit.errors import Error
from tfredit.expr import Condition, Formula
from tfredit.expr.parser import MAX_DEPTH
from tfredit.expr.scanner import MAX_LENGTH

# ‸ marks where the caret belongs.
MISTAKES = {
    "‸score": "Quote the whole condition",
    "label=3 and ‸score": "has(score)",
    "not ‸label": "name alone",
    "all(‸tokens)": "name alone",
    "‸len(tokens)": "Compare it",
    "filename=my ‸file.jpg": '"my file.jpg"',
    "(filename=my ‸file.jpg) and label=3": '"my file.jpg"',
    "filename=img‸(1).jpg": '"img(1).jpg"',
    "filename=it‸'s.jpg": '"it\'s.jpg"',
    "filename!=‸*.jpg": "!~",
    "filename~‸*.jpg": "not wildcards",
    "filename~‸'[[:digit:]]'": "POSIX",
    "filename=‸@bad.txt": "in @names.txt",
    "filename=‸“x.jpg”": "plain quotes",
    "filename=‸'x.jpg": "never closed",
    "‸{label=3": "never closed",
    "label=‸": "unset shell variable",
    "label= ‸and id=1": "unset shell variable",
    "label=1‸,2": "label in (1, 2)",
    "label=1 ‸id=2": "`and` or `or`",
    "split=train‸&label=2": "`and`",
    "split=train ‸| label=2": "`or`",
    "label = prediction ‸+ 1": "{prediction}",
    "3 = ‸label": "{label}",
    "label ‸=> 3": "Write >=",
    "label ‸=< 3": "Write <=",
    "label ‸=== 3": "Write = or !=",
    "label ‸=~ 3": "Write ~",
    "label ‸is 3": "has(name)",
    "name ‸like 'a%'": "regular expression",
    "0 < x ‸< 5": "0 < x and x < 5",
    "x ‸** 2 > 1": "x * x",
    "day > ‸2020-01-01": '"2020-01-01"',
    "x < ‸1e999": "too large",
    "box[‸*] > 1": "box[0]",
    "label in ‸[1, 2]": "label in (1, 2)",
    "label in (1, 2‸": "closing )",
    "label in (‸)": "expected a value",
    "label in (‸{a})": "a = {b}",
    "label=3‸)": "Remove it",
    "label=3 and‸": "ends where",
    "‸lenn(x) > 1": "Did you mean 'len'",
    "‸where(c > 0, a, b) > 1": "if(x > 0, a, b)",
    "‸np.sqrt(x) > 1": "Write sqrt(x)",
    "‸AVG(x) > 1": "mean(x)",
    "bucketize(x, ‸[2, 3]) > 1": "bucketize(x, 18, 30, 65)",
    "len(‸[101] + ids) > 1": "chain(101, ids)",
    "‸clip(x) > 1": "clip(x, low, high)",
    "has(‸'label')": "has({label})",
    "has(‸x + 1)": "takes a feature",
    "‸__import__('os') = 1": "no function",
}


@pytest.mark.parametrize(("marked", "shown"), MISTAKES.items())
def test_a_mistake_gets_a_caret_and_the_right_spelling(marked, shown):
    text, column = marked.replace("‸", ""), marked.index("‸")
    with pytest.raises(Error) as caught:
        Condition(text)
    assert caught.value.message.endswith(f"column {column + 1}:\n    {text}\n    {' ' * column}^")
    assert shown in str(caught.value)


def test_the_caret_allows_for_wide_and_control_characters():
    with pytest.raises(Error) as caught:
        Condition("猫='\x1b'\n?")
    assert caught.value.message.splitlines()[1:] == ["    猫='?' ?", "           ^"]


def test_an_empty_expression_is_refused():
    with pytest.raises(Error, match="empty"):
        Condition(" ")


def test_long_chains_and_lists_work():
    chain = Condition(" or ".join(f"label={n}" for n in range(5002, 2, -1)))
    assert chain.holds(ROW)
    assert len(chain.tests[0].integers) == 5000
    assert Condition(f"label in ({', '.join(map(str, range(100_000)))})").holds(ROW)
    assert Formula(" + ".join(["label"] * 5000)).values(ROW) == [15_000]


@pytest.mark.parametrize(
    ("before", "after"), [("(", ")"), ("abs(", ")"), ("- ", ""), ("all(1 = (", ") and 1=1)"), ("1 * (0 + ", ")")]
)
def test_depth_is_limited(before, after):
    depth = MAX_DEPTH // max(before.count("("), 1)
    assert Formula(f"{before * depth}1{after * depth}").values(ROW) == [1]
    with pytest.raises(Error, match="nests deeper") as caught:
        Formula(f"{before * 5000}1{after * 5000}")
    assert len(str(caught.value)) < 500


def test_length_is_limited():
    with pytest.raises(Error, match="longer than"):
        Condition("a=" + "x" * MAX_LENGTH)


ATOMS = st.sampled_from(
    ["label", "score", "odd", "big", "filename", "tokens", "box", "gone", "box[1]", "0", "-1", "2.5", "1e300", "'a'"]
)
UNARY = "len size min sum abs round int float text lower basename sha256 hash has all any not -"
BINARY = "+ - * / // % = != < >= ~ and or"
EXPRESSIONS = st.recursive(
    ATOMS,
    lambda inner: (
        st.builds("{}({})".format, st.sampled_from(UNARY.split()), inner)
        | st.builds("({} {} {})".format, inner, st.sampled_from(BINARY.split()), inner)
        | st.builds("{}({}, {})".format, st.sampled_from(["max", "round", "concat"]), inner, inner)
        | st.builds("{}({}, {}, {})".format, st.sampled_from(["clip", "replace"]), inner, inner, inner)
    ),
    max_leaves=5,
)
NOISE = st.lists(ATOMS | st.sampled_from([*" (){}[],'\"\\!=<~-.é\udcff", " in ", " and ", "len("])).map("".join)


@settings(max_examples=600, deadline=None)
@given(EXPRESSIONS | NOISE)
def test_any_text_gives_a_result_or_an_error(text):
    with contextlib.suppress(Error):
        values = Formula(text).values(ROW)
        assert values is None or {type(value) for value in values} <= {int, float, bytes}
    with contextlib.suppress(Error):
        condition = Condition(text)
        assert len(condition.tests) <= text.count("and") + 1
        assert not (condition.holds(ROW) and condition.undecided(ROW))
