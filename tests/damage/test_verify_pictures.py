"""verify --images and --boxes. Every hint is run, and must leave no fault."""

import hashlib
from pathlib import Path

import pytest

import tfredit
from tests.records.images.odd_images import encoded, png
from tests.support import read, write

pytestmark = pytest.mark.usefixtures("here")

JPEG = encoded("JPEG")
NAN = float("nan")


def mend(cli, inputs="a.tfrecord", **options):
    """The faults, after each one's hint has been run."""
    faults = tfredit.verify(inputs, **options).faults
    for hint in dict.fromkeys(fault.hint for fault in faults):
        cli(f"{hint.split('`')[1].removeprefix('tfredit ')} {inputs} -i")
    if Path("new.pbtxt").exists():
        options["label_map"] = "new.pbtxt"
    assert tfredit.verify(inputs, **options).faults == []
    return faults


def scene(*classes, **more):
    count = len(classes)
    lists = {"bbox/xmin": [at / 8 for at in range(count)], "bbox/xmax": [0.75] * count}
    lists |= {"bbox/ymin": [0.25] * count, "bbox/ymax": [0.5] * count}
    lists |= {"class/text": [each[:-1] for each in classes], "class/label": [int(each[-1]) for each in classes]}
    objects = {f"image/object/{name}": values for name, values in (lists | more).items() if values is not None}
    return {"image/encoded": JPEG, **objects}


def test_foreign_images_are_converted_and_only_damaged_ones_deleted(cli, tf):
    foreign = [encoded(form) for form in ("TIFF", "PPM", "JPEG2000")] + [encoded("BMP", "1"), encoded("BMP") + b"\0"]
    images = [JPEG, *foreign, JPEG[:-99] + bytes(99), b"", foreign[0][:-99], png(60_000, 60_000, b"\0")]
    write("a.tfrecord", [{"my image": images[-1]}, {"other": 1}, {"my image": JPEG}])
    assert [fault.record for fault in mend(cli, images=True)] == [0]
    records = [{"image/encoded": data, "image/format": "jpeg"} for data in images[:-1]]
    write("a.tfrecord", [*records, {"other": 1}])
    assert [fault.record for fault in mend(cli, images=True)] == list(range(1, 9))
    *kept, other = read("a.tfrecord")
    assert [each["image/format"] for each in kept] == [[b"jpeg"]] + [[b"png"]] * 5 and other == {"other": [1]}
    assert kept[0]["image/encoded"] == [JPEG]
    assert all(tf.io.decode_image(each["image/encoded"][0]).shape[:2] == (30, 40) for each in kept)


def test_a_png_that_is_too_long_is_shrunk(cli):
    write("a.tfrecord", [{"strip": png(1_000_001, 1, bytes(1_000_002))}])
    assert "so long a side" in mend(cli, images=True)[0].message


@pytest.mark.parametrize(
    ("name", "right", "stale"),
    [
        ("image/width", 40, 30),
        ("image/height", "30", "0"),
        ("img_w", 40.0, 41.0),
        ("height", 30, 31),
        ("image/channels", 3, 1),
        ("depth", "3", "4"),
        ("image/shape", [30, 40, 3], [40, 30, 3]),
        ("image/shape", [3, 30, 40], [1, 30, 40]),
        ("shape", [30, 40], [30, 41]),
        ("image/format", "JPG", "PNG"),
        ("image/format", "image/jpeg", "png"),
        ("image/key/sha256", hashlib.sha256(JPEG).hexdigest(), "0" * 64),
        ("image/md5", hashlib.md5(JPEG).digest(), bytes(16)),
    ],
)
def test_stale_features(cli, name, right, stale):
    records = [{"image/encoded": JPEG, name: value} for value in (right, stale, right)]
    write("a.tfrecord", [*records, {"image/encoded": JPEG}])
    assert [(fault.kind, fault.record) for fault in mend(cli, images=True)] == [("stale feature", 1)]


def test_features_about_something_else_are_no_fault():
    record = {"image": JPEG, "thumb": encoded("PNG", size=(4, 3)), "image/depth": 8, "orig/width": 9, "w": 4}
    write("a.tfrecord", [record | {"height": value, "image/format": ""} for value in (30, 180, 175)])
    assert tfredit.verify("a.tfrecord", images=True).ok


def test_one_size_for_all_frames(cli):
    write("a.tfrecord", [{"frames": [JPEG, JPEG], "frames/width": 4, "frames/height": [30, 3]}])
    assert len(mend(cli, images=True)) == 2


