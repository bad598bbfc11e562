import gzip
import io
import random
import struct
import tarfile

import pytest

import tfredit
from tests.servers.fixtures import on
from tests.storage.helpers import FRAME, make
from tests.support import pets, read, snapshot, write
from tfredit import kernel
from tfredit.errors import Error
from tfredit.kernel.wire import delimited
from tfredit.storage.discovery.datasets import find_dataset

NOISE = random.Random(0).randbytes(5 * 1024 * 1024)


def names(inputs):
    return [shard.name for shard in find_dataset(inputs).shards]


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :]


@pytest.mark.parametrize("name", ["test.pb", "test.json", "test.npy", "test", "test.csv.gz", "model.ckpt"])
def test_frames_make_a_shard_whatever_the_ending(cli, here, name):
    content = write("d/train.tfrecord", pets()).read_bytes()
    make(here / "d", {name: gzip.compress(content) if name.endswith(".gz") else content})
    cli("set label=7 d -o out")
    assert [record["label"] for record in read("out")] == [[7]] * 12


@pytest.mark.parametrize("records", [1, 2])
@pytest.mark.parametrize("size", [5, 100_000, len(NOISE)])
def test_any_damaged_byte_of_the_first_header_leaves_it_a_shard(here, size, records):
    frames = bytes(kernel.frame([delimited(1, NOISE[:size])] * records))
    for at in range(12):
        make(here, {"train.tfrecord": FRAME, "val.dat": flipped(frames, at)})
        assert names(".") == ["train.tfrecord", "val.dat"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("val.dat", NOISE[:5000] + FRAME),
        ("val.dat", bytes(5000) + FRAME),
        ("val.dat", gzip.compress(flipped(FRAME, 9) + FRAME)),
        ("val.gz", flipped(gzip.compress(FRAME), 0)),
        ("val.tfrecord.snappy", b"anything"),
    ],
)
def test_a_damaged_shard_stops_an_edit(cli, here, name, content):
    write("d/train.gz", pets())
    make(here / "d", {name: content})
    before = snapshot()
    assert f"d/{name}" in cli("set label=7 d -o out", code=2).err
    assert snapshot() == before


def test_other_files_are_left_out(here):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        member = tarfile.TarInfo("a.tfrecord")
        member.size = len(FRAME)
        tar.addfile(member, io.BytesIO(FRAME))
    others = {
        "weights.bin": NOISE,
        "tokens.bin": struct.pack("<5000q", *range(5000)),
        "bundle": archive.getvalue(),
        "bundle.gz": gzip.compress(archive.getvalue()),
        "make_tfrecords.py": b"import os",
        "train.tfrecord.json": b"{}",
        "variables.data-00000-of-00002": NOISE[:100],
        "pets-train.array_record-00000-of-00002": NOISE[:100],
        "part-00000.csv": b"a,b",
        **dict.fromkeys(["train.bin~", "train.bin.orig", "train.bin.spec", "events.out.tfevents.1.host"], FRAME),
    }
    assert names(make(here, {"train.bin": FRAME, **others})) == ["train.bin"]


def test_logs_with_no_other_shard_are_the_dataset(here):
    assert names(make(here, ["run/events.out.tfevents.1.host"])) == ["run/events.out.tfevents.1.host"]


NESTED = [f"t_{outer}-of-2_{inner}-of-{outer + 2}.records" for outer in range(2) for inner in range(outer + 2)]


@pytest.mark.parametrize("files", [NESTED, [f"t-{number}-of-2.fold-3-of-5" for number in range(2)]])
def test_two_numbers_in_a_name(here, files):
    assert names(make(here, files)) == names("t*") == files
    (here / files[1]).unlink()
    with pytest.raises(Error, match="this shard is missing"):
        find_dataset(".")


def test_a_gap_in_the_outer_number_is_named(here):
    make(here, [f"t_{outer}-of-3_{inner}-of-2.records" for outer in (0, 2) for inner in (0, 1)])
    with pytest.raises(Error, match=r"t_1-of-3_\*\.records: this shard is missing"):
        find_dataset(".")


@on("moto", "gcs")
def test_a_key_with_two_slashes_is_not_passed_over(cli, bucket):
    content = write("a.tfrecord", pets()).read_bytes()
    before = {"d/a.tfrecord": content, "d//b.tfrecord": content}
    bucket.fill(before)
    assert names(f"{bucket.url}/d") == names(f"{bucket.url}/d/**") == ["a.tfrecord", "b.tfrecord"]
    assert names(f"{bucket.url}/d//*") == ["b.tfrecord"]
    assert "d//b.tfrecord: tfredit does not write" in cli(f"set label=7 {bucket.url}/d -i", code=2).err
    assert bucket.contents() == before
    cli(f"set label=7 {bucket.url}/d -o out")
    assert tfredit.count("out") == 12
