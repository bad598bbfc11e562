"""A comparison reads what features.json says."""

import re
import shutil

import tfredit


def test_classes_have_their_names(cli, built_pets):
    shutil.copytree(built_pets, "a")
    assert re.search(r"label: .*dog.* → .*fox", cli("set label=2 --where id=1 a --dry-run").err)
    assert "label: 0 (cat) → 1\n" in cli("relabel label 0=1 1=0 a --class-names follow --dry-run").err
    cli("set label=2 --where id=1 a -o b")
    (transition,) = tfredit.diff("a", "b").transitions["label"]
    assert "dog" in transition.old and "fox" in transition.new


def test_episodes_are_told_by_step(cli, built_robot):
    shutil.copytree(built_robot, "a")
    cli("steps delete --where step()=1 a -o b")
    assert cli("diff a b -n 1", code=1).out.splitlines()[1] == "  step 1, removed"
