"""Class folders, and tables of boxes."""

import os
from pathlib import Path

import pytest
from PIL import Image

import tfredit
from tests.support import read, snapshot

JPEG = b"\xff\xd8\xff"
HEADER = "filename,width,height,class,xmin,ymin,xmax,ymax\n"


def make(*paths):
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(JPEG + path.name.encode())


def test_class_folders(cli):
    make("pets/dog/1.JPG", "pets/cat/2.jpg", "pets/cat/more/3.png", "pets/cat/._2.jpg", "pets/cat/notes.txt")
    said = cli("import pets -o out").err
    assert "Classes: cat=0, dog=1" in said and "1 file, such as 'cat/notes.txt'" in said
    assert [record["label"] for record in read("out")] == [[0], [0], [1]]
    assert read("out")[2] == {"filename": [b"dog/1.JPG"], "class": [b"dog"], "label": [1], "image": [JPEG + b"1.JPG"]}


def test_class_ids_from_numbers_or_a_map(here):
    make("digits/2/a.jpg", "digits/10/a.jpg")
    assert tfredit.import_("digits", "a").classes == {"2": 2, "10": 10}
    Path("map").write_text("item { name: '2' id: 5 }")
    with pytest.raises(tfredit.Error, match="'10' is not in map"):
        tfredit.import_("digits", "b", label_map="map")
    Path("map").write_text("item { name: '2' id: 5 } item { name: '10' id: 6 }")
    tfredit.import_("digits", "b", label_map="map")
    assert [record["label"] for record in read("b")] == [[6], [5]]


def test_bad_files_in_class_folders(cli):
    make("pets/cat/a.jpg", "outside.jpg")
    Path("pets/cat/b.jpg").touch()
    assert "'cat/b.jpg' is empty" in cli("import pets -o out", code=2).err
    os.symlink("../../outside.jpg", "pets/cat/c.jpg")
    assert "leads out" in cli("import pets -o out --skip-bad", code=2).err
    assert "2 records to out, and left out 1" in cli("import pets -o out --skip-bad --root .").err
    assert "no class folders" in cli("import pets/cat -o other", code=2).err


def boxes(cli, rows, options="", code=0, header=HEADER):
    make("a.jpg", "b.jpg")
    Path("t.csv").write_text(header + rows)
    return cli(f"import t.csv --boxes {options or '-o out/train'}", code=code).err


def test_the_detection_layout(cli):
    boxes(cli, "a.jpg,200,100,dog,50,25,100,100\nb.jpg,8,8,,,,,\na.jpg,200,100,cat,0,0,25,50\n")
    first, second = read("out/train")
    assert first == {
        "image/encoded": [JPEG + b"a.jpg"],
        "image/filename": [b"a.jpg"],
        "image/source_id": [b"a.jpg"],
        "image/format": [b"jpeg"],
        "image/width": [200],
        "image/height": [100],
        "image/object/bbox/xmin": [0.25, 0],
        "image/object/bbox/ymin": [0.25, 0],
        "image/object/bbox/xmax": [0.5, 0.125],
        "image/object/bbox/ymax": [1, 0.5],
        "image/object/class/text": [b"dog", b"cat"],
        "image/object/class/label": [2, 1],
    }
    assert second["image/object/class/label"] == second["image/object/bbox/xmin"] == []


def test_splits_share_one_map_whose_ids_never_change(cli):
    boxes(cli, "a.jpg,9,9,dog,1,1,2,2\na.jpg,9,9,cat,1,1,2,2\n")
    boxes(cli, "b.jpg,9,9,dog,1,1,2,2\n", "-o out/test")
    assert read("out/test")[0]["image/object/class/label"] == [2]
    new_class = "b.jpg,9,9,ant,1,1,2,2\n"
    assert "row 2: the class 'ant' is not in" in boxes(cli, new_class, "-o out/val", code=2)
    assert "is not in" in boxes(cli, new_class, "-o val --label-map out/label_map.pbtxt --force", code=2)
    assert "cat=1, dog=2, ant=3" in boxes(cli, new_class, "-o out/val --force")
    assert Path("out/label_map.pbtxt").read_text().endswith('name: "ant"\n  id: 3\n}\n')


def test_other_headings(cli):
    header = "Path,Width,Height,kind,xmin,ymin,xmax,ymax,pose\n"
    said = boxes(cli, "a.jpg,9,9,dog,1,1,12,2,x\n", "-o out --columns filename=Path,class=kind", header=header)
    assert "no place for the columns 'pose'" in said and "reaches outside" in said


def test_corners_that_are_fractions_already_are_said(cli):
    assert "read as pixels" in boxes(cli, "a.jpg,9,9,dog,0.1,0.1,0.5,0.5\n")


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("b.jpg,0,0,dog,1,1,2,2", "a width and a height"),
        ("b.jpg,8,9,dog,1,1,2,2", "8×9 here, but 9×9 in row 3"),
        ("b.jpg,9,9,dog,3,1,2,2", "no box"),
        ("b.jpg,9,9,dog,nan,1,2,2", "no box"),
        ("b.jpg,9,9,,1,1,2,2", "needs a class"),
        ("gone.jpg,9,9,dog,1,1,2,2", "does not exist"),
    ],
)
def test_a_bad_box_names_its_row_or_is_skipped_with_its_image(cli, row, said):
    rows = f"a.jpg,9,9,dog,1,1,2,2\nb.jpg,9,9,dog,1,1,2,2\n{row}\n"
    error = boxes(cli, rows, code=2)
    assert "row 4" in error and said in error
    assert sorted(snapshot()) == ["a.jpg", "b.jpg", "t.csv"]
    assert "left out: row 4" in boxes(cli, rows, "-o out --skip-bad")
    assert tfredit.count("out") == 1 + row.startswith("gone")


def test_splits_whose_ids_would_differ_are_named(here):
    make("sp/train/cat/a.jpg", "sp/train/dog/a.jpg", "sp/val/dog/a.jpg", "sp/birds/hen/a.jpg")
    Path("sp/val/cat").mkdir()
    (warning,) = tfredit.import_("sp/val", "a").warnings
    assert warning.startswith("'dog' is 0 here, but would be 1 in sp/train") and "--label-map" in warning
    make("sp/val/cat/a.jpg")
    assert tfredit.import_("sp/val/", "b").warnings == []


@pytest.mark.parametrize(("size", "is_wrong"), [("400,300", True), ("40,30", False)])
def test_a_size_is_held_against_the_image(cli, size, is_wrong):
    Image.new("RGB", (40, 30)).save("real.jpg")
    said = boxes(cli, f"real.jpg,{size},dog,2,2,20,20\n")
    assert ("says 400×300, but 'real.jpg' is 40×30" in said) == is_wrong
    assert ("wrong size" in said) == is_wrong
