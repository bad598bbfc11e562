import json
import os

import pytest

import tfredit
from tests.support import payloads, pets, read, snapshot, write

SHARES = {"train": 0.5, "val": 0.3, "test": 0.2}
# Where the keys 0 to 11 go. If this changes, people's test data moves into their training data.
BY_SEED = [[[0, 1, 3, 7, 8, 9, 11], [6], [2, 4, 5, 10]], [[4, 5, 6, 7, 9], [0, 1, 2, 3, 8, 11], [10]]]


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
