import gzip
import os
import random
import subprocess
from pathlib import Path

import pytest

import tfredit
from tests.support import payloads, snapshot, spawn, write
from tfredit.convert.shards.sharding import Sharding

RECORDS = [b"record %03d" % number for number in range(103)]  # no Examples, and 26 bytes with their frames


@pytest.fixture(autouse=True)
def source(here, small_chunks):
    return write("a.tfrecord", RECORDS)


@pytest.mark.parametrize("count", [1, 2, 7, 103])
def test_shards_are_even_and_keep_the_order(count):
    result = tfredit.reshard("a.tfrecord", "out/train.tfrecord", shards=count)
    assert sorted(os.listdir("out")) == [f"train-{number:05}-of-{count:05}.tfrecord" for number in range(count)]
    assert result.files == tfredit.count_per_file("out")
    assert max(result.files.values()) - min(result.files.values()) <= 1
    assert payloads("out") == RECORDS


def test_merges_and_tensorflow_reads_it(cli, tf):
    write("b.tfrecord.gz", [b"last"])
    assert "Wrote 104 records to all.gz." in cli("reshard a.tfrecord b.tfrecord.gz -o all.gz").err
    assert list(tf.data.TFRecordDataset("all.gz", "GZIP").as_numpy_iterator()) == [*RECORDS, b"last"]


def test_shards_of_a_size():
    result = tfredit.reshard("a.tfrecord", "out/t.tfrecord", size="0.52KB")
    assert list(result.files.values()) == [20] * 5 + [3]
    assert [os.path.getsize(f"out/t-{number:05}-of-00006.tfrecord") for number in range(6)] == [520] * 5 + [78]
    assert payloads("out") == RECORDS
    assert len(os.listdir("out")) == 6


def test_a_record_above_the_size_gets_a_shard_of_its_own():
    write("b.tfrecord", [b"x" * 500, b"a", b"b", b"x" * 500])
    assert list(tfredit.reshard("b.tfrecord", "out/", size=100).files.values()) == [1, 2, 1]


@pytest.mark.parametrize(("text", "size"), [("150MB", 150_000_000), ("1.5 kib", 1536), ("2g", 2 * 10**9), ("7B", 7)])
def test_sizes(text, size):
    assert Sharding.parse(None, text).size == size


@pytest.mark.parametrize(
    ("output", "first"),
    [
        ("t.tfrecord.gz --shards 2", "t-00000-of-00002.tfrecord.gz"),
        ("v1.2 --shards 2", "v1.2-00000-of-00002"),
        ("t@3.record", "t-00000-of-00003.record"),
        (" --shards 2", "a-00000-of-00002.tfrecord"),
    ],
)
def test_names(cli, output, first):
    cli(f"reshard a.tfrecord -o out/{output}")
    assert min(os.listdir("out")) == first


def test_compression_follows_the_input(source):
    Path("packed").write_bytes(gzip.compress(source.read_bytes()))
    assert list(tfredit.reshard("packed", "out/").files) == ["out/packed.tfrecord.gz"]
    assert gzip.decompress(Path("out/packed.tfrecord.gz").read_bytes()) == source.read_bytes()


def test_more_shards_than_records_is_said():
    write("b.tfrecord", [b"one"])
    result = tfredit.reshard("b.tfrecord", "out/", shards=3)
    assert list(result.files.values()) == [1, 0, 0]
    assert "2 of the shards" in result.warnings[0]


@pytest.mark.parametrize(("option", "count"), [("--shards 2", 2), ("--size 1KB", 3), ("--size 0.7KB", 4)])
def test_old_shards_are_refused_or_replaced(cli, option, count):
    write("b.tfrecord", [b"old"] * 4)
    cli("reshard b.tfrecord -o out/t.tfrecord --shards 4")
    before = snapshot()
    assert "--force" in cli(f"reshard a.tfrecord -o out/t.tfrecord {option}", code=2).err
    assert snapshot() == before
    said = cli(f"reshard a.tfrecord -o out/t.tfrecord {option} --force").err
    assert ("removed 4 old shards" in said) == (count != 4)
    assert len(os.listdir("out")) == count
    assert payloads("out") == RECORDS


