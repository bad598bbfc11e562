"""COCO files in and out, judged by pycocotools."""

import io
import json
import random
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import tfredit
from tests.support import read, snapshot
from tfredit.convert import detection

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")

OBJECT = "image/object/"
EXPORT = "export data/train --format coco --blobs out/images -o out/coco.json"
IMPORT = "import out/coco.json --root out/images -o back/train"


def picture(path=None, size=(40, 20), orientation=None):
    exif, file = Image.Exif(), io.BytesIO()
    exif.update({0x0112: orientation} if orientation else {})
    Image.new("RGB", size, "red").save(file, "JPEG", exif=exif)
    if path:
        Path(path).write_bytes(file.getvalue())
    return file.getvalue()


def document(image=(), annotation=(), **sections):
    return {
        "images": [{"id": 7, "file_name": "a.jpg", "width": 40, "height": 20, **dict(image)}],
        "annotations": [{"id": 1, "image_id": 7, "category_id": 3, "bbox": [10, 5, 20, 10], **dict(annotation)}],
        "categories": [{"id": 3, "name": "dog"}, {"id": 9, "name": "cat"}],
    } | sections


def imported(cli, coco, options="", code=0, **image):
    picture("a.jpg", **image)
    Path("coco.json").write_text(json.dumps(coco))
    return cli(f"import coco.json -o data/train {options}", code=code).err


def records(*changes):
    """One record for each dict, in which None removes a list."""
    base = {"bbox/xmin": [0.25], "bbox/ymin": [0.25], "bbox/xmax": [0.75], "bbox/ymax": [0.75]}
    base |= {"class/text": [b"dog"], "class/label": [2]}
    rows = [
        {"image/encoded": picture()}
        | {
            name if name.startswith("image/") else OBJECT + name: values
            for name, values in (base | change).items()
            if values is not None
        }
        for change in changes
    ]
    tfredit.import_(rows, "data/train")


def test_the_layout(cli):
    assert "dog=3, cat=9" in imported(cli, document())
    (record,) = read("data/train")
    assert len(record.pop("image/key/sha256")[0]) == 64
    assert record == {
        "image/encoded": [picture()],
        "image/filename": [b"a.jpg"],
        "image/source_id": [b"7"],
        "image/format": [b"jpeg"],
        "image/width": [40],
        "image/height": [20],
        OBJECT + "bbox/xmin": [0.25],
        OBJECT + "bbox/ymin": [0.25],
        OBJECT + "bbox/xmax": [0.75],
        OBJECT + "bbox/ymax": [0.75],
        OBJECT + "class/text": [b"dog"],
        OBJECT + "class/label": [3],
        OBJECT + "is_crowd": [0],
        OBJECT + "area": [200],
    }
    assert tfredit.import_(document(), "dict/train").records == 1 and read("dict/train") == read("data/train")


def test_pycocotools_reads_the_same_after_a_round_trip(cli):
    noise = np.asfortranarray(np.random.default_rng(0).integers(0, 2, (20, 40), np.uint8))
    shapes = [
        [[10, 5, 30, 5, 30.5, 15], [1, 1, 4, 1, 4, 4]],
        {"size": [20, 40], "counts": [105, 30, 665]},
        {"size": [20, 40], "counts": coco_mask.encode(noise)["counts"].decode()},
    ]
    coco = document()
    coco["images"].append({"id": 2, "file_name": "a.jpg", "width": 40, "height": 20})
    coco["categories"][0]["keypoints"] = ["nose", "tail"]
    coco["annotations"] = [
        {"id": id, "image_id": 7, "category_id": 3, "bbox": [10.07, 5, 19.5, id], "area": 12.3 * id}
        | {"iscrowd": int(id == 2), "segmentation": shape, "keypoints": [11.1, id, 1, 0, 0, 0], "num_keypoints": 1}
        for id, shape in enumerate(shapes, 1)
    ]
    imported(cli, coco)
    cli("verify --boxes --images data/train")
    cli(EXPORT)
    before, after = COCO("coco.json"), COCO("out/coco.json")
    assert {id: each["name"] for id, each in after.cats.items()} == {3: "dog", 9: "cat"}
    assert after.cats[3]["keypoints"] == ["nose", "tail"] and list(after.imgs) == [7, 2]
    assert Path("out/images", after.imgs[2]["file_name"]).read_bytes() == picture()
    for (id, old), png in zip(before.anns.items(), read("data/train")[0][OBJECT + "mask"], strict=True):
        assert after.anns[id] | {"segmentation": 0} == old | {"segmentation": 0, "area": pytest.approx(old["area"])}
        assert (after.annToMask(after.anns[id]) == before.annToMask(old)).all()
        assert (np.asarray(Image.open(io.BytesIO(png))) == before.annToMask(old)).all()
    found = [{**each, "score": 1} for each in coco["annotations"] if not each["iscrowd"]]
    judge = COCOeval(after, after.loadRes(found), "bbox")
    judge.evaluate(), judge.accumulate(), judge.summarize()
    assert judge.stats[0] == pytest.approx(1)
    cli(IMPORT)
    assert read("back/train") == read("data/train")
    assert Path("back/label_map.pbtxt").read_text() == Path("data/label_map.pbtxt").read_text()


