import os
from dataclasses import astuple

import pytest

from tests.storage.helpers import make, replace_all, tree
from tfredit.errors import Error
from tfredit.storage.commit.recovery import recover
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import find_dataset
from tfredit.storage.files import find_file

WORKSPACE = ".tfredit/0123456789abcdef"

# What version 1 leaves when it is killed after the first of four steps. Later versions must still recover it.
JOURNAL_1 = b"""{"version": 1, "changes": [
 {"path": "./a.tfrecord", "old": "5:1000000000:11", "new": "5:2000000000:12", "staged": "aa.new", "backup": "0.old"},
 {"path": "./sub/b.tfrecord", "old": "5:1000000000:13", "new": "5:2000000000:14", "staged": "b.new", "backup": "1.old"},
 {"path": "./a.idx", "old": null, "new": "5:2000000000:15", "staged": "cc.new", "backup": null},
 {"path": "./.a.tfrecord.crc", "old": "5:1000000000:16", "new": null, "staged": null, "backup": "3.old"}
]}"""
FILES_1 = {
    "a.tfrecord": b"new a",
    "sub/b.tfrecord": b"old b",
    "c.tfrecord": b"old c",
    ".a.tfrecord.crc": b"old s",
    f"{WORKSPACE}/journal": JOURNAL_1,
    f"{WORKSPACE}/0.old": b"old a",
    f"{WORKSPACE}/3.old": b"old s",
    f"{WORKSPACE}/cc.new": b"new i",
    f"sub/{WORKSPACE}/home": f"./../{WORKSPACE}".encode(),
    f"sub/{WORKSPACE}/1.old": b"old b",
    f"sub/{WORKSPACE}/b.new": b"new b",
}
OLD = {"a.tfrecord": b"old a", "sub/b.tfrecord": b"old b", "c.tfrecord": b"old c", ".a.tfrecord.crc": b"old s"}
NEW = {"a.tfrecord": b"new a", "sub/b.tfrecord": b"new b", "c.tfrecord": b"old c", "a.idx": b"new i"}


@pytest.fixture
def crashed(tmp_path):
    root = make(tmp_path / "my data", FILES_1)
    for name, data in FILES_1.items():
        os.utime(root / name, (2, 2) if data.startswith(b"new") else (1, 1))
    return root


@pytest.mark.parametrize("where", ["", "a.tfrecord", "sub", "*.tfrecord", "a@2", "a.idx"])
def test_a_version_1_journal_is_finished(crashed, where):
    assert astuple(recover(crashed / where)) == ("finished", 4, (), False)
    assert tree(crashed) == NEW
    assert astuple(recover(crashed)) == ("nothing", 0, (), False)


def test_a_version_1_journal_is_rolled_back(crashed):
    assert astuple(recover(crashed, roll_back=True)) == ("rolled back", 4, (), False)
    assert tree(crashed) == OLD


@pytest.mark.parametrize("where", ["", "a.tfrecord", "c.tfrecord", "sub/b.tfrecord", "*.tfrecord", "a@2", "a.idx"])
def test_until_then_the_dataset_is_refused(crashed, where):
    with pytest.raises(Error, match=f"`tfredit recover '{crashed}"):
        find_dataset(crashed / where)


def test_until_then_links_into_it_and_outputs_are_refused_too(crashed, tmp_path):
    (tmp_path / "link").symlink_to(crashed / "a.tfrecord")
    with pytest.raises(Error, match="tfredit recover"):
        find_dataset(tmp_path / "link")
    with pytest.raises(Error, match="tfredit recover"), Transaction(force=True) as transaction:
        transaction.create(f"{crashed}/a.tfrecord")
    assert recover(tmp_path / "link").action == "finished"


@pytest.mark.parametrize(("roll_back", "name"), [(False, "sub/b.tfrecord"), (True, "a.tfrecord")])
def test_a_file_that_was_written_since_is_left_alone(crashed, roll_back, name):
    (crashed / name).write_bytes(b"theirs")
    assert astuple(recover(crashed, roll_back=roll_back))[1:] == (3, (str(crashed / name),), False)
    assert tree(crashed) == {**(OLD if roll_back else NEW), name: b"theirs"}


@pytest.mark.parametrize(
    ("journal", "message"),
    [
        (JOURNAL_1.replace(b'"version": 1', b'"version": 2'), "has version 2"),
        (JOURNAL_1[:100], "damaged"),
        (b"[]", "damaged"),
        (JOURNAL_1.replace(b"cc.new", b"../../c.tfrecord"), "damaged"),
        (JOURNAL_1.replace(b"./a.idx", b"./../elsewhere"), "has been moved"),
    ],
)
def test_a_journal_that_cannot_be_followed_changes_nothing(crashed, journal, message):
    (crashed / WORKSPACE / "journal").write_bytes(journal)
    with pytest.raises(Error, match=message):
        recover(crashed)
    assert tree(crashed).items() >= {**FILES_1, f"{WORKSPACE}/journal": journal}.items()


@pytest.mark.parametrize("roll_back", [False, True])
def test_a_copy_that_lost_its_times_is_not_guessed_at(crashed, roll_back):
    for name in FILES_1:
        os.utime(crashed / name)
    with pytest.raises(Error, match="cp -a"):
        recover(crashed, roll_back=roll_back)
    assert tree(crashed).items() >= FILES_1.items()


def test_leftovers_without_a_journal_go_with_the_next_run(tmp_path):
    make(tmp_path, {"a.tfrecord": b"old", f"{WORKSPACE}/aa.new": b"half", f"{WORKSPACE}/claims": b"a.tfrecord\0"})
    replace_all(tmp_path, b"new")
    assert tree(tmp_path) == {"a.tfrecord": b"new"}


def test_a_linked_workspace_is_never_emptied(tmp_path):
    make(tmp_path, {"data/a.tfrecord": b"old", "precious/file": b"keep"})
    (tmp_path / "data/.tfredit").mkdir()
    (tmp_path / "data" / WORKSPACE).symlink_to(tmp_path / "precious")
    replace_all(tmp_path / "data", b"new")
    recover(tmp_path / "data")
    assert tree(tmp_path / "precious") == {"file": b"keep"}


def test_a_running_transaction_is_not_disturbed(tmp_path):
    make(tmp_path, ["a.tfrecord"])
    with Transaction() as transaction:
        transaction.write(transaction.replace(find_file(f"{tmp_path}/a.tfrecord")), b"new")
        with pytest.raises(Error, match="another tfredit"):
            recover(tmp_path)
        transaction.commit()
    assert tree(tmp_path) == {"a.tfrecord": b"new"}


def test_a_missing_path_is_an_error(tmp_path):
    with pytest.raises(Error, match="no such file or folder"):
        recover(tmp_path / "typo")
