"""What counts as a difference, and how it is shown, however the records are paired."""

import itertools
import math
import os
import random
import subprocess

import pytest

import tfredit
from tests.support import TFREDIT, entry, example, floats, integers, pets, steps, texts, write
from tfredit.compare import by_feature
from tfredit.compare.result import Transition, TypeChange
from tfredit.kernel.wire import delimited

pytestmark = pytest.mark.usefixtures("here")

ID = entry("id", integers(1))
MODES = [{}, {"key": "id"}, {"unordered": True}]
NAN, OTHER_NAN = b"\0\0\xc0\x7f", b"\1\0\xc0\x7f"
TWO_RUNS = delimited(3, delimited(1, b"\1") + delimited(1, b"\2"))


def compare(old, new, **options):
    return tfredit.diff(write("a", old), write("b", new), **options)


def shown(old, new, **options):
    result = compare([example(ID, entry("x", old))], [example(ID, entry("x", new))], **options)
    return result.differences[0].changes["x"]


@pytest.mark.parametrize("mode", MODES)
def test_wire_form_does_not_count(mode):
    usual = example(ID, entry("x", integers(1, 2)))
    forms = [
        example(entry("x", integers(1, 2)), ID),
        example(ID, entry("x", integers(9)), entry("x", integers(1, 2))),
        example(ID) + example(entry("x", integers(1, 2))),
        example(ID, entry("x", delimited(3, b"\x08\1\x08\2"))),
        example(ID, entry("x", delimited(3, delimited(1, b"\x81\0\2")))),
        example(ID, entry("x", integers(1, 2)), lists=[]),
    ]
    assert compare([usual] * len(forms), forms, **mode).unchanged == len(forms)


@pytest.mark.parametrize("mode", MODES)
def test_a_disputed_form_is_the_same_only_as_its_own_bytes(mode):
    disputed, usual = example(ID, entry("x", TWO_RUNS)), example(ID, entry("x", integers(1, 2)))
    assert compare([disputed], [disputed], **mode).same
    assert not compare([disputed], [usual], **mode).same
    assert compare([disputed], [usual], ignore="x", **mode).same


def test_a_disputed_form_is_explained():
    result = compare([example(ID, entry("x", TWO_RUNS))], [example(ID, entry("x", integers(1, 2)))], key="id")
    old, new = result.differences[0].changes["(wire form)"]
    assert "x: its numbers come in several runs" in old and "valid" in new


def test_values_that_differ_never_look_the_same():
    long = list(range(100))
    values = [
        *(b"", integers(), floats(), texts(), texts(b""), texts(b"", b""), texts(b"3"), integers(3), floats(3)),
        *(floats(0.0), floats(-0.0), floats(NAN), floats(OTHER_NAN), floats(1, NAN), floats(1, OTHER_NAN)),
        *(integers(*long), integers(*long, 0), integers(*long[:-1], 0), floats(*long), floats(*long[:-1], NAN)),
        *(texts(b"a" * 500), texts(b"a" * 499 + b"b"), texts(b"\0\1"), texts(b"\0\2"), texts(b"\n"), texts(b"\\n")),
    ]
    pairs = list(itertools.permutations(values, 2))
    old, new = (
        [example(entry("id", integers(n)), entry("x", p[side])) for n, p in enumerate(pairs)] for side in (0, 1)
    )
    result = compare(old, new, key="id", limit=len(pairs))
    assert result.features == {"x": len(pairs)}
    assert all(
        before != after and "#" not in before for each in result.differences for before, after in each.changes.values()
    )


def test_how_values_are_shown():
    long = list(range(100))
    assert shown(floats(NAN), floats(OTHER_NAN)) == ("nan", "nan(0x7fc00001)")
    assert shown(b"", texts()) == ("[] (no type)", "[] (bytes)")
    assert shown(texts("é".encode()), texts("e\u0301".encode())) == (r'"\xe9"', r'"e\u0301"')
    assert shown(integers(*long), integers(*long[:50], 7, *long[51:], 8)) == (
        "[50]=50, [100]=(absent) (of 100 values)",
        "[50]=7, [100]=8 (of 101 values)",
    )
    assert shown(integers(*long), integers(*long[1:], 0))[1].endswith("[5]=6, and 94 more (of 100 values)")
    assert shown(floats(*long), floats(0.001, *long[1:99], 5), atol=0.01)[1] == "[99]=5.0 (of 100 values)"


