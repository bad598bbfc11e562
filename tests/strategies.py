"""Random records and plans over a few names and values, so that they often meet."""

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
