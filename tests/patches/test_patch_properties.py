"""A patch redoes and undoes any edit, byte for byte."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import tfredit
from tests.strategies import plans, records
from tests.support import payloads
from tfredit import kernel, ops
from tfredit.patches.contents import Contents
from tfredit.patches.lines import apply_change, describe_change
from tfredit.patches.writer import PatchWriter
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import find_dataset

pytestmark = pytest.mark.usefixtures("small_chunks")

LENIENT = {"allow_no_match": True, "allow_empty": True, "jobs": 1}
shards = st.lists(st.lists(records(), max_size=6), min_size=1, max_size=2)
any_records = records() | st.sampled_from([b"", b"text", b"\xff\x00"])


def dataset(folder, contents):
    paths = [Path(folder, f"{number}.tfrecord") for number in range(len(contents))]
    for path, shard in zip(paths, contents, strict=True):
        path.write_bytes(kernel.frame(shard))
    return paths


def contents_of(paths):
    return [payloads(path) for path in paths]


def edit_or_discard(paths, plan, **options):
    try:
        return tfredit.edit(paths, plan, in_place=True, **LENIENT, **options)
    except tfredit.Error:
        with pytest.raises(tfredit.Error):  # The plan itself must be to blame, not the saving of its patch.
            tfredit.edit(paths, plan, in_place=True, **LENIENT)
        assume(False)


@settings(max_examples=100)
@given(shards, plans())
def test_a_patch_undoes_and_redoes_any_plan(old, plan):
    with tempfile.TemporaryDirectory() as folder:
        paths, patch = dataset(folder, old), Path(folder, "fix.patch")
        edited = edit_or_discard(paths, plan, save_patch=patch)
        new = contents_of(paths)
        undone = tfredit.edit(paths, ops.Patch(patch, reverse=True), in_place=True, **LENIENT)
        assert contents_of(paths) == old
        assert (undone.added, undone.written) == (edited.deleted, edited.read)
        redone = tfredit.edit(paths, ops.Patch(patch), in_place=True, save_patch=Path(folder, "again"), **LENIENT)
        assert contents_of(paths) == new
        assert (redone.changed, redone.deleted) == (edited.changed, edited.deleted)
        assert Path(folder, "again").read_bytes() == patch.read_bytes()
        if new != old:
            with pytest.raises(tfredit.Error, match="already applied"):
                tfredit.edit(paths, ops.Patch(patch), in_place=True, **LENIENT)


@settings(max_examples=300)
@given(records(), records())
def test_a_change_is_exact_between_any_two_examples(old, new):
    old, new = Contents.of(old), Contents.of(new)
    assume(old.sections is not None and new.sections is not None)
    line = describe_change(old, new)
    assert apply_change(line, old, reverse=False).payload == new.payload
    assert apply_change(line, new, reverse=True).payload == old.payload


@settings(max_examples=80)
@given(st.lists(st.tuples(st.none() | any_records, st.none() | any_records, st.booleans()), max_size=8))
def test_a_written_patch_leads_to_the_new_meaning_and_back_to_the_old_bytes(steps):
    pairs = [(old, old if is_kept else new) for old, new, is_kept in steps]
    before, after = (
        [each for each in side if each is not None] for side in ([p[0] for p in pairs], [p[1] for p in pairs])
    )
    with tempfile.TemporaryDirectory() as folder:
        (path,), patch, position = dataset(folder, [before]), f"{folder}/fix.patch", 0
        with Transaction() as transaction:
            with PatchWriter(transaction, patch, find_dataset(path).shards) as writer:
                for old, new in pairs:
                    if old is not None and new is not None:
                        writer.change(0, position, old, new)
                    elif old is not None:
                        writer.remove(0, position, old)
                    elif new is not None:
                        writer.add(0, position, new)
                    position += old is not None
            transaction.commit()
        tfredit.edit(path, ops.Patch(patch), in_place=True, **LENIENT)
        assert [Contents.of(each).digest() for each in payloads(path)] == [Contents.of(each).digest() for each in after]
        tfredit.edit(path, ops.Patch(patch, reverse=True), in_place=True, **LENIENT)
        assert payloads(path) == before


@settings(max_examples=60)
@given(shards, plans(), plans())
def test_steps_after_a_patch_see_the_patched_records(old, first, second):
    # Positions are those of the input, so they would differ between one pass and two.
    assume(not any(each.places for step in second for each in step.expressions()))
    with tempfile.TemporaryDirectory() as folder:
        paths, patch, both = dataset(folder, old), Path(folder, "fix.patch"), Path(folder, "both.patch")
        edit_or_discard(paths, first, save_patch=patch)
        middle = contents_of(paths)
        for reverse, start, result in ((False, old, middle), (True, middle, old)):
            edit_or_discard(dataset(folder, result), second)
            expected = contents_of(paths)
            plan = [ops.Patch(patch, reverse=reverse), *second]
            report = tfredit.edit(dataset(folder, start), plan, in_place=True, save_patch=both, force=True, **LENIENT)
            assert contents_of(paths) == expected
            assert report.written == sum(map(len, expected))
            tfredit.edit(paths, ops.Patch(both, reverse=True), in_place=True, **LENIENT)
            assert contents_of(paths) == start
