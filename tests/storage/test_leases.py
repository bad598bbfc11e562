"""A file that another program may still write to is not replaced."""

import os
import subprocess
import sys
from unittest import mock

import pytest

from tests.storage.helpers import FRAME, make, replace_all, tree
from tfredit.errors import Error
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.files import find_file

OLD = dict.fromkeys(["a.tfrecord", "b.tfrecord"], FRAME)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has leases")


@pytest.fixture(autouse=True)
def dataset(here):
    return make(here, OLD)


def test_an_idle_writer_is_refused_until_it_closes(here):
    with open("b.tfrecord", "ab"), pytest.raises(Error, match=r"b\.tfrecord: a program has this file open for writing"):
        replace_all(".", b"new")
    assert tree(here) == OLD
    replace_all(".", b"new")
    assert tree(here) == dict.fromkeys(OLD, b"new")


def test_a_writer_that_comes_during_the_edit_is_refused_too(here):
    writers = []
    with pytest.raises(Error, match="open for writing"):
        replace_all(".", b"new", lambda: writers.append(os.open("a.tfrecord", os.O_WRONLY)))
    os.close(*writers)
    assert tree(here) == OLD


def test_readers_copies_and_unchanged_shards_are_no_obstacle(here):
    shards = [find_file(name) for name in OLD]
    with open("a.tfrecord", "rb"), open("b.tfrecord", "ab"), Transaction(shards) as transaction:
        changed, _ = map(transaction.replace, shards)
        transaction.write(changed, b"new")
        transaction.copy(shards[1], transaction.create("copy"))
        transaction.commit()
    assert tree(here) == {**OLD, "a.tfrecord": b"new", "copy": FRAME}


def test_nfs_is_not_asked(here):
    with mock.patch("tfredit.storage.local.leases._file_system", return_value="nfs4"), open("a.tfrecord", "ab"):
        replace_all(".", b"new")
    assert tree(here) == dict.fromkeys(OLD, b"new")


BREAK_THE_LEASE = """
import fcntl, os
from tfredit.storage.local.leases import check_no_writer

def interfering(file, command, argument, call=fcntl.fcntl):
    call(file, command, argument)
    if (command, argument) == (fcntl.F_SETLEASE, fcntl.F_RDLCK):
        try:
            os.open("a.tfrecord", os.O_WRONLY | os.O_NONBLOCK)
        except BlockingIOError:
            print("broken")

fcntl.fcntl = interfering
check_no_writer("a.tfrecord")
os.open("a.tfrecord", os.O_WRONLY | os.O_NONBLOCK)
"""


def test_a_broken_lease_does_not_kill_and_none_is_kept():
    assert subprocess.check_output([sys.executable, "-c", BREAK_THE_LEASE]) == b"broken\n"