def test_records_come_back_exactly_but_for_the_edit(cli):
    rng = random.Random(0)
    corners = [[sorted(float(np.float32(rng.random() ** 4 * 1.05)) for _ in "ab") for _ in "xy"] for _ in range(200)]
    names = ["../../up.jpg", "/etc/é.jpg", "same", "same"] * 50
    records(
        *(
            {"bbox/xmin": x[:1], "bbox/xmax": x[1:], "bbox/ymin": y[:1], "bbox/ymax": y[1:]}
            | {"image/filename": name, "image/source_id": name, "image/format": "jpg"}
            for (x, y), name in zip(corners, names, strict=True)
        )
    )
    cli(EXPORT)
    assert len(snapshot("out/images")) == 200 == len(snapshot()) - 5  # three folders, the records and the JSON
    coco = json.loads(Path("out/coco.json").read_text())
    coco["annotations"][5]["bbox"] = [10, 5, 20, 10]
    Path("out/coco.json").write_text(json.dumps(coco))
    cli(IMPORT)
    expected = read("data/train")
    expected[5] |= dict(zip(detection.EDGES, [[0.25], [0.25], [0.75], [0.75]], strict=True))
    assert read("back/train") == expected
    coco["annotations"][5]["iscrowd"] = 1
    tfredit.import_(coco, "crowd", root="out/images")
    assert [record[OBJECT + "is_crowd"] for record in read("crowd")[4:6]] == [[0], [1]]


@pytest.mark.parametrize(
    ("categories", "used", "ids"),
    [
        ([(0, "dog", "none"), (1, "dog", "dog"), (2, "cat", "dog")], 1, {"dog": 1, "cat": 2}),  # Roboflow
        ([(0, "_background_", None), (1, "dog", None)], 1, {"dog": 1}),  # labelme
        ([(0, "cat", None), (1, "dog", None)], 1, {"cat": 1, "dog": 2}),  # Label Studio
        ([(0, "dog", "dog"), (1, "cat", "cat")], 0, {"dog": 1, "cat": 2}),
        ([("4", "dog", "")], 4.0, {"dog": 4}),
        ([("b-1", "dog", ""), ("c-2", "cat", "")], "b-1", {"cat": 1, "dog": 2}),
    ],
)
def test_category_ids(here, categories, used, ids):
    picture("a.jpg")
    listed = [dict(zip(("id", "name", "supercategory"), each, strict=True)) for each in categories]
    assert tfredit.import_(document(annotation={"category_id": used}, categories=listed), "out").classes == ids
    assert read("out")[0][OBJECT + "class/label"] == [ids["dog"]]


def test_a_label_map_gives_the_ids_by_name(cli):
    Path("map").write_text("item { name: '/m/1' id: 1 display_name: 'dog' }")
    imported(cli, document(), "--label-map map")
    assert read("data/train")[0][OBJECT + "class/label"] == [1]
    assert "'cat' is not in map" in imported(cli, document(annotation={"category_id": 9}), "--label-map map --force", 2)


def test_what_tools_leave_out_or_write_as_text(cli):
    loose = {"image_id": "7", "bbox": [], "iscrowd": "0", "segmentation": [10, 5, 30, 5, 30, 15, 10, 15]}
    imported(cli, document({"width": None, "height": "20"}, loose))
    imported(cli, document(), "-o plain")
    (record,) = read("data/train")
    assert record.pop(OBJECT + "mask") and [record] == read("plain")
    imported(cli, document(annotation=loose), "-o bare --no-masks")
    assert read("bare") == read("plain")


def test_classes_with_keypoints_of_their_own(cli):
    coco = document(annotation={"keypoints": [20, 10, 2]})
    coco["annotations"].append({"image_id": 7, "category_id": 9, "bbox": [1, 1, 2, 2], "keypoints": [10, 5, 1]})
    coco["categories"][0]["keypoints"], coco["categories"][1]["keypoints"] = ["nose"], ["tail"]
    imported(cli, coco)
    (record,) = read("data/train")
    assert record[OBJECT + "keypoint/text"] == [b"nose", b"tail"] * 2
    assert record[OBJECT + "keypoint/x"] == [0.5, 0, 0, 0.25] and record[OBJECT + "keypoint/visibility"] == [2, 0, 0, 1]


