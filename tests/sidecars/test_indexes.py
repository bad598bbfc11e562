"""The tfrecord package writes the indexes that tfredit must match, and reads through those that tfredit writes."""

import gzip
import json
import os
import runpy
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import tfredit
from tests.support import pets, snapshot, write
from tfredit import kernel
from tfredit.kernel import twin
from tfredit.sidecars.replaced import retire_sidecars
from tfredit.storage.commit.transaction import Transaction

# The package defines TensorFlow's messages a second time, so it cannot be imported where TensorFlow is.
create_index = runpy.run_path(Path(find_spec("tfrecord").origin).parent / "tools/tfrecord2idx.py")["create_index"]
READ_SECOND_HALF = """
from tfrecord.reader import tfrecord_loader
for record in tfrecord_loader("a.tfrecord", "a.tfindex", {"filename": "byte"}, shard=(1, 2)):
    print(bytes(record["filename"]).decode())
"""

NAMES = ["a.tfrecord.idx", "a.tfrecord.index", "a.tfrecord.tfindex", "a.idx", "a.index", "a.tfindex", "a_index.idx"]


def indexed(path, index=None, count=12):
    create_index(write(path, pets(count)), index or f"{path}.idx")


def is_true(index, shard):
    create_index(shard, "expected")
    expected = Path("expected").read_bytes()
    os.remove("expected")
    return Path(index).read_bytes() == expected


def test_a_reader_seeks_through_a_rewritten_index(cli):
    indexed("a.tfrecord", "a.tfindex")
    cli("delete --where 'index() in (1, 8)' a.tfrecord -i")
    found = subprocess.check_output([sys.executable, "-c", READ_SECOND_HALF], text=True)
    assert found.split() == ["6.jpg", "7.jpg", "9.jpg", "10.jpg", "11.jpg"]


@pytest.mark.parametrize("name", NAMES)
def test_an_index_of_any_usual_name_is_rewritten(cli, small_chunks, name):
    indexed("a.tfrecord", name)
    cli("delete --where 'index() in (7, 8)' a.tfrecord -i")
    assert is_true(name, "a.tfrecord")


def test_an_index_that_stays_true_is_not_rewritten(cli):
    indexed("a.tfrecord")
    inode = os.stat("a.tfrecord.idx").st_ino
    cli("set label=7 a.tfrecord -i")
    assert "Nothing had to change" in cli("index a.tfrecord").err
    assert os.stat("a.tfrecord.idx").st_ino == inode


@pytest.mark.parametrize("content", [b"0\t0\n1\t40\n", b"IxF2\x00\x01"])
def test_the_index_of_another_tool_is_left_alone(cli, content):
    write("a.tfrecord", pets())
    Path("a.idx").write_bytes(content)
    cli("drop score a.tfrecord -i")
    assert Path("a.idx").read_bytes() == content


@pytest.mark.parametrize(("inputs", "jobs"), [("data", 2), ("'data/a-*'", 1), ("data/a@5.tfrecord", 1)])
def test_indexes_and_label_maps_follow_into_a_folder(cli, inputs, jobs):
    names = [f"a-{number:05}-of-00005.tfrecord" for number in range(5)]
    for name in names:
        indexed(f"data/{name}")
        Path(f"data/.{name}.crc").write_bytes(b"crc\0")
    Path("data/label_map.pbtxt").write_text("item { id: 1 name: 'cat' }")
    before = snapshot("data")
    cli(f"drop score {inputs} -o out -j {jobs}")
    assert snapshot("data") == before
    assert set(snapshot("out")) == {name for name in before if not name.endswith(".crc")}
    assert all(is_true(f"out/{name}.idx", f"out/{name}") for name in names)


def test_a_replaced_output_keeps_no_stale_sidecar(cli):
    indexed("a.tfrecord", "a.idx")
    indexed("b.tfrecord", count=3)
    Path(".b.tfrecord.crc").write_bytes(b"crc\0")
    cli("drop score a.tfrecord -o b.tfrecord --force")
    cli("drop score a.tfrecord -o a.record")
    assert is_true("b.tfrecord.idx", "b.tfrecord")
    assert is_true("a.idx", "a.tfrecord")
    assert set(snapshot()) == {"a.tfrecord", "a.idx", "a.record", "b.tfrecord", "b.tfrecord.idx"}


