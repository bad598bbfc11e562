"""Large and wide records in patches: the same lines as for small ones, in bounded memory and work."""

import gc
import json
import os
import random
import sys
import tracemalloc
from contextlib import ExitStack, contextmanager
from pathlib import Path
from subprocess import PIPE, Popen

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfredit
from tests.strategies import records
from tests.support import entry, example, floats, integers, payloads, steps, texts, write
from tfredit import ops
from tfredit.kernel.wire import delimited
from tfredit.patches.contents import Contents
from tfredit.patches.features import FeaturePatch, apply_features, schema_changes
from tfredit.patches.lines import apply_change, describe_change, record_from_json, record_to_json, to_line

pytestmark = pytest.mark.usefixtures("here")


@contextmanager
def everything_large():
    with pytest.MonkeyPatch.context() as patch:
        for module in ("changes.wire_views", "patches.contents", "patches.json_stream"):
            patch.setattr(f"tfredit.{module}.LARGE", 1)
        patch.setattr("tfredit.patches.json_stream._BLOCK_SIZE", 12)
        yield


def summary(payload):
    record = Contents.of(payload)
    return record.sections, record.is_plain, record.digest()


@settings(max_examples=300)
@given(records(), records())
def test_views_give_what_protobuf_gives(old, new):
    expected = summary(old)
    with everything_large():
        assert summary(old) == expected
        before, after = Contents.of(old), Contents.of(new)
        assert record_from_json(json.loads(to_line(record_to_json(before)))).payload == old
        if before.sections is not None and after.sections is not None:
            line = json.loads(to_line(describe_change(before, after)))
            assert apply_change(line, before, reverse=False).payload == new
            assert apply_change(line, after, reverse=True).payload == old


@settings(max_examples=300)
@given(st.sampled_from([1, 2, 3]), st.lists(st.sampled_from([b"\0", b"\1", b"\2", b"\x80", b"\xff" * 4]), max_size=6))
def test_views_know_the_usual_numbers(kind, run):
    payload = example(entry("a", delimited(kind, delimited(1, b"".join(run)))))
    expected = summary(payload)
    with everything_large():
        assert summary(payload) == expected


def test_a_line_in_parts_is_the_same_text():
    values = [
        texts(('é"€\u202e😀\n' * 9).encode(), b"", bytes(range(256))),
        floats(0.1, float("inf"), b"\1\0\xa0\x7f", *range(20)),
        integers(-1, 2**60, *range(120, 140)),
    ]
    payload = example(*map(entry, "abc", values), lists=[entry("d", steps(*values, b""))])
    expected = to_line(record_to_json(Contents.of(payload)))
    with everything_large():
        assert to_line(record_to_json(Contents.of(payload))) == expected


def peak(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("edit", [ops.Set({"label": 2}), ops.Drop("a"), ops.Rename({"a": "b"}), ops.Delete("label=1")])
def test_saving_a_patch_adds_little_to_the_memory_of_an_edit(edit):
    size = 8_000_000
    write("a", [{"a": random.Random(0).randbytes(size), "label": 1}, {"label": 0}])
    alone = peak(lambda: tfredit.edit("a", edit, output="b", jobs=1))
    assert peak(lambda: tfredit.edit("a", edit, output="c", save_patch="p", jobs=1)) < alone + 1.5 * size
    tfredit.patch("p", "c", reverse=True, in_place=True)
    assert payloads("c") == payloads("a")


def calls(work):
    count = 0

    def note(*_):
        nonlocal count
        count += 1

    sys.setprofile(note)
    try:
        work()
    finally:
        sys.setprofile(None)
    return count


def test_work_grows_with_the_features_and_no_faster():
    def work(width):
        old, new = (
            Contents.of(example(*(entry(f"{stem}{n}", integers(n)) for n in range(width)))).sections for stem in "fg"
        )
        return calls(lambda: schema_changes(old, new))

    assert work(800) < 5 * work(200)


@given(st.integers(0, 5), st.lists(st.none() | st.integers(0, 9), min_size=1, max_size=6))
def test_additions_are_inserted_in_turn(size, places):
    names = [f"old{number}" for number in range(size)]
    old = Contents.of(example(*(entry(name, b"") for name in names))).sections
    for number, place in enumerate(places):
        names.insert(len(names) if place is None else place, f"new{number}")
    items = [FeaturePatch(1, None, f"new{number}", None, b"", place) for number, place in enumerate(places)]
    assert apply_features(old, items) == Contents.of(example(*(entry(name, b"") for name in names))).sections


OPENING = b'{"format": "tfredit patch", "version": 1, "shards": ["a"]}\n'
CLOSING = b'\n{"end": {"changed": 0, "added": 0, "removed": 0}}\n'


@pytest.mark.parametrize(
    ("start", "filler", "end", "message"),
    [
        (b"", None, b"", "line 1: this is not a tfredit patch"),
        (b'{"images": "', b"a", b'"}', "line 1: this is not a tfredit patch"),
        (OPENING, None, b"", "the patch is cut short"),
        (OPENING + CLOSING[1:], b"\n", b"", "has more after its closing line"),
        (OPENING + b'{"shard": 0', None, b"}" + CLOSING, "line 2: this is not JSON"),
        (OPENING + b'{"shard": "', b"a", CLOSING, "line 2: this is not JSON"),
        (OPENING, b"a", b"}" + CLOSING, "line 2: this is not JSON"),
    ],
)
def test_a_huge_file_that_is_no_patch_is_refused_in_little_memory(start, filler, end, message):
    with open("p", "wb") as file:
        file.write(start)
        file.write(filler * 20_000_000) if filler else file.truncate(file.seek(3_000_000_000))
        file.write(end)

    def refuse():
        with pytest.raises(tfredit.Error, match=message):
            ops.Patch("p")

    assert peak(refuse) < 5_000_000


@pytest.fixture
def pipe(here, monkeypatch):
    """Sends a file through a pipe, and returns its path."""
    monkeypatch.setattr("tfredit.patches.text.MAX_HELD_BYTES", 300_000)
    monkeypatch.setattr("tempfile.tempdir", str(here / "temporary"))
    os.mkdir("temporary")
    with ExitStack() as stack:
        yield lambda path: f"/dev/fd/{stack.enter_context(Popen(['cat', path], stdout=PIPE)).stdout.fileno()}"


def test_a_large_patch_from_a_pipe_goes_through_a_temporary_file(pipe):
    write("a", [{"a": random.Random(size).randbytes(size)} for size in (200_000, 5, 900_000, 7)])
    tfredit.edit("a", ops.Delete("index() < 3"), output="b", save_patch="p")
    patch = ops.Patch(pipe("p"), reverse=True)
    assert [file.stat().st_size for file in Path("temporary").iterdir()] == [Path("p").stat().st_size]
    tfredit.edit("b", patch, in_place=True)
    assert payloads("b") == payloads("a")
    del patch
    gc.collect()
    assert not os.listdir("temporary")


def test_a_line_too_long_for_a_pipe_applies_from_a_file(pipe, monkeypatch):
    monkeypatch.setattr("tfredit.patches.text.MAX_PIPED_LINE", 1 << 20)
    write("a", [{"a": bytes(2_000_000)}, {"a": b""}])
    tfredit.edit("a", ops.Delete("index() = 0"), output="b", save_patch="p")
    with pytest.raises(tfredit.Error, match="line 2: a line that comes from a pipe can have 1 MiB at most"):
        ops.Patch(pipe("p"))
    assert tfredit.patch("p", "b", reverse=True, in_place=True).added == 1