@pytest.mark.parametrize(
    ("coco", "said"),
    [
        (document({"width": 80, "height": 40}), "image 7: its size is given as 80×40, but 'a.jpg' is 40×20"),
        (document({"file_name": "../a.jpg"}), "leads out"),
        (document({"file_name": None}), "needs an id and a file_name"),
        (document(images=document()["images"] * 2), "given twice"),
        (document(categories=[{"id": 3, "name": "a"}, {"id": 4, "name": "a"}]), "both named"),
        (document(annotations=[{"id": 1, "image_id": 7, "caption": "A dog"}]), "no bbox"),
        (document(annotations={"a": 1}), "not a list"),
        (document(annotation={"image_id": 8}), "annotation 1: the image_id 8"),
        (document(annotation={"category_id": [4]}), "category_id [4]"),
        (document(annotation={"bbox": [0.1, 0.1, 0.5, 0.5]}), "fractions"),
        (document(annotation={"bbox": [20, 10, 35, 18]}), "far outside"),
        (document(annotation={"bbox": [20, 10, -5, 1]}), "no box"),
        (document(annotation={"bbox": [20, 10, float("nan"), 1]}), "4 numbers"),
        (document(annotation={"attributes": {"rotation": 30.0}}), "rotated"),
        (document(annotation={"keypoints": [1, 2, 2, 4]}), "3 numbers"),
        (document(annotation={"keypoints": [1, 2, 0.9]}), "visibility"),
        (document(annotation={"segmentation": [[0, 0, 1e9, 0, 5, 5]]}), "polygon"),
        (document(annotation={"segmentation": {"size": [40, 20], "counts": [800]}}), "its size is [40, 20]"),
        *(
            (document(annotation={"segmentation": {"size": [20, 40], "counts": counts}}), "segmentation is not valid")
            for counts in ([5, 5], [900, -100], "55", "oooo0oooo0", "5o", None)
        ),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(cli, coco, said):
    assert said in imported(cli, coco, code=2)
    assert sorted(snapshot()) == ["a.jpg", "coco.json"]


@pytest.mark.parametrize(
    ("orientation", "stated", "code"), [(6, (20, 40), 2), (3, (40, 20), 2), (6, (40, 20), 0), (1, (40, 20), 0)]
)
def test_exif_rotation(cli, orientation, stated, code):
    said = imported(cli, document({"width": stated[0], "height": stated[1]}), code=code, orientation=orientation)
    assert ("EXIF" in said) == bool(code)


def test_other_json_is_still_a_table_and_a_cut_file_is_named(cli):
    Path("rows.json").write_text('{"images": ["a"], "categories": ["b"]}\n' * 2)
    assert tfredit.import_("rows.json", "rows").records == 2
    Path("cut.json").write_text(json.dumps(document(), indent=1)[:-20])
    assert "not valid JSON" in cli("import cut.json -o out", code=2).err


def test_a_coco_folder_is_not_taken_for_class_folders(cli):
    Path("set/images").mkdir(parents=True)
    picture("set/images/a.jpg")
    Path("set/result.json").write_text(json.dumps(document(), indent=2))
    assert "'result.json' is a COCO file" in cli("import set -o out", code=2).err
    Path("set/result.json").write_text('{"images": 1}')
    cli("import set -o out")


def test_the_limit(cli, monkeypatch):
    imported(cli, document())
    monkeypatch.setattr(detection, "MAX_COCO_BYTES", 100)
    assert "limit" in imported(cli, document(), "--force", code=2) and "limit" in cli(EXPORT, code=2).err


@pytest.mark.parametrize(
    ("change", "beside", "categories"),
    [
        ({}, "item { name: 'ant' id: 1 } item { name: 'dog' id: 2 }", {1: "ant", 2: "dog"}),
        ({}, "item { name: 'dog' id: 1 }", {2: "dog"}),
        ({"class/text": None}, "item { name: '/m/1' id: 2 display_name: 'dog' }", {2: "dog"}),
        ({"class/text": None}, "", {2: "2"}),
        ({"class/label": None}, "item { name: 'dog' id: 5 }", {5: "dog"}),
        ({"class/label": None}, "", {1: "dog"}),
        ({"class/label": [0]}, "", {0: "dog"}),
    ],
)
def test_the_categories_of_an_export(cli, change, beside, categories):
    records(change)
    Path("data/label_map.pbtxt").write_text(beside)
    cli(EXPORT)
    assert {id: each["name"] for id, each in COCO("out/coco.json").cats.items()} == categories
    cli(IMPORT)
    assert read("back/train") == read("data/train")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"class/label": [3]}, "two ids"),
        ({"class/text": [b"cat"]}, "both have the id 2"),
        ({"class/label": [2, 2]}, "class/label"),
        ({"image/encoded": b"", "image/width": 40, "image/height": 20}, "has no image"),
        ({"bbox/xmax": [30.0]}, "pixels"),
        ({"bbox/xmax": [0.125]}, "record 1: object 0: the box is inverted"),
        ({"mask": [picture(size=(8, 8))]}, "its mask is 8×8"),
    ],
)
def test_records_that_coco_cannot_hold(cli, change, said):
    records({}, change)
    assert said in cli(EXPORT, code=2).err
    assert not Path("out").exists()


def test_features_are_left_out_only_on_request(cli):
    records({"difficult": [1], "image/channels": [3], "image/note": [b""]})
    before, error = snapshot(), cli(EXPORT, code=2).err
    assert "no place for the features 'image/object/difficult'\n" in error and snapshot() == before
    cli(f"{EXPORT} --columns {error.split()[-1]}")
    assert len(COCO("out/coco.json").anns) == 1
