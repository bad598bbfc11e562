import tempfile
from contextlib import chdir

from hypothesis import given, settings
from hypothesis import strategies as st

import tfredit
from tests.support import entry, example, floats, integers, payloads, read, snapshot, steps, texts, write
from tfredit.cli.main import run
from tfredit.kernel.wire import delimited

VALUES = st.sampled_from(
    [
        *(b"", integers(), integers(1), integers(1, 2), texts(b"a"), texts(b"\xff\0")),
        *(floats(1), floats(1.01), floats(b"\1\0\x80\x7f"), delimited(3, b"\x08\1\x08\2")),
        delimited(3, delimited(1, b"\1") + delimited(1, b"\2")),
    ]
)


@st.composite
def records(draw):
    if not draw(st.integers(0, 11)):
        return draw(st.sampled_from([b"", b"plain text", b"other text"]))
    features = draw(st.dictionaries(st.sampled_from(["key", "x", "y"]), VALUES))
    lists = draw(st.none() | st.lists(VALUES, max_size=2).map(lambda values: [entry("frames", steps(*values))]))
    return example(*(entry(name, value) for name, value in features.items()), lists=lists)


@st.composite
def two_datasets(draw):
    pool = st.sampled_from(draw(st.lists(records(), min_size=1, max_size=8)))
    datasets = [draw(st.lists(st.lists(pool, max_size=6), min_size=1, max_size=3)) for _ in "ab"]
    for shards in datasets:  # so that the names in the options exist
        shards[draw(st.integers(0, len(shards) - 1))].append(example(entry("key", integers(0)), entry("y", b"")))
    return datasets


OPTIONS = st.builds(
    lambda *parts: {name: value for part in parts for name, value in part.items()},
    st.sampled_from([{}, {"key": "key"}, {"unordered": True}]),
    st.sampled_from([{}, {}, {"ignore": "y"}, {"atol": 0.1}]),
)


@settings(max_examples=80)
@given(two_datasets(), OPTIONS)
def test_a_patched_with_the_diff_is_b_and_can_be_restored(datasets, options):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        a, b = (
            [str(write(f"{side}/{number}.tfrecord", shard)) for number, shard in enumerate(shards)]
            for side, shards in zip("ab", datasets, strict=True)
        )
        before = snapshot("a")
        result = tfredit.diff(a, b, save_patch="p", limit=2, **options)
        assert result == tfredit.diff(a, b, limit=2, **options)
        assert run(["patch", "p", *a, "-i", "-q"]) == 0
        assert tfredit.diff(a, b, **options).same
        assert len(payloads(a)) == len(payloads(b))
        assert run(["patch", "p", "--reverse", *a, "-i", "-q"]) == 0
        assert snapshot("a") == before


def test_a_patch_leaves_alone_what_does_not_count(cli):
    write("a", [{"label": 1, "note": "mine", "x": 1.0}])
    write("b", [{"label": 2, "note": "theirs", "x": 1.25}])
    cli("diff a b --ignore note --atol 0.5 --save-patch p", code=1)
    cli("patch p a -i")
    assert read("a") == [{"label": [2], "note": [b"mine"], "x": [1.0]}]
