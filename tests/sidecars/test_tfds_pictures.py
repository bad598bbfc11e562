"""resize goes by what features.json says that a picture is."""

import numpy as np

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