def test_feature_lists_show_the_step():
    old, new = (example(lists=[entry("x", steps(*map(integers, [*range(9), last])))]) for last in (1, 2))
    assert compare([old], [new]).differences[0].changes == {"x": ("[9][0]=1 (of 10 steps)", "[9][0]=2 (of 10 steps)")}


def test_a_feature_that_becomes_a_feature_list_is_one_changed_record():
    result = compare([example(entry("x", integers(1)))], [example(lists=[entry("x", steps(integers(1)))])])
    assert result.features == {"x": 1}
    assert result.differences[0].changes == {"x": ("1", "(absent)"), "x (steps)": ("(absent)", "steps [1]")}


def test_other_records_compare_as_bytes():
    result = compare([b"one", b"two", example(ID)], [b"one", b"2", b"three"])
    assert (result.unchanged, result.changed, result.features) == (1, 2, {})
    assert result.differences[0].changes == {"(record)": ('"two"', '"2"')}
    assert compare([b"one", b"two"], [b"two", b"one"], unordered=True).same


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("old", "new", "tolerance", "same"),
    [
        (floats(1, 2), floats(1.05, 2), {"atol": 0.1}, True),
        (floats(1, 2), floats(1.2, 1.8), {"atol": 0.1}, False),
        (floats(1000), floats(1001), {"rtol": 0.01}, True),
        (floats(1), floats(2), {"rtol": 0.01}, False),
        (floats(1), floats(-50), {"rtol": 2}, True),
        (floats(NAN, math.inf), floats(OTHER_NAN, math.inf), {"atol": 0.1}, True),
        (floats(math.inf), floats(1e38), {"rtol": 0.5}, False),
        (floats(1), floats(1, 0), {"atol": 9}, False),
        (integers(1), integers(2), {"atol": 9}, False),
        (integers(1), floats(1), {"atol": 9}, False),
    ],
)
def test_tolerance(mode, old, new, tolerance, same):
    assert compare([example(ID, entry("x", old))], [example(ID, entry("x", new))], **mode, **tolerance).same == same