def test_the_functions_that_read_a_header(cli):
    images = [JPEG, encoded("PNG", "LA", (5, 6)), encoded("PPM"), b"text"]
    write("a.tfrecord", [{"x": data} for data in images])
    cli("set 'about:=concat(format(x), width(x), height(x), channels(x))' a.tfrecord -i")
    assert [each.get("about") for each in read("a.tfrecord")] == [[b"jpeg40303"], [b"png562"], [b"ppm40303"], None]
    assert cli("count --where 'width(x) < 32 and format(x) = png' a.tfrecord").out == "1\n"


@pytest.mark.parametrize(
    ("more", "message", "objects_left"),
    [
        ({"area": [1.0, 2.0, 3.0]}, "area has 3 values for 2 objects", 0),
        ({"keypoint/x": [0.5] * 3}, "cannot be shared out", 0),
        ({"bbox/ymin": None}, "ymin has no values", 0),
        ({"bbox/xmin": [0.8, 0.0]}, "is inverted", 2),
        ({"bbox/xmin": [0.75, 0.0]}, "is empty", 1),
        ({"bbox/xmin": [NAN, 0.0]}, "has a NaN", 1),
        ({"bbox/xmin": [-0.1, 0.0]}, "outside 0..1", 2),
        ({"bbox/xmax": [40.0, 1.5], "bbox/ymax": [30.0, 1.0]}, "is in pixels", 2),
        ({"bbox/xmin": [0.5, 0.5], "class/text": ["cat"] * 2, "class/label": [1, 1]}, "object 1 repeats object 0", 1),
        ({"class/label": [3, 2]}, 'an object is "cat" with the id 3, but 2 with the id 1', 2),
        ({"class/text": ["cow", "dog"]}, '"cow" with the id 1, which 2 of the class "cat" have', 2),
        ({"class/label": [0, 2], "class/text": ["ant", "dog"]}, "0 is the background", 2),
        ({"class/label": [-1, 2], "class/text": ["ant", "dog"]}, "ids start at 1", 1),
    ],
)
def test_boxes(cli, more, message, objects_left):
    write("a.tfrecord", [scene("cat1", "dog2"), scene("cat1", "dog2", area=[]), scene("cat1", "dog2", **more)])
    faults = mend(cli, boxes=True)
    assert message in faults[0].message and {fault.record for fault in faults} == {2}
    assert sum(len(each["image/object/bbox/xmax"]) for each in read("a.tfrecord")) == 4 + objects_left


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (scene("cat2"), "the label map says 1"),
        (scene("cat0"), "the label map says 1"),
        (scene("cow1"), "not in the label map"),
        (scene("cow7", **{"class/text": None}), "not in the label map"),
    ],
)
def test_classes_against_a_map(cli, record, message):
    Path("m.pbtxt").write_text("item { id: 1 name: '/m/1' display_name: 'cat' } item { id: 2 name: 'dog' }")
    write("a.tfrecord", [scene("cat1", "/m/11", "dog2"), record])
    (fault,) = mend(cli, label_map="m.pbtxt")
    assert message in fault.message


def test_a_map_that_counts_from_zero(cli):
    Path("m.pbtxt").write_text("item { id: 0 name: 'cat' } item { id: 1 name: 'dog' }")
    write("a.tfrecord", [scene("cat0", "dog1")])
    assert len(mend(cli, label_map="m.pbtxt")) == 1


def test_edges_of_the_wrong_type(cli):
    write("a.tfrecord", [scene("cat1", **{"bbox/xmin": ["0.5"]})])
    assert "is bytes, not float" in mend(cli, boxes=True)[0].message


def test_one_box_may_have_two_classes():
    write("a.tfrecord", [scene("cat1", "pet2", **{"bbox/xmin": [0.5, 0.5]})])
    assert tfredit.verify("a.tfrecord", boxes=True).ok


def test_three_channels_may_be_stated_for_a_few_grey_images(cli):
    colour, grey = ({"image": data, "image/channels": 3} for data in (JPEG, encoded("JPEG", "L")))
    write("a.tfrecord", [colour, colour, grey])
    assert tfredit.verify("a.tfrecord", images=True).faults == []
    write("a.tfrecord", [grey, grey])
    assert len(mend(cli, images=True)) == 2


def test_the_classes_of_the_image_move_up_with_those_of_its_objects(cli):
    write("a.tfrecord", [scene("cat0", "dog1") | {"image/class/label": [0, 1]}])
    mend(cli, boxes=True)
    assert read("a.tfrecord")[0]["image/class/label"] == [1, 2]
