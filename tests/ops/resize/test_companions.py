"""What lies in a picture's pixels follows it, or the edit is refused."""

import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.ops.resize.test_resize import encoded, halves, opened, resized
from tests.ops.test_arrays import tensor
from tests.support import read, snapshot, write

pytestmark = pytest.mark.usefixtures("here")

DRAW = np.random.default_rng(0)
PHOTO = encoded(Image.fromarray(DRAW.integers(256, size=(20, 40, 3), dtype=np.uint8)))
GREY = encoded(Image.fromarray(DRAW.integers(256, size=(20, 40), dtype=np.uint8)))
IDS = encoded(halves("L", 0, 20))
DEEP = encoded(Image.fromarray(np.repeat(np.uint16([[0] * 21 + [900] * 19]), 20, 0)))
PLANE = np.repeat([[0.0] * 20 + [7.0] * 20], 20, 0)


def sizes(record):
    return {name: opened(values[0]).size for name, values in record.items()}


def test_masks_follow_by_name_or_content_and_photographs_stay():
    layers = {"gt": IDS, "depth": DEEP, "image/additional_channels/encoded": GREY, "seg": encoded(halves())}
    others = {"wrist_image": PHOTO, "wrist_mask": IDS, "infrared": GREY, "dark": encoded(Image.new("RGB", (40, 20)))}
    others["small_mask"] = encoded(halves("L", 0, 9, (8, 8)))
    new, warnings = resized({"image": PHOTO, **layers, **others}, "15x7", format="jpeg")
    assert {name for name, size in sizes(new).items() if size == (15, 7)} == {"image", *layers} and not warnings
    assert all(new[name] == [data] for name, data in others.items())
    assert [set(np.array(opened(new[name][0])).flat) for name in ("gt", "depth")] == [{0, 20}, {0, 900}]


def test_many_instances_are_not_blended_but_handwriting_is():
    cells = np.arange(0, 200, 2, np.uint8).reshape(10, 10).repeat(8, 0).repeat(8, 1)
    assert set(opened(resized({"image": encoded(Image.fromarray(cells))}, "33x33")[0]["image"][0]).tobytes()) <= set(
        cells.flat
    )
    digit = np.zeros((28, 28), np.uint8)
    digit[4:24, 12:16] = DRAW.integers(1, 128, (20, 4)) * 2
    new, _ = resized({"image": encoded(Image.fromarray(digit))}, "14x14")
    assert any(value % 2 for value in opened(new["image"][0]).tobytes())


def test_a_mask_alone_takes_nothing_of_the_photograph_along():
    record = {"image": PHOTO, "mask": IDS, "image/object/bbox/xmax": 30.0, "width": 40}
    new, _ = resized(record, "4x2", feature="mask")
    assert (new["image"], new["image/object/bbox/xmax"], new["width"]) == ([PHOTO], [30.0], [40])


def test_coordinates_and_sizes_in_pixels_follow():
    before = {"bbox/xmin": [1.0], "bbox/ymax": [20.0], "keypoint/x": [10, 30], "keypoint/y": [2, 8], "area": [800.0]}
    after = {"bbox/xmin": [0.25], "bbox/ymax": [10.0], "keypoint/x": [2, 8], "keypoint/y": [1, 4], "area": [100.0]}
    same = {"bbox_3d/x": [9.0], "keypoint/visibility": [2, 3], "keypoint/num": [3], "densepose/x": [0.5]}
    record = {f"image/object/{name}": values for name, values in (before | same).items()}
    record |= {"img_w": 40, "imageHeight": 20, "img_size": [20, 40], "orig_width": 40, "size": [5, 9], "num_boxes": 4}
    new, warnings = resized({"image": PHOTO, "face/bbox/xmax": 1.0, **record}, "10x10")
    assert {name: new[f"image/object/{name}"] for name in after | same} == after | same and not warnings
    names = "img_w", "imageHeight", "img_size", "orig_width", "size", "num_boxes", "face/bbox/xmax"
    assert [new[name] for name in names] == [[10], [10], [10, 10], [40], [5, 9], [4], [1.0]]


def test_boxes_of_an_unknown_order_follow_one_scale():
    assert resized({"image": PHOTO, "bbox": [4, 8, 12, 16]}, max_side=20)[0]["bbox"] == [2, 4, 6, 8]


def test_instance_masks_of_floats_follow():
    new, _ = resized({"image": PHOTO, "image/object/mask": [*PLANE.flat, *(7 - PLANE).flat]}, "2x1")
    assert new["image/object/mask"] == [0, 7, 7, 0]


