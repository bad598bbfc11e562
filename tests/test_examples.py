"""The scripts in examples/, run in this process so that TensorFlow is imported once."""

import os
import runpy
from pathlib import Path

import pytest

import tfredit
from tests.support import ROOT


@pytest.fixture
def run(here, capsys):
    def run(name):
        variables = runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out.splitlines(), variables

    return run


def test_jpegs_from_csv(run):
    assert run("jpegs_from_csv")[0] == [
        *(f"image (48, 64, 3) label {label}" for label in (0, 1, 0, 1)),
        "train (48, 64, 3) classes [1, 2] xmin [0.25, 0.5]",
        "train (48, 64, 3) classes [1] xmin [0.0]",
        "test (48, 64, 3) classes [2] xmin [0.125]",
    ]
    assert sorted(os.listdir("detection")) == ["label_map.pbtxt", "test.tfrecord", "train.tfrecord"]


def test_fix_one_value(run):
    assert run("fix_one_value")[0] == ["by_python.tfrecord [0 1 3]", "by_command.tfrecord [0 1 3]"]
    assert Path("by_python.tfrecord").read_bytes() == Path("by_command.tfrecord").read_bytes()


def test_clean_and_resize(run):
    assert run("clean_and_resize")[0] == ["left out 8", "read 32 of shapes {(32, 32, 3)}", "first x 0.5 y 0.25"]
    *full, last = (shard.stat().st_size for shard in sorted(Path("shards").iterdir()))
    assert full and all(7000 < size <= 8000 for size in full) and last <= 8000


def test_raw_pixels_from_list(run):
    assert run("raw_pixels_from_list")[0] == [
        "784 pixels of 100 label [0 0 0 0 0 1 0 0 0 0]",
        "784 pixels of 0 label [1 0 0 0 0 0 0 0 0 0]",
        "784 pixels of 80 label [0 0 0 0 1 0 0 0 0 0]",
    ]


def test_train_on_arrays(run):
    variables = run("train_on_arrays")[1]
    assert variables["losses"][-1] < variables["losses"][0] / 2
    assert list(tfredit.count_per_file("shards").values()) == [80] * 4
    assert next(tfredit.read("shards"))["image_raw"] == [variables["x_train"][0].tobytes()]
