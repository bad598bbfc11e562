"""Random records and plans over a few names and values, so that they often meet."""

import re

from hypothesis import strategies as st

from tests import forms
from tests.support import entry, floats, integers, steps, texts
from tfredit import ops
from tfredit.kernel.wire import delimited

NAMES = ["a", "b", "c", "d/x", "é"]
SIGNALLING_NAN = b"\x01\x00\xa0\x7f"

names = st.sampled_from(NAMES)
_integers = st.lists(st.sampled_from([0, 1, 2, 3, -1, 300, 2**63 - 1]), max_size=3).map(lambda each: integers(*each))
_floats = st.lists(st.sampled_from([0.0, -0.0, 1, 2, 0.5, -3, SIGNALLING_NAN]), max_size=3).map(lambda x: floats(*x))
_texts = st.lists(st.sampled_from([b"", b"1", b"2", b"cat", b"\xff\x00", b"x" * 400]), max_size=2).map(
    lambda each: texts(*each)
)
_one_integer = st.integers(0, 3).map(integers)
_any_feature = st.one_of(_integers, _floats, _texts, st.just(b""))
# Mostly of one type for each name, or nearly every plan would fail at the first record.
_usual = {"a": _one_integer, "b": _floats, "c": _texts, "d/x": _integers, "é": _one_integer}
_noncanonical = st.sampled_from(
    [form for form, _ in [*forms.AGREED.values(), *forms.DISPUTED.values()]] + list(forms.ELSEWHERE.values())
)


@st.composite
def records(draw, noncanonical=True):
    """A serialised Example or SequenceExample."""
    sections = {1: [], 2: []}
    is_sequence = draw(st.integers(0, 3)) == 3
    for name in draw(st.permutations(NAMES))[draw(st.sampled_from([0, 0, 0, 1, 2, 5])) :]:
        feature = _any_feature if draw(st.integers(0, 15)) == 15 else _usual[name]
        if is_sequence and draw(st.booleans()):
            sections[2].append(entry(name, steps(*draw(st.lists(feature, max_size=3)))))
        else:
            sections[1].append(entry(name, draw(feature)))
    pieces = [(1, sections[1])] * bool(sections[1] or draw(st.booleans())) + [(2, sections[2])] * is_sequence
    if noncanonical and sections[1] and draw(st.integers(0, 5)) == 5:
        if draw(st.booleans()):
            sections[1].append(draw(_noncanonical))
        else:
            pieces = draw(st.permutations([*pieces, (1, [entry(draw(names), draw(_any_feature))])]))
    return b"".join(delimited(number, b"".join(entries)) for number, entries in pieces)


_comparisons = st.sampled_from(
    [
        *("a=1", "a!=1", "a>1", "a in (0, 3)", "é<=1", "a=1 or a=2", "a=1 or é=2", "a != {é}", "not has(a)"),
        *("b=0", "b>=0.5", "b<0", "b!=1", "all(b < 2)", "c=cat", "c=1", "c in (2, cat)", "c~x", "size(c)=0", "c>1"),
        *("d/x=-1", "d/x>300", "len(d/x)>1", "index()<3", "record()=1", "index() % 2 = 0", "n=1"),
    ]
)
conditions = st.lists(_comparisons, min_size=1, max_size=2).map(" and ".join)
_wheres = st.none() | conditions
_new_names = st.sampled_from([*NAMES, "n"])
_assignments = st.sampled_from(
    [
        *({"a": 1}, {"a": 2, "n": 1}, {"n": "text"}, {"b": [0.5]}, {"c": ["x" * 200]}, {"b[*]": 2}, {"d/x[0]": 1}),
        *({"a": ops.Expr("a + 1")}, {"b": ops.Expr("b * 2")}, {"n": ops.Expr("index()")}, {"d/x": []}),
        {"a": ops.Expr("é"), "é": ops.Expr("a")},
    ]
)
operations = st.one_of(
    st.builds(ops.Set, _assignments, if_missing=st.sampled_from([False, False, True]), where=_wheres),
    st.builds(
        ops.Rename,
        st.dictionaries(_new_names, _new_names, min_size=1, max_size=2) | st.just({"d/*": "e/*"}),
        overwrite=st.booleans(),
        where=_wheres,
    ),
    st.builds(ops.Drop, st.lists(_new_names | st.just("d/*"), min_size=1, max_size=2), where=_wheres),
    st.builds(ops.Keep, st.lists(_new_names, min_size=1, max_size=4), where=_wheres),
    st.builds(
        ops.Retype,
        st.dictionaries(names, st.sampled_from(["int64", "float", "bytes"]), min_size=1, max_size=1),
        lossy=st.booleans(),
        where=_wheres,
    ),
    st.builds(ops.Relabel, st.sampled_from(["a", "b", "é"]), st.just({0: 1, 1: 0}), where=_wheres),
    st.builds(ops.Relabel, st.sampled_from(["a", "n"]), offset=st.just(1), where=_wheres),
    st.builds(ops.Filter, conditions),
    st.builds(ops.Delete, conditions),
)


