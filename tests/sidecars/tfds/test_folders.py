"""reshard, split, repair and import write folders that TFDS itself then has to load."""

import io
import json
import shutil
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pytest
from PIL import Image

import tfredit
from tests.servers.fixtures import on
from tests.support import entry, example, floats, integers, snapshot, spawn, steps, write


def picture(size=(6, 4), mode="RGB", format="PNG"):
    Image.new(mode, size, 9).save(file := io.BytesIO(), format)
    return file.getvalue()


def ids(examples):
    return [int(each["id"]) for each in examples]


def lengths(folder):
    splits = json.loads(Path(folder, "dataset_info.json").read_text())["splits"]
    return {split["name"]: list(map(int, split["shardLengths"])) for split in splits}


def refused(cli, command):
    before = snapshot()
    error = cli(command, code=2).err
    assert snapshot() == before
    return error


def test_splits_stay_apart_in_other_shards(cli, pets, load, info):
    cli("reshard pets -o new/2.0.0 --shards 3")
    assert lengths("new/2.0.0") == {"train": [3, 3, 2], "test": [2, 1, 1]}
    assert ids(load("new/2.0.0", "train+test")) == list(range(12))
    new = info("new/2.0.0")
    assert (new.version, new.supervised_keys) == ("2.0.0", ("image", "label"))
    assert new.features["owner"]["home"].names == ["flat", "farm"]
    assert new.splits["test"].num_bytes == info(pets).splits["test"].num_bytes
    assert "--force" in refused(cli, "reshard pets -o new/2.0.0 --size 1KB")
    cli("reshard 'pets/*-train.*' -o new/2.0.0 --size 1KB --shuffle --force")
    assert sorted(ids(load("new/2.0.0", "train+test"))) == list(range(12))
    assert "No faults: 12 records" in cli("verify new").out


def test_datasets_are_merged_split_by_split(cli, pets, load):
    shutil.copytree(pets, "more")
    cli("set id:='id + 100' more -i")
    cli("reshard pets more -o both/ --shards 3 --tfds zoo")
    assert ids(load("both", "test")) == [8, 9, 10, 11, 108, 109, 110, 111]
    assert Path("both/zoo-train.tfrecord-00002-of-00003").exists()


def test_unequal_features_and_class_names_are_not_merged(cli, pets):
    shutil.copytree(pets, "more")
    Path("more/label.labels.txt").write_text("cat\nfox\ndog\n")
    assert "'label' is 'dog' for id 1 in pets, but 'fox' for id 1 in more" in refused(cli, "reshard pets more -o both/")
    cli("drop point pets -o fewer")
    assert "'point' is float32[2] in pets, but absent in fewer" in refused(cli, "reshard pets fewer -o both/")
    cli("reshard 'pets/*-train.*' -o half/")
    assert "'point'" in refused(cli, "reshard 'fewer/*-test.*' -o half/")
    assert "holds 4 TFDS datasets" in refused(cli, "reshard . -o ../all/")


def test_what_would_not_load_or_would_hide_a_loss_is_refused(cli, pets):
    write("plain.tfrecord", [{"id": 1}])
    assert "cannot read gzip" in refused(cli, "reshard pets -o new/ --compression gzip")
    assert "would be mixed" in refused(cli, "reshard pets -o new/ --split train")
    assert "--tfds pets" in refused(cli, "reshard pets plain.tfrecord -o new/")
    assert "replace an input" in refused(cli, "reshard pets -o pets/ --shards 3 --force")
    assert "needs a folder" in refused(cli, "reshard plain.tfrecord --tfds x -o new.tfrecord")
    assert "cannot name a TFDS dataset" in refused(cli, "reshard plain.tfrecord --tfds my-data -o new/")
    assert "cannot name a split" in refused(cli, "reshard plain.tfrecord --tfds x --split all -o new/")
    assert "--tfds" in refused(cli, "reshard plain.tfrecord --split val -o new/")
    assert "holds the dataset 'pets'" in refused(cli, "reshard plain.tfrecord --tfds x --split val -o pets")
    assert "would have no records" in refused(cli, "split train=0.999 val=0.001 pets -o new/")
    Path("pets/pets-test.tfrecord-00001-of-00002").write_bytes(b"")
    assert "has 0 records, but" in refused(cli, "reshard pets -o new/")


