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
    make("pets/dog/1.JPG", "pets/cat/2.jpg", "pets/cat/more/3.png", "pets/cat/._2.jpg")
    Path("pets/cat/notes.txt").write_text("Cats")
    said = cli("import pets -o out").err
    assert "Classes in label_map.pbtxt: cat=0, dog=1" in said and "1 file, such as 'cat/notes.txt'" in said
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
    said = boxes(cli, "a.jpg,9,9,dog,1,1,2,2,x\n", "-o out --columns filename=Path,class=kind", header=header)
    assert "no place for the columns 'pose'" in said


def test_a_box_outside_its_image_is_clipped_or_refused(cli):
    assert "clipped the box of 1 object" in boxes(cli, "a.jpg,100,100,dog,-1,50,101,75\n", "-o near")
    assert "row 2: the box reaches far outside" in boxes(cli, "a.jpg,100,100,dog,0,50,150,75\n", "-o far", code=2)
    boxes(cli, "a.jpg,100,100,dog,0,50,150,75\n", "-o far --clip")
    assert read("near") == read("far")
    assert [read("far")[0][f"image/object/bbox/{edge}"] for edge in ("xmin", "xmax", "ymax")] == [[0], [1], [0.75]]
    assert "lies outside" in boxes(cli, "a.jpg,100,100,dog,101,50,102,75\n", "-o out --clip", code=2)


@pytest.mark.parametrize("options", ["-o out/train", "-o out/train --skip-bad --force"])
@pytest.mark.parametrize("corners", ["0.1,0.1,0.5,0.5", "0,0,1,1", "-0.01,0.2,1.003,1"])
def test_corners_that_are_fractions_are_refused(cli, corners, options):
    rows = f"a.jpg,9,9,dog,{corners}\nb.jpg,9,9,,,,,\n"
    assert "within 0..1" in boxes(cli, rows, options, code=2)
    assert sorted(snapshot()) == ["a.jpg", "b.jpg", "t.csv"]


@pytest.mark.parametrize(
    "rows", ["a.jpg,9,9,dog,0,0,1,1\nb.jpg,9,9,dog,1,1,2,2\n", "a.jpg,1,1,dog,0,0,1,1\n", "a.jpg,9,9,,,,,\n"]
)
def test_a_tiny_box_or_none_is_fine(cli, rows):
    assert "warning" not in boxes(cli, rows)


@pytest.mark.parametrize("twin", ["Hot dog", "hot  dog", "hotdog"])
def test_classes_that_differ_only_in_case_or_spaces(cli, twin):
    first, second = "a.jpg,9,9,hot dog,1,1,2,2\n", f"b.jpg,9,9,{twin},1,1,2,2\n"
    assert f"row 3: the class {twin!r} differs from 'hot dog' in row 2" in boxes(cli, first + second, code=2)
    boxes(cli, first)
    before = snapshot("out")
    assert "'hot dog' in out/label_map.pbtxt" in boxes(cli, second, "-o out/val --force", code=2)
    assert snapshot("out") == before
    Path("map").write_text(f"item {{ name: 'hot dog' id: 1 }} item {{ name: '{twin}' id: 2 }}")
    boxes(cli, first + second, "-o both --label-map map")
    assert [record["image/object/class/label"] for record in read("both")] == [[1], [2]]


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


def test_splits_get_the_same_ids_wherever_they_go(here):
    make("sp/train/ant/a.jpg", "sp/train/cat/a.jpg", "sp/train/dog/a.jpg", "sp/val/dog/a.jpg")
    tfredit.import_("sp/val", "a/val")
    assert tfredit.import_("sp/train/", "b/train").classes == {"ant": 0, "cat": 1, "dog": 2}
    assert read("a/val")[0]["label"] == [2]


