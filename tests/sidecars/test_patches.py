"""A patch carries the sidecars that the records do not imply, and the rest follow it."""

import json
import shutil
from pathlib import Path

import pytest

import tfredit
from tests.support import pets, snapshot, write


@pytest.mark.parametrize(
    "steps",
    [
        "- rename: {label: class}",
        "- delete: label = 1",
        "- set: {id: 3}",
        "- drop: [image, label]",
        "- delete: label = 1\n- rename: {label: class}",
    ],
)
def test_tfds_metadata_goes_there_and_back(cli, built_pets, steps):
    shutil.copytree(built_pets, "d")
    Path("r.yaml").write_text(steps)
    cli("apply r.yaml d --dry-run --save-patch fix.patch")
    assert snapshot("d") == snapshot(built_pets)
    cli("apply r.yaml d -o edited")
    cli("patch fix.patch d -i")
    assert snapshot("d") == snapshot("edited")
    cli("patch fix.patch --reverse d -i")
    assert snapshot("d") == snapshot(built_pets)


def test_an_index_follows_added_records(cli):
    write("d/a.tfrecord", pets())
    cli("index d")
    before = snapshot("d")
    cli("delete --where label=2 d -i --save-patch fix.patch")
    cli("patch fix.patch --reverse d -i")
    assert snapshot("d") == before


def lines(path):
    return list(map(json.loads, Path(path).read_text().splitlines()))


def rewrite(path, old, new):
    assert old in Path(path).read_text()
    Path(path).write_text(Path(path).read_text().replace(old, new))


@pytest.fixture
def original(here, built_pets):
    shutil.copytree(built_pets, "d")
    return snapshot("d")


@pytest.mark.parametrize("edit", ["drop image", "rename label=class", "set extra=1"])
def test_an_edit_into_a_folder_is_undone_into_another(cli, original, edit, monkeypatch):
    monkeypatch.setattr("tfredit.engine.outputs.recording._MAX_WAITING_BYTES", 500)
    cli(f"{edit} d -o edited --save-patch p")
    assert lines("p")[0]["version"] == 2
    cli("patch p --reverse edited -o back --save-patch again")
    assert snapshot("back") == original
    cli("patch again --reverse back -i")
    assert snapshot("back") == snapshot("edited")


def test_counts_need_no_new_version_and_are_no_conflict(cli, original):
    cli("drop point d -i --save-patch first")
    cli("delete --where id=11 d -i --save-patch second")
    assert lines("second")[0]["version"] == 1
    cli("patch second --reverse d -i")
    cli("patch first --reverse d -i")
    assert snapshot("d") == original


def test_statistics_come_back(cli, original):
    info = json.loads(Path("d/dataset_info.json").read_text())
    for split in info["splits"]:
        split["statistics"] = {"features": [{"name": "id"}], "numExamples": str(sum(map(int, split["shardLengths"])))}
    Path("d/dataset_info.json").write_text(json.dumps(info, indent=1))
    before = snapshot("d")
    cli("delete --where id=1 d -i --save-patch p")
    cli("patch p --reverse d -i")
    assert snapshot("d") == before


def test_diff_carries_names_but_not_the_layout(cli, original):
    cli("drop image d -o b")
    rewrite("b/label.labels.txt", "fox", "wolf")
    rewrite("b/dataset_info.json", '"1.0.0"', '"2.0.0"')
    cli("diff d b --save-patch p", code=1)
    cli("patch p d -i")
    rewrite("b/dataset_info.json", '"2.0.0"', '"1.0.0"')
    assert snapshot("d") == snapshot("b")
    cli("patch p --reverse d -i")
    assert snapshot("d") == original
    with pytest.raises(tfredit.Error, match="cannot leave out 'image'"):
        tfredit.diff("d", "b", ignore="image", save_patch="partial")


def test_a_patch_of_sidecars_alone(cli, original):
    shutil.copytree("d", "b")
    rewrite("b/label.labels.txt", "fox", "wolf")
    cli("diff d b --save-patch p")
    cli("patch p d -i")
    assert snapshot("d") == snapshot("b")


def test_a_sidecar_that_has_changed_is_a_conflict(cli, original):
    cli("drop image d -i --save-patch p")
    rewrite("d/features.json", "uint8", "int16")
    before = snapshot("d")
    with pytest.raises(tfredit.Error, match=r"features\.json.*changed since"):
        tfredit.patch("p", "d", reverse=True, in_place=True)
    with pytest.raises(tfredit.Error, match="after a condition"):
        tfredit.patch("p", "d", reverse=True, in_place=True, where="id=1")
    assert snapshot("d") == before
    tfredit.patch("p", "d", reverse=True, in_place=True, sidecars=False)
    assert Path("d/features.json").read_bytes() == before["features.json"]


def test_shards_without_their_metadata_take_the_records(cli, original):
    cli("drop image d --dry-run --save-patch p")
    shutil.copytree("d", "bare", ignore=shutil.ignore_patterns("*.json", "*.txt"))
    assert "also changes features.json" in cli("patch p bare -i").err
    assert all("tfrecord" in name for name in snapshot("bare"))


@pytest.mark.parametrize("name", ["label_map.pbtxt", "new.pbtxt"])
@pytest.mark.parametrize("shard", ["a.tfrecord", "train/a.tfrecord"])
def test_a_label_map_goes_there_and_back(cli, shard, name):
    write(f"d/{shard}", [{"image/object/class/label": [5], "image/object/class/text": ["cat"]}])
    Path("d/label_map.pbtxt").write_text("item { id: 5 name: 'cat' }\n")
    before = snapshot("d")
    cli(f"boxes relabel --label-map d/label_map.pbtxt --compact --save-label-map d/{name} d -i --force --save-patch p")
    after = snapshot("d")
    cli("patch p --reverse d -o back")
    cli("patch p --reverse d -i")
    assert snapshot("d") == snapshot("back") == before != after
    cli("patch p d -o forth")
    assert snapshot("forth") == after


@pytest.mark.parametrize("name", ["../x.pbtxt", "../features.json", "/x.pbtxt", "x/y.labels.txt", "a.tfrecord", "x.py"])
def test_a_patch_writes_only_the_sidecars_of_its_input(here, name):
    write("d/a.tfrecord", pets())
    patch = [
        {"format": "tfredit patch", "version": 2, "shards": ["a.tfrecord"]},
        {"shard": 0, "sidecar": name, "new": "text"},
        {"end": {"changed": 0, "added": 0, "removed": 0, "sidecars": 1}},
    ]
    Path("p").write_text("".join(json.dumps(line) + "\n" for line in patch))
    before = snapshot(".")
    with pytest.raises(tfredit.Error, match=r"not a sidecar|outside the input"):
        tfredit.patch("p", "d", in_place=True)
    assert snapshot(".") == before


@pytest.mark.parametrize("names", ["follow", "keep"])
def test_a_relabelling_is_undone(cli, original, names):
    cli(f"relabel label 0=1 1=0 2=0 d -i --class-names {names} --save-patch p")
    assert lines("p")[0]["version"] == (2 if names == "follow" else 1)
    cli("patch p --reverse d -i")
    assert snapshot("d") == original
