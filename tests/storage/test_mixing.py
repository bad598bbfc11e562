import shutil

import pytest

import tfredit
from tests.support import pets, snapshot, write


@pytest.fixture(autouse=True)
def three_shards(here):
    tfredit.reshard(write("a.tfrecord", pets(30)), "d/train@3.tfrecord")


@pytest.mark.parametrize("command", ["set label=2", "repair"])
def test_an_output_beside_another_set_of_the_same_name_is_refused(cli, command):
    tfredit.reshard("a.tfrecord", "out/train@2.tfrecord")
    before = snapshot()
    said = cli(f"{command} 'd/train*' -o out --force", code=2).err
    assert "out/train-00000-of-00002.tfrecord: this belongs to an older set" in said
    assert snapshot() == before
    shutil.copytree("d", "out", dirs_exist_ok=True)
    assert tfredit.verify("out").counts == {"mixed sets": 1}


def test_other_names_and_the_rest_of_a_set_are_no_rivals(cli):
    tfredit.reshard("a.tfrecord", "out/val@2.tfrecord")
    for part in ("0", "[12]"):
        assert cli(f"set label=2 'd/train-0000{part}-*' -o out -q").err == ""
    assert tfredit.verify("out").warnings == []


@pytest.mark.parametrize("command", ["set label=1 d -o", "repair d -o", "delete --where label=1 d -i --rejects"])
def test_a_copy_inside_the_input_folder_is_refused(cli, command):
    before = snapshot()
    said = cli(f"{command} d/out/", code=2).err
    assert "inside the input d," in said and "'d/*'" in said and snapshot() == before
    cli(command.replace(" d ", " 'd/*' ") + " d/out/")


@pytest.mark.parametrize("folder", ["d2/", "d/.hidden/"])
def test_a_copy_that_the_input_folder_does_not_read(cli, folder):
    cli(f"set label=1 d -o {folder}")
    assert tfredit.count("d") == 30


@pytest.mark.parametrize("command", ["reshard", "split a=.5 b=.5"])
def test_a_new_set_inside_the_input_folder(cli, command):
    for harmless in ("d2/", "d/.hidden/"):
        assert "inside" not in cli(f"{command} d -o {harmless}").err
    assert "is inside the input d," in cli(f"{command} d -o d/out/").err


def test_a_compressed_copy_of_a_numbered_set_cannot_join_it(cli):
    cli("reshard a.tfrecord -o out/train@3.tfrecord.gz")
    assert "older set" in cli("set label=2 d -o out", code=2).err
    cli("set label=2 a.tfrecord -o a.tfrecord.gz")


def test_a_file_can_be_sharded_and_merged_where_it_is(cli):
    cli("reshard a.tfrecord -o a@2.tfrecord")
    cli("reshard d -o d/train.tfrecord")