def test_shards_under_other_names(cli, pets, load):
    info = json.loads(Path("pets/dataset_info.json").read_text())
    for number, split in enumerate(info["splits"]):
        for index, path in enumerate(sorted(Path("pets").glob(f"*-{split['name']}.*"))):
            path.rename(f"pets/fold{number}_0000{index}")
        split |= {"name": f"fold{number}", "filepathTemplate": "{SPLIT}_{SHARD_INDEX}"}
    Path("pets/dataset_info.json").write_text(json.dumps(info))
    assert "would be mixed" in refused(cli, "split a=0.5 b=0.5 pets -o new/")
    Path("pets/fold0_00000").unlink()
    assert "tfredit repair" in refused(cli, "reshard pets -o new/")
    cli("repair pets -o new/")
    assert ids(load("new", "fold0+fold1")) == list(range(4, 12))
    cli("reshard pets/fold1_00000 -o new/ --force")
    assert ids(load("new", "fold0+fold1")) == list(range(4, 10)) and not Path("new/fold1_00000").exists()


def test_a_file_name_gives_plain_shards(cli, pets):
    cli("reshard 'pets/*-train.*' -o new/train.tfrecord.gz")
    assert list(snapshot("new")) == ["train.tfrecord.gz"]


def test_split_divides_the_split_that_it_names_and_keeps_the_others(cli, pets, load):
    assert "test: 4 records" in cli("split train=0.5 val=0.5 pets --key id -o new --shards 2").err
    assert ids(load("new", "test")) == [8, 9, 10, 11]
    assert sorted(ids(load("new", "train+val"))) == list(range(8))
    assert "Name exactly one of them" in refused(cli, "split a=0.5 b=0.5 pets -o other")
    assert "would be left beside them" in refused(cli, "split train=0.5 dev=0.5 pets --key id -o new --force")
    assert "would be left beside them" in refused(cli, "reshard pets -o new --force")


@pytest.mark.parametrize("inputs", ["pets", "'pets/pets-*'"])
def test_a_lost_shard_is_reported_and_the_rest_loads(cli, pets, load, info, inputs):
    Path("pets/pets-train.tfrecord-00000-of-00002").unlink()
    assert "tfredit repair" in refused(cli, f"reshard {inputs} -o new/")
    result = cli(f"repair {inputs} -o fixed")
    assert "00000-of-00002: lost 4 records" in result.out and "Lost 4 records with 1 missing shard" in result.err
    assert ids(load("fixed", "train+test")) == list(range(4, 12))
    assert info("fixed").features["label"].names == ["cat", "dog", "fox"]
    assert "No faults" in cli("verify fixed").out


@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_text("<html>")], ids=["gone", "damaged"])
def test_a_split_with_nothing_left_is_no_longer_listed(cli, pets, lose):
    for path in Path("pets").glob("*-test.*"):
        lose(path)
    assert "The split test" in cli("repair pets -o fixed").err
    assert lengths("fixed") == {"train": [4, 4]}


@on("moto", "gcs")
def test_in_a_bucket(bucket, pets, load):
    there, fixed = f"{bucket.url}/pets/1.0.0", f"{bucket.url}/fixed/"
    tfredit.reshard("pets/*-train.*", there, shards=3)
    tfredit.reshard("pets/*-test.*", there, size="1KB")
    tfredit.split(there, {"train": 0.5, "val": 0.5}, f"{bucket.url}/cut/", key="id")
    tfredit.repair(f"{bucket.url}/cut", fixed)
    tfredit.reshard(fixed, "back/")
    assert sorted(ids(load("back", "train+val+test"))) == list(range(12))


def test_any_examples_become_a_dataset(cli, load):
    first = {"id": 0, "a/name": "Rex", "a": [0.5, 1.5], "tags": ["x"], "raw": b"\0\xff", "rare": 7, "none": []}
    second = {"id": 1, "a/name": "", "a": [2.0, 3.0], "tags": ["y", "z"], "raw": b"", "none": []}
    first |= {"image": picture(mode="RGBA"), "mask": picture(mode="I;16"), "mixed": picture(format="GIF")}
    second |= {"image": picture((3, 4), "L", "JPEG"), "mask": picture(mode="I;16"), "mixed": picture()}
    write("in/pets_train.tfrecord.gz", [first, second])
    write("in/holdout.tfrecord", [second])
    warnings = cli("reshard in --tfds pets -o out/1.0.0").err
    assert "lack 'rare'" in warnings and "not decode 'mixed'" in warnings
    assert lengths("out/1.0.0") == {"train": [2], "holdout": [1]}
    one, two = load("out/1.0.0")
    assert (one["a/name"], one["raw"], one["a"].tolist(), one["mixed"]) == (
        b"Rex",
        b"\0\xff",
        [0.5, 1.5],
        first["mixed"],
    )
    assert (one["rare"].tolist(), two["rare"].tolist(), two["tags"].tolist()) == ([7], [], [b"y", b"z"])
    assert (one["image"].shape, two["image"].shape, one["none"].size) == ((4, 6, 3), (4, 3, 3), 0)
    assert one["mask"].dtype == np.uint16 and (one["mask"] == 9).all()
    assert "No faults" in cli("verify out").out


