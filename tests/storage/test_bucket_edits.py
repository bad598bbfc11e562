"""Whole commands on datasets in buckets."""

import os
import signal
import threading

import pytest

import tfredit
from tests.servers.fixtures import on
from tests.servers.proxy import DROP
from tests.storage.helpers import tree
from tests.support import pets, read, spawn, write
from tfredit import ops

NAMES = [f"train-0000{number}-of-00003" for number in range(3)]
EDIT = "set label=9 --where label=2"


@pytest.fixture
def versions(here, cli):
    """A shard set before and after EDIT on disk. The edit leaves the second shard alone."""
    write(f"d/{NAMES[0]}", pets(30))
    write(f"d/{NAMES[1]}", pets(2))
    write(f"d/{NAMES[2]}", pets(30), compression="gzip")
    (here / "d/notes.txt").write_text("notes")
    old = tree(here / "d")
    cli(f"{EDIT} d -i")
    new = tree(here / "d")
    assert [name for name in sorted(old) if old[name] != new[name]] == [NAMES[0], NAMES[2]]
    return old, new


def test_an_edit_in_place_gives_the_bytes_that_it_gives_on_disk(versions, bucket, proxy):
    old, new = versions
    bucket.fill(old, "d/")
    report = tfredit.edit(f"{bucket.url}/d/train@3", [ops.Set({"label": 9}, where="label=2")], in_place=True)
    assert (report.changed, bucket.contents("d/"), bucket.unfinished_uploads()) == (20, new, [])
    assert {request.method for request in proxy.requests if NAMES[1] in request.path} <= {"GET", "HEAD"}


@on("moto", "gcs")
def test_edits_into_and_out_of_a_bucket(versions, bucket, cli, here):
    old, new = versions
    bucket.fill(old, "d/")
    cli(f"{EDIT} {bucket.url}/d -o {bucket.url}/out")
    cli(f"{EDIT} {bucket.url}/d -o down")
    cli(f"set label=9 --where label=9 d -o {bucket.url}/up")
    assert bucket.contents("out/") == tree(here / "down") == bucket.contents("up/") == new
    assert cli(f"count {bucket.url}/out").out == "62\n"


@on("seaweedfs", "gcs")
@pytest.mark.parametrize("roll_back", [False, True])
def test_a_driver_killed_halfway_through_its_commit(versions, bucket, proxy, cli, roll_back):
    old, new = versions
    bucket.fill(old, "d/")

    def rule(request):
        if not request.publishes(NAMES[2]):
            return None
        while bucket.get(f"d/{NAMES[0]}") != new[NAMES[0]] and driver.poll() is None:
            pass
        driver.kill()
        return DROP

    proxy.follow(rule)
    with spawn(f"{EDIT} {bucket.url}/d -i") as driver:
        assert driver.wait() == -signal.SIGKILL
    proxy.follow()
    assert "tfredit recover" in cli(f"count {bucket.url}/d/{NAMES[1]}", code=2).err
    cli(f"recover {bucket.url}/d {'--roll-back' * roll_back}")
    assert (bucket.contents("d/"), bucket.unfinished_uploads()) == (old if roll_back else new, [])


@on("seaweedfs")
def test_a_worker_killed_during_its_upload(versions, bucket, proxy, tmp_path):
    old, _ = versions
    bucket.fill(old, "d/")
    once = threading.Lock()

    def edit(record):
        if record["label"] == [2]:
            (tmp_path / f"worker-{os.getpid()}").touch()
            record["label"] = 9
        return record

    def rule(request):
        if "partNumber" in request.path and once.acquire(blocking=False):
            workers = {int(path.name.removeprefix("worker-")) for path in tmp_path.glob("worker-*")} - {os.getpid()}
            os.kill(workers.pop(), signal.SIGKILL)

    proxy.follow(rule)
    with pytest.raises(tfredit.Error, match="worker process died"):
        tfredit.edit(f"{bucket.url}/d", [ops.Map(edit)], in_place=True, jobs=2)
    tfredit.recover(f"{bucket.url}/d")  # A request may still have been on its way when its worker was stopped.
    assert (bucket.contents("d/"), bucket.unfinished_uploads()) == (old, [])


@on("seaweedfs")
def test_a_writer_who_comes_at_the_last_moment_wins(versions, bucket, proxy, cli):
    old, _ = versions
    bucket.fill(old, "d/")
    proxy.follow(lambda request: bucket.put(f"d/{NAMES[2]}", b"theirs") if request.publishes(NAMES[2]) else None)
    assert "another program changed" in cli(f"{EDIT} {bucket.url}/d -i", code=2).err
    assert (bucket.contents("d/"), bucket.unfinished_uploads()) == ({**old, NAMES[2]: b"theirs"}, [])


@on("moto", "gcs")
def test_tables_lists_and_recipes_in_a_bucket(bucket, cli):
    write("a", pets())
    recipe = f"""
    - update: {{from: ../tables/fixes.csv, key: filename}}
    - relabel: {{feature: label, map: {bucket.url}/map.json}}
    - delete: filename in @bad.txt
    - set: {{mask: {{file: ./mask.bin}}}}
    """
    files = {"tables/fixes.csv": b"filename,label\n0.jpg,7\n", "map.json": b'{"7": 8}', "r/bad.txt": b"1.jpg\n2.jpg"}
    bucket.fill(files | {"r/mask.bin": b"\0\1", "r/fix.yaml": recipe.encode()})
    cli(f"apply {bucket.url}/r/fix.yaml a -o b")
    assert (len(read("b")), read("b")[0]["label"], read("b")[0]["mask"]) == (4, [8], [b"\0\1"])
    cli(f"set mask=@{bucket.url}/r/mask.bin a -o c --where 'filename in @{bucket.url}/r/bad.txt'")
    assert [record.get("mask") for record in read("c")[:3]] == [None, [b"\0\1"], [b"\0\1"]]
    assert "No such file" in cli(f"update --from {bucket.url}/no.csv --key filename a -i", code=2).err
