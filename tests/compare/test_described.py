"""Arrays, classes, long texts, objects and steps in a comparison."""

import random

import numpy as np
import pytest

import tfredit
from tests.support import entry, example, integers, steps, write
from tfredit.changes.matching import match_in_order
from tfredit.records.arrays.codec import pack
from tfredit.records.descriptions import Description

pytestmark = pytest.mark.usefixtures("here")

GRID = np.arange(24, dtype=np.float32).reshape(4, 6)
PIECES = [("pawn", 0.0), ("queen", 0.2), ("rook", 0.4), ("pawn", 0.6)]


def compare(old, new, **options):
    return tfredit.diff(write("a", [old]), write("b", [new]), **options)


def stored(array, storage):
    return array.ravel().tolist() if storage == "list" else pack(array, Description("array", "user", storage=storage))


def board(pieces):
    lefts = [left for _, left in pieces]
    corners = {"xmin": lefts, "xmax": [left + 0.1 for left in lefts]}
    corners |= {"ymin": [0.1] * len(lefts), "ymax": [0.2] * len(lefts)}
    lists = {f"bbox/{name}": values for name, values in corners.items()} | {"class/text": [name for name, _ in pieces]}
    return {"id": 1} | {f"image/object/{name}": values for name, values in lists.items() if values}


def told(cli, old, new):
    write("a", [old]), write("b", [new])
    return cli("diff a b", code=1).out.split("\n\n")[0].splitlines()[1:]


@pytest.mark.parametrize("storage", ["list", "raw", "zlib", "tensor"])
@pytest.mark.parametrize("mode", [{}, {"key": "id"}, {"unordered": True}])
def test_arrays_show_their_changed_elements_and_take_a_tolerance(storage, mode):
    as_ = None if storage == "tensor" else {"t": "float32[4,6]"}
    near, far = GRID + 0.001, GRID + 0.001
    far[2, 3] = 0.5
    old, close, other = ({"id": 1, "t": stored(each, storage)} for each in (GRID, near, far))
    assert not compare(old, close, as_=as_, **mode).same
    assert compare(old, close, as_=as_, atol=0.01, **mode).same
    assert not compare(old, other, as_=as_, atol=0.01, **mode).same
    assert compare(old, other, as_=as_, atol=0.01).differences[0].changes == {
        "t": ("[2][3]=15.0 (of float32[4,6])", "[2][3]=0.5 (of float32[4,6])")
    }


@pytest.mark.parametrize("other", [GRID.astype(np.float64), GRID.reshape(6, 4)])
def test_no_tolerance_excuses_another_dtype_or_shape(other):
    result = compare({"t": stored(GRID, "tensor")}, {"t": stored(other, "tensor")}, atol=1)
    old, new = result.differences[0].changes["t"]
    assert "float32[4,6]" in old and f"{other.dtype}[{other.shape[0]},{other.shape[1]}]" in new


def test_bytes_that_are_no_floats_take_no_tolerance():
    old, new = ({"t": stored(each, "tensor")} for each in (GRID, GRID + 0.5))
    assert not compare(old, new, atol=1, as_={"t": "bytes"}).same
    assert not compare({"t": b"\1\2\3"}, {"t": b"\1\2\4"}, atol=1, as_={"t": "float32:raw"}).same
    assert not compare({"t": b"\1\2\3"}, {"t": b"\1\2\4"}, atol=1, as_={"t": "uint8"}).same
    with pytest.raises(tfredit.Error, match="as_=: no record has a feature 'u'"):
        compare(old, new, as_={"u": "float32"})


def test_long_texts_show_their_changed_words():
    words = [f"word{number}" for number in range(200)]
    changed = [*words[:100], "other", *words[101:-1], "end"]
    old, new = compare({"x": " ".join(words)}, {"x": " ".join(changed)}).differences[0].changes["x"]
    assert old == (
        '…"word97 word98 word99 word100 word101 word102 word103"…, …"word196 word197 word198 word199" '
        "(of 1,489 characters)"
    )
    assert "word99 other word101" in new and 'word198 end"' in new


