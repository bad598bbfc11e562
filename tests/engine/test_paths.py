"""The fast path against the plain one: the Python twin, which hands every record over whole."""

from contextlib import contextmanager
from unittest import mock

import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st

import tfredit
from tests import forms, strategies
from tests.support import payloads, read, write
from tfredit import kernel, ops
from tfredit.kernel import twin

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
            mock.patch("tfredit.engine.decide.MAX_NEW_BYTES", new_bytes),
            mock.patch("tfredit.engine.stream.MAX_NEW_BYTES", new_bytes),
        ):
            assert result_of(plan, tmp_path, jobs=jobs, **options) == expected
    event("error" if isinstance(expected, str) else f"changed: {bool(expected[0].changed or expected[0].deleted)}")


def test_python_sees_each_distinct_slim_record_once(here):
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