@pytest.mark.parametrize(
    ("names", "splits"),
    [
        ("a.tfrecord b.tfrecord", {"train": [2]}),
        ("train/data.tfrecord val/data.tfrecord", {"train": [1], "val": [1]}),
        ("test_seen.tfrecord test_unseen.tfrecord", {"test_seen": [1], "test_unseen": [1]}),
        ("a/val2017.tfrecord b/val2017.tfrecord", {"val": [2]}),
    ],
)
def test_names_choose_the_splits(cli, names, splits):
    for name in names.split():
        write(name, [{"id": 1}])
    cli(f"reshard {names} --tfds x -o out")
    assert lengths("out") == splits


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ([example(entry("a", integers(1))), example(entry("a", floats(1)))], "retype a=float"),
        ([example(lists=[entry("a", steps(integers(1)))])], "'a' is a feature list"),
        ([{"a": picture()}, {"a": picture()[:-20]}], "record 1"),
        ([b"\x09no Example"], "Example"),
        ([example()], "no features"),
        ([], "no records"),
    ],
)
def test_examples_that_tfds_could_not_load_are_refused(cli, records, cause):
    write("in.tfrecord", records)
    assert cause in refused(cli, "reshard in.tfrecord --tfds x -o out/")


def test_a_second_split_joins_the_first(cli, load):
    Path("train.csv").write_text('id,weight,tags\n1,0.5,"[1, 2]"\n')
    Path("val.csv").write_text('id,weight,tags\n2,3,"[1, 2, 3]"\n')
    Path("test.csv").write_text('id,tags\n2,"[1, 2, 3]"\n')
    Path("more.csv").write_text('id,weight,tags,other\n2,3,"[1]",4\n')
    cli("import train.csv --tfds pets -o out")
    assert "'tags' was int64[2], and is now int64[?]" in cli("import val.csv --tfds pets -o out").err
    assert [each["tags"].tolist() for each in load("out", "train+val")] == [[1, 2], [1, 2, 3]]
    assert "lack 'weight'" in refused(cli, "import test.csv --tfds pets -o out")
    assert "no feature 'other'" in refused(cli, "import more.csv --tfds pets --split more -o out")
    assert "--force" in refused(cli, "import val.csv --tfds pets -o out")


def test_plain_records_join_a_dataset_of_tfds_only_if_they_fit(cli, pets, load):
    cli("reshard 'pets/*-test.*' -o extra.tfrecord")
    cli("set label=3 extra.tfrecord -o wrong.tfrecord")
    assert "numClasses is 3" in refused(cli, "reshard wrong.tfrecord --tfds pets --split extra -o pets")
    cli("reshard pets extra.tfrecord --tfds pets -o new/")
    assert ids(load("new", "train+extra")) == [*range(12)]


def test_class_folders_give_class_names(cli, load, info):
    for name in ["photos/train/cat", "photos/train/dog", "photos/val/dog", "later/ant", "later/dog"]:
        Path(name).mkdir(parents=True)
        Path(name, "1.png").write_bytes(picture((len(name), 2)))
    cli("import photos/val --tfds pets -o out")
    cli("import photos/train --tfds pets -o out")
    cli("import later --tfds pets --split test -o out")
    names = info("out").features["label"].names
    assert names == ["cat", "dog", "ant"]
    examples = load("out", "train+val+test")
    assert len(examples) == 5 and all(names[each["label"]] == each["class"].decode() for each in examples)


