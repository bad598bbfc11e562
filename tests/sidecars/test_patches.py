"""Sidecars follow a patch as they follow the edit that it was saved from."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support import pets, snapshot, write


def metadata(folder):
    return [json.loads(Path(folder, name).read_text()) for name in ("dataset_info.json", "features.json")]


@pytest.mark.parametrize(
    "steps",
    [
        "- rename: {label: class}",
        "- delete: label = 1",
        "- set: {id: 3}",
        "- delete: label = 1\n- rename: {label: class}",
    ],
)
def test_tfds_metadata_goes_there_and_back(cli, built_pets, steps):
    shutil.copytree(built_pets, "d")
    Path("r.yaml").write_text(steps)
    cli("apply r.yaml d --dry-run --save-patch fix.patch")
    assert snapshot("d") == snapshot(built_pets)
    cli("apply r.yaml d -o edited")
    cli("patch fix.patch d -i")
    assert snapshot("d") == snapshot("edited")
    cli("patch fix.patch --reverse d -i")
    assert snapshot("d").keys() == snapshot(built_pets).keys()
    assert metadata("d") == metadata(built_pets)


def test_an_index_follows_added_records(cli):
    write("d/a.tfrecord", pets())
    cli("index d")
    before = snapshot("d")
    cli("delete --where label=2 d -i --save-patch fix.patch")
    cli("patch fix.patch --reverse d -i")
    assert snapshot("d") == before
