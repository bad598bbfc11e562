"""A ClassLabel's names, when its ids change."""

from pathlib import Path

import pytest

import tfredit
from tests.support import snapshot
from tfredit import ops

ANIMALS = ["cat", "dog", "fox"] * 4
BY_NUMBER = [
    "relabel label 0=2 2=0",
    "relabel label cat=2 fox=0",
    "relabel label --map map.csv",
    "set 'label:=2 - label'",
    "set 'label:=2 - label' 'id:=id + 1'",
    "apply fix.yaml",
    "relabel label 0=2 2=0 --where 'id >= 0'",
    "set 'label:=2 - label' --where 'index() < 99'",
    "set 'label:=2 - label + 0 * id'",
    "update --from all.csv --key id",
]


@pytest.fixture
def animals(here, load, info):
    """What TFDS calls each record."""

    def names(folder="pets"):
        label = info(folder).features["label"]
        return [label.int2str(example["label"]) for example in load(folder, "train+test")]

    Path("map.csv").write_text("old,new\n0,2\n2,0\n")
    Path("all.csv").write_text("id,label\n" + "".join(f"{at},{2 - at % 3}\n" for at in range(12)))
    Path("fix.yaml").write_text("- rename: {label: x}\n- set: {x: {expr: 2 - x}}\n- rename: {x: label}\n")
    return names


@pytest.mark.parametrize("edit", BY_NUMBER)
def test_ids_change_by_number_only_with_a_choice(cli, pets, animals, edit):
    before = snapshot()
    assert "what was 'cat' would be called 'fox'" in cli(f"{edit} pets -i", code=2).err
    assert snapshot() == before
    cli(f"{edit} pets -i --class-names follow")
    assert (pets / "label.labels.txt").read_text() == "fox\ndog\ncat\n"
    assert animals() == ANIMALS


def test_keep_says_that_the_labels_were_wrong(cli, pets, animals):
    cli("relabel label 0=2 2=0 'pets/*train*' -i --class-names keep")
    assert animals() == [*(["fox", "dog", "cat"] * 3)[:8], *ANIMALS[8:]]


@pytest.mark.parametrize(
    "edit",
    [
        "relabel label fox=dog",
        "relabel label 2=dog",
        "set label=dog --where label=fox",
        "set label=1 --where 'id in (2, 5, 8, 11)'",
        "relabel label 2=1 --where 'id > 1'",
    ],
)
def test_names_and_corrections_need_no_choice(cli, pets, animals, edit):
    cli(f"{edit} pets -i")
    assert animals() == ["cat", "dog", "dog"] * 4


def test_a_class_that_moves_into_a_gap_is_no_correction(cli, pets):
    cli("delete --where label=cat pets -i")
    assert "'dog' would be called 'cat'" in cli("set label=0 --where 'id in (1, 4, 7, 10)' pets -i", code=2).err
    assert "→ 0 (cat)" in cli("set label=0 --where 'id in (1, 4, 7)' pets --dry-run").err
    cli("set label=cat --where 'id in (1, 4, 7, 10)' pets -i")


def test_the_only_record_of_its_class_in_a_shard_can_be_corrected(cli, pets):
    cli("set label=0 --where id=11 pets/pets-test.tfrecord-00001-of-00002 -i")


def test_a_name_that_is_no_class(cli, pets):
    assert "Did you mean 'dog'" in cli("relabel label fox=dogg pets -i", code=2).err


def test_the_gap_of_a_deleted_class_closes(cli, pets, animals, info):
    cli("delete --where label=cat pets -i")
    assert "share" not in cli("relabel label 1=0 2=1 pets -i --class-names follow").err
    assert (info(pets).features["label"].num_classes, animals()) == (2, ["dog", "fox"] * 4)


def test_merged_classes_take_the_name_of_the_one_that_stays(cli, pets, animals):
    assert "dog → cat" in cli("relabel label 1=0 2=1 pets -o out --class-names follow").err
    assert animals("out") == ["cat", "cat", "fox"] * 4


def test_a_class_without_records_keeps_its_name(cli, pets, info):
    cli("delete --where label=fox pets -i")
    cli("relabel label --offset 1 pets -i --class-names follow")
    assert info(pets).features["label"].names == ["unused_0", "cat", "dog", "fox"]


@pytest.mark.parametrize(
    "words",
    ["'pets/*train*' -i", "pets --where 'file() ~ train' -i", "pets --where 'id < 5' -i", "'pets/*test*' -o out"],
)
def test_only_whole_datasets_are_renumbered(cli, pets, words):
    cli("set id=0 'pets/*train*' -o out")
    before = snapshot()
    cli(f"relabel label 0=1 1=0 {words} --class-names follow", code=2)
    assert snapshot() == before


def test_a_function_that_renumbers(pets, animals):
    def mirror(record):
        record["label"] = 2 - record["label"][0]
        return record

    with pytest.raises(tfredit.Error, match="by number"):
        tfredit.edit(pets, ops.Map(mirror), in_place=True)
    tfredit.edit(pets, ops.Map(mirror), in_place=True, class_names="follow")
    assert animals() == ANIMALS
    tfredit.edit(pets, ops.Map(lambda record: mirror(record) if record["id"] == [0] else record), in_place=True)
    assert animals() == ["fox", *ANIMALS[1:]]


@pytest.mark.parametrize("edit", ["steps set 'action:=1 - action'", "relabel steps/action 0=1 1=0"])
def test_the_classes_of_steps(cli, robot, info, edit):
    assert "--class-names" in cli(f"{edit} robot -i", code=2).err
    cli(f"{edit} robot -i --class-names follow")
    assert info(robot).features["steps"]["action"].names == ["right", "left"]


def test_update_takes_the_names_of_classes(cli, pets):
    Path("fixes.csv").write_text("id,label\n0,fox\n1,0\n2,\n")
    cli("update --from fixes.csv --key id pets -i")
    assert [record["label"][0] for record in tfredit.read("pets", where="id < 3")] == [2, 0, 2]
    tfredit.edit("pets", tfredit.ops.Update({"fox": {"id": 77}}, key="label"), in_place=True)
    assert tfredit.count("pets", where="id = 77") == tfredit.count("pets", where="label = fox") > 1
    Path("fixes.csv").write_text("id,label\n1,wolf\n")
    assert "row 2, column 'label'" in cli("update --from fixes.csv --key id pets -i", 2).err
