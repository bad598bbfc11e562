"""Worker processes: their deaths, their failures, and what they import."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from tests.support import ROOT, pets, read, write
from tfredit.engine.executors.workers import Workers
from tfredit.errors import Error

# Modules that tfredit imports, or that a library tries to import. Python itself needs none of them for `-m`.
SHADOWED = ["copy", "typing", "re", "signal", "socket", "pickle", "__future__", "cloudpickle", "xxhash", "org", "typer"]


def plant(names):
    for name in names:
        Path(f"{name}.py").write_text(f"open('ran-{name}', 'w')")


def run_python(*arguments, **variables):
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | variables
    done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture
def shards(here):
    return [write(f"data/{name}", pets(2)) for name in "ab"]


def test_a_worker_that_dies_halfway_through_its_result():
    def die_while_sending(shared):
        def send_half(end, data):
            end.send(data[:1000])
            if len(data) > 1000:
                os.kill(os.getpid(), signal.SIGKILL)

        socket.socket.sendall = send_half
        return bytes(1_000_000)

    with pytest.raises(Error, match="a worker process died"), Workers(2, None) as workers:
        endless = workers.submit(lambda shared: time.sleep(600))
        workers.submit(die_while_sending)
        endless.result()


def test_a_death_shows_although_the_worker_has_a_child(here):
    def fork_and_die(fifo):
        if not os.fork():
            Path(fifo).read_bytes()
        os._exit(1)

    os.mkfifo("fifo")
    with pytest.raises(Error, match="a worker process died"), Workers(1, "fifo") as workers:
        workers.submit(fork_and_die).result()
    Path("fifo").write_bytes(b"")


def test_a_failure_comes_back_with_its_place_and_the_worker_goes_on():
    def fail(shared, failure):
        raise failure()

    with Workers(1, 7) as workers:
        with pytest.raises(Error, match="a, record 3: no") as caught:
            workers.submit(fail, lambda: Error("no", path="a", record=3)).result()
        assert "in fail" in str(caught.value.__cause__)
        with pytest.raises(RuntimeError, match="ValueError"):
            workers.submit(fail, lambda: ValueError(threading.Lock())).result()
        assert workers.submit(lambda shared, data: data * shared, bytes(1_000_000)).result() == bytes(7_000_000)
        worker = workers.submit(lambda shared: os.getpid()).result()
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)


def test_the_command_runs_no_file_of_the_current_folder(shards):
    plant(SHADOWED)
    run_python("-m", "tfredit", "set", "label=7", "data", "-i", "-j2", "--quiet")
    assert [record["label"] for record in read("data")] == [[7]] * 4
    assert not list(Path().glob("ran-*"))


def test_an_empty_entry_of_pythonpath_is_not_followed(shards):
    plant(["copy", "cloudpickle", "xxhash", "org"])
    run_python("-P", "-m", "tfredit", "stats", "data", "-j2", PYTHONPATH=f"{ROOT}:")
    assert not list(Path().glob("ran-*"))


def test_workers_of_a_python_call_run_no_file_of_the_current_folder(shards):
    os.chdir("data")
    plant(SHADOWED)
    os.chdir("..")
    program = """if True:
        import os, tfredit, tfredit.api, tfredit.engine.executors.workers
        os.chdir("data")
        print(tfredit.count(["a", "b"], jobs=2))
    """
    assert run_python("-c", program) == "4\n"
    assert not list(Path().rglob("ran-*"))


@pytest.mark.parametrize("script", ["edit.py", "code/edit.py"])
def test_a_function_from_a_module_beside_the_script(shards, script):
    folder = Path(script).parent
    folder.mkdir(exist_ok=True)
    # This name is also that of an installed package, and the script's must win in the workers too.
    (folder / "yaml.py").write_text("def fix(record):\n import late\n print(end='.')\n return {'n': late.N}")
    (folder / "late.py").write_text("from os import getpid\nN = getpid()")
    Path(script).write_text(
        "import os, tfredit, yaml\n"
        "tfredit.edit('data', tfredit.ops.Map(yaml.fix), in_place=True, jobs=2)\n"
        "print(any(record['n'] == [os.getpid()] for record in tfredit.read('data')))"
    )
    assert run_python(script) == "....False\n"


def test_a_worker_of_a_multiprocessing_pool_uses_one_process(shards):
    program = """if True:
        import multiprocessing, os, tfredit
        def edit():
            tfredit.edit("data", tfredit.ops.Map(lambda record: {"n": os.getpid()}), in_place=True, jobs=2)
            return os.getpid()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply(edit))
    """
    worker = int(run_python("-c", program))
    assert read("data") == [{"n": [worker]}] * 4