def test_arrays_keep_their_shape_and_dtype(cli, load):
    arrays = {"pixels": np.arange(12, dtype=np.uint8).reshape(2, 2, 3), "exact": np.full((2, 2), 0.1)}
    np.savez("rows.npz", **arrays, id=[0, 1])
    for split in ("train", "val"):
        cli(f"import rows.npz --type exact=bytes --tfds rows --split {split} -o out")
    assert_same(load("out", "val")[1], {"id": 1} | {name: array[1] for name, array in arrays.items()})


def episode(length, seed=0):
    random = np.random.default_rng(seed)
    dtypes = ["bool", "uint8", "int8", "uint16", "int32", "uint32", "int64", "float16", "float32", "float64"]
    return {
        "metadata": {"path": f"run/{seed}", "time": 1.7e9 + 0.1, "a/b": np.arange(2 * length).reshape(2, -1)},
        "objects": [{"name": "cup", "place": np.float32([1, 2])}] * (length % 2),
        "steps": [
            {
                "observation": {
                    "image": random.integers(256, size=(4, 5 + seed, 3), dtype=np.uint8),
                    "mask": random.integers(3, size=(4, 5, 1), dtype=np.uint8),
                    "cloud": random.random((step + 1, 3), np.float32),
                    **{dtype: (100 * random.random((2, 2))).astype(dtype) for dtype in dtypes},
                },
                "big": np.uint64(2**64 - 1),
                "reward": np.float32(0.1) if step else 0,
                "is_last": step == length - 1,
                "words": np.array(["pick", "ü"]),
                "raw": b"a\0",
            }
            for step in range(length)
        ],
    }


def assert_same(loaded, given):
    if isinstance(given, dict):
        assert loaded.keys() == given.keys()
        for key, value in given.items():
            assert_same(loaded[key], np.float32(value) if key == "reward" else value)
    elif isinstance(given, list):
        items = [dict(zip(loaded, row)) for row in zip(*loaded.values())] if isinstance(loaded, dict) else loaded  # noqa: B905
        for pair in zip(items, given, strict=True):
            assert_same(*pair)
    elif isinstance(given, str | bytes):
        assert loaded == (given.encode() if isinstance(given, str) else given)
    else:
        given = np.char.encode(given).astype(object) if np.asarray(given).dtype.kind == "U" else np.asarray(given)
        np.testing.assert_array_equal(loaded, given, strict=True)


def test_episodes_come_back_as_they_went_in(cli, load):
    episodes = [episode(3), episode(2, seed=1), episode(1, seed=2)]
    tfredit.import_(iter(episodes[:2]), "arm/1.0.0/", tfds="arm", shards=2)
    tfredit.import_(episodes[2:], "arm/1.0.0/", tfds="arm", split="val")
    assert_same(loaded := load("arm/1.0.0", "train+val"), episodes)
    assert "No faults" in cli("verify arm").out
    tfredit.import_(({"steps": each["steps"]} for each in loaded), "again/", tfds="arm")
    assert tfredit.count("again") == 3


def test_steps_as_arrays_with_files_and_pillow_images(load, robot):
    jpeg, action = picture(format="JPEG"), np.arange(6.0).reshape(2, 3)
    steps = {"camera": [jpeg] * 2, "wrist": [Image.new("L", (3, 2), 7)] * 2, "action": action}
    episodes = [{"steps": steps | {"tokens": np.ones((2, size), np.int32)}} for size in (2, 3)]
    tfredit.import_(episodes, "arm/", tfds="arm", types={"steps/tokens": "bytes"})
    assert jpeg in Path("arm/arm-train.tfrecord-00000-of-00001").read_bytes()
    _, step = load("arm")[1]["steps"]
    assert (step["camera"].shape, step["wrist"].tolist()) == ((4, 6, 3), [[[7]] * 3] * 2)
    assert_same([step["action"], step["tokens"]], [action[1], np.ones(3, np.int32)])


