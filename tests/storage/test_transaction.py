import errno
import os
import pickle
import resource
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from tests.storage.helpers import make, replace_all, tree
from tfredit.errors import Error
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import find_dataset
from tfredit.storage.files import blocks_of, find_file, read_bytes, require_file
from tfredit.storage.signals import commit_has_started

OLD = {"a.tfrecord": b"old a", "b.tfrecord": b"old b"}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make(tmp_path, OLD)


def test_nothing_shows_before_the_commit_and_nothing_is_left_after_it(here):
    with Transaction() as transaction:
        transaction.write(transaction.create("x/y/new"), b"new")
        transaction.write(transaction.replace(find_file("a.tfrecord")), b"new a")
        transaction.remove(find_file("b.tfrecord"))
        assert {name: data for name, data in tree(here).items() if ".tfredit/" not in name} == OLD
        # TensorFlow's wildcards match hidden names, as pathlib's do.
        assert {path.name for glob in ("*", "*/*") for path in here.glob(glob) if path.is_file()} == set(OLD)
        transaction.commit()
    assert tree(here) == {"a.tfrecord": b"new a", "x/y/new": b"new"}


def test_leaving_without_a_commit_discards_files_and_folders(here):
    with Transaction() as transaction:
        for name in ("out/x/a", "out/y/z/b", "out/c"):
            transaction.write(transaction.create(name), b"new")
    assert tree(here) == OLD


def test_a_slot_that_is_not_added_or_that_fails_leaves_its_file_untouched(here):
    before = find_dataset(".")
    with Transaction(before.shards) as transaction:
        _, slot = map(transaction.replace, before.shards)
        with pytest.raises(KeyError), slot.open() as file:
            file.write(b"half")
            raise KeyError
        transaction.commit()
    assert (find_dataset("."), tree(here)) == (before, OLD)


WORKER = """
import os, pickle, sys
with pickle.load(sys.stdin.buffer).open() as file:
    file.write(sys.argv[1].encode())
    if sys.argv[1] == "killed":
        os.kill(os.getpid(), 9)
pickle.dump(file.staged, sys.stdout.buffer)
"""


def test_workers_may_be_killed_and_repeated(here):
    with Transaction() as transaction:
        slot = pickle.dumps(transaction.replace(find_file("a.tfrecord")))
        killed, first, _ = (
            subprocess.run([sys.executable, "-c", WORKER, word], input=slot, capture_output=True, cwd="/")
            for word in ("killed", "first", "second")
        )
        assert killed.returncode == -9
        transaction.add(pickle.loads(first.stdout))
        transaction.commit()
    assert tree(here) == {**OLD, "a.tfrecord": b"first"}


def test_large_and_short_writes_arrive_whole(here):
    data, write = os.urandom(9 << 20), os.write
    with mock.patch("os.write", lambda descriptor, rest: write(descriptor, rest[: 1 << 20])):
        replace_all("a.tfrecord", memoryview(data))
    assert (here / "a.tfrecord").read_bytes() == data


@pytest.mark.parametrize(
    ("path", "force", "message"),
    [
        ("b.tfrecord", False, "--force"),
        ("a.tfrecord", True, "also an input"),
        ("soft", True, "also an input"),
        ("hard", True, "also an input"),
        ("./new", True, "two outputs"),
        (".", True, "not a folder"),
        ("b.tfrecord/x", True, "cannot write"),
    ],
)
def test_outputs_that_are_refused(here, path, force, message):
    os.symlink("a.tfrecord", "soft")
    os.link("a.tfrecord", "hard")
    before = tree(here)
    with Transaction(find_dataset("a.tfrecord").shards, force) as transaction:
        transaction.create("new")
        with pytest.raises(Error, match=message):
            transaction.create(path)
    assert tree(here) == before


def test_force_replaces(here):
    with Transaction(force=True) as transaction:
        transaction.write(transaction.create("b.tfrecord"), b"new")
        transaction.commit()
    assert tree(here) == {**OLD, "b.tfrecord": b"new"}


def test_mode_owner_and_links_are_kept(here):
    os.chmod("a.tfrecord", 0o440)
    if os.geteuid() == 0:
        os.chown("a.tfrecord", 1234, 5678)
    os.symlink("a.tfrecord", "link")
    before = os.stat("a.tfrecord")
    replace_all("link", b"new")
    after = os.stat("a.tfrecord")
    assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, before.st_uid, before.st_gid)
    assert os.path.islink("link") and (here / "a.tfrecord").read_bytes() == b"new"


def test_extended_attributes_are_kept():
    try:
        os.setxattr("a.tfrecord", "user.origin", b"camera")
    except (AttributeError, OSError):
        pytest.skip("no extended attributes here")
    replace_all("a.tfrecord", b"new")
    assert os.getxattr("a.tfrecord", "user.origin") == b"camera"


