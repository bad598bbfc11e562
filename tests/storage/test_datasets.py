import gzip
import os
import pickle
import zlib

import pytest

from tests.storage.helpers import FRAME, make
from tfredit.errors import Error
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import find_dataset, looks_like_input, shard_sets
from tfredit.storage.files import list_folder, read_bytes
from tfredit.storage.outputs import output_paths

SET = [f"train-0000{number}-of-00003.gz" for number in range(3)]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def names(inputs):
    return [shard.name for shard in find_dataset(inputs).shards]


@pytest.mark.parametrize("name", ["notes.json", ".hidden", "a[1]", "x@2", "what?*"])
def test_a_file_named_outright_is_always_taken(here, name):
    make(here, {name: b"anything", "a1": FRAME})
    dataset = find_dataset(name)
    assert [shard[:3] for shard in dataset.shards] == [(name, name, 8)]
    assert not dataset.is_set
    assert pickle.loads(pickle.dumps(dataset)) == dataset


def test_a_folder_gives_its_shards_and_keeps_the_rest_as_companions(here):
    shards = {
        "cut.tfrecord": FRAME[:5],
        "data_1": FRAME,
        "data_2": b"damaged, but named like its neighbour",
        "day=3/part-0": b"",
        "lfs.record": b"version https://git-lfs.github.com/spec/v1\n",
        "packed.gz": gzip.compress(FRAME),
        "squeezed": zlib.compress(FRAME),
    }
    others = dict.fromkeys(["LICENSE", "_SUCCESS", "dataset_info.json", "label.labels.txt", "other.gz"], b"text")
    others |= dict.fromkeys([".cut.tfrecord.crc", "a.tfrecord.bak", "a.tfrecord.spec", "a.tfrecord.idx"], FRAME)
    others["events.out.tfevents.1.host"] = FRAME
    make(here / "d", {**shards, **others, ".git/a.tfrecord": FRAME, "_temporary/0/part-1": FRAME})
    with Transaction() as transaction:
        transaction.write(transaction.create("d/new.tfrecord"), FRAME)
        dataset = find_dataset("d")
    assert [(shard.path, shard.name) for shard in dataset.shards] == [(f"d/{name}", name) for name in shards]
    assert sorted(file.name for file in dataset.companions) == sorted(others)
    assert dataset.is_set


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("d/*.tfrecord", ["a.tfrecord"]),
        ("d/a*", ["a.tfrecord"]),
        ("./d//*/b.*", ["x/b.tfrecord", "y/b.tfrecord"]),
        ("d/**/c.tfrecord", ["y/z/c.tfrecord"]),
        ("d/[x]", ["x/b.tfrecord"]),
        ("d/*/", ["x/b.tfrecord", "y/b.tfrecord", "y/z/c.tfrecord"]),
        ("*/a.tfrecord", ["d/a.tfrecord"]),
    ],
)
def test_globs(here, pattern, expected):
    make(here / "d", ["a.tfrecord", "a.tfrecord.idx", "x/b.tfrecord", "y/b.tfrecord", "y/z/c.tfrecord"])
    assert names(pattern) == names(f"{here}/{pattern}") == expected
    assert find_dataset(pattern).is_set


def test_a_numbered_set(here):
    make(here, [*SET, "test-00000-of-00001.gz"])
    assert names("train@3.gz") == names(here / "train@3.gz") == SET


@pytest.mark.parametrize("word", [".", "train@3.gz", "train-*", "*-0000[01]-*"])
def test_a_gap_is_named(here, word):
    make(here, [SET[0], SET[2]])
    with pytest.raises(Error, match=f"^{SET[1]}: this shard is missing"):
        find_dataset(word)


def test_part_of_a_set_can_be_asked_for(here):
    make(here, [SET[0], SET[2]])
    assert names("train-0000[02]-*") == names([SET[0], SET[2]]) == [SET[0], SET[2]]


def test_a_set_may_count_from_one(here):
    make(here, ["a-1-of-2.tfrecord", "a-2-of-2.tfrecord"])
    assert len(names(".")) == 2


def test_the_same_file_counts_once_and_link_loops_end(here):
    make(here, ["d/a.tfrecord", "b.tfrecord"])
    os.symlink("d/a.tfrecord", "link")
    os.symlink(".", "d/loop")
    assert names(["b.tfrecord", "d", "./d/a.tfrecord", "link", here / "b.tfrecord"]) == ["b.tfrecord", "a.tfrecord"]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ("data/trian.tfrecord", "Did you mean 'train.tfrecord'"),
        ("dta/train.tfrecord", "Did you mean 'data'"),
        ("data/*.gz", "no file matches"),
        ("text/*", "no TFRecord file matches"),
        ("text", "holds no TFRecord files"),
        ("data/x@2", "x-00000-of-00002: no such file"),
        ("data/x@0", "0 shards"),
        ("links", "broken link"),
        ("links/a.tfrecord", "gone, does not exist"),
        ("https://127.0.0.1/a?signature=secret", "^https:// URLs are not supported"),
        ("s3://key:secret@bucket/a", "^a URL cannot carry credentials"),
        ("", "empty"),
        ([], "no input"),
    ],
)
def test_inputs_that_give_nothing(here, inputs, message):
    make(here, ["data/train.tfrecord", "text/a.bak", "links/b.tfrecord"])
    os.symlink("gone", "links/a.tfrecord")
    with pytest.raises(Error, match=message):
        find_dataset(inputs)


