import os
from pathlib import Path

import pytest
from PIL import Image

import tfredit
from tests.support import payloads, pets, read, snapshot, spawn, write


@pytest.fixture
def records(here):
    os.mkdir("data")
    records = pets(6) * 2
    for number in range(3):
        write(f"data/train-0000{number}-of-00003.tfrecord", records[4 * number : 4 * number + 4])
    return records


@pytest.mark.parametrize("command", ["sample 5", "dedupe", "filter --where 'index() > 4'", "set label=7"])
@pytest.mark.parametrize("name", ["one.tfrecord", "one.record.gz"])
def test_the_name_of_a_file_gives_one_file(cli, records, command, name):
    tfredit.index("data")
    cli(f"{command} data -o shards")
    cli(f"{command} data -o {name} --dry-run")
    cli(f"{command} data -o {name}")
    assert payloads(name) == payloads("shards")
    assert Path(name).read_bytes().startswith(b"\x1f\x8b") == name.endswith(".gz")
    assert sorted(os.listdir()) == ["data", name, "shards"]
    assert "--force" in cli(f"{command} data -o {name}", code=2).err


def test_a_slash_or_a_folder_that_exists_gives_shards(cli, records):
    cli("dedupe data -o spark.tfrecord/")
    cli("drop score data -o spark.tfrecord --force")
    assert sorted(os.listdir("spark.tfrecord")) == sorted(os.listdir("data"))


@pytest.mark.parametrize("ending", ["-i", "-o out/ -j 2", "-o out.tfrecord", "-o -"])
@pytest.mark.parametrize("name", ["gone.tfrecord", "gone.zlib"])
def test_rejects_go_to_one_file(cli, records, ending, name):
    expected = [payload for payload, record in zip(payloads("data"), records, strict=True) if record["label"] == 1]
    cli(f"delete --where label=1 data {ending} --rejects {name}")
    assert os.path.isfile(name) and payloads(name) == expected
    assert not [path for path in snapshot() if ".tfredit" in path]


def test_the_index_of_a_replaced_file_follows_and_that_of_an_input_stays(cli, here):
    for name in "a.tfrecord", "b.tfrecord", "old.tfrecord":
        write(name, pets(3))
        cli(f"index {name} -o {name.replace('tfrecord', 'idx')}")
    cli("drop score a.tfrecord b.tfrecord -o old.tfrecord --force")
    cli("drop score a.tfrecord b.tfrecord -o b.record")
    assert len(Path("old.idx").read_text().splitlines()) == 6
    cli("verify a.tfrecord b.tfrecord old.tfrecord")


def test_a_patch_describes_the_shards(cli, records):
    cli("reshard data --tfds pets -o pets/1.0.0/ --shards 3")
    cli("delete --where label=1 pets/1.0.0 -o one.tfrecord --save-patch p.patch")
    cli("patch p.patch pets/1.0.0 -o again.tfrecord")
    cli("patch p.patch pets/1.0.0 -i")
    cli("verify pets/1.0.0")
    assert payloads("pets/1.0.0") == payloads("one.tfrecord") == payloads("again.tfrecord")
    cli("rename label=class pets/1.0.0 -i --save-patch q.patch")
    cli("patch --reverse q.patch pets/1.0.0 -o undone.tfrecord")
    assert read("undone.tfrecord") == read("one.tfrecord")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("dedupe data -o one.tfrecord --rejects gone/", "their rejects must too"),
        ("dedupe data -o - --rejects gone/", "their rejects must too"),
        ("dedupe data -o data/one.tfrecord", "inside the input"),
        ("dedupe data -o train@2.tfrecord", "tfredit reshard"),
        ("dedupe splits -o one.tfrecord", "the splits test, train"),
        ("dedupe cat.record dog.record -o one.tfrecord", "--merge-classes"),
        ("dedupe cat.record dog.record -o -", "--merge-classes"),
        ("repair cat.record dog.record -o -", "--merge-classes"),
        ("repair data -o one.tfrecord", "a file of its own"),
    ],
)
def test_refusals(cli, records, line, cause):
    tfredit.split("data", {"train": 0.5, "test": 0.5}, "splits/")
    for name, number in ("cat", 1), ("dog", 1), ("fox", 2):
        write(f"{name}.record", [{"image/object/class/text": name, "image/object/class/label": number}])
    before = snapshot()
    assert cause in cli(line, code=2).err
    assert snapshot() == before
    cli("dedupe splits/train.tfrecord splits/test.tfrecord -o one.tfrecord")
    cli("dedupe cat.record fox.record -o two.tfrecord")


@pytest.mark.parametrize("command", ["drop score", "repair"])
def test_splits_can_be_piped_but_not_redirected_to_one_file(cli, here, command):
    for split in ("train", "holdout"):
        tfredit.import_(pets(3), "pets/1.0.0/", tfds="pets", split=split)
    assert "the splits holdout, train" in cli("drop score pets -o one.tfrecord", code=2).err
    with open("all", "wb") as file, spawn(f"{command} pets -o -", stdout=file) as process:
        assert b"the splits holdout, train" in process.communicate()[1]
    with spawn(f"{command} pets -o -") as process:
        Path("all").write_bytes(process.communicate()[0])
    assert (process.returncode, tfredit.count("all")) == (0, 6)


def test_tfds_datasets_share_a_file_only_if_their_ids_mean_the_same(cli):
    for name, classes in ("a", ["cat", "dog"]), ("b", ["dog", "fox"]), ("c", ["cat", "dog", "fox"]):
        for each in classes:
            Path("photos", name, each).mkdir(parents=True)
            Image.new("RGB", (2, 2)).save(f"photos/{name}/{each}/1.png")
        cli(f"import photos/{name} --tfds {name} -o {name}/1.0.0/")
    for line in ("sample 3 a b -o 1.tfrecord", "sample 3 a b -o -", "reshard a b -o 1.tfrecord", "export a b -o -"):
        assert "'cat' in a/1.0.0, but 'dog' in b/1.0.0" in cli(line, code=2).err
    cli("sample 3 a c -o one.tfrecord")
    cli("drop label a b -o two.tfrecord")
    cli("export a b --columns image -o images.jsonl")


def test_clashing_ids_are_exported_only_beside_their_texts(cli):
    for name in "cat", "dog":
        classes = {"object/class/text": name, "object/class/label": 1, "class/text": name, "class/label": 1}
        write(f"{name}.record", [{f"image/{key}": value for key, value in (classes | {"neg_category_ids": 2}).items()}])
    for ids in ("'*/label'", "image/neg_category_ids"):
        assert "--merge-classes" in cli(f"export cat.record dog.record --columns {ids} -o -", code=2).err
    cli("export cat.record dog.record -o -")
    cli("export cat.record dog.record --columns 'image/class/*' -o -")


def test_an_edit_may_end_the_clash_of_the_sets_that_it_joins(cli):
    for name in "cat", "dog":
        write(f"{name}.record", [{"image/object/class/text": name, "image/object/class/label": 1}])
    Path("new.pbtxt").write_text("item { name: 'cat' id: 1 } item { name: 'dog' id: 2 }")
    cli("drop image/object/class/label cat.record dog.record -o -")
    cli("boxes relabel --label-map new.pbtxt cat.record dog.record -o both.record")
    assert [record["image/object/class/label"] for record in read("both.record")] == [[1], [2]]
