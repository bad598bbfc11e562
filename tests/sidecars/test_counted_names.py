import os
from pathlib import Path

import pytest

import tfredit
from tests.servers.fixtures import on
from tests.support import pets, read, snapshot, write

DELETE = "delete --where 'index() = 1'"


@pytest.fixture(autouse=True)
def shards(here):
    for name in ("train00-5.tfrec", "train01-5.tfrec"):
        write(f"d/{name}", pets(5))


def counts(folder):
    return {path.name: tfredit.count(path) for path in Path(folder).glob("*.tfrec")}


@pytest.mark.parametrize(("to", "folder"), [("-i", "d"), ("-o out", "out")])
def test_names_and_indexes_follow_and_a_patch_brings_them_back(cli, to, folder):
    Path("d/train00-5.tfindex").touch()
    cli("index d")
    cli("index d/train00-5.tfrec -o d/indexes/train00-5.tfrec.idx")
    os.chmod("d/train00-5.tfrec", 0o600)
    before = snapshot("d")
    assert "becomes train00-4.tfrec" in cli(f"{DELETE} d {to} --save-patch p").err
    assert counts(folder) == {"train00-4.tfrec": 4, "train01-5.tfrec": 5}
    assert sorted(name for name in snapshot(folder) if "00-" in name) == [
        "indexes/train00-4.tfrec.idx", "train00-4.tfindex", "train00-4.tfrec",
    ]  # fmt: skip
    assert os.stat(f"{folder}/train00-4.tfrec").st_mode & 0o777 == 0o600
    assert tfredit.verify(folder).ok
    cli(f"patch p {folder} -i --reverse")
    assert snapshot(folder) == before


def test_rejects_are_named_by_their_own_counts(cli):
    cli(f"{DELETE} d -i --rejects gone")
    assert counts("gone") == {"train00-1.tfrec": 1, "train01-0.tfrec": 0}


def test_zeros_in_front_stay(cli):
    write("e/a_010.tfrec", pets(10))
    cli(f"{DELETE} e/a_010.tfrec -i")
    assert os.listdir("e") == ["a_009.tfrec"]


@pytest.mark.parametrize("flag", ["--dry-run", "--no-sidecars"])
def test_names_can_stay(cli, flag):
    cli(f"{DELETE} d -i {flag}")
    assert sorted(os.listdir("d")) == ["train00-5.tfrec", "train01-5.tfrec"]


@pytest.mark.parametrize(
    ("names", "edited"),
    [
        (["a-5.tfrec", "b-6.tfrec"], "e"),
        (["a-5.tfrec", "b.tfrec"], "e"),
        (["a-5.tfrecord"], "e"),
        ([f"a-{number}-of-5.tfrec" for number in range(5)], "e"),
        (["a-5.tfrec", "a-6.tfrec"], "e/a-5.tfrec"),
    ],
)
def test_other_numbers_are_no_counts(cli, names, edited):
    for name in names:
        write(f"e/{name}", pets(5))
    cli(f"{DELETE} {edited} -i")
    assert (sorted(os.listdir("e")), len(read("e"))) == (names, 5 * len(names) - 1)


@pytest.mark.parametrize("inputs", ["e", "e/a-3.tfrec"])
def test_no_shard_takes_the_name_of_another(cli, inputs):
    write("e/a-2.tfrec", pets(2))
    write("e/a-3.tfrec", pets(3))
    before = snapshot()
    assert "another shard's name" in cli(f"delete --where label=2 {inputs} -i --force", code=2).err
    assert snapshot() == before


def test_a_name_that_is_given_must_not_keep_the_old_count(cli):
    assert "Name it clean-4.tfrec" in cli(f"{DELETE} d/train00-5.tfrec -o clean-5.tfrec", code=2).err
    for name in ("clean-4.tfrec", "clean-1.tfrec"):
        cli(f"{DELETE} d/train00-5.tfrec -o {name}")


def test_a_second_run_leaves_no_shard_twice(cli):
    cli("index d")
    cli("set label=1 d -o out")
    for _ in range(2):
        cli(f"{DELETE} d -o out --force")
        assert counts("out") == {"train00-4.tfrec": 4, "train01-5.tfrec": 5}
        assert sorted(os.listdir("out/indexes")) == ["train00-4.tfrec.idx", "train01-5.tfrec.idx"]
    before = snapshot()
    assert "out/train00-4.tfrec: this is an older output" in cli("set label=1 d -o out --force", code=2).err
    assert snapshot() == before


def test_a_link_is_not_renamed(cli):
    os.symlink("d/train00-5.tfrec", "link-5.tfrec")
    assert "is a link" in cli(f"{DELETE} link-5.tfrec -i", code=2).err
    cli(f"{DELETE} link-5.tfrec -o out/")
    assert counts("out") == {"link-4.tfrec": 4}


@on("moto", "gcs")
def test_names_follow_in_a_bucket(cli, bucket):
    cli("index d")
    for name, data in snapshot("d").items():
        if data:
            bucket.put(f"d/{name}", data, metadata={"owner": "me"})
    cli(f"delete --where 'index() in (1, 6, 7)' {bucket.url}/d -o {bucket.url}/out")
    cli(f"{DELETE} {bucket.url}/d -i")
    for folder, names in (("d", ["train00-4", "train01-5"]), ("out", ["train00-4", "train01-3"])):
        expected = [f"{folder}/{form.format(name)}" for form in ("indexes/{}.tfrec.idx", "{}.tfrec") for name in names]
        assert sorted(bucket.names(f"{folder}/")) == expected
        assert tfredit.verify(f"{bucket.url}/{folder}").ok
    assert bucket.describe("d/train00-4.tfrec") == bucket.describe("d/train01-5.tfrec")


@on("moto")
def test_names_in_a_bucket_follow_any_operation_that_removes_records(bucket):
    for name, data in snapshot("d").items():
        bucket.put(f"d/{name}", data)
    first = tfredit.ops.MapBytes(lambda payload: tfredit.DELETE, where="index() = 1")
    tfredit.edit(f"{bucket.url}/d", first, output=f"{bucket.url}/mapped")
    assert sorted(bucket.names("mapped/")) == ["mapped/train00-4.tfrec", "mapped/train01-5.tfrec"]
    tfredit.sample(f"{bucket.url}/d", 9, f"{bucket.url}/few")
    assert sorted(name[-7] for name in bucket.names("few/")) == ["4", "5"]


def test_a_repaired_shard_is_named_by_what_was_saved(cli):
    cli("index d")
    os.truncate("d/train01-5.tfrec", os.path.getsize("d/train01-5.tfrec") - 3)
    assert [file.output for file in tfredit.repair("d", "out").files] == ["out/train00-5.tfrec", "out/train01-4.tfrec"]
    assert counts("out") == {"train00-5.tfrec": 5, "train01-4.tfrec": 4}
    assert sorted(os.listdir("out/indexes")) == ["train00-5.tfrec.idx", "train01-4.tfrec.idx"]
