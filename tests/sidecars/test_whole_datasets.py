"""Shards and sidecars change together or not at all."""

import os
import resource
from pathlib import Path

import pytest

import tfredit
from tests.support import pets, snapshot, spawn, write
from tfredit.storage.local.store import LocalStore


def dataset(shards):
    """Shards of one record each, with indexes."""
    os.mkdir("data")
    paths = [Path(f"data/train-{number:05}-of-{shards:05}") for number in range(shards)]
    content = write(paths[0], [{"number": 0}]).read_bytes()
    for path in paths:
        path.write_bytes(content)
        Path(f"{path}.idx").write_text(f"0 {len(content)}\n")
    return paths


@pytest.mark.parametrize(("broken", "mode"), [(0, "-i"), (2, "-i"), (4, "-i"), (2, "-i -j 2"), (4, "-o out")])
def test_an_error_in_any_shard_leaves_all_as_they_were(cli, broken, mode):
    path = dataset(5)[broken]
    path.write_bytes(path.read_bytes()[:-1])
    before = snapshot()
    assert str(path) in cli(f"set name=x data {mode}", code=2).err
    assert snapshot() == before


def test_only_shards_that_change_are_rewritten(cli):
    changing = write(dataset(5)[3], pets())
    inodes = {path: path.stat().st_ino for path in Path("data").iterdir()}
    cli("delete --where label=1 data -i")
    assert {str(path) for path in inodes if path.stat().st_ino != inodes[path]} == {str(changing), f"{changing}.idx"}


@pytest.mark.parametrize("inputs", ["data", "data/train@5", "'data/train-*'"])
def test_a_missing_shard_is_named(cli, inputs):
    missing = dataset(5)[2]
    missing.unlink()
    before = snapshot()
    assert f"{missing}: this shard is missing" in cli(f"set name=x {inputs} -i", code=2).err
    assert snapshot() == before


def test_sidecars_are_not_looked_up_shard_by_shard(cli, monkeypatch):
    dataset(50)
    asked, find = [], LocalStore.find
    monkeypatch.setattr(LocalStore, "find", lambda store, path: asked.append(path) or find(store, path))
    cli("set name=x data --dry-run")
    assert 0 < len(asked) < 10


def test_more_shards_than_may_be_open(here):
    dataset(300)
    limit = lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))  # noqa: E731
    process = spawn("set name=x data -i", preexec_fn=limit)
    assert b"Replaced 300 files" in process.communicate()[1]
    assert tfredit.count("data", where="name=x") == 300
    assert tfredit.index("data").files_changed == 0
