"""TFDS builds the datasets, and judges what is left of them."""

import io
import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tfredit
from tests.servers.fixtures import on
from tests.sidecars.conftest import build
from tests.storage.helpers import tree
from tests.support import payloads, snapshot, write
from tfredit import ops
from tfredit.sidecars.tfds.nodes import dict_of

TRAIN_0 = "pets/pets-train.tfrecord-00000-of-00002"


def column(examples, name):
    return [example[name].tolist() if hasattr(example[name], "tolist") else example[name] for example in examples]


def steps(episodes, name="steps"):
    return [list(episode[name]) for episode in episodes]


def picture(format, size):
    Image.new("RGB", size).save(file := io.BytesIO(), format)
    return file.getvalue()


def changed_since(before):
    after = snapshot()
    return {os.path.basename(path) for path in before | after if before.get(path) != after.get(path)}


def test_a_delete_keeps_counts_and_slices_right(cli, pets, load, info):
    assert "train[:50%] have moved" in cli("delete --where 'id in (0, 1)' pets -i").err
    assert column(load(pets), "id") == [2, 3, 4, 5, 6, 7]
    assert column(load(pets, "train[:50%]"), "id") == [2, 3, 4]
    assert info(pets).splits["train"].shard_lengths == [2, 4]
    assert info(pets).splits["train"].num_bytes == sum(map(len, payloads("pets/*train*")))


def test_a_shard_may_end_up_empty(cli, pets, load):
    cli("delete --where 'id < 4' pets -i")
    assert column(load(pets), "id") == [4, 5, 6, 7]


def test_naming_one_shard_updates_its_folder(cli, pets, load, info):
    before = snapshot()
    cli(f"delete --where id=1 {TRAIN_0} -i")
    assert changed_since(before) == {os.path.basename(TRAIN_0), "dataset_info.json"}
    assert column(load(pets, "train[2:4]"), "id") == [3, 4]
    assert info(pets).splits["train"].num_bytes == sum(map(len, payloads("pets/*train*")))


def test_a_link_to_a_shard_updates_the_folder_of_its_target(cli, pets, info):
    os.symlink(TRAIN_0, "link.tfrecord")
    cli("delete --where id=1 link.tfrecord -i")
    assert info(pets).splits["train"].shard_lengths == [3, 4]


def test_sidecars_that_stay_true_are_not_rewritten(cli, pets):
    inodes = {path: path.stat().st_ino for path in pets.iterdir()}
    cli("set label=2 --where id=0 pets -i")
    assert [str(path) for path in inodes if path.stat().st_ino != inodes[path]] == [TRAIN_0]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_rename_takes_class_names_and_supervised_keys_along(cli, pets, load, info, jobs):
    cli(f"rename label=species 'owner/*=keeper/*' image=photo pets -i -j {jobs}")
    features = info(pets).features
    assert features["species"].names == ["cat", "dog", "fox"]
    assert features["keeper"]["home"].names == ["flat", "farm"]
    assert {path.name for path in pets.glob("*.txt")} == {"species.labels.txt", "keeper-home.labels.txt"}
    image, label = load(pets, as_supervised=True)[4]
    assert (image.shape, label) == ((4, 6, 3), 1)


def test_class_names_outlast_a_drop_and_its_undoing(cli, pets):
    names = (pets / "label.labels.txt").read_bytes()
    cli("drop label pets -i --save-patch undo.patch")
    cli("patch undo.patch pets -i --reverse")
    assert (pets / "label.labels.txt").read_bytes() == names


def test_a_swap_swaps_the_class_names(cli, pets, load, info):
    cli("rename label=owner/home owner/home=label pets -i")
    assert info(pets).features["label"].names == ["flat", "farm"]
    assert info(pets).features["owner"]["home"].names == ["cat", "dog", "fox"]
    assert column(load(pets, "test"), "label") == [0, 1, 0, 1]


def test_a_drop(cli, pets, load):
    assert "Removed supervisedKeys" in cli("drop 'label,owner/*' pets -i").err
    assert set(load(pets)[0]) == {"id", "image", "image/file", "point"}
    assert not list(pets.glob("*.txt"))