def test_unordered_pairs_close_records():
    old, new = ([{"x": [n % 20 + noise, n // 20 - noise]} for n in range(400)] for noise in (0.0, 0.01))
    random.Random(0).shuffle(new)
    result = compare(old, [*new[1:], {"x": [0.5, 0.5]}], unordered=True, atol=0.02)
    assert (result.unchanged, result.changed, result.added, result.removed) == (399, 0, 1, 1)


def test_unordered_pairs_many_probabilities():
    old, new = ([{"p": [n / 4096 + noise, 1 - n / 4096 - noise]} for n in range(3000)] for noise in (0.0, 2**-20))
    assert compare(old, new[::-1], unordered=True, atol=1e-5).same


def test_unordered_refuses_a_search_that_it_cannot_finish(monkeypatch):
    monkeypatch.setattr("tfredit.compare.near._TRIES_PER_OLD", 10)
    old, new = ([{"id": n, "x": [far] + [0.0] * 9} for n in range(300)] for far in (0.0, 2.0))
    with pytest.raises(tfredit.Error, match="with key="):
        compare(old, new, unordered=True, atol=1, ignore="id")
    assert compare(old, new, key="id", atol=1).changed == 300
    assert compare(old[:50], new[:50], unordered=True, atol=1, ignore="id").added == 50


@pytest.mark.parametrize("mode", MODES)
def test_ignore(mode):
    old = [{"id": n, "debug/a": n} for n in range(50)]
    new = [{"id": n, "debug/b": 0} for n in range(50)]
    assert compare(old, new, ignore="debug/*", **mode).same
    assert not compare(old, new, ignore=["debug/b"], **mode).same


def test_equal_keys_pair_in_order_of_appearance(small_chunks):
    old = [{"k": "a", "v": 1}, {"k": "b", "v": 2}, {"k": "a", "v": 3}, {"v": 4}, {"k": "c", "v": 5}]
    new = [{"v": 4}, {"k": "a", "v": 3}, {"k": "b", "v": 2}, {"k": "a", "v": 3}, {"k": "a", "v": 6}]
    result = compare(old, new, key="k")
    assert [(each.kind, each.key, (each.old or each.new).record) for each in result.differences] == [
        ("changed", 'k="a"', 0),
        ("removed", 'k="c"', 4),
        ("added", 'k="a"', 4),
    ]
    assert result.unchanged == 3


@pytest.mark.parametrize("slots", [1, 4, 20])
def test_the_sieve_does_not_change_the_pairs(small_chunks, monkeypatch, slots):
    monkeypatch.setattr("tfredit.compare.pairing._SLOTS", slots)
    kept = [(number, 0) for number in range(10, 30)]

    def counts(old, new, **options):
        result = compare(
            *([{"id": key, "x": x} for key, x in side] for side in (old + kept, kept[::-1] + new)), **options
        )
        return result.unchanged - len(kept), result.changed, result.added, result.removed

    assert counts([(1, 5), (1, 6)], [(1, 6), (1, 5)], key="id") == (0, 2, 0, 0)
    assert counts([(1, 5), (2, 6)], [(1, 6), (2, 5)], key="id", ignore="id") == (0, 2, 0, 0)
    assert counts([(1, 5)], [(1, 5)] * 3, key="id") == (1, 0, 2, 0)
    assert counts([(1, 5), (1, 5), (2, 6)], [(2, 6), (2, 6), (1, 5)], unordered=True) == (2, 0, 1, 1)


def test_several_keys_and_a_limit(small_chunks):
    old = [{"a": n // 10, "b": n % 10, "v": n} for n in range(100)]
    new = [{"a": n // 10, "b": n % 10, "v": n + n % 2} for n in range(119, 9, -1)]
    result = compare(old, new, key=["a", "b"], limit=12)
    assert (result.unchanged, result.changed, result.added, result.removed) == (45, 45, 20, 10)
    assert [each.old.record for each in result.differences] == [*range(10), 11, 13]
    assert (result.differences[-1].key, result.differences[-1].new.record) == ("a=1, b=3", 106)


def test_schema_and_transitions():
    old = [{"label": n % 2, "boxes": [1, n], "w": 1, "gone": "x"} for n in range(5)]
    new = [{"label": 7, "boxes": [2, n], "w": 1.0, "fresh": [0.5]} for n in range(5)]
    result = compare(old, new)
    assert result.schema == [
        TypeChange(feature="fresh", old="absent", new="float", records=5),
        TypeChange(feature="gone", old="bytes", new="absent", records=5),
        TypeChange(feature="w", old="int64", new="float", records=5),
    ]
    assert result.transitions == {
        "boxes": [Transition(old="1", new="2", count=5)],
        "label": [Transition(old="0", new="7", count=3), Transition(old="1", new="7", count=2)],
    }


def test_counts_by_feature_are_bounded(monkeypatch):
    monkeypatch.setattr(by_feature, "_MAX_FEATURES", 4)
    monkeypatch.setattr(by_feature, "_MAX_TRANSITIONS", 10)
    old, new = ([{"id": n, "v": n + step, f"own{n}": step} for n in range(30)] for step in (0, 100))
    result = compare(old, new, key="id")
    assert result.features == {"v": 30, "(other features)": 27, "own0": 1, "own1": 1, "own2": 1}
    assert "v" not in result.transitions


@pytest.mark.parametrize("mode", [[], ["--key", "filename"], ["--unordered"]])
def test_the_python_kernel_agrees(mode):
    write("a", pets(80))
    write("b", [pet | {"label": 1} for pet in pets(80)[2:]])
    command = [*TFREDIT, "diff", "a", "b", "--json", "--ignore", "score", *mode]
    first, second = (
        subprocess.run(command, capture_output=True, env=os.environ | {"TFREDIT_KERNEL": name})
        for name in ("", "python")
    )
    assert first.returncode == second.returncode == 1
    assert first.stdout == second.stdout


def test_a_rewrite_by_tensorflow_is_the_same(tf):
    write("a", pets(50))
    with tf.io.TFRecordWriter("b", "GZIP") as writer:
        for payload in tf.data.TFRecordDataset("a").as_numpy_iterator():
            writer.write(tf.train.Example.FromString(payload).SerializeToString(deterministic=True))
    assert tfredit.diff("a", "b").unchanged == 50
