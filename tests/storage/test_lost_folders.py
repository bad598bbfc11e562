"""Recovery when one of a commit's folders is gone, or is not the one that is named."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tfredit
from tests.storage.helpers import make, tree
from tfredit.storage.commit.recovery import recover

KILLED = """
import os, sys
from tfredit.cli.main import main

def replace(source, target, call=os.replace, last=sys.argv.pop(1)):
    call(source, target)
    if target.endswith(last):
        os._exit(9)

os.replace = replace
main()
"""
EDIT = "set label=9 data -i --save-patch patches/p --force"


@pytest.fixture
def old(here):
    for name in ("a", "b", "sub/c"):
        with tfredit.Writer(f"data/{name}.tfrecord") as writer:
            writer.write({"label": 1})
            writer.write({"label": 2})
    return tree(here / "data")


def crash(after, line=EDIT):
    """Kill the command once it has put a file with this ending in place."""
    assert subprocess.run([sys.executable, "-c", KILLED, after, *line.split()]).returncode == 9


def labels():
    return {record["label"][0] for record in tfredit.read("data")}


@pytest.mark.parametrize("lost", ["patches", "patches/.tfredit"])
@pytest.mark.parametrize("after", ["a.tfrecord", "patches/p"])
def test_a_commit_is_rolled_back_without_the_patch_folder(here, cli, old, lost, after):
    crash(after)
    shutil.rmtree(lost)
    cli("recover data --roll-back")
    assert tree(here / "data") == old
    assert not list(here.glob("patches/*"))


def test_nor_does_it_need_the_folder_of_the_rejects(here, cli, old):
    crash("a.tfrecord", "delete --where label=1 data -i --rejects rejects/")
    shutil.rmtree("rejects")
    cli("recover data --roll-back")
    assert tree(here / "data") == old


def test_it_is_finished_only_if_the_patch_is_in_place(here, old):
    crash("a.tfrecord")
    Path("patches").rename("away")
    before = tree(here)
    with pytest.raises(tfredit.Error, match=r"(?s)patches/p: the commit cannot be finished.*--roll-back"):
        recover("data")
    assert tree(here) == before
    Path("away").rename("patches")
    assert recover("data").action == "finished"
    crash("patches/p", EDIT.replace("9", "8"))
    shutil.rmtree("patches/.tfredit")
    assert (recover("data").action, labels()) == ("finished", {8})


def test_a_patch_that_was_to_replace_another_is_no_obstacle_either(here, cli, old):
    make(here, ["patches/p"])
    crash("a.tfrecord")
    shutil.rmtree("patches")
    cli("recover data --roll-back")
    assert tree(here / "data") == old


@pytest.mark.parametrize("after", ["/home", "a.tfrecord"])
def test_the_leftovers_beside_the_patch_go_too(here, old, after):
    crash(after, "set label=9 data/a.tfrecord -i --save-patch patches/p")
    recover("data", roll_back=True)
    assert tree(here) == {f"data/{name}": data for name, data in old.items()}


def test_the_next_edit_takes_them_away_as_well(here, cli, old):
    crash("/home", "set label=9 data/a.tfrecord -i --save-patch patches/p")
    cli("set label=9 data -i")
    assert [path.name for path in here.iterdir()] == ["data"]


def test_a_dataset_that_was_moved_away_from_its_patch(here, old):
    crash("patches/p")
    Path("data").rename("moved")
    assert recover("moved", roll_back=True).left_alone == ()
    assert tree(here) == {f"moved/{name}": data for name, data in old.items()}


def test_a_copy_of_the_dataset_has_no_say_over_the_patch(here, old):
    crash("patches/p")
    shutil.copytree("data", "copy")
    before = tree(here / "patches")
    recover("copy", roll_back=True)
    assert (tree(here / "copy"), tree(here / "patches")) == (old, before)


def test_a_lost_part_of_the_dataset_is_waited_for(here, cli, old):
    crash("a.tfrecord")
    shutil.rmtree("data/sub")
    assert "make an empty folder" in cli("recover data --roll-back", code=2).err
    Path("data/sub").mkdir()
    assert "c.tfrecord was left out" in cli("recover data --roll-back", code=1).err
    assert labels() == {1, 2}


@pytest.mark.parametrize("lost", ["data/sub/.tfredit/*/*", "data/.tfredit/*/0.old"])
def test_without_an_original_the_commit_is_finished_instead(here, cli, old, lost):
    crash("c.tfrecord")
    for path in here.glob(lost):
        path.unlink()
    assert "Finish the commit instead" in cli("recover data --roll-back", code=2).err
    cli("recover data")
    assert labels() == {9}
    assert not list(here.rglob(".tfredit"))