def test_additions_and_retypes(cli, pets, load):
    cli("set weight=0.5 'owner/pins=[1,2]' meta/source=web image/source=phone 'point=[1,2,3]' pets -i")
    cli("retype id=bytes owner/age=float pets -i")
    example = load(pets, "test")[0]
    assert (example["weight"], example["meta"], example["image/source"]) == (0.5, {"source": b"web"}, b"phone")
    assert (example["id"], example["owner"]["age"].dtype) == (b"8", "float32")
    assert (example["owner"]["pins"].tolist(), example["point"].tolist()) == ([1, 2], [1, 2, 3])


def test_one_hot_labels_become_a_tensor(cli, pets, load):
    assert "not a ClassLabel" in cli("relabel label --to-one-hot 3 pets -i").err
    assert column(load(pets, "test[:2]"), "label") == [[0, 0, 1], [1, 0, 0]]


def test_sidecars_follow_a_function(pets, load, info):
    def change(record):
        record["species"] = record["label"]
        del record["label"]
        record["tokens"] = list(range(record["id"][0] + 1))
        return tfredit.DELETE if record["id"] == [1] else record

    tfredit.edit(pets, ops.Map(change), in_place=True)
    assert info(pets).features["species"].names == ["cat", "dog", "fox"]
    assert column(load(pets, "train[:2]"), "tokens") == [[0], [0, 1, 2]]


@pytest.mark.parametrize(("where", "shape"), [(None, (2, 3, 3)), ("id=0", (None, None, 3))])
def test_the_shape_of_images_follows(pets, load, info, tf, where, shape):
    Path("small.png").write_bytes(tf.io.encode_png(tf.fill((2, 3, 3), tf.constant(99, tf.uint8))).numpy())
    tfredit.edit(pets, ops.Set({"image": Path("small.png").read_bytes()}), where=where, in_place=True)
    assert info(pets).features["image"].shape == shape
    assert load(pets)[0]["image"].shape == (2, 3, 3)


@pytest.mark.parametrize("mode", ["-i", "--dry-run", "-o out"])
@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        ("rename label=species --where id=0", "renamed to 'species' in only 1 of 12"),
        ("drop label --where id=0", "dropped in only 1 of 12"),
        ("set new=1 --where id=0", "added in only 1 of 12"),
        ("set label=3 --where id=0", "numClasses is 3"),
        ("set owner/age=256", "uint8"),
        ("set 'point=[1]' --where id=0", "1 value, but its shape is (2,)"),
        ("set image=text", "listed as an Image"),
        ("set owner=1", "name of a dict"),
        ("rename id=owner", "name of other features"),
        ("set label=0 --compression gzip", "TFDS cannot read gzip"),
    ],
)
def test_what_cannot_be_described_is_refused(cli, pets, edit, reason, mode):
    before = snapshot()
    message = cli(f"{edit} pets {mode}", code=2).err
    assert reason in message
    assert "--no-sidecars" not in message
    assert snapshot() == before


def test_features_change_only_in_all_splits_together(cli, pets):
    before = snapshot()
    assert "leaves out 2 shards" in cli("rename label=species 'pets/*train*' -i", code=2).err
    assert "may no longer be true" in cli("rename label=species 'pets/*train*' -i --no-sidecars").err
    assert all("train" in name for name in changed_since(before))


def test_a_split_that_the_folder_lacks_is_no_obstacle(cli, pets, load):
    for path in pets.glob("*test*"):
        path.unlink()
    cli("rename label=species pets -i")
    assert column(load(pets, "train[:3]"), "species") == [0, 1, 2]


def test_an_output_folder_is_a_complete_dataset(cli, pets, load, info):
    Path("pets/notes.md").write_text("mine")
    before = snapshot(pets)
    Path("fix.yaml").write_text("steps:\n  - rename: {label: species}\n  - delete: id=9\n")
    cli("apply fix.yaml pets -o out")
    assert snapshot(pets) == before
    assert set(snapshot("out")) == set(before) - {"label.labels.txt"} | {"species.labels.txt"}
    assert column(load("out", "test"), "species") == [2, 1, 2]
    assert info("out").features["species"].names == ["cat", "dog", "fox"]


