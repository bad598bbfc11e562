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
