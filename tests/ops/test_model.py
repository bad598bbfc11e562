"""The operations against a model in which a record is a dict of lists."""

from hypothesis import given, settings
from hypothesis import strategies as st

import tfredit
from tests.support import read, write
from tfredit import ops

NUMBERS = ["a", "b", "c"]
names = st.sampled_from(NUMBERS)
numbers = st.integers(-2, 3)
records = st.fixed_dictionaries(
    {"id": st.sampled_from([[b"x"], [b"007"]])},
    optional=dict.fromkeys(NUMBERS, st.lists(numbers, min_size=1, max_size=3)),
)
conditions = st.one_of(
    st.builds(lambda name, n: (f"{name}={n}", lambda r: n in r.get(name, [])), names, numbers),
    st.builds(lambda name, n: (f"{name}!={n}", lambda r: name in r and n not in r[name]), names, numbers),
    st.builds(lambda name, n: (f"{name}>{n}", lambda r: any(v > n for v in r.get(name, []))), names, numbers),
    st.builds(lambda name: (f"not has({name})", lambda r: name not in r), names),
    st.just(("id=007", lambda r: r["id"] == [b"007"])),
)


def each_value(name, change):
    return lambda r: r | {name: [change(value) for value in r[name]]} if name in r else r


def swapped(record, left, right):
    return {{left: right, right: left}.get(name, name): values for name, values in record.items()}


def without(record, name):
    return {key: values for key, values in record.items() if key != name}


@st.composite
def steps(draw):
    """An operation, and the function that models it, which returns None to delete."""
    name, other, n = draw(names), draw(names), draw(numbers)
    text, holds = draw(st.just((None, lambda r: True)) | conditions)
    choices = [
        (ops.Set({f"{name}[:]": [n, 1]}, where=text), lambda r: r | {name: [n, 1]}),
        (ops.Set({name: [n]}, if_missing=True, where=text), lambda r: {name: [n]} | r),
        (ops.Set({f"{name}[*]": n}, where=text), each_value(name, lambda v: n)),
        (ops.Set({name: ops.Expr(f"{name} * 2 + {n}")}, where=text), each_value(name, lambda v: v * 2 + n)),
        (ops.Rename({name: other, other: name}, where=text), lambda r: swapped(r, name, other)),
        (
            ops.Rename({name: other}, overwrite=True, where=text),
            lambda r: without(r, name) | {other: r[name]} if name in r else r,
        ),
        (ops.Drop(name, where=text), lambda r: without(r, name)),
        (ops.Keep("id", name, where=text), lambda r: {key: r[key] for key in ("id", name) if key in r}),
        (ops.Relabel(name, {0: 1, 1: 0, 2: n}, where=text), each_value(name, lambda v: {0: 1, 1: 0, 2: n}.get(v, v))),
        (ops.Relabel(name, offset=5, where=text), each_value(name, lambda v: v + 5)),
        (ops.Map(lambda r: without(dict(r), name), where=text), lambda r: without(r, name)),
    ]
    if text and draw(st.integers(0, 3)) == 3:
        keeps = draw(st.booleans())
        text = f"has({text[0]}) and {text}" if keeps and "!=" in text else text
        return (ops.Filter if keeps else ops.Delete)(text), lambda r: r if holds(r) == keeps else None
    operation, change = draw(st.sampled_from(choices))
    return operation, lambda r: change(r) if holds(r) else r


@settings(max_examples=250)
@given(st.lists(records, min_size=1, max_size=6), st.lists(steps(), min_size=1, max_size=3))
def test_plans_do_what_the_model_does(tmp_path, before, plan):
    after = before
    for _, model in plan:
        after = [record and model(record) for record in after]
    report = tfredit.edit(
        write(tmp_path / "in", before),
        [operation for operation, _ in plan],
        output=tmp_path / "out",
        force=True,
        allow_no_match=True,
        allow_empty=True,
    )
    assert read(tmp_path / "out") == [record for record in after if record]
    assert (report.read, report.deleted) == (len(before), after.count(None))
    assert report.changed == sum(new not in (old, None) for old, new in zip(before, after, strict=True))


@given(st.lists(st.integers(-(2**24), 2**24), max_size=4), st.permutations(["float", "bytes", "int64"]))
def test_retype_goes_round_without_loss(tmp_path, values, kinds):
    path = write(tmp_path / "in", [{"a": values}], types={"a": "int64"})
    before = path.read_bytes()
    for kind in [*kinds, "int64"]:
        tfredit.edit(path, ops.Retype({"a": kind}), in_place=True)
        assert [record.type("a") for record in tfredit.read(path)] == [kind]
        assert list(map(float, read(path)[0]["a"])) == values
    assert path.read_bytes() == before