def test_splits_go_to_a_folder_one_after_the_other(cli, pets, load, info):
    assert "did not hold: test" in cli("rename label=species pets/pets-train.tfrecord@2 -o out").err
    assert list(info("out").splits) == ["train"]
    assert "has other features" in cli("rename label=kind 'pets/*test*' -o out --force", code=2).err
    cli("rename label=species 'pets/*test*' -o out")
    assert (len(load("out", "train")), column(load("out", "test"), "species")) == (8, [2, 0, 1, 2])


@pytest.mark.parametrize("words", [f"{TRAIN_0} -o out/", "pets -o out --no-sidecars", f"{TRAIN_0} -o out/a.tfrecord"])
def test_metadata_that_would_be_wrong_stays_behind(cli, pets, words):
    before = snapshot(pets)
    cli(f"delete --where id=1 {words}")
    assert all("tfrecord" in name for name in snapshot("out"))
    assert snapshot(pets) == before


def test_a_shard_that_is_overwritten_from_elsewhere_is_recounted(cli, pets, load):
    write("copy.tfrecord", payloads(TRAIN_0))
    assert "'label' would hold nothing" in cli(f"drop label copy.tfrecord -o {TRAIN_0} --force", code=2).err
    cli(f"delete --where id=1 copy.tfrecord -o {TRAIN_0} --force")
    assert column(load(pets, "train[:4]"), "id") == [0, 2, 3, 4]


@on("moto")
def test_a_bucket_ends_up_like_a_disk(cli, pets, bucket):
    cli("index pets")
    bucket.fill(tree(pets), "pets/")
    for root in (".", bucket.url):
        cli(f"delete --where id=1 {root}/{TRAIN_0} -i")
        cli(f"rename label=species {root}/pets -i")
    assert bucket.contents("pets/") == tree(pets)


def test_a_folder_for_each_split(cli, pets, load):
    content = json.loads(Path("pets/dataset_info.json").read_text())
    for split in content["splits"]:
        split["filepathTemplate"] = "{SPLIT}/data.{FILEFORMAT}-{SHARD_INDEX}"
        for number, path in enumerate(sorted(pets.glob(f"*-{split['name']}.*"))):
            os.renames(path, f"pets/{split['name']}/data.tfrecord-{number:05}")
    Path("pets/dataset_info.json").write_text(json.dumps(content))
    cli("delete --where id=1 pets/train/data.tfrecord-00000 -i")
    cli("rename id=key pets -o out")
    assert column(load("out", "train[:4]"), "key") == [0, 2, 3, 4]


def test_the_older_form_of_features_json(cli, pets, load, info):
    def feature(name, **content):
        return {"type": f"tensorflow_datasets.core.features.{name}", "content": content}

    ages = feature("features_dict.FeaturesDict", age=feature("tensor_feature.Tensor", shape=[], dtype="uint8"))
    label = feature("class_label_feature.ClassLabel", num_classes=3)
    Path("pets/features.json").write_text(json.dumps(feature("features_dict.FeaturesDict", label=label, owner=ages)))
    cli("set label=3 pets -i", code=2)
    cli("rename label=species owner/age=years pets -i")
    cli("set new=5 pets -i")
    assert load(pets)[1] == {"species": 1, "years": 21, "new": 5}
    assert info(pets).features["species"].names == ["cat", "dog", "fox"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("dataset_info.json", "{"),
        ("dataset_info.json", '{"name": "pets", "splits": [{"name": "train", "shardLengths": ["x"]}]}'),
        ("features.json", ""),
        ("features.json", "[]"),
        ("features.json", json.dumps(dict_of({"id": 3}))),
    ],
)
def test_unreadable_metadata_is_named(cli, pets, name, text):
    (pets / name).write_text(text)
    assert name in cli("delete --where id=1 pets -i", code=2).err
    cli("delete --where id=1 pets -i --no-sidecars")


def test_a_shard_that_the_metadata_does_not_list_is_pointed_out(cli, pets):
    stray = write("pets/pets-extra.tfrecord-00000-of-00001", payloads(TRAIN_0))
    assert f"does not list {stray.name}" in cli("delete --where id=1 pets -i").err


def test_resize_updates_the_shape(cli, pets, load):
    cli("resize image --to 3x2 pets -i")
    assert {example["image"].shape for example in load(pets)} == {(2, 3, 3)}


