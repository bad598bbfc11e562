"""The fast path against the plain one: the Python twin, which hands every record over whole."""

from contextlib import contextmanager
from unittest import mock

import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st

import tfredit
from tests import forms, strategies
from tests.support import entry, example, floats, integers, payloads, read, texts, write
from tfredit import kernel, ops
from tfredit.kernel import twin
from tfredit.records.values import KINDS

pytestmark = pytest.mark.skipif(not kernel.COMPILED, reason="the compiled kernel is not in use")


@contextmanager
def plain_path():
    with mock.patch.multiple(kernel, Layout=twin.Layout, Selector=twin.Selector, scan=twin.scan, frame=twin.frame):
        yield


def result_of(plan, folder, **options):
    output, rejects = folder / "out", folder / "rejects"
    allowed = {"allow_no_match": True, "allow_empty": True, "force": True}
    try:
        report = tfredit.edit(folder / "in", plan, output=output, rejects=rejects, **(allowed | options))
    except tfredit.Error as error:
        return str(error)
    return report, output.read_bytes(), rejects.read_bytes()


@settings(max_examples=400)
@given(
    records=st.lists(strategies.records(), min_size=1, max_size=5),
    repeats=st.integers(1, 3),
    stranger=st.sampled_from([None] * 40 + list(forms.NOT_EXAMPLES.values())),
    plan=strategies.plans(),
    where=st.sampled_from([None, None, None, "a<3", "c~x"]),
    allow_no_match=st.sampled_from([True, True, False]),
    chunk_size=st.sampled_from([200, 700, 1 << 20]),
    new_bytes=st.sampled_from([10, 1 << 20]),
    jobs=st.sampled_from([1, 3]),
)
def test_same_bytes_counts_and_first_error(
    tmp_path, records, repeats, stranger, plan, where, allow_no_match, chunk_size, new_bytes, jobs
):
    write(tmp_path / "in", records * repeats + ([stranger] if stranger else []))
    options = {"where": where, "allow_no_match": allow_no_match}
    with mock.patch("tfredit.records.census.SAMPLE_RECORDS", 1):
        with plain_path():
            expected = result_of(plan, tmp_path, jobs=1, **options)
        with (
            mock.patch("tfredit.records.reader.CHUNK_SIZE", chunk_size),
            mock.patch("tfredit.engine.stacking.MIN_RECORDS", 2),
            mock.patch("tfredit.engine.stream._BYTES_WORTH_THREADS", 0),
            mock.patch("tfredit.engine.decide.MAX_NEW_BYTES", new_bytes),
            mock.patch("tfredit.engine.stream.MAX_NEW_BYTES", new_bytes),
        ):
            assert result_of(plan, tmp_path, jobs=jobs, **options) == expected
    event("error" if isinstance(expected, str) else f"changed: {bool(expected[0].changed or expected[0].deleted)}")


_VALUES = {
    "a": st.sampled_from([0, 1, -1, 300, 2**62]).map(integers),
    "b": st.sampled_from([0.0, -0.0, 0.5, 3, 3e38, strategies.SIGNALLING_NAN]).map(floats),
    "c": st.sampled_from([b"", b"7", b"d/X.jpg", b"x" * 200]).map(texts),
}
_FORMULAS = ["a * 2", "a / 2", "-a", "b * 2", "b", "a + b", "round(b)", "a // a", "lower(basename(c))", "concat(c, a)"]
_value_by_value = st.one_of(
    st.builds(
        ops.Set,
        st.dictionaries(st.sampled_from("abcn"), st.sampled_from(_FORMULAS).map(ops.Expr), min_size=1, max_size=2),
    ),
    st.builds(lambda name, text: ops.Set({name: ops.Expr(text)}), st.just("n"), st.sampled_from(_FORMULAS)),
    st.builds(
        lambda values, name: ops.Update(dict(zip([0, 1, -1, 300, 2**62], values, strict=False)), "a", name),
        st.lists(st.sampled_from([0, 3, 3, 0.5, float("nan"), None]), min_size=4, max_size=5),
        st.sampled_from("bbbcn"),
    ),
    st.builds(ops.Relabel, st.sampled_from(["a", "b"]), offset=st.just(1)),
    st.builds(lambda name, kind: ops.Retype({name: kind}), st.sampled_from("abc"), st.sampled_from(KINDS)),
)


@settings(max_examples=250)
@given(
    st.lists(st.fixed_dictionaries(_VALUES), min_size=2, max_size=14),
    st.lists(strategies.records(), max_size=1),
    _value_by_value,
)
def test_stacks_give_the_same_as_single_records(tmp_path, rows, others, operation):
    assert operation.works_value_by_value()
    records = [example(*(entry(*item) for item in row.items())) for row in rows]
    write(tmp_path / "in", records + others + records[:2])
    with plain_path():
        expected = result_of([operation], tmp_path)
    with mock.patch("tfredit.engine.stacking.MIN_RECORDS", 2):
        assert result_of([operation], tmp_path) == expected


def test_a_formula_runs_once_for_a_stack(here):
    write("in", [{"x": number / 2} for number in range(100)] + [{"y": 1}])
    with mock.patch.object(ops.Set, "apply", autospec=True, side_effect=ops.Set.apply) as apply:
        assert tfredit.edit("in", ops.Set({"x": ops.Expr("x * 2")}), output="out").changed == 99
    assert apply.call_count == 2
    assert read("out") == [{"x": [number]} for number in range(100)] + [{"y": [1]}]


def test_python_sees_each_distinct_projected_record_once(here, small_chunks):
    write("in", [{"id": number, "label": number % 10, "image": bytes(100)} for number in range(1000)])
    seen = []

    class Spy(ops.Relabel):
        def apply(self, draft):
            seen.append(draft.names())
            return super().apply(draft)

    assert tfredit.edit("in", [Spy("label", offset=1)], output="out").changed == 1000
    assert seen == [["label"]] * 10


def test_more_distinct_keys_than_the_kernel_has_room_for(here):
    records = [{f"k{number}": [1], "label": [0]} for number in range(17_000)]
    write("in", records)
    tfredit.edit("in", [ops.Set({"label": 1}), ops.Drop("k16999")], output="out")
    assert read("out") == [record | {"label": [1]} for record in records[:-1]] + [{"label": [1]}]


@pytest.mark.parametrize("size", [127, 128, 16383, 16384])
def test_lengths_that_cross_a_varint_boundary(here, size):
    write("in", [{"blob": bytes(size - extra), "a": 1} for extra in range(30)])
    tfredit.edit("in", [ops.Rename({"blob": "a longer name"}), ops.Set({"n": 1})], output="out")
    tfredit.edit("out", [ops.Rename({"a longer name": "blob"}), ops.Drop("n")], output="back")
    assert payloads("back") == payloads("in")
