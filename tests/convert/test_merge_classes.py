from pathlib import Path

import pytest

import tfredit
from tests.support import read, snapshot, write
from tfredit.documents.label_map import read_label_map

IDS, TEXTS = "image/object/class/label", "image/object/class/text"


def detection_set(folder, classes, has_texts=True, has_map=True, split="train"):
    records = [{IDS: [number] * 2, **({TEXTS: [name] * 2} if has_texts else {})} for name, number in classes.items()]
    records[0]["image/neg_category_ids"] = [*classes.values()][-1:]
    write(f"{folder}/{split}.tfrecord", [*records, {"image/filename": "nothing.jpg"}])
    if has_map:
        items = (f"item {{ name: {name!r} id: {number} }}" for name, number in classes.items())
        Path(folder, "label_map.pbtxt").write_text("\n".join(items))


@pytest.mark.parametrize(("has_texts", "has_map"), [(True, True), (True, False), (False, True)])
def test_clashing_ids_are_refused_or_merged_by_name(cli, has_texts, has_map):
    detection_set("a", {"cat": 1, "dog": 2}, has_texts, has_map)
    detection_set("b", {"dog": 1, "fox": 2}, has_texts, has_map)
    before = snapshot()
    assert "'dog' has the id 1 here, but 'dog' has 2 in a/" in cli("reshard a b -o m/train.tfrecord", code=2).err
    assert snapshot() == before
    cli("reshard a b -o m/train.tfrecord --merge-classes --shards 2")
    assert read_label_map("m/label_map.pbtxt").ids == {"cat": 1, "dog": 2, "fox": 3}
    assert [record.get(IDS) for record in read("m")] == [[1, 1], [2, 2], None, [2, 2], [3, 3], None]
    assert [record["image/neg_category_ids"] for record in read("m")[::3]] == [[2], [3]]


def test_later_splits_keep_the_ids_of_the_first(here):
    detection_set("a", {"cat": 1})
    detection_set("b", {"dog": 1})
    detection_set("c", {"ant": 1})
    tfredit.reshard(["a", "b"], "m/train.tfrecord", merge_classes=True)
    tfredit.reshard(["c", "b"], "m/val.tfrecord", merge_classes=True)
    assert [record[IDS][0] for record in read("m/val.tfrecord")[::2]] == [3, 2]


def test_sets_that_agree_or_name_no_classes_are_merged_as_they_are(cli):
    detection_set("a", {"cat": 1, "dog": 2})
    detection_set("b", {"dog": 2, "fox": 3})
    detection_set("c", {"ant": 1}, has_texts=False, has_map=False)
    cli("reshard a b c -o all.tfrecord")
    assert read("all.tfrecord") == read(["a", "b", "c"])
    assert "nothing says which class has the id 1" in cli("reshard a c -o m/x --merge-classes", code=2).err


def test_split_does_not_mix_clashing_ids(cli):
    detection_set("a", {"cat": 1, "dog": 2})
    detection_set("b", {"dog": 1})
    detection_set("c", {"dog": 2})
    assert "reshard --merge-classes" in cli("split train=0.5 val=0.5 a b -o parts/", code=2).err
    assert not Path("parts").exists()
    cli("split train=0.5 val=0.5 a c -o parts/")


def test_sets_from_class_folders(cli):
    for folder in ("one/pets/cat", "one/pets/dog", "two/wild/ant", "two/wild/cat"):
        Path(folder).mkdir(parents=True)
        Path(folder, "a.jpg").write_bytes(b"\xff\xd8\xff")
    cli("import one/pets -o a/train.tfrecord")
    cli("import two/wild -o b/train.tfrecord")
    assert "--merge-classes" in cli("reshard a b -o m/train.tfrecord", code=2).err
    cli("reshard a b -o m/train.tfrecord --merge-classes")
    assert read_label_map("m/label_map.pbtxt").ids == {"cat": 0, "dog": 1, "ant": 2}
    assert [record["label"] for record in read("m")] == [[0], [1], [2], [0]]


def test_other_labels_and_classes_are_not_compared(cli):
    write("a/train.tfrecord", [{"label": 0, "class": "first"}])
    write("b/train.tfrecord", [{"label": 1, "class": "first"}])
    cli("reshard a b -o all.tfrecord")


@pytest.mark.parametrize("inputs", ["a", "'a/t*'", "a/train.tfrecord"])
@pytest.mark.parametrize("where", ["", "--where 'index() < 9'"])
def test_a_map_follows_new_ids_however_the_records_are_named_or_picked(cli, inputs, where):
    detection_set("a", {"cat": 1, "dog": 2}, has_texts=False)
    assert "label_map" not in cli(f"boxes set difficult=0 {inputs} -i").err
    before, line = snapshot("a"), f"relabel {IDS} 1=2 2=1 {inputs} {where} -i"
    assert "--class-names follow" in cli(line, code=2).err
    assert snapshot("a") == before
    cli(f"{line} --class-names follow --save-patch p.patch")
    assert read_label_map("a/label_map.pbtxt").ids == {"dog": 1, "cat": 2}
    cli(f"patch --reverse p.patch {inputs} -i")
    assert snapshot("a") == before


def test_a_map_follows_the_new_name_in_one_file(cli):
    detection_set("a", {"cat": 1, "dog": 2})
    cli("boxes relabel cat=kitten a/train.tfrecord -i")
    assert read_label_map("a/label_map.pbtxt").ids == {"kitten": 1, "dog": 2}


def test_a_map_that_other_shards_share_can_only_grow(cli):
    for split in ("train", "val"):
        detection_set("a", {"cat": 1, "dog": 2}, split=split)
    before = snapshot()
    for edit in ("boxes relabel cat=kitten", f"relabel {IDS} --offset 1 --class-names follow"):
        assert "a/val.tfrecord" in cli(f"{edit} a/train.tfrecord -i", code=2).err
    assert snapshot() == before
    cli(f"set {TEXTS}[0]=dog {IDS}[0]=2 --where 'index() = 0' a/val.tfrecord -i")
    cli("boxes relabel cat=kitten a/train.tfrecord -i --no-sidecars")
    assert Path("a/label_map.pbtxt").read_bytes() == before["a/label_map.pbtxt"]
    cli("boxes set text=fox label=3 --where 'text = cat and index() = 0' a/val.tfrecord -i")
    assert read_label_map("a/label_map.pbtxt").ids == {"cat": 1, "dog": 2, "fox": 3}


def test_each_set_keeps_its_own_map(cli):
    detection_set("a", {"cat": 1, "dog": 2})
    detection_set("b", {"cat": 2, "dog": 1}, split="val")
    assert "only one label_map.pbtxt" in cli("drop image/filename a b -o both/", code=2).err
    cli(f"relabel {IDS} --offset 1 --class-names follow a b -i")
    assert [read_label_map(f"{each}/label_map.pbtxt").ids["cat"] for each in "ab"] == [2, 3]


@pytest.mark.parametrize(("labels", "code"), [([1, 2], 2), ([0, 1, 2], 0)])
def test_a_map_beside_a_file_is_that_of_a_plain_label_if_it_has_its_ids(cli, labels, code):
    detection_set("a", {"cat": 1, "dog": 2})
    write("a/other.tfrecord", [{"label": each} for each in labels])
    cli("relabel label --offset 1 a/other.tfrecord -i", code)