def test_the_rarer_kinds_of_feature(cli, assorted, load):
    assert "keeps one feature in" in cli("drop grid/shape assorted -i", code=2).err
    assert "out of step" in cli("set 'objects/kind[:]=[0,1]' assorted -i", code=2).err
    assert "3 bytes" in cli("set packed=abc --as packed=bytes assorted -i", code=2).err
    cli("rename 'text/*=words/*' objects/box=objects/area 'grid/*=map/*' packed=raw assorted -i")
    cli("drop note --where 'index() = 0' assorted -i")
    cli("set 'pair[:]=[1,2,3,4]' assorted -i")
    first, second = load(assorted)
    assert first["words"] == {"de": b"ja", "en": b"yes"}
    assert (first["objects"]["area"].shape, first["map"].shape, first["raw"].tolist()) == ((1, 4), (2, 3), [1, 2])
    assert (first["note"], second["note"], first["pair"].tolist()) == (b"", b"hi", [1, 2, 3, 4])


def test_a_dataset_info_of_another_library_is_just_a_file(cli):
    write("data/a.tfrecord", [{"id": 1}])
    Path("data/dataset_info.json").write_text('{"splits": {"train": {"num_examples": 1}}}')
    cli("set id=2 data -o out")
    assert Path("out/dataset_info.json").read_text() == Path("data/dataset_info.json").read_text()


def test_renames_within_episodes(cli, robot, load, info):
    cli("rename steps/action=steps/move 'steps/observation/*=steps/seen/*' robot -i")
    cli("rename 'steps/*=episode/*' robot -i")
    cli("delete --where id=0 robot -i")
    episodes = steps(load(robot), "episode")
    assert [column(episode, "move") for episode in episodes] == [[0, 1], [0, 1, 0], [0, 1, 0, 1]]
    assert episodes[0][1]["seen"]["words"].tolist() == [7, 7]
    assert info(robot).features["episode"]["move"].names == ["left", "right"]


def test_a_feature_leaves_the_steps(cli, robot, load):
    cli("rename steps/reward=rewards robot -i")
    cli("drop 'steps/observation/words/*' robot -i")
    episode = load(robot)[2]
    assert episode["rewards"].tolist() == [0, 1, 2]
    assert [set(step["observation"]) for step in episode["steps"]] == [{"joints"}] * 3


def test_additions_and_retypes_within_episodes(cli, robot, load):
    def add(record):
        record["steps/goal"] = [value for reward in record["steps/reward"] for value in (reward, 9.0)]
        record["steps/done"] = [0] * len(record["steps/reward"])
        return record

    tfredit.edit(robot, ops.Map(add), in_place=True)
    cli("retype steps/reward=int64 robot -i")
    last = steps(load(robot))[2][-1]
    assert (last["goal"].tolist(), last["done"].shape, last["reward"].dtype) == ([2, 9], (), "int64")


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        ("set 'steps/reward=[1,2]' --where id=0", "out of step"),
        ("set 'steps/action[*]=2'", "numClasses is 2"),
        ("set 'steps/observation/words/ragged_flat_values[*]=300'", "uint8"),
        ("set 'steps/observation/words/ragged_flat_values=[1]'", "another number of values than"),
        ("drop steps/observation/words/ragged_flat_values", "keeps one feature in"),
        ("rename id=steps/id", "would join a sequence"),
    ],
)
def test_steps_stay_together(cli, robot, edit, reason):
    before = snapshot()
    assert reason in cli(f"{edit} robot -i", code=2).err
    assert snapshot() == before


def test_a_reversed_patch_restores_the_metadata(cli, robot, load, info):
    before = (robot / "dataset_info.json").read_bytes()
    cli("delete --where id=1 robot -i --save-patch delete.patch")
    cli("rename steps/action=steps/move robot -i --save-patch rename.patch")
    cli("patch rename.patch robot --reverse -i")
    cli("patch delete.patch robot --reverse -i")
    assert (robot / "dataset_info.json").read_bytes() == before
    assert info(robot).features["steps"]["action"].names == ["left", "right"]
    assert column(load(robot), "id") == [0, 1, 2, 3]


def test_a_split_is_emptied_only_on_request(cli, pets):
    line = "delete --where 'file() ~ test' pets -i"
    assert "no record would be left in the split test" in cli(line, code=2).err
    cli(f"{line} --allow-empty")