@pytest.mark.parametrize(
    ("name", "value", "more", "result"),
    [
        ("parts", encoded(halves()), "", {(255, 0, 0), (0, 0, 255)}),
        ("range", DEEP, "", {(0,), (900,)}),
        ("heat", PLANE.ravel().tolist(), "", [0.0, 7.0, 7.0] * 4),
        ("flow", PLANE.repeat(2).tolist(), "", ([0.0] * 2 + [7.0] * 4) * 4),
        ("labels", PLANE.astype(np.uint8).tobytes(), "", [b"\0\7\7" * 4]),
        ("bbox", [0.0, 10.0, 40.0, 10.0], "", [0.0, 2.0, 3.0, 2.0]),
        ("keypoints", [40, 10, 2], "--as keypoints=xyv", [3, 2, 2]),
        ("ymax", [20.0], "", [4.0]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_doubt_is_refused_and_both_ways_ahead_work(cli, name, value, more, result):
    write("a.tfrecord", [{"image": PHOTO, name: value}])
    before, (old,) = snapshot(), read("a.tfrecord")
    error = " ".join(cli("resize image --to 3x4 a.tfrecord -i", 2).err.split())
    assert snapshot() == before and f"--leave {name}" in error
    cli(f"resize image --to 3x4 --leave {name} a.tfrecord -o left.tfrecord")
    assert read("left.tfrecord")[0][name] == old[name]
    named, stated = re.search(r"name both: (\S+)\.", error), re.search(r"--as \S+[^. ]", error)
    cli(f"resize {named[1] if named else 'image'} --to 3x4 {more or (stated[0] if stated else '')} a.tfrecord -i")
    values = read("a.tfrecord")[0][name]
    if isinstance(result, set):
        values = set(map(tuple, np.array(opened(values[0])).reshape(12, -1).tolist()))
    assert values == result


def test_arrays_for_all_frames_and_masks_of_a_rarer_format_are_noticed(cli):
    write("a.tfrecord", [{"frames": [PHOTO] * 5, "heat": [0.0] * 4000, "seg": encoded(halves("L", 0, 9), "PPM")}])
    assert "heat may have a value for each" in cli("resize frames --to 4x2 a.tfrecord -i", 2).err
    cli("resize frames --to 4x2 --leave heat a.tfrecord -i")
    assert opened(read("a.tfrecord")[0]["seg"][0]).size == (4, 2)


def test_a_mask_between_two_cameras_is_refused(cli):
    write("a.tfrecord", [{"left": PHOTO, "right": PHOTO, "mask": IDS}])
    assert "may belong to left or to right" in cli("resize left --to 4x2 a.tfrecord -i", 2).err
    cli("resize left,right --to 4x2 a.tfrecord -i")
    assert set(sizes(read("a.tfrecord")[0]).values()) == {(4, 2)}


def test_a_camera_with_a_black_frame_is_not_resized_in_that_record(cli):
    write("a.tfrecord", [{"image": PHOTO, "infrared": each} for each in (GREY, encoded(Image.new("L", (40, 20))))])
    assert "like a photograph in others" in cli("resize image --to 4x2 a.tfrecord -i", 2).err
    Path("r.yaml").write_text("- resize: {feature: image, to: 4x2, leave: [infrared]}\n")
    assert "2 changed" in cli("apply r.yaml a.tfrecord -i").err


def test_a_serialised_tensor(cli, tf):
    write("a.tfrecord", [{"image": PHOTO, "t": tf.io.serialize_tensor(np.stack([PLANE] * 3)).numpy()}])
    assert "name both: image,t" in cli("resize image --to 2x1 a.tfrecord -i", 2).err
    cli("resize image,t --to 2x1 a.tfrecord -i")
    assert tf.io.parse_tensor(read("a.tfrecord")[0]["t"][0], tf.float64).numpy().tolist() == [[[0, 7]]] * 3


@pytest.mark.parametrize("side", [100, 50, 26, 12])
def test_a_jpeg_that_is_shrunk_while_it_is_decoded_does_not_shift(side):
    ramp = Image.linear_gradient("L").resize((203, 203))
    new, _ = resized({"image": encoded(ramp, "JPEG", quality=95)}, max_side=side, format="png")
    assert np.abs(np.array(opened(new["image"][0]), int) - np.array(ramp.resize((side, side)))).mean() < 1.2


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_mask_that_is_a_jpeg_is_known_by_its_pixels(cli, mode):
    rows, columns = np.indices((96, 128))
    disc = (rows - 40) ** 2 + (columns - 50) ** 2 < 900
    photo = DRAW.integers(256, size=(96, 128), dtype=np.uint8)
    pictures = {"image": photo, "target": disc * 255, "on_white": np.where(disc, photo, 255), "dark": photo // 32}
    write("a.tfrecord", [{k: encoded(Image.fromarray(np.uint8(v)).convert(mode), "JPEG") for k, v in pictures.items()}])
    assert "target has the image's size" in cli("resize image --to 37x29 a.tfrecord -i", 2).err
    cli("resize image,target --to 37x29 a.tfrecord -i")
    (new,) = read("a.tfrecord")
    assert sizes(new) == {"image": (37, 29), "target": (37, 29), "on_white": (128, 96), "dark": (128, 96)}
    assert not any(40 < value < 215 for value in opened(new["target"][0]).tobytes())


@pytest.mark.parametrize(
    ("features", "stated", "after"),
    [
        ({"click": [20, 10]}, "--as click=xy", [[5, 5]]),
        ({"pose": [20, 10, 2, 8, 4, 1, 0, 0, 0]}, "--as pose=xyv", [[5, 5, 2, 2, 2, 1, 0, 0, 0]]),
        ({"gaze_x": 20.0, "gaze_y": 10.0}, "--as gaze_x=x --as gaze_y=y", [[5], [5]]),
        ({"Left": 20, "Top": 10}, "--as Left=x --as Top=y", [[5], [5]]),
    ],
)
def test_points_under_any_name_are_refused_until_they_are_explained(cli, features, stated, after):
    write("a.tfrecord", [{"image": PHOTO, **features}])
    assert "may be in pixels" in cli("resize image --to 10x10 a.tfrecord -i", 2).err
    cli(f"resize image --to 10x10 {stated} a.tfrecord -i")
    assert [read("a.tfrecord")[0][name] for name in features] == after


def test_other_numbers_are_not_taken_for_points(cli):
    same = {"y": 12, "labels": [3, 17], "orig_size": [20, 40], "joints": [3.1, 0.2], "mean": [9.0, 20.0, 30.0]}
    same |= {"chars": [9, 30], "lat_lng": [9.0, 30.0], "joint_angles": [9.0, 30.0]}
    write("a.tfrecord", [{"image": PHOTO, "tags": tags, "gps": gps, **same} for tags, gps in
                         [([9, 30], [9.0, 30.0]), ([9, 30, 12], [-33.0, 151.0])]])  # fmt: skip
    cli("resize image --to 10x10 a.tfrecord -i")
    assert read("a.tfrecord")[0]["gps"] == [9, 30]


def test_what_may_lie_on_the_turned_image_is_refused(cli):
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = encoded(opened(PHOTO), "JPEG", exif=exif)
    write("a.tfrecord", [{"image": turned, "bbox/xmax": 16.0}])
    assert "EXIF" in cli("resize image --to 10x10 a.tfrecord -i", 2).err
    cli("resize image --max-side 20 a.tfrecord -i")
    assert read("a.tfrecord")[0]["bbox/xmax"] == [8]
    write("a.tfrecord", [{"image": turned, "gt": encoded(halves("L", 0, 20, (20, 40)))}])
    assert "EXIF" in cli("resize image --max-side 20 a.tfrecord -i", 2).err


def test_a_shape_keeps_its_channels_first():
    assert resized({"image": PHOTO, "image/shape": [3, 20, 40]}, "10x6")[0]["image/shape"] == [3, 6, 10]


LARGE = encoded(Image.new("RGB", (400, 300)), "JPEG")


@pytest.mark.parametrize(
    "features",
    [
        {"face_points": [20.0, 10.0] * 468},
        {"text_corners": [200, 100, 250, 120]},
        {"joints": [200.0, 100.0, -5.5]},
        {"pts": [20.0, 10.0, 900.0, 12.0]},
        {"pose": [200.0, 100.0, np.nan, np.nan]},
        {"pose": [200, 100, -9999, -9999]},
        {"centerX": 20, "centerY": 10},
        {"radius": 20.0},
        {"click": tensor([200, 100])},
        {"bbox": tensor([[10, 20, 200, 100]])},
        {"bbox": "10,20,200,100"},
        {"polygon": '[{"x": 10, "y": 200}]'},
    ],
    ids=lambda features: next(iter(features)),
)
def test_no_coordinates_go_stale(cli, features):
    write("a.tfrecord", [{"image": LARGE, **features}])
    assert f"--leave {next(iter(features))}" in cli("resize image --max-side 40 a.tfrecord -i", 2).err
    cli(f"resize image --max-side 40 --leave {','.join(features)} a.tfrecord -i")


@pytest.mark.parametrize(
    ("name", "boxes", "cause"),
    [
        ("bbox", [[0, 0, 700, 650], [100, 200, 500, 790]], "far outside"),
        ("bbox", [[10.5, 50.0, 11.0, 50.5]] * 20, "never leave a corner"),
        ("bbox", [[0.1, 0.1, 0.9, 0.9], [0.5, 0.5, 1.0, 2.5]], "like fractions"),
        ("geo_bbox", [[110.0, 30.0, 111.0, 31.0]], "seems to be in pixels"),
    ],
)
def test_boxes_in_other_units_are_not_scaled_unless_they_are_stated(cli, name, boxes, cause):
    write("a.tfrecord", [{"image": LARGE, name: box} for box in boxes])
    assert cause in " ".join(cli("resize image --max-side 200 a.tfrecord -i", 2).err.split())
    cli(f"resize image --max-side 200 --as {name}=xyxy a.tfrecord -i")
    assert read("a.tfrecord")[0][name] == pytest.approx([value / 2 for value in boxes[0]])


def test_each_owner_of_coordinates_has_its_own_unit():
    record = {"bbox_xmax": 30.0, "landmark_x": 0.5, "tiny/bbox": [0, 0, 2, 2], "segmentation": "seg/0012.png"}
    new, _ = resized({"image": PHOTO, **record}, max_side=20)
    assert [new[name] for name in record] == [[15], [0.5], [0, 0, 1, 1], [b"seg/0012.png"]]
