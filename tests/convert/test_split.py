import json
import os
from itertools import permutations
from pathlib import Path

import pytest

import tfredit
from tests.forms import NOT_EXAMPLES
from tests.support import entry, example, integers, payloads, pets, read, snapshot, steps, texts, write
from tfredit.kernel.wire import delimited
from tfredit.records.ordering import sorted_by_name

SHARES = {"train": 0.5, "val": 0.3, "test": 0.2}
# Where the keys 0 to 11 go. If this changes, people's test data moves into their training data.
BY_SEED = [[[0, 1, 3, 7, 8, 9, 11], [6], [2, 4, 5, 10]], [[4, 5, 6, 7, 9], [0, 1, 2, 3, 8, 11], [10]]]
# Where `sequence(0)` to `sequence(11)` go without a key.
PINNED = [[0, 2, 3, 6, 9, 10, 11], [1, 4, 5], [7, 8]]


def test_every_record_goes_to_one_split(cli, small_chunks):
    write("a.tfrecord", pets(1000))
    result = json.loads(cli("split train=0.8 val=20% a.tfrecord -o out --shards 3 --json").out)
    assert 760 < result["splits"]["train"] == tfredit.count("out/train@3.tfrecord") < 840
    assert sorted(payloads("out")) == sorted(payloads("a.tfrecord"))
    counts = tfredit.count_per_file("out/val*").values()
    assert max(counts) - min(counts) <= 1


def test_the_hash_is_pinned(here):
    write("texts", [b"%d" % number for number in range(12)])
    write("ids", [{"id": number, "other": "x"} for number in range(12)])
    tfredit.split("texts", SHARES, "by_record")
    tfredit.split("ids", SHARES, "by_key", key="id")
    tfredit.split("ids", SHARES, "seeded", key="id", seed=1)
    assert [list(map(int, payloads(f"by_record/{name}.tfrecord"))) for name in SHARES] == BY_SEED[0]
    assert [[each["id"][0] for each in read(f"by_key/{name}.tfrecord")] for name in SHARES] == BY_SEED[0]
    assert [[each["id"][0] for each in read(f"seeded/{name}.tfrecord")] for name in SHARES] == BY_SEED[1]


def sequence(number, order=(0, 1, 2, 3)):
    """In the order given, the names are sorted by their bytes: not by length, case or accents."""
    entries = [entry(name, integers(number)) for name in ("Zebra", "id", "id2", "é")]
    lists = [entry(name, steps(texts(b"x"))) for name in ("aa", "b", "c", "d")]
    return example(*(entries[at] for at in order), lists=[lists[at] for at in order])


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0), (1, 3, 0, 2)])
def test_the_hash_of_whole_records_is_pinned_whatever_the_order_of_features(here, order):
    tfredit.split(write("a", [sequence(number, order) for number in range(12)]), SHARES, "out")
    assert [[each["id"][0] for each in read(f"out/{name}.tfrecord")] for name in SHARES] == PINNED
    assert sorted(payloads("out")) == sorted(payloads("a"))


def test_sorting_moves_entries_and_nothing_else():
    assert {sorted_by_name(sequence(1, order)) for order in permutations(range(4))} == {sequence(1)}
    a, b, later_a = entry("a", integers(2)), entry("b", integers(1)), entry("a", integers(1))
    assert sorted_by_name(example(b, a, later_a)) == example(a, later_a, b)
    assert sorted_by_name(example(b, a) + example(later_a)) == example(a, b) + example(later_a)
    value_first = delimited(1, delimited(2, integers(1)) + delimited(1, b"c"))
    assert sorted_by_name(example(value_first, b)) == example(b, value_first)
    long_head = bytes([0x0A, len(a + b) | 0x80, 0])
    assert sorted_by_name(long_head + b + a) == long_head + a + b
    for other in (b"", b"text", example(b, a) + b"\x18\x01", example(b, a, b"\x48\x01"), *NOT_EXAMPLES.values()):
        assert sorted_by_name(other) == other


@pytest.mark.parametrize("options", ["--force", "--force --key filename", "--force --seed 1"])
def test_an_older_split_is_not_left_to_leak(cli, options, small_chunks):
    write("a", pets(60))
    cli("split train=.6 val=.2 test=.2 a -o out")
    write("a", [dict(reversed(record.items())) for record in pets(60)])
    before = snapshot()
    line = f"split train=.8 val=.2 a -o out {options}"
    assert "or remove out/test.tfrecord." in cli(line, code=2).err
    assert snapshot() == before
    os.remove("out/test.tfrecord")
    assert "warning" not in cli(line).err
    assert tfredit.count("out") == 60