def test_class_folders_write_and_reuse_a_map(cli):
    make("a/x/cat/a.jpg", "a/x/dog/a.jpg", "b/y/dog/a.jpg", "c/test/bee/a.jpg", "c/test/dog/a.jpg", "d/z/rose/a.jpg")
    assert "Classes in out/label_map.pbtxt: cat=0, dog=1" in cli("import a/x -o out/x").err
    cli("import b/y -o out/y")
    assert read("out/y")[0]["label"] == [1]
    assert "cat=0, dog=1, bee=2" in cli("import c/test -o out/test").err
    assert "Classes in out/label_map_2.pbtxt: rose=0" in cli("import d/z -o out/z").err
    make("e/val/Dog/a.jpg", "e/val/cat/a.jpg")
    assert "'Dog' differs from 'dog'" in cli("import e/val -o out/val", code=2).err


def test_maps_for_boxes_and_for_class_folders_are_not_confused(cli):
    make("pets/dog/a.jpg")
    boxes(cli, "a.jpg,9,9,dog,1,1,2,2\n", "-o first/boxes")
    assert tfredit.import_("pets", "first/pets").classes == {"dog": 0}
    tfredit.import_("pets", "second/pets")
    assert "second/label_map_2.pbtxt: dog=1" in boxes(cli, "a.jpg,9,9,dog,1,1,2,2\n", "-o second/boxes")


def test_a_folder_of_splits_is_refused_with_the_commands(cli):
    make("d/train/cat/a.jpg", "d/train/dog/a.jpg", "d/val/dog/a.jpg")
    for command in cli("import d -o out/", code=2).err.split("`")[1::2]:
        cli(command.removeprefix("tfredit "))
    assert [record["label"] for record in read("out")] == [[0], [1], [1]]


def test_another_dataset_with_a_class_in_common_is_no_split(here):
    make("pets/cat/a.jpg", "pets/dog/a.jpg", *(f"zoo/{name}/a.jpg" for name in ("ant", "bee", "cat")))
    assert tfredit.import_("pets", "a").classes == {"cat": 0, "dog": 1}


@pytest.mark.parametrize(
    "folders",
    [
        "train/cat train/dog val/cat",
        "train test",
        "a/cat a/dog b/cat b/dog",
        "all/cat all/dog",
        "train/cat train/dog new",
    ],
)
def test_splits_are_not_taken_for_classes(cli, folders):
    make(*(f"d/{folder}/1.jpg" for folder in folders.split()))
    said = cli("import d -o out", code=2).err
    assert "looks like a split" in said and os.listdir() == ["d"]
    Path("map").write_text(said.partition("file: ")[2])
    cli("import d -o out --label-map map")


@pytest.mark.parametrize("folders", ["train bus", "train/images bus/images", "cat/a cat/b dog/c dog/d", "cat"])
def test_classes_are_not_taken_for_splits(here, folders):
    make(*(f"d/{folder}/1.jpg" for folder in folders.split()))
    assert tfredit.import_("d", "out").warnings == []


def test_no_image_in_a_class_folder_is_passed_over(here):
    make("d/cat/1.jpg", "d/cat/no-ending", "d/cat/3.jpg_large")
    Path("d/cat/4.ppm").write_bytes(b"P6 1 1 255 abc")
    assert tfredit.import_("d", "out").records == 4


def test_a_file_that_is_only_named_like_an_image_is_bad(cli):
    make("d/cat/1.png")
    Path("d/cat/2.jpg").write_text("<html>")
    assert "'cat/2.jpg' is not an image" in cli("import d -o out", code=2).err
    assert "1 record to out, and left out 1" in cli("import d -o out --skip-bad").err


@pytest.mark.parametrize(
    ("size", "said"), [("400,300", "given as 400×300, but 'real.jpg' is 40×30"), ("30,40", "given as 30×40")]
)
def test_a_size_is_held_against_the_image(cli, size, said):
    Image.new("RGB", (40, 30)).save("real.jpg")
    assert said in boxes(cli, f"real.jpg,{size},dog,2,2,20,20\n", code=2)
    assert not os.path.exists("out")
    assert "warning" not in boxes(cli, "real.jpg,40,30,dog,2,2,20,20\n")
