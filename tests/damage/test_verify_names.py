"""What `verify` says about the names of shards."""

import gzip
import zlib
from pathlib import Path

import pytest

import tfredit
from tests.damage.damaged import PETS, framed

pytestmark = pytest.mark.usefixtures("here")

CONTENTS = {"": framed(PETS), "GZIP": gzip.compress(framed(PETS)), "ZLIB": zlib.compress(framed(PETS))}


@pytest.mark.parametrize(("name", "named"), [("a.tfrecord", ""), ("a.tfrecord.gz", "GZIP"), ("a.zlib", "ZLIB")])
@pytest.mark.parametrize("actual", CONTENTS)
def test_a_name_that_misleads_about_compression(cli, name, named, actual):
    Path(name).write_bytes(CONTENTS[actual])
    out, err = cli(f"verify {name}")
    assert "No faults" in out
    assert not err if actual == named else f'TensorFlow must be told compression_type="{actual}".' in err


def test_it_is_said_once_and_not_of_empty_files():
    for name in "abc":
        Path(name).write_bytes(CONTENTS["GZIP"])
    Path("empty.gz").touch()
    (said,) = tfredit.verify(["a", "b", "c", "empty.gz"]).warnings
    assert said.startswith("a and 2 other files are compressed with gzip, which the name does not say.")


def test_two_numbered_sets_of_one_name_are_a_fault():
    for name in ("train-0-of-1", "val-0-of-2", "val-1-of-2"):
        Path(name).write_bytes(CONTENTS[""])
    assert tfredit.verify(".").ok
    for name in ("train-0-of-2", "train-1-of-2"):
        Path(name).write_bytes(CONTENTS[""])
    assert tfredit.verify(".").counts == {"mixed sets": 1}


@pytest.mark.parametrize(
    ("names", "faults", "warnings"),
    [
        (["train00-8", "train01-8"], 0, 0),
        (["train00-8", "train01-9"], 1, 0),
        (["train00-9", "train01-9"], 0, 2),
        (["train-7", "train-8"], 0, 0),
        (["train-2024"], 0, 0),
    ],
)
def test_counts_in_names(names, faults, warnings):
    for name in names:
        Path(f"{name}.tfrec").write_bytes(CONTENTS[""])
    found = tfredit.verify(".")
    assert (found.counts.get("count in name", 0), len(found.warnings)) == (faults, warnings)