@pytest.mark.parametrize("options", ["", "--shards 2", "--compression gzip"])
def test_older_splits_of_other_names_are_all_named(cli, options):
    write("a", pets(60))
    cli(f"split x=.5 y=.5 a -o out {options}")
    said = cli("split train=.5 val=.5 a -o out", code=2).err
    assert all(f" out/{name}" in said for name in os.listdir("out"))


def test_an_older_split_leaks_by_its_keys_though_the_records_were_edited(cli):
    write("a", [{"id": number, "label": 0} for number in range(60)])
    cli("split train=.6 val=.2 test=.2 a --key id -o out")
    cli("set label=1 a -i")
    again = "split train=.8 val=.2 a --key id -o out --force"
    assert "out/test.tfrecord: this shares records or keys" in cli(again, code=2).err
    os.remove("out/test.tfrecord")
    write("out/other.tfrecord", [{"id": 60}, {"label": 1}, b"text"])
    cli(again)
    write("out/late.tfrecord", [{"label": 1}, {"id": 5}])
    assert "out/late.tfrecord" in cli(again, code=2).err


def test_a_damaged_older_split_is_compared_as_far_as_it_can_be_read(cli):
    whole = write("a", pets(60)).read_bytes()
    os.mkdir("out")
    Path("out/old.tfrecord").write_bytes(whole[:-3])
    assert "shares records" in cli("split train=.5 val=.5 a -o out", code=2).err


def test_the_input_replaced_splits_and_unrelated_shards_are_no_leak(cli):
    write("out/all.tfrecord", pets(60))
    write("out/other.tfrecord", [*pets(120)[60:], b"text"])
    Path("out/cut.tfrecord").write_bytes(Path("out/other.tfrecord").read_bytes()[:-3])
    before = snapshot("out")
    for options in ("--shards 2", "--shards 3 --force --key filename"):
        assert "before" not in cli(f"split train=.5 val=.5 out/all.tfrecord -o out {options}").err
    assert before.items() <= snapshot("out").items()


def test_equal_keys_stay_together_whatever_their_type(here, small_chunks):
    write("a", [{"user": number % 40, "n": number} for number in range(200)])
    write("b", [{"user": str(number)} for number in range(40)])
    write("c", [{"user": float(number)} for number in range(40)])
    tfredit.split(["a", "b", "c"], SHARES, "out", key=["user"])
    users = [{int(each["user"][0]) for each in read(f"out/{name}.tfrecord")} for name in SHARES]
    assert all(users)
    assert sum(map(len, users)) == 40


def test_an_empty_split_is_said(cli):
    write("a.tfrecord", [{"k": 1}] * 5)
    assert "no record went to" in cli("split a=0.5 b=0.5 a.tfrecord -o out --key k").err
    assert sorted(os.listdir("out")) == ["a.tfrecord", "b.tfrecord"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("a=0.8 b=0.1 data/train.tfrecord -o out", "add up to 0.9"),
        ("a=80 b=20 data/train.tfrecord -o out", "between 0 and 1"),
        ("a=nan b=0.5 data/train.tfrecord -o out", "between 0 and 1"),
        ("a=0,5 b=0.5 data/train.tfrecord -o out", "not a share"),
        ("a=0.5 a=0.5 data/train.tfrecord -o out", "twice"),
        ("a=1 data/train.tfrecord -o out", "two or more"),
        ("x/../../a=0.5 b=0.5 data/train.tfrecord -o out", "cannot name a split"),
        ("a=0.5 b=0.5 data -o out", "2 shard sets"),
        ("a=0.5 b=0.5 data/train.tfrecord -o data/test.tfrecord", "need a folder"),
        ("a=0.5 train=0.5 data/train.tfrecord -o data --force", "would replace an input"),
        ("a=0.5 b=0.5 data/train.tfrecord -o out --key lable", "Did you mean 'label'"),
        ("a=0.5 b=0.5 data/test.tfrecord -o out --key label", "not an Example"),
    ],
)
def test_refusals_change_nothing(cli, line, said):
    write("data/train.tfrecord", pets())
    write("data/test.tfrecord", [b"text"])
    before = snapshot()
    assert said in cli(f"split {line}", code=2).err
    assert snapshot() == before
