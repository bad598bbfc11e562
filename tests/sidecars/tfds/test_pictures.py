"""resize goes by what features.json says that a picture is."""

import numpy as np

from tests.damage.test_verify_pictures import mend
from tests.sidecars.conftest import build


def test_floats_and_class_ids_are_never_blended(cli, tfds, here):
    features = {
        "depth": tfds.features.Image(shape=(9, 9, 1), dtype=np.float32),
        "parts": tfds.features.Image(shape=(9, 9, 1), use_colormap=True),
    }
    draw = np.random.default_rng(0)
    example = {"depth": draw.random((9, 9, 1), np.float32), "parts": draw.choice(np.uint8([0, 7, 20]), (9, 9, 1))}
    folder = build(tfds, here, "scans", features, {"train": [example] * 2})
    assert "a float32 in each pixel" in cli(["resize", "depth", "--format", "jpeg", folder, "-i"], code=2).err
    cli(["resize", "depth,parts", "--to", "4x4", folder, "-i"])
    loaded = next(tfds.builder_from_directory(folder).as_dataset("train").as_numpy_iterator())
    for name, values in example.items():
        assert loaded[name].shape == (4, 4, 1) and set(loaded[name].flat) <= set(values.flat)


def test_all_kinds_of_picture_follow_and_load(cli, tfds, here):
    kinds, draw = tfds.features, np.random.default_rng(0)
    photo = draw.integers(256, size=(8, 16, 3), dtype=np.uint8)
    features = {
        "image": kinds.Image(shape=(8, 16, 3)),
        "range": kinds.Image(shape=(8, 16, 1), dtype=np.float32),
        "parts": kinds.LabeledImage(labels=21, shape=(8, 16, 1)),
        "views": kinds.Sequence(kinds.Sequence(kinds.Image(shape=(8, 16, 3)))),
        "heat": kinds.Tensor(shape=(8, 16, 2), dtype=np.float32),
        "packed": kinds.Tensor(shape=(3, 8, 16), dtype=np.uint8, encoding="zlib"),
        "objects": kinds.Sequence({"bbox": kinds.BBoxFeature(bbox_format="XYWH"), "area": np.int64}),
        "face": kinds.BBoxFeature(),
    }
    example = {
        "image": photo,
        "range": draw.random((8, 16, 1), np.float32),
        "parts": draw.choice(np.uint8([0, 7, 20]), (8, 16, 1)),
        "views": [[photo], [photo, photo]],
        "heat": draw.random((8, 16, 2), np.float32),
        "packed": photo.transpose(2, 0, 1),
        "objects": [{"bbox": np.float32([4, 2, 8, 4]), "area": 32}],
        "face": kinds.BBox(0.0, 0.0, 0.5, 0.5),
    }
    folder = build(tfds, here, "scans", features, {"train": [example] * 2})
    assert "name both: image,heat" in cli(["resize", "image", "--to", "4x4", folder, "-i"], code=2).err
    cli(["resize", "image,views,heat,packed", "--to", "4x4", "--channels", "1", folder, "-i"])
    (loaded,) = tfds.builder_from_directory(folder).as_dataset("train").take(1)
    shapes = {name: tuple(loaded[name].shape) for name in ("image", "range", "parts", "heat", "packed")}
    assert shapes == dict.fromkeys(["image", "range", "parts"], (4, 4, 1)) | {"heat": (4, 4, 2), "packed": (3, 4, 4)}
    assert loaded["views"].flat_values.shape == (3, 4, 4, 1)
    assert loaded["objects"]["bbox"].numpy().tolist() == [[1, 1, 2, 2]] and loaded["objects"]["area"].numpy() == [4]
    assert loaded["face"].numpy().tolist() == [0, 0, 0.5, 0.5]


def test_boxes_are_verified_in_their_format(cli, tfds, here):
    kinds = tfds.features
    features = {
        "image": kinds.Image(),
        "objects": kinds.Sequence({"bbox": kinds.BBoxFeature(bbox_format="XYWH")}),
        "head": kinds.BBoxFeature(bbox_format="XYXY"),
    }
    image, good = np.zeros((8, 16, 3), np.uint8), np.float32([10, 2, 6, 1])
    examples = [
        {"image": image, "objects": [{"bbox": good}, {"bbox": np.float32(box)}], "head": np.float32([9, 1, 12, end])}
        for box, end in (([0, 0, 16, 8], 8), ([10, 2, 7, 1], 9), ([10, 2, -3, 1], 2), ([1, 1, 0, 1], 2), (good, 2))
    ]
    folder = build(tfds, here, "heads", features, {"train": examples})
    messages = [fault.message.split(":")[0] for fault in mend(cli, str(folder), boxes=True)]
    assert messages == [
        "the box of object 1 reaches outside the image",
        "box 0 of head reaches outside the image",
        "the box of object 1 is inverted",
        "the box of object 1 is empty",
        "object 1 repeats object 0",
    ]
