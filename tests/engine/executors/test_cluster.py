import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import tfredit
from tests.servers.fixtures import moto_server  # noqa: F401
from tests.servers.launch import free_ports
from tests.servers.ray_cluster import ray_cluster
from tests.support import payloads, pets, read, snapshot, spawn, write
from tfredit import ops
from tfredit.engine import run as engine_run
from tfredit.engine.executors.cluster import Cluster
from tfredit.engine.outputs import recording
from tfredit.storage.discovery.datasets import find_dataset

ray = pytest.importorskip("ray")

PLAN = [ops.Relabel("label", offset=1), ops.Delete("filename=1.jpg")]


@pytest.fixture(scope="module")
def address(moto_server):  # noqa: F811
    with ray_cluster(moto_server.environment()) as address:
        ray.init(address, log_to_driver=False)
        yield address
        ray.shutdown()


@pytest.fixture
def data(here):
    for number in range(4):
        write(f"data/train-{number:05}-of-00004", pets(5 + number), compression="gzip" if number == 2 else "none")
    return snapshot("data")


@pytest.fixture
def expected(data):
    tfredit.edit("data", PLAN, output="expected/")
    return snapshot("expected")


@pytest.fixture
def bucket(moto_server, data):  # noqa: F811
    with moto_server.in_environment():
        bucket = moto_server.new_bucket()
        bucket.fill(data)
        yield bucket


def test_the_same_bytes_and_answers_as_here(address, expected):
    progress = []
    local = tfredit.edit("data", PLAN, dry_run=True, save_patch="local.patch")
    options = {"cluster": address, "progress": lambda *done: progress.append(done), "save_patch": "ray.patch"}
    assert tfredit.edit("data", PLAN, in_place=True, **options).steps == local.steps
    assert snapshot("data") == expected
    assert Path("ray.patch").read_bytes() == Path("local.patch").read_bytes()
    assert (len(progress), progress[-1][0]) == (5, progress[-1][1])
    assert tfredit.count("data", where="index() > 9 and label=1", cluster=address) == 5
    for survey in (tfredit.verify, tfredit.stats):
        assert survey("data", cluster=address) == survey("data")


def test_the_command_in_a_bucket(address, bucket, expected):
    Path("fix.yaml").write_text("[relabel: {feature: label, offset: 1}, delete: filename=1.jpg]")
    process = spawn(f"apply fix.yaml {bucket.url} -i --cluster {address}")
    assert process.communicate(timeout=120) == (b"", _summary())
    assert bucket.contents() == expected


def test_workers_run_no_file_of_the_current_folder(address, data):
    for name in ("cloudpickle", "xxhash", "zlib_ng", "google_crc32c", "numpy", "pandas", "pyarrow"):
        Path(f"{name}.py").write_text(f"open({os.path.abspath('ran')!r}, 'w')")
    process = spawn(f"count data --cluster {address}")
    assert (process.communicate(timeout=120), Path("ran").exists()) == ((b"26\n", b""), False)


def _summary():
    steps = "step 1 (relabel): 26 matched, 26 changed\nstep 2 (delete): 4 matched, 4 deleted\n"
    return f"{steps}26 records read, 26 matched, 22 changed, 4 deleted. Replaced 4 files.\n".encode()


def test_a_function_whose_worker_is_killed_is_run_again(address, bucket, here):
    marker = here / "killed"

    def fix(record):
        if record.position == 7 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return {**record, "process": os.getpid()}

    assert tfredit.edit(bucket.url, ops.Map(fix), in_place=True, cluster=address).changed == 26
    assert marker.exists()
    assert len(bucket.contents()) == 4
    assert [os.getpid()] not in [record["process"] for record in read(bucket.url)]


def test_a_worker_loads_the_plan_once_in_each_edit(address, data):
    calls = []

    def fix(record):
        calls.append(1)
        return {**record, "call": f"{os.getpid()} {len(calls)}"}

    for output in ("first/", "second/"):
        tfredit.edit("data", ops.Map(fix), output=output, cluster=address)
        seen = [record["call"][0].split() for record in read(output)]
        assert len(set(map(tuple, seen))) == 26
        assert {process for process, call in seen if call == b"1"} == {process for process, _ in seen}


def test_a_task_that_is_repeated_in_the_same_worker(data, monkeypatch):
    rewrite = engine_run.rewrite
    monkeypatch.setattr(engine_run, "rewrite", lambda *arguments: rewrite(*arguments) and rewrite(*arguments))
    fixes = ops.Update({"filename": ["7.jpg"], "label": [9]}, key="filename", where="label != 8")
    assert tfredit.edit("data", fixes, in_place=True).changed == 1


