"""What is made from a private file is private too."""

import os
import stat
import struct
from pathlib import Path
from unittest import mock

import pytest

import tfredit
from tests.storage.helpers import make, replace_all
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.files import find_file
from tfredit.storage.permissions import ACL

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")


@pytest.fixture(autouse=True)
def shard(here):
    usual = os.umask(0o022)
    with tfredit.Writer("a.tfrecord") as writer:
        for label in range(3):
            writer.write({"label": label})
    yield Path("a.tfrecord")
    os.umask(usual)


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def derive(*inputs):
    with Transaction([find_file(str(path)) for path in inputs], force=True) as transaction:
        transaction.write(transaction.create("out"), b"new")
        transaction.commit()
    return mode("out")


@pytest.mark.parametrize(
    "line",
    [
        "set label=9 a.tfrecord -i --save-patch out",
        "delete --where label=1 a.tfrecord -i --rejects out",
        "export a.tfrecord --format jsonl -o out",
        "set label=9 a.tfrecord -o out",
        "reshard a.tfrecord -o out",
    ],
)
@pytest.mark.parametrize("force", ["", " --force"])
def test_commands_keep_a_private_input_private(cli, shard, line, force):
    shard.chmod(0o600)
    if force:
        Path("out").touch()
    cli(line + force)
    assert mode("out") == mode(shard) == 0o600


@pytest.mark.parametrize(
    ("given", "made"), [(0o644, 0o644), (0o640, 0o640), (0o444, 0o644), (0o400, 0o600), (0o777, 0o644)]
)
def test_the_owner_can_write_and_the_umask_holds(shard, given, made):
    shard.chmod(given)
    assert derive(shard) == made


def test_the_most_private_input_counts_for_new_files_only(here, shard):
    make(here, ["b.tfrecord"])
    shard.chmod(0o600)
    replace_all(".", b"new")
    assert (mode(shard), mode("b.tfrecord"), derive("b.tfrecord", shard)) == (0o600, 0o644, 0o600)


@pytest.mark.parametrize("old", [0o600, 0o640, 0o444])
def test_a_forced_output_is_never_opened_up(shard, old):
    Path("out").touch(old)
    assert derive(shard) == old


def test_a_pipe_sets_no_limit():
    os.mkfifo("pipe", 0o600)
    assert derive("pipe") == 0o644


@as_root
@pytest.mark.parametrize(("given", "made"), [(0o640, 0o600), (0o604, 0o600), (0o644, 0o644)])
def test_another_group_gets_only_what_everybody_had(shard, given, made):
    os.chown(shard, -1, 5678)
    shard.chmod(given)
    assert derive(shard) == made


@as_root
def test_private_content_is_not_handed_to_the_owner_of_a_forced_output(shard):
    Path("out").touch()
    os.chown("out", 1234, -1)
    shard.chmod(0o600)
    assert (derive(shard), os.stat("out").st_uid) == (0o600, 0)


def test_the_mask_of_an_acl_is_not_taken_for_the_rights_of_the_group(shard):
    owner, user, group, mask, others = (1, 6, 0), (2, 4, 1234), (4, 0, 0), (16, 4, 0), (32, 0, 0)
    entries = b"".join(struct.pack("<HHI", *entry) for entry in (owner, user, group, mask, others))
    try:
        os.setxattr(shard, ACL, struct.pack("<I", 2) + entries)
    except (AttributeError, OSError):
        pytest.skip("no access control lists here")
    acl = os.getxattr(shard, ACL)
    replace_all(shard, b"new")
    assert (mode(shard), os.getxattr(shard, ACL), derive(shard)) == (0o640, acl, 0o600)


def test_unfinished_files_are_private_from_their_first_byte(here, shard):
    shard.chmod(0o600)
    with Transaction([find_file(str(shard))]) as transaction:
        for slot in (transaction.create("out"), transaction.provisional("part")):
            with slot.open():
                assert {mode(path) for path in here.glob(".tfredit/*/*.new")} == {0o600}


def test_a_backup_that_is_a_copy_restores_the_mode(here, shard):
    shard.chmod(0o640)
    make(here, ["b.tfrecord"])
    before, replace = shard.read_bytes(), os.replace

    def meddle(source, target):
        replace(source, target)
        if target.endswith("a.tfrecord"):
            make(here, {"b.tfrecord": b"theirs"})

    with mock.patch("os.link", side_effect=OSError), mock.patch("os.replace", meddle), pytest.raises(tfredit.Error):
        replace_all(".", b"new")
    assert (shard.read_bytes(), mode(shard)) == (before, 0o640)


def test_a_file_under_a_new_name_keeps_its_mode(shard):
    shard.chmod(0o460)
    with Transaction([old := find_file(str(shard))]) as transaction:
        transaction.write(transaction.create("out", like=old), b"new")
        transaction.remove(old)
        transaction.commit()
    assert mode("out") == 0o460