@pytest.mark.parametrize("seed", range(20))
def test_changed_words_are_short_and_differ(seed):
    generator = random.Random(seed)
    text = "".join(generator.choices("ab 字\n", k=generator.choice([201, 5000, 200_000])))
    start = generator.randrange(len(text))
    other = text[:start] + "c" * generator.choice([1, 500]) + text[start + generator.choice([0, 1, 100_000]) :]
    old, new = compare({"x": text}, {"x": other}).differences[0].changes["x"]
    assert "c" in new.removesuffix("characters)") and "#" not in old and len(old) < 1000 > len(new)


def test_objects_are_matched(cli):
    old = board(PIECES)
    assert told(cli, old, board([PIECES[0], *PIECES[2:]])) == ["  object 1, queen, removed"]
    assert told(cli, old, board([*PIECES[1:], ("king", 0.8)])) == [
        "  object 0, pawn, removed",
        "  object 3, king, added",
    ]
    assert told(cli, old, board([PIECES[0], ("king", 0.4), PIECES[3]])) == [
        "  object 1, queen, removed",
        "  object 2 (now 1), rook, changed",
        '    image/object/class/text: "rook" → "king"',
    ]
    assert told(cli, old, board([PIECES[1], PIECES[0], *PIECES[2:]])) == [
        "  object 0 (now 1), pawn, moved",
        "  object 1 (now 0), queen, moved",
    ]
    assert told(cli, board(PIECES[:1]), board([])) == ["  object 0, pawn, removed"]


def test_scaled_boxes_keep_their_partners():
    (sequence,) = compare(board(PIECES), board([(name, left + 5) for name, left in PIECES])).differences[0].sequences
    assert [(item.kind, item.old, item.new) for item in sequence.items] == [("changed", at, at) for at in range(4)]


def test_lists_that_are_dropped_or_misaligned_are_told_as_features(cli):
    new = board(PIECES) | {"image/object/class/text": ["pawn"]}
    assert told(cli, board(PIECES), new) == ['  image/object/class/text: ["pawn", "queen", "rook", "pawn"] → "pawn"']
    del new["image/object/class/text"]
    assert told(cli, board(PIECES), new)[0].endswith("→ (absent)")


def test_steps_are_matched(cli):
    def episode(times, flip=1):
        flags = {"steps/is_first": [int(time == times[0]) for time in times]}
        return flags | {"steps/time": list(times), "steps/action": [value for time in times for value in (time, flip)]}

    assert told(cli, episode(range(9)), episode(range(2, 9))) == [
        "  steps 0 to 1, removed",
        "  step 2 (now 0), changed",
        "    steps/is_first: 0 → 1",
    ]
    (sequence,) = compare(episode(range(500)), episode([0, *range(2, 500)], -1)).differences[0].sequences
    assert (sequence.old_count, sequence.new_count, sequence.differing) == (500, 499, 500)
    assert [item.old for item in sequence.items if item.kind == "removed"] == [1]
    old, new = (example(lists=[entry("x", steps(*map(integers, values)))]) for values in ([1, 2, 3], [1, 7, 2, 3]))
    assert told(cli, old, new) == ["  step 1, added"]
    assert told(cli, old, {"id": 1})[1] == "  x: steps [1, 2, 3] → (absent)"


@pytest.mark.parametrize("seed", range(20))
def test_the_steps_that_are_left_are_found(seed):
    generator = random.Random(seed)
    old = [(generator.randrange(2), generator.random(), "old") for _ in range(30)]
    kept = sorted(generator.sample(range(30), generator.randrange(30)))
    assert list(match_in_order(old, [(*old[at][:2], "new") for at in kept])) == kept


def test_a_dry_run_tells_the_same(cli):
    write("a", [board(PIECES) | {"t": stored(GRID, "tensor")}])
    assert "  object 1, queen, removed\n" in cli("boxes delete --where text=queen a --dry-run").err
    assert "t: [0][1]=1.0, " in cli("set t:=t*2 a --dry-run").err