def test_a_worker_that_always_dies(address, data, monkeypatch):
    monkeypatch.setattr("tfredit.engine.executors.cluster.MAX_RETRIES", 0)
    with pytest.raises(tfredit.Error, match="the cluster could not finish"):
        tfredit.edit("data", ops.Map(lambda r: os._exit(1) if r.position == 7 else r), in_place=True, cluster=address)
    assert snapshot("data") == data


def test_an_error_keeps_its_place(address, data):
    with pytest.raises(tfredit.Error, match="does not fit") as raised:
        tfredit.edit("data", ops.Set({"label": 0.5}, where="filename=6.jpg"), in_place=True, cluster=address)
    assert (raised.value.path, raised.value.record, snapshot("data")) == ("data/train-00002-of-00004", 6, data)


def test_a_killed_driver_leaves_the_old_dataset(address, bucket, data, here):
    program = f"""if True:
        import pathlib, time, tfredit
        def fix(record):
            if record.position == 7:
                pathlib.Path({str(here / "reached")!r}).touch()
                time.sleep(60)
            return dict(record, n=1)
        tfredit.edit({bucket.url!r}, tfredit.ops.Map(fix), in_place=True, cluster={address!r})
    """
    driver = subprocess.Popen([sys.executable, "-c", program])
    while not (here / "reached").exists():
        assert driver.poll() is None
        time.sleep(0.05)
    driver.kill()
    driver.wait()
    tfredit.recover(bucket.url)
    assert bucket.contents() == data


def test_workers_are_checked_before_any_work(address, data, monkeypatch):
    [shard, *_] = shards = find_dataset("data").shards
    for arguments, said in [
        (([shard._replace(path="/nowhere/a")], []), "cannot see /nowhere/a"),
        (([shard._replace(size=1, version="1:1:1")], []), "sees another file at data/train-00000"),
        ((shards, ["/nowhere"]), "cannot see /nowhere"),
    ]:
        with pytest.raises(tfredit.Error, match=said), Cluster(address, None, *arguments):
            pass
    with pytest.raises(tfredit.Error, match="cannot load the edit's function"):
        Path("only_here.py").write_text("def fix(record): return record")
        monkeypatch.syspath_prepend(Path.cwd())
        tfredit.edit(Path("data").resolve(), ops.Map(__import__("only_here").fix), in_place=True, cluster=address)
    monkeypatch.setattr("tfredit.engine.executors.cluster.VERSION", "0.0.0")
    with pytest.raises(tfredit.Error, match=rf"has tfredit {tfredit.__version__}, not 0\.0\.0"):
        tfredit.edit("data", PLAN, in_place=True, cluster=address)
    assert snapshot("data") == data


def test_what_cannot_go_to_a_cluster(cli, data, monkeypatch):
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    assert "Connection refused" in cli(f"count data --cluster 127.0.0.1:{free_ports(1)[0]}", code=2).err
    assert "HOST:PORT" in cli("count data --cluster local", code=2).err
    assert "cannot write to a stream" in cli("drop label data -o /dev/null --cluster auto", code=2).err


def test_the_driver_alone_needs_to_see_what_it_writes(address, bucket, monkeypatch):
    """With the data in a bucket, workers are sent no folder on the driver's disk."""
    asked = []
    monkeypatch.setattr(Cluster, "_check_nodes", lambda cluster: asked.extend(cluster._paths[1]))
    bucket.put("train-00000-of-00004", Path(write("large", pets(6000))).read_bytes())
    tfredit.edit(bucket.url, PLAN, dry_run=True, save_patch="local.patch")
    assert Path("local.patch").stat().st_size > 2 * recording._BUFFER_SIZE
    tfredit.edit(bucket.url, PLAN, in_place=True, save_patch="ray.patch", cluster=address)
    assert Path("ray.patch").read_bytes() == Path("local.patch").read_bytes()
    assert [folder.startswith(bucket.url) for folder in asked] == [True]


def test_workers_are_checked_for_a_large_patch(address, bucket, data, monkeypatch):
    monkeypatch.setattr("tfredit.patches.text.MAX_HELD_BYTES", 0)
    tfredit.edit(bucket.url, PLAN, in_place=True, save_patch="fix.patch")
    lost = ops.Patch(shutil.copy("fix.patch", "lost.patch"), reverse=True)
    os.remove("lost.patch")
    with pytest.raises(tfredit.Error, match=r"worker on .* cannot see lost\.patch"):
        tfredit.edit(bucket.url, lost, in_place=True, cluster=address)
    tfredit.patch("fix.patch", bucket.url, reverse=True, in_place=True, cluster=address)
    assert payloads(bucket.url) == payloads("data")