def test_a_pipe_is_an_input():
    reading, writing = os.pipe()
    os.write(writing, FRAME)
    os.close(writing)
    (shard,) = find_dataset(f"/dev/fd/{reading}").shards
    assert (shard.size, read_bytes(shard)) == (None, FRAME)
    os.close(reading)


@pytest.mark.parametrize(
    ("files", "sets"),
    [
        ([*SET, "test-00000-of-00001.gz"], ["test", "train"]),
        (["mnist-train.tfrecord-00000-of-00001", "mnist-test.tfrecord-00000-of-00001"], ["test", "train"]),
        (["train_0.tfrecord", "train_1.tfrecord", "val.record"], ["train", "val"]),
        (["day=1/part-r-00000", "day=2/part-r-00001.gz"], ["part"]),
        (["split=a/part-0", "split=b/part-0"], ["split=a/part", "split=b/part"]),
        (["test/0.tfrecord", "train/0.tfrecord", "train/1.tfrecord"], ["test", "train"]),
    ],
)
def test_shard_sets(here, files, sets):
    assert list(shard_sets(find_dataset(make(here, files)))) == sets


def test_looks_like_input(here):
    make(here, ["day=3/part-0"])
    assert all(map(looks_like_input, ["day=3/part-0", "./a=b", "/a=b", "s3://bucket/day=3"]))
    assert not any(map(looks_like_input, ["label=3", "url=s3://bucket/a", "x=" + "y" * 5000]))


def test_list_folder_gives_the_files_directly_in_it(here):
    make(here, ["d/b", "d/.a.crc", "d/sub/c"])
    assert [file.path for file in list_folder("d")] == ["d/.a.crc", "d/b"]
    assert list_folder("missing") == []


@pytest.mark.parametrize(
    ("inputs", "output", "expected"),
    [
        ("d/a.tfrecord", "b", ["b"]),
        ("d/a.tfrecord", "new/", ["new/a.tfrecord"]),
        ("d/a.tfrecord", "d/x", ["d/x/a.tfrecord"]),
        ("d", "out", ["out/a.tfrecord", "out/x/a.tfrecord"]),
        ("d", "-", ["-", "-"]),
        ("d", os.devnull, [os.devnull] * 2),
    ],
)
def test_output_paths(here, inputs, output, expected):
    make(here, ["d/a.tfrecord", "d/x/a.tfrecord"])
    assert output_paths(find_dataset(inputs), output) == expected


@pytest.mark.parametrize(
    ("inputs", "output", "message"),
    [(["a/x", "b/x"], "out", "would both be written"), ("a", "b/x", "must be a folder"), ("-", "a", "has no name")],
)
def test_outputs_that_cannot_be(here, inputs, output, message):
    make(here, ["a/x", "b/x"])
    with pytest.raises(Error, match=message):
        output_paths(find_dataset(inputs), output)


@pytest.mark.parametrize("ending", ["", ".bin"])
@pytest.mark.parametrize(
    "content",
    [
        bytes(4096) + FRAME,
        b"version https://git-lfs.github.com/spec/v1\n",
        b"<!DOCTYPE html><html>403</html>",
        b"\x04" + FRAME[1:],
        gzip.compress(FRAME)[:10] + b"\xff" * 20,
    ],
    ids=["zeros", "lfs", "page", "flipped", "gzip"],
)
def test_a_damaged_shard_with_no_telling_name_is_taken(here, ending, content):
    others = {"README": b"<h1>Pets</h1>", "_metadata": bytes(20), "Makefile": b"all:", "weights.pt": bytes(20)}
    make(here / "u", {f"train{ending}": FRAME, f"val{ending}": content, **others})
    assert names("u") == names("u/*") == [f"train{ending}", f"val{ending}"]


def test_beside_named_shards_only_a_known_impostor_is_taken(here):
    make(here, {"train.tfrecord": FRAME, "val": bytes(20), "batch": b"\x80\x02}q\x01"})
    assert names(".") == ["train.tfrecord", "val"]


@pytest.mark.parametrize("word", ["d/train@3", "d/train@3.tfrecord"])
def test_a_numbered_set_with_another_ending_is_suggested(here, word):
    make(here / "d", SET)
    with pytest.raises(Error, match=r"Did you mean 'd/train@3\.gz'"):
        find_dataset(word)