def test_only_the_checksums_of_changed_files_go(cli):
    for name in "ab":
        indexed(f"{name}.tfrecord", count=3 if name == "a" else 6)
        for suffix in ("", ".idx"):
            Path(f".{name}.tfrecord{suffix}.crc").write_bytes(b"crc\0")
    cli("delete --where filename=5.jpg . -i")
    assert {name for name in snapshot() if name.endswith("crc")} == {".a.tfrecord.crc", ".a.tfrecord.idx.crc"}


@pytest.mark.parametrize("mode", ["-i", "--dry-run", "-o out/"])
def test_compressing_an_indexed_shard_is_refused(cli, mode):
    indexed("a.tfrecord")
    before = snapshot()
    assert "cannot point into a gzip" in cli(f"drop score a.tfrecord --compression gzip {mode}", code=2).err
    assert snapshot() == before
    cli(f"drop score a.tfrecord --compression gzip {mode} --no-sidecars")
    assert not os.path.exists("out/a.tfrecord.idx")


def test_the_longest_file_name_has_no_sidecars(cli):
    name = write("a" * 255, pets())
    cli(f"drop score {name} -i")
    assert os.listdir() == [str(name)]


def test_retiring_the_sidecars_of_a_replaced_file(here):
    indexed("a.tfrecord")
    Path(".a.tfrecord.crc").write_bytes(b"crc\0")
    with Transaction() as transaction:
        (warning,) = retire_sidecars(["a.tfrecord", "new.tfrecord", "-"], transaction)
        transaction.commit()
    assert "a.tfrecord.idx" in warning
    assert os.listdir() == ["a.tfrecord"]


def test_index_writes_beside_each_shard(cli, small_chunks):
    write("data/a.tfrecord", pets(40))
    write("data/b.tfrecord", [b"", b"not an Example"])
    write("data/empty.tfrecord", [])
    Path("data/b.tfindex").write_text("stale")
    report = json.loads(cli("index data --json").out)
    files = ["data/indexes/a.tfrecord.idx", "data/b.tfindex", "data/indexes/empty.tfrecord.idx"]
    assert report == {"records": 42, "files": files, "files_changed": 3}
    assert all(map(is_true, files, ["data/a.tfrecord", "data/b.tfrecord", "data/empty.tfrecord"]))


def test_the_pattern_of_a_set_matches_no_index_and_they_follow_edits(cli):
    tfredit.reshard(write("a.tfrecord", pets(30)), "data/train@5")
    cli("index data")
    cli("delete --where label=1 data -i")
    cli("delete --where label=2 'data/train-*' -o out")
    for folder in map(Path, ("data", "out")):
        shards = list(folder.glob("train-*"))
        assert len(shards) == 5
        assert all(is_true(folder / "indexes" / f"{shard.name}.idx", shard) for shard in shards)
    assert tfredit.index("a.tfrecord").files == ["a.tfrecord.idx"]


def test_index_writes_elsewhere(cli):
    write("a.tfrecord", [b"hello", b""])
    assert cli("index a.tfrecord -o -").out == "0 21\n21 16\n"
    assert tfredit.index("a.tfrecord", output="indexes/").files == ["indexes/a.tfrecord.idx"]
    cli("index a.tfrecord -o named")
    assert "already exists" in cli("index a.tfrecord -o named", code=2).err
    assert "also an input" in cli("index a.tfrecord -o a.tfrecord --force", code=2).err
    assert is_true("named", "a.tfrecord")


@pytest.mark.parametrize(("spoil", "reason"), [(gzip.compress, "compressed with gzip"), (lambda b: b[:-1], "record 5")])
def test_index_writes_nothing_if_one_shard_cannot_have_one(cli, spoil, reason):
    Path("b.tfrecord").write_bytes(spoil(write("a.tfrecord", pets()).read_bytes()))
    before = snapshot()
    assert reason in cli("index .", code=2).err
    assert snapshot() == before


@pytest.mark.parametrize("start", [0, 9, 999_999_990, 2**62])
def test_both_kernels_write_the_same_lines(start):
    offsets = kernel.scan(kernel.frame([b"", b"x" * 84, b"x" * 983]))[0]
    expected = f"{start} 16\n{start + 16} 100\n{start + 116} 999\n".encode()
    assert bytes(kernel.index_lines(offsets, start)) == twin.index_lines(offsets, start) == expected
