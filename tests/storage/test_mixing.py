import pytest

import tfredit
from tests.support import pets, write


@pytest.fixture(autouse=True)
def three_shards(here):
    tfredit.reshard(write("a.tfrecord", pets(30)), "d/train@3.tfrecord")


@pytest.mark.parametrize("command", ["set label=2", "repair"])
def test_another_set_of_the_same_name_is_named(cli, command):
    tfredit.reshard("a.tfrecord", "out/train@2.tfrecord")
    assert "out/train-00000-of-00002.tfrecord is left from before" in cli(f"{command} 'd/train*' -o out").err
    assert tfredit.verify("out").warnings == [
        "out/train-00000-of-00002.tfrecord and out/train-00000-of-00003.tfrecord belong to different sets of one name, "
        "which would be read together"
    ]


def test_other_names_and_the_rest_of_a_set_are_no_rivals(cli):
    tfredit.reshard("a.tfrecord", "out/val@2.tfrecord")
    for part in ("0", "[12]"):
        assert cli(f"set label=2 'd/train-0000{part}-*' -o out -q").err == ""
    assert tfredit.verify("out").warnings == []


@pytest.mark.parametrize("command", ["set label=1", "repair", "reshard", "split a=.5 b=.5"])
def test_an_output_inside_the_input_folder(cli, command):
    for harmless in ("d2/", "d/.hidden/"):
        assert "inside" not in cli(f"{command} d -o {harmless}").err
    assert "is inside the input d," in cli(f"{command} d -o d/out/").err
