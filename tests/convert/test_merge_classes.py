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


def test_an_edit_in_place_names_the_map_that_other_shards_may_share(cli):
    detection_set("a", {"cat": 1, "dog": 2}, has_texts=False)
    assert "label_map" not in cli("boxes set difficult=0 a -i").err
    assert "a/label_map.pbtxt stays as it was" in cli(f"relabel {IDS} 1=2 2=1 --class-names follow 'a/t*' -i").err