def test_a_file_system_without_hard_links_or_locks(here):
    with (
        mock.patch("os.link", side_effect=OSError(errno.EPERM, "")),
        mock.patch("fcntl.flock", side_effect=OSError(errno.ENOLCK, "")),
    ):
        replace_all(".", b"new")
    assert tree(here) == dict.fromkeys(OLD, b"new")


def test_streams_are_written_and_never_replaced(capfdbinary):
    os.mkfifo("fifo")
    reading = os.open("fifo", os.O_RDONLY | os.O_NONBLOCK)
    with Transaction(force=True) as transaction:
        for path in ("fifo", "-"):
            transaction.write(transaction.create(path), b"data")
        with pytest.raises(Error, match="pipe cannot be edited in place"):
            transaction.replace(find_file("fifo"))
        assert transaction.create(os.devnull).is_stream
        transaction.commit()
    assert os.read(reading, 10) == capfdbinary.readouterr().out == b"data"
    assert stat.S_ISFIFO(os.stat("fifo").st_mode)
    os.close(reading)


@pytest.mark.parametrize("inputs", [".", "b.tfrecord"])
def test_an_input_that_changed_stops_the_commit(here, inputs):
    with pytest.raises(Error, match=r"b\.tfrecord: another program changed"):
        replace_all(inputs, b"new", lambda: make(here, {"b.tfrecord": b"theirs"}))
    assert tree(here) == {**OLD, "b.tfrecord": b"theirs"}


def test_an_output_that_appeared_is_not_overwritten(here):
    with pytest.raises(Error, match="another program"), Transaction() as transaction:
        transaction.write(transaction.create("new"), b"ours")
        make(here, {"new": b"theirs"})
        transaction.commit()
    assert tree(here) == {**OLD, "new": b"theirs"}


def test_a_change_in_the_middle_of_the_commit_rolls_it_back(here):
    replace = os.replace

    def meddle(source, target):
        replace(source, target)
        if target.endswith("a.tfrecord"):
            make(here, {"b.tfrecord": b"theirs"})

    with mock.patch("os.replace", meddle), pytest.raises(Error, match="another program"):
        replace_all(".", b"new")
    assert tree(here) == {**OLD, "b.tfrecord": b"theirs"}


def test_a_second_writer_is_refused_only_on_the_same_files(here):
    make(here, ["sub/c.tfrecord"])

    def rivals():
        for path in ("a.tfrecord", "sub"):
            with pytest.raises(Error, match="another tfredit"):
                replace_all(path, b"second")
        replace_all("b.tfrecord", b"second")

    replace_all(["a.tfrecord", "sub"], b"first", rivals)
    assert tree(here) == {"a.tfrecord": b"first", "b.tfrecord": b"second", "sub/c.tfrecord": b"first"}


def test_many_writers_share_a_folder(here):
    pairs = [[f"d/{number}a", f"d/{number}b"] for number in range(60)]
    make(here, [name for pair in pairs for name in pair])
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda pair: replace_all(pair, b"new"), pairs))
    assert list(tree(here / "d").values()) == [b"new"] * 120


def test_ten_thousand_shards_in_many_folders_need_few_open_files(here):
    make(here, [f"d/day={number % 300}/part-{number}" for number in range(10_000)])
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        with mock.patch("os.fsync", lambda descriptor: None):
            replace_all("d", b"new")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert list(tree(here / "d").values()) == [b"new"] * 10_000


def test_a_full_disk(here):
    full = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    with pytest.raises(Error, match=r"^a\.tfrecord: cannot write: No space.*\nFree some"), Transaction() as transaction:
        slot = transaction.replace(find_file("a.tfrecord"))
        with mock.patch("os.write", side_effect=full):
            transaction.write(slot, b"new")
    assert tree(here) == OLD


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_waits_for_the_commit(here, number):
    seen, replace = [], os.replace

    def interrupted(source, target):
        signal.raise_signal(number)
        replace(source, target)

    earlier = signal.signal(number, lambda *_: seen.append((commit_has_started(), tree(here))))
    try:
        with mock.patch("os.replace", interrupted):
            replace_all(".", b"new")
    finally:
        signal.signal(number, earlier)
    assert seen == [(True, dict.fromkeys(OLD, b"new"))]


@pytest.mark.parametrize("limit, start", [(None, 0), (None, 7), (0, 0), (5, 2), (99, 8), (3, 10)])
def test_a_part_of_a_file_is_read_in_blocks(tmp_path, limit, start):
    (tmp_path / "a").write_bytes(content := b"0123456789")
    file, wanted = require_file(str(tmp_path / "a")), content[start:][:limit]
    assert read_bytes(file, limit, start) == b"".join(map(bytes, blocks_of(file, limit, start, size=3))) == wanted