def test_episodes_are_written_as_they_come(small_chunks):
    def episodes():
        for _ in range(3):
            yield {"steps": [{"noise": np.zeros(100_000)}]}
        assert sum(path.stat().st_size for path in Path("arm").rglob("*") if path.is_file()) > 800_000
        raise KeyError("the robot fell over")

    with pytest.raises(KeyError):
        tfredit.import_(episodes(), "arm/", tfds="arm")
    assert not Path("arm").exists()


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ([{"a": np.zeros(2)}], "float64 here, but float32 before"),
        ([{"a": [0.1, 0.2]}], "would be rounded"),
        ([{"a": np.zeros(3, np.float32)}], "types={'steps/a': 'bytes'}"),
        ([{"a": np.float32(0)}], "both 0 and 1 dimensions"),
        ([{"a": [0, 0], "b": 1}], "'steps/b': earlier records have no such feature"),
        ([{"a": [0, 0]}, {}], r"only one of steps\[0\] and steps\[1\]"),
        ([{"a": None}], "is None"),
        ([{"a": [{"b": 1}]}], "a sequence within a sequence"),
        ([{"a": Path("1.png")}], "the bytes of a file"),
        ([], "no steps"),
    ],
)
def test_episodes_that_would_not_come_back_are_refused(second, cause):
    with pytest.raises(tfredit.Error, match=f"(?s)record 1: .*{cause}"):
        tfredit.import_([{"steps": [{"a": np.zeros(2, np.float32)}]}, {"steps": second}], "arm/", tfds="arm")
    assert not Path("arm").exists()


@pytest.mark.parametrize("is_lost", [False, True])
@pytest.mark.parametrize("command", ["reshard new.tfrecord", "import new.jsonl", "repair new.tfrecord", "Writer"])
def test_records_for_a_listed_shard_must_fit_the_features(cli, command, is_lost):
    tfredit.import_([{"x": 1}, {"x": 2}], "d/1.0.0/", tfds="d", shards=2)
    shard = Path("d/1.0.0/d-train.tfrecord-00001-of-00002")
    if is_lost:
        shard.unlink()

    def put(records, code):
        write("new.tfrecord", records)
        Path("new.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
        if command != "Writer":
            return cli(f"{command} -o {shard} --force", code)
        expected = pytest.raises(tfredit.Error, match="'x'") if code else pytest.warns(UserWarning, match="new counts")
        with expected, tfredit.Writer(shard, force=not is_lost) as writer:
            for record in records:
                writer.write(record)
        return None

    before = snapshot("d")
    for misfits in ([{"x": "text"}], [{"x": 1}, {"y": 1}], [{"x": [1, 2]}]):
        put(misfits, 2)
        assert snapshot("d") == before
    put([{"x": 3}] * 3, 0)
    assert tfredit.verify("d/1.0.0").ok and tfredit.count("d/1.0.0") == 4


def test_flat_episodes_become_rlds_again(cli, load):
    def episode(length):
        steps = [
            {"is_first": at == 0, "action": np.float32([at, 1]), "view": {"rgb": np.full((2, 3, 3), at, "u1")}}
            for at in range(length)
        ]
        return {"steps": steps, "episode_metadata": {"path": f"{length}.npy"}}

    tfredit.import_(map(episode, [3, 1, 2]), "a/1.0.0/", tfds="a")
    cli("export a/1.0.0 -o a.jsonl")
    cli("import a.jsonl --tfds a -o b/1.0.0/")
    cli("reshard a/1.0.0 -o plain.tfrecord")
    cli("reshard plain.tfrecord --tfds a -o c/1.0.0/")
    a, b, c = ([{**each, "steps": list(each["steps"])} for each in load(f"{name}/1.0.0")] for name in "abc")
    np.testing.assert_equal([b, c], [a, a])
    assert b[0]["steps"][0]["is_first"].dtype == bool
    write("odd.tfrecord", [{"steps/is_first": [1, 0], "steps/x": [1, 2, 3]}])
    assert "'steps/x' does not have equally many" in cli("reshard odd.tfrecord --tfds a -o d/1.0.0/", 2).err


@pytest.mark.parametrize(("value", "code"), [("text", 2), (3, 0)])
def test_what_is_repaired_from_a_pipe_must_fit_too(here, value, code):
    tfredit.import_([{"x": 1}], "d/1.0.0/", tfds="d")
    with spawn("repair - -o d/1.0.0/d-train.tfrecord-00000-of-00001 --force", stdin=PIPE) as process:
        process.communicate(write("new", [{"x": value}] * 2).read_bytes())
    assert process.returncode == code
    assert tfredit.verify("d/1.0.0").ok


def test_an_edit_adds_no_split_to_a_dataset_of_another_name(cli):
    tfredit.import_([{"x": 1}], "a/1.0.0/", tfds="a")
    tfredit.import_([{"x": 2}], "b/1.0.0/", tfds="b", split="test")
    assert "holds the dataset 'a'" in refused(cli, "set x=3 b/1.0.0 -o a/1.0.0/ --force")
