"""Whatever stops a commit, recovery gives the whole old or the whole new dataset, and nothing else."""

import itertools
import os
import random
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from tests.storage.helpers import make, replace_all, tree
from tests.storage.power_cut import Disk, lay_out
from tfredit.errors import Error
from tfredit.storage.commit.recovery import recover
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import find_dataset
from tfredit.storage.files import find_file

OLD = {"a.tfrecord": b"old a", ".a.tfrecord.crc": b"sum", "sub/b.tfrecord": b"old b"}
NEW = {"a.tfrecord": b"new a", "a.idx": b"index", "sub/b.tfrecord": b"new b"}


@pytest.fixture
def root(tmp_path):
    return tmp_path / "data"


def reset(root):
    shutil.rmtree(root, ignore_errors=True)
    make(root, OLD)


def edit_several(root):
    """Replaces, creates and removes, in two folders."""
    shards = find_dataset(root).shards
    with Transaction(shards) as transaction:
        for shard in shards:
            transaction.write(transaction.replace(shard), NEW[shard.name])
        transaction.write(transaction.create(f"{root}/a.idx"), NEW["a.idx"])
        transaction.remove(find_file(f"{root}/.a.tfrecord.crc"))
        transaction.commit()


def edit_one(root):
    replace_all(root / "a.tfrecord", b"new a")


def copy_to_new_folders(root):
    with Transaction() as transaction:
        for name in ("out/x/a", "out/y/b"):
            transaction.write(transaction.create(f"{root}/{name}"), b"new")
        transaction.commit()


EDITS = {
    edit_several: NEW,
    edit_one: {**OLD, "a.tfrecord": b"new a"},
    copy_to_new_folders: {**OLD, "out/x/a": b"new", "out/y/b": b"new"},
}


def visible(root):
    return {name: data for name, data in tree(root).items() if data is not None and ".tfredit/" not in name}


def settled(root):
    """The tree, less the output folders of a run that died before it could note that it had made them."""
    return {name: data for name, data in tree(root).items() if not (data is None and re.fullmatch("out(/.)?", name))}


def shape(image):
    """An outcome without its random names and times, so that equal ones are tried once."""
    files = [(re.sub("[0-9a-f]{8,}", "", name), file and file[0]) for name, file in image.items()]
    return tuple(sorted((name, b"" if data is None else re.sub(rb"[0-9a-f]{6,}", b"", data)) for name, data in files))


def crashes(root, prepare, run):
    """Each crash point in turn, and then none: the outcomes, and whether `run` got to its end."""
    for at in itertools.count():
        prepare()
        with Disk(root, at).running() as disk:
            run()
        yield disk.outcomes(), not disk.failed
        if not disk.failed:
            return


@pytest.mark.parametrize("edit", EDITS)
def test_a_power_cut_at_every_call(root, edit, record_property):
    seen, actions, points = set(), set(), 0
    for outcomes, completed in crashes(root, lambda: reset(root), lambda: edit(root)):
        points += not completed
        for image, roll_back in itertools.product(outcomes, (False, True)):
            if (key := (shape(image), roll_back, completed)) in seen:
                continue
            seen.add(key)
            lay_out(root, image)
            if visible(root) not in (OLD, EDITS[edit]):
                with pytest.raises(Error, match="tfredit recover"):
                    find_dataset(root)
            action = recover(root, roll_back=roll_back).action
            actions.add(action)
            allowed = {"finished": [EDITS[edit]], "rolled back": [OLD], "nothing": [OLD, EDITS[edit]]}[action]
            assert settled(root) in ([EDITS[edit]] if completed else allowed)
    assert actions == ({"nothing"} if edit is edit_one else {"nothing", "finished", "rolled back"})
    record_property("crash points, recoveries", (points, len(seen)))


@pytest.mark.parametrize("roll_back", [False, True])
def test_a_power_cut_at_every_call_of_recovery(root, roll_back, record_property):
    interrupted = {}
    for outcomes, _ in crashes(root, lambda: reset(root), lambda: edit_several(root)):
        if any(name.endswith("/journal") for name in outcomes[0]):
            interrupted[shape(outcomes[0])] = outcomes[0]
    assert len(interrupted) > len(NEW)
    seen, points = set(), 0
    for start in interrupted.values():
        for outcomes, completed in crashes(
            root, lambda s=start: lay_out(root, s), lambda: recover(root, roll_back=roll_back)
        ):
            points += not completed
            for image, second_choice in itertools.product(outcomes, (False, True)):
                if (key := (shape(image), second_choice, completed)) not in seen:
                    seen.add(key)
                    lay_out(root, image)
                    recover(root, roll_back=second_choice)
                    assert tree(root) in ([OLD if roll_back else NEW] if completed else [OLD, NEW])
    record_property("crash points, recoveries", (points, len(seen)))


@pytest.mark.parametrize("how", ["once", "from then on"])
@pytest.mark.parametrize("edit", EDITS)
def test_an_error_at_every_call(root, edit, how, record_property):
    for at in itertools.count():
        reset(root)
        message = None
        with Disk(root, at, how).running() as disk:
            try:
                edit(root)
            except Error as error:
                message = str(error)
        if message is None or "new file is in place" in message:
            assert visible(root) == EDITS[edit]
        elif "tfredit recover" not in message:
            assert visible(root) == OLD
        recover(root)
        assert settled(root) in (OLD, EDITS[edit])
        if not disk.failed:
            break
    assert at > 10
    record_property("failed calls", at)


EDIT_FOR_EVER = """
import itertools, sys
from tests.storage.helpers import replace_all
for generation in itertools.count():
    replace_all(sys.argv[1], b"%d" % generation, lambda: generation or print(flush=True))
"""


def test_sigkill_at_random_moments(root, request):
    names = [f"day={number % 3}/part-{number}" for number in range(12)]
    make(root, names)
    chance = random.Random(0)
    environment = {**os.environ, "PYTHONPATH": str(request.config.rootpath)}
    for _ in range(20):
        command = [sys.executable, "-c", EDIT_FOR_EVER, root]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
            assert process.stdout.readline()
            time.sleep(chance.uniform(0, 0.05))
            process.kill()
        assert process.returncode == -9
        with suppress(Error):
            find_dataset(root)
            assert len(set(visible(root).values())) == 1
        recover(root, roll_back=chance.random() < 0.5)
        assert sorted(tree(root)) == sorted(names)
        assert len(set(tree(root).values())) == 1