def test_sidecars_of_replaced_files_do_not_stay_stale(cli):
    write("out/t.tfrecord", [b"old"])
    Path("out/t.tfrecord.idx").write_text("0 19\n")
    Path("out/.t.tfrecord.crc").write_text("crc")
    assert "Removed the old index" in cli("reshard a.tfrecord -o out/t.tfrecord --force").err
    assert os.listdir("out") == ["t.tfrecord"]


def test_a_file_beside_old_shards_is_refused(cli):
    cli("reshard a.tfrecord -o out/t.tfrecord --shards 2")
    assert "00002.tfrecord: this belongs to an older set" in cli("reshard a.tfrecord -o out/t.tfrecord", code=2).err


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("a.tfrecord", "there is no output"),
        ("a.tfrecord -o a.tfrecord --force", "would replace an input"),
        ("data/train@2 -o data/train --shards 3 --force", "would replace an input"),
        ("data -o b", "test (1 file), train (2 files)"),
        ("a.tfrecord -o b --shards 2 --size 1MB", "cannot go together"),
        ("a.tfrecord -o b@3 --shards 2", "other shards"),
        ("a.tfrecord -o b --shards 0", "0 shards"),
        ("a.tfrecord -o b --size 150", "a unit"),
        ("a.tfrecord -o - --shards 2", "stream"),
        ("a.tfrecord -o b --seed 1", "--shuffle"),
        ("a.tfrecord -o b --shuffle --seed -1", "not a seed"),
        ("a.tfrecord cut.tfrecord -o new/b --size 1KB", "cut.tfrecord, record 102"),
        ("a.tfrecord cut.tfrecord -o new/b --shuffle", "cut.tfrecord, record 102"),
    ],
)
def test_refusals_change_nothing(cli, source, line, said):
    tfredit.reshard(source, "data/train", shards=2)
    write("data/test.tfrecord", [b"x"])
    Path("cut.tfrecord").write_bytes(source.read_bytes()[:-2])
    before = snapshot()
    assert said in cli(f"reshard {line}", code=2).err
    assert snapshot() == before


def test_sets_that_are_named_are_merged():
    write("data/train.tfrecord", [b"a"])
    write("data/test.tfrecord", [b"b"])
    assert tfredit.reshard(["data/train.tfrecord", "data/test.tfrecord"], "all").records == 2


def test_a_pipe_gives_even_shards(source):
    process = spawn("reshard -o out/ --shards 2", stdin=subprocess.PIPE)
    assert b"103 records" in process.communicate(source.read_bytes())[1]
    assert list(tfredit.count_per_file("out").values()) == [52, 51]
    assert payloads("out") == RECORDS


def test_shuffle_depends_on_the_seed_alone(monkeypatch):
    draw = random.Random(7).random
    expected = sorted(RECORDS, key=lambda _: draw())
    assert expected[:3] == [b"record 078", b"record 008", b"record 056"]
    tfredit.reshard("a.tfrecord", "one", shuffle=True, seed=7, jobs=1)
    tfredit.reshard("a.tfrecord", "cut/", shards=5)
    monkeypatch.setattr("tfredit.records.frames.reader.CHUNK_SIZE", 1 << 20)
    monkeypatch.setattr("tfredit.convert.shards.shuffle._LARGEST_SORTED", 0)
    tfredit.reshard("cut", "several/", shuffle=True, seed=7, shards=3, jobs=2)
    tfredit.reshard("a.tfrecord", "other", shuffle=True)
    assert payloads("one") == payloads("several") == expected != payloads("other")


def test_a_count_in_the_name_must_be_true(cli):
    write("a-2.tfrec", RECORDS[:2])
    write("b-3.tfrec", RECORDS[:3])
    assert "End its name with -5.tfrec" in cli("reshard a-2.tfrec b-3.tfrec -o both-2.tfrec", code=2).err
    cli("reshard a-2.tfrec b-3.tfrec -o both-5.tfrec")