def test_a_listed_shard_is_replaced_only_by_one_that_tfds_reads(cli, pets, load):
    write("two", payloads(TRAIN_0)[:2])
    before = snapshot()
    for output in ("pets/pets-train.tfrecord@3", f"{TRAIN_0} --compression gzip"):
        assert "TFDS could no longer load" in cli(f"reshard two -o {output} --force", code=2).err
    assert snapshot() == before
    cli(f"reshard two -o {TRAIN_0} --force")
    assert column(load(pets), "id") == [0, 1, 4, 5, 6, 7]


def features_json(folder):
    return json.loads(Path(folder, "features.json").read_text())


def test_a_translation_stays_one(cli, assorted, load, info):
    cli("rename text/de=text/source assorted -i")
    assert info(assorted).features["text"].languages == ["en", "source"]
    cli("set text/score=1 assorted -i")
    assert load(assorted)[0]["text"] == {"en": b"yes", "source": b"ja", "score": 1}


def test_a_class_that_tfredit_does_not_know_can_only_be_dropped(cli, pets, load):
    content = features_json(pets)
    content["featuresDict"]["features"]["point"]["pythonClassName"] = "my_builder.Tensor"
    Path("pets/features.json").write_text(json.dumps(content))
    before = snapshot()
    for edit in ("set 'point[0]=1'", "rename point=spot", "retype point=bytes", "set point/more=1"):
        assert "my_builder.Tensor" in cli(f"{edit} pets -i", code=2).err
    with pytest.raises(tfredit.Error, match="does not know"):
        tfredit.edit(pets, ops.Map(lambda record: record.update(point=[1.0, 1.0]) or record), in_place=True)
    assert snapshot() == before
    cli("set id=0 pets -i")
    cli("drop point pets -i")
    assert "point" not in load(pets)[0]


def test_features_cannot_change_without_a_features_json(cli, pets):
    content = json.loads(Path("pets/dataset_info.json").read_text())
    content.pop("features", None)
    Path("pets/dataset_info.json").write_text(json.dumps(content))
    os.remove("pets/features.json")
    assert "save_config" in cli("rename id=key pets -i", code=2).err
    cli("set id=1 pets -i")


@pytest.mark.parametrize("format", ["GIF", "TIFF", "WEBP", "cut JPEG", "cut PNG"])
def test_an_image_that_tfds_cannot_decode_is_refused(pets, tf, format):
    data = picture(format.removeprefix("cut "), (6, 4))[: -14 if "cut" in format else None]
    with pytest.raises((tf.errors.InvalidArgumentError, ValueError)):
        tf.io.decode_image(data, channels=3).set_shape((4, 6, 3))
    with pytest.raises(tfredit.Error, match="image"):
        tfredit.edit(pets, ops.Set({"image": data}), in_place=True)


def test_num_bytes_keeps_counting_whole_files(cli, pets, info):
    content = json.loads(Path("pets/dataset_info.json").read_text())
    size = lambda name: sum(path.stat().st_size for path in pets.glob(f"*{name}*"))  # noqa: E731
    for split in content["splits"]:
        split["numBytes"] = str(size(split["name"]))
    Path("pets/dataset_info.json").write_text(json.dumps(content))
    cli("verify pets")
    cli("delete --where id=1 pets -i")
    assert info(pets).splits["train"].num_bytes == size("train")


def test_the_frames_of_a_video_keep_one_size(tfds, here, load, info):
    frames = [np.zeros((4, 6, 3), np.uint8)] * 3
    build(tfds, here, "clips", {"clip": tfds.features.Video((3, 4, 6, 3))}, {"train": [{"clip": frames}] * 2})
    first = {"where": "step() = 0", "prefix": "clip"}
    with pytest.raises(tfredit.Error, match="different sizes"):
        tfredit.edit("clips", ops.StepsSet({"clip": picture("PNG", (2, 2))}, **first), in_place=True)
    tfredit.edit("clips", [ops.StepsDelete(**first), ops.Resize("clip", to=(3, 2))], in_place=True)
    assert isinstance(info("clips/1.0.0").features["clip"], tfds.features.Video)
    assert load("clips/1.0.0")[0]["clip"].shape == info("clips/1.0.0").features["clip"].shape == (2, 2, 3, 3)