def plans():
    """Lists of operations. Run them with `allow_no_match` and `allow_empty`; some still fail on some records."""
    return st.lists(operations, min_size=1, max_size=3)


_NANS = [SIGNALLING_NAN, b"\x00\x00\xc0\x7f", b"\x05\x00\xc0\xff"]
_COLUMNS = {
    "a": (integers, [0, 1, 2, 3], [-1, 7, 300, 2**24 + 1, 2**53 + 1, 2**62, 2**63 - 1, -(2**63)]),
    "é": (integers, [0, 1, 2, 3], [-2]),
    "b": (floats, [0.5, 1, 2, -3, 0.1, 2.5], [0.0, -0.0, 3e38, 1e-40, 2**31, float("inf"), *_NANS]),
    "c": (texts, [b"1", b"2", b"cat", b"d/X.jpg"], [b"", b" ", b"0.5", b"\xff\x00", "É".encode(), b"x" * 200]),
    "d/x": (integers, [0, 1, 3, -1, 300], [2**40]),
}


@st.composite
def tables(draw):
    """Examples with one type for each name. Each table has few oddities, or none would get through the columns."""
    random = draw(st.randoms(use_true_random=True))
    columns = []
    for name, (feature, plain, odd) in _COLUMNS.items():
        lengths = [0, 1, 2, 2, 9] if name == "d/x" else [1]
        lengths = random.choice([lengths] * 5 + [[2], [1, 2], [0, 1]])
        gaps = random.choice([[], [], [], [None], [None, b""]])
        columns.append((name, feature, plain + random.sample(odd, random.choice([0, 1, len(odd) // 2])), lengths, gaps))
    made = []
    for _ in range(random.randint(1, 12)):
        values = [
            (name, random.choice([*gaps, *[feature(*random.choices(pool, k=random.choice(lengths)))] * 3]))
            for name, feature, pool, lengths, gaps in random.sample(columns, len(columns))
        ]
        made.append(delimited(1, b"".join(entry(name, value) for name, value in values if value is not None)))
    return made


_GRAMMAR = {
    "VALUE": ["a", "b", "b", "é", "d/x", "d/x[0]", "d/x[-2]", "b[0]", "index()", "size(c)", "float(c)"],
    "ANY": ["NUMBER", "NUMBER", "2", "0.5", "-3"],
    "NUMBER": ["VALUE"] * 36
    + [f"(NUMBER {symbol} ANY)" for symbol in ("+", "-", "*", "/", "//", "%")] * 2
    + [f"{name}(NUMBER)" for name in ("abs", "round", "int", "float", "sum", "min", "max", "len", "hash", "-")]
    + ["min(ANY, NUMBER)", "max(NUMBER, ANY)", "round(NUMBER, 1)", "clip(NUMBER, -1, ANY)", "(7 // NUMBER)", "(TEST)"]
    + [f"{name}(NUMBER)" for name in ("mean", "floor", "ceil", "exp")]
    + ["log(abs(NUMBER) + 1)", "log1p(NUMBER)", "sqrt(abs(NUMBER))", "bucketize(NUMBER, 0.1, 1, 1, 3)", "sum(LIST)"]
    + ["LIST", "LIST", "LIST[-1]", "len(LIST)", "mean(LIST)"],
    "LIST": ["(NUMBER)[SLICE]", "d/x[SLICE]", "LIST[SLICE]", "d/x[d/x != 0]", "b[b > 0.5]", "d/x[TEST]",
             "pad(NUMBER, 3, ANY)", "pad(LIST, é, 0)", "chain(NUMBER, ANY)", "chain(LIST, LIST)",
             "coalesce(NUMBER, ANY)", "coalesce(LIST, NUMBER, 0)", "if(TEST, ANY, NUMBER)", "if(TEST, LIST, 0)",
             "if(d/x > 0, 7 // d/x, ANY)", "if(d/x != 1, d/x, if(d/x < 3, ANY, b))"],
    "SLICE": [":1", "1:", "-2:", ":-1", "::-1", "1:7:2", "5:1:-2", ":é", "a - 1:", ":0"],
    "TEXT": ["c", "c", "c[0]", "lower(TEXT)", "basename(c)", "text(NUMBER)", "concat(c, '-', NUMBER)", "sha256(c)",
             "replace(c, '1', file())", "regex_replace(c, '(a|1)', '\\1-')", "chain(TEXT, c)", "pad(c, 2, '')",
             "c[c != cat]", "if(TEST, TEXT, 'x')", "coalesce(c[1:], 'x')"],
    "TEST": [f"NUMBER {each}" for each in ("= 1", "!= 2", "< 0.5", ">= 1", "> 1e30", "in (0, 1, 3)")]
    + ["NUMBER not in (0, 1, 2, 3, 4, 5, 6, 7, 300)", "len(VALUE) < 1", "len(d/x) < 2", "b = nan", "has(a)", "has(c)"]
    + ["(NUMBER + 0) < (ANY + 0)", "(NUMBER + 0) != (NUMBER + 0)", "a = {é}", "b >= {a}"]
    + ["TEXT ~ '^[0-9c]'", "TEXT !~ X", "TEXT = cat", "TEXT > 'c'", "TEXT != {c}"],
    "CONDITION": ["TEST"] * 6 + ["(CONDITION and CONDITION)", "(CONDITION or CONDITION)", "not CONDITION",
                                 "all(CONDITION)", "any(TEST and CONDITION)"],
    "FORMULA": ["(NUMBER + NUMBER)", "NUMBER", "NUMBER", "LIST", "LIST", "TEXT", "CONDITION"],
}  # fmt: skip


def _expanded(text, random):
    return re.sub("[A-Z]{3,}", lambda symbol: _expanded(random.choice(_GRAMMAR[symbol[0]]), random), text)


any_conditions, formulas = (
    st.builds(_expanded, st.just(start), st.randoms(use_true_random=True)) for start in ("CONDITION", "FORMULA")
)
rare_wheres = st.sampled_from([None] * 6 + ["a < 3", "é != 1", "c ~ '[0-9]'", "not b > 1", "index() % 2 = 0", "has(n)"])
_cells = st.sampled_from([[0, 3, 3, None], [0.5, 1, float("nan"), 2], [[1], [2, 3], [], [4]], ["x", "y", None, "1"]])
ON_COLUMNS = {
    ops.Set: st.builds(ops.Set, _assignments, if_missing=st.sampled_from([False, False, True]), where=rare_wheres)
    | st.builds(
        lambda target, formula, **options: ops.Set({target: ops.Expr(formula)}, **options),
        st.sampled_from(["n", "m", "a", "b", "b[*]", "d/x[-1]", "d/x[*]", "d/x[:]"]),
        st.sampled_from(["a", "b", "é + 1", "b * 2", "d/x", "d/x * 2"]),
        where=rare_wheres,
    ),
    ops.Rename: st.builds(
        ops.Rename,
        st.dictionaries(*[st.sampled_from(["a", "é", "n", "m", "b"])] * 2, min_size=1, max_size=2),
        overwrite=st.sampled_from([True, True, False]),
        where=rare_wheres,
    ),
    ops.Drop: st.builds(ops.Drop, _new_names, where=rare_wheres),
    ops.Keep: st.builds(ops.Keep, st.lists(_new_names, min_size=3, max_size=5), where=rare_wheres),
    ops.Retype: st.builds(
        ops.Retype,
        st.dictionaries(names, st.sampled_from(["int64", "float", "bytes"]), min_size=1, max_size=1),
        lossy=st.booleans(),
    ),
    ops.Relabel: st.one_of(
        st.builds(
            ops.Relabel,
            st.sampled_from(["a", "b", "d/x", "c"]),
            st.sampled_from([{0: 1, 1: 0}, {2: 2, -1: 5}, {"1": "one", "cat": "1"}, None]),
            offset=st.just(1) | st.just(-2),
            where=rare_wheres,
        ),
        st.builds(ops.Relabel, names, st.sampled_from([{0: 1, 1: 0}, {"1": "one"}, {0.5: 1}]), where=rare_wheres),
        st.builds(ops.Relabel, st.sampled_from(["é", "b"]), to_one_hot=st.just(4)),
        st.builds(ops.Relabel, st.sampled_from(["é", "d/x"]), from_one_hot=st.just(True)),
    ),
    ops.Update: st.builds(
        lambda key, cells, target, **options: ops.Update(
            {"k": [0, 1, 3, 300], "v": cells}, {key: "k"}, {target: "v"}, **options
        ),
        st.sampled_from(["a", "é", "index()", "abs(a)"]),
        _cells,
        st.sampled_from(["b", "n", "d/x", "b[*]", "c"]),
        where=rare_wheres,
    ),
    ops.Filter: st.builds(ops.Filter, rare_wheres.filter(bool)),
    ops.Delete: st.builds(ops.Delete, rare_wheres.filter(bool)),
}
column_operations = st.one_of(*ON_COLUMNS.values())
