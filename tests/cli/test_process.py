"""What needs a real process: pipes, terminals, signals and a full disk."""

import gzip
import json
import os
import pty
import resource
import shlex
import signal
import subprocess
import sys
import time
import zlib
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support import TFREDIT, pets, read, snapshot, spawn, write
from tfredit.storage.discovery.datasets import find_dataset


def finish(process, given=None):
    out, err = process.communicate(given, timeout=60)
    assert b"Traceback" not in (err or b"")
    return process.returncode, out, (err or b"").decode()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def on_terminal(line, *streams):
    ours, theirs = pty.openpty()
    process = spawn(line, env=os.environ | {"TERM": "xterm", "NO_COLOR": ""}, **dict.fromkeys(streams, theirs))
    os.close(theirs)
    shown = b""
    with suppress(OSError):
        while data := os.read(ours, 4096):
            shown += data
    os.close(ours)
    return finish(process)[0], shown.decode()


def large(path="a"):
    return write(path, [{"image": bytes(100_000), "label": 1}] * 300)


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_from_standard_input_to_standard_output(here, compression):
    data = write("a", pets(), compression=compression).read_bytes()
    code, out, err = finish(spawn("set label=7 --where filename=4.jpg --json", stdin=subprocess.PIPE), data)
    Path("b").write_bytes(out)
    assert (code, json.loads(err)["changed"], out[:2] == b"\x1f\x8b") == (0, 1, compression == "gzip")
    assert [record["label"][0] for record in read("b")] == [0, 1, 2, 0, 7, 2]


def test_a_failed_compressed_stream_gets_no_trailer(here):
    large()
    code, out, _ = finish(spawn("set label=7 --where label=9 a -o - --compression gzip"))
    inflater = zlib.decompressobj(31)
    assert (code, bool(inflater.decompress(out)), inflater.eof) == (1, True, False)


def test_several_shards_make_one_stream(here):
    shards = [write(name, pets()).read_bytes() for name in "ab"]
    _, out, _ = finish(spawn("keep '*' a b -o - --compression gzip"))
    assert gzip.decompress(out) == zlib.decompressobj(31).decompress(out) == b"".join(shards)


@pytest.mark.parametrize(("line", "code"), [("head -n 300 --json a", 0), ("drop label a -o -", 141)])
def test_a_closed_pipe_is_a_quiet_exit(here, line, code):
    large()
    process = spawn(line)
    process.stdout.read(1)
    process.stdout.close()
    assert (process.wait(60), process.stderr.read()) == (code, b"")


def in_shell(line):
    return subprocess.run(f"{shlex.join(TFREDIT)} {line}", shell=True, stdin=subprocess.DEVNULL).returncode


@pytest.mark.parametrize(
    "line",
    [
        "delete -w label!=0 a -i --rejects /dev/stdout --json >b",
        "delete -w label=0 a -o /dev/fd/1 --json >b",
        "filter -w 'label!=0 or score>9' a -o - 2>&- >b",
    ],
)
def test_no_report_lands_among_the_records(here, line):
    write("a", pets())
    assert in_shell(line) == 0
    assert [record["label"] for record in read("b")] == [[1], [2], [1], [2]]


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/full")
@pytest.mark.parametrize(
    "line", ["drop label a -i --json >&-", "drop label a -i --json >/dev/full", "index a --json >/dev/full"]
)
def test_a_report_that_cannot_be_printed_does_not_fail_what_is_done(here, line):
    write("a", pets())
    before = snapshot()
    assert in_shell(line) == 0
    assert snapshot() != before
    assert in_shell("count a >/dev/full") == 2


def test_at_a_terminal_it_does_not_wait_for_input(here):
    write("my data.tfrecord", pets())
    code, shown = on_terminal("set label=3 --where filename=x.jpg", "stdin", "stdout", "stderr")
    assert code == 2
    assert "tfredit set label=3 --where filename=x.jpg 'my data.tfrecord' -o edited.tfrecord" in shown


def test_a_terminal_gets_progress_and_colour_but_no_records(here):
    write("a", pets())
    code, shown = on_terminal("set label=3 a --dry-run", "stderr")
    assert code == 0
    assert "bytes" in shown
    assert "\x1b[31m0\x1b[0m → \x1b[32m3" in shown
    assert "Redirect it" in on_terminal("set label=3 a -o -", "stdout", "stderr")[1]


def test_shell_completion(here):
    asked = {"_TFREDIT_COMPLETE": "complete_bash", "COMP_WORDS": "tfredit re", "COMP_CWORD": "1"}
    assert {b"rename", b"retype", b"relabel"} <= set(finish(spawn("", env=os.environ | asked))[1].split())


def test_a_full_disk(here):
    large()
    before = snapshot()
    limited = spawn("set label=2 a -i", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5_000_000,) * 2))
    code, _, err = finish(limited)
    assert (code, snapshot()) == (2, before)
    assert "a: cannot write: File too large" in err
    if os.path.exists("/dev/full"):
        assert "No space left on device" in finish(spawn("set label=2 a -o /dev/full"))[2]


def test_an_unreadable_file(cli, monkeypatch):
    write("a", pets()).chmod(0)
    if os.access("a", os.R_OK):  # root can read anything
        monkeypatch.setattr("tfredit.storage.local.store.LocalStore.open", refuse)
    assert "a: cannot read: Permission denied" in cli("set label=2 a -o b", code=2).err
    assert os.listdir() == ["a"]


def refuse(*arguments):
    raise PermissionError(13, "Permission denied")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_before_the_commit(here, number):
    data = large().read_bytes()
    write("b", pets())
    before = snapshot()
    process = spawn("set label=2 -o b --force", stdin=subprocess.PIPE, preexec_fn=default_interrupts)
    process.stdin.write(data)
    wait_for(lambda: list(Path().rglob("*.new")))
    process.send_signal(number)
    assert process.wait(60) == (-number if number == signal.SIGKILL else 130)
    if number == signal.SIGKILL:
        assert Path("b").read_bytes() == before["b"]
        assert [shard.name for shard in find_dataset(".").shards] == ["a", "b"]
        assert finish(spawn("recover ."))[0] == 0
    else:
        assert finish(process)[2] == "tfredit: interrupted, and no file was changed\n"
    assert snapshot() == before


@pytest.mark.parametrize(
    "stop",
    [
        "weakref.finalize(set(), signal.raise_signal, signal.SIGTERM)",
        "threading.Timer(0.2, signal.raise_signal, [signal.SIGTERM]).start()",  # which wakes only that thread
        "with contextlib.suppress(KeyboardInterrupt): signal.raise_signal(signal.SIGTERM)",
    ],
)
def test_a_signal_that_python_would_miss(stop):
    program = f"""if True:
        import contextlib, signal, threading, time, weakref
        from tfredit.cli import main
        from tfredit.threads import read_ahead
        def run(arguments):
            {stop}
            next(read_ahead(time.sleep(120) for _ in range(1)))
        main.run = run
        main.main()
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (130, b"tfredit: interrupted, and no file was changed\n")


@pytest.mark.parametrize(("signals", "deadline"), [(1, 0.2), (2, 600)])
def test_clearing_up_that_never_ends_is_cut_short(signals, deadline):
    program = f"""if True:
        import signal, time
        from tfredit.cli import interrupts, main
        from tfredit.storage.signals import signals_held
        def run(arguments):
            with signals_held():
                for _ in range({signals}):
                    signal.raise_signal(signal.SIGTERM)
                time.sleep(600)
        main.run, interrupts._SECONDS_TO_CLEAR_UP = run, {deadline}
        main.main()
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert done.returncode == 130
    assert b"tfredit recover" in done.stderr


@pytest.mark.parametrize("reaction", ["pass", "raise RuntimeError('cannot release un-acquired lock')"])
def test_a_signal_that_a_library_swallows_still_forbids_the_commit(here, reaction):
    write("a", pets())
    before = snapshot()
    program = f"""if True:
        import signal
        from tfredit.cli.main import main
        from tfredit.storage.commit.transaction import Transaction
        commit = Transaction.commit
        def swallowing(transaction):
            try:
                signal.raise_signal(signal.SIGTERM)
            except KeyboardInterrupt:
                {reaction}
            commit(transaction)
        Transaction.commit = swallowing
        main()
    """
    done = subprocess.run([sys.executable, "-c", program, "set", "label=5", "a", "-i"], capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"tfredit: interrupted, and no file was changed\n")
    assert snapshot() == before


@pytest.mark.parametrize("module", ["tfredit.cli.interrupts", "tfredit.errors", "tfredit.storage.signals", "typer"])
def test_ctrl_c_during_start_up_prints_no_traceback(module):
    program = f"""if True:
        import signal, sys
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.addaudithook(lambda event, about: event == "import" and about[0] == {module!r} and signal.raise_signal(2))
        from tfredit.cli.main import main
        main()
    """
    done = subprocess.run([sys.executable, "-c", program, "count", "a"], capture_output=True)
    assert done.returncode == 130 and b"Traceback" not in done.stderr


def default_interrupts():
    signal.signal(signal.SIGINT, signal.default_int_handler)


def test_a_signal_during_the_commit_lets_it_finish(here):
    write("a", pets(1))
    program = """if True:
        import os, signal
        from tfredit.cli.main import main
        from tfredit.storage.local.store import LocalStore
        publish = LocalStore.publish
        def interrupted(*arguments):
            os.kill(os.getpid(), signal.SIGINT), os.kill(os.getpid(), signal.SIGTERM)
            return publish(*arguments)
        LocalStore.publish = interrupted
        main()
    """
    assert subprocess.run([sys.executable, "-c", program, "set", "label=5", "a", "-i"]).returncode == 0
    assert (read("a")[0]["label"], os.listdir()) == ([5], ["a"])


@pytest.mark.skipif(sys.platform != "linux", reason="it looks for processes in /proc")
@pytest.mark.parametrize("victim", ["group", "worker", "parent"])
def test_no_process_is_left_behind(here, victim):
    for name in "ab":
        write(name, [{"text": "x" * 60}])
    before = snapshot()
    # The expression backtracks for ever, in C, so only a kill can stop the workers.
    process = spawn(
        "set n=1 --where \"text ~ '(x+x+)+y'\" a b -i -j 2", start_new_session=True, preexec_fn=default_interrupts
    )
    try:
        wait_for(lambda: len(workers := busy_workers(process.pid)) == 2 and workers)
        if victim == "group":
            os.killpg(process.pid, signal.SIGINT)
        else:
            os.kill(busy_workers(process.pid)[0] if victim == "worker" else process.pid, signal.SIGKILL)
        code, _, err = finish(process)
        wait_for(lambda: not session(process.pid))
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    assert code == {"group": 130, "worker": 2, "parent": -9}[victim]
    assert victim != "worker" or "a worker process died" in err
    assert finish(spawn("recover ."))[0] == 0 if victim == "parent" else "Warning" not in err
    assert snapshot() == before


def session(leader):
    """The CPU time, in ticks, of each living process in a session."""
    found = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = path.read_text().rpartition(")")[2].split()
            if int(fields[3]) == leader and fields[0] != "Z":
                found[int(path.parent.name)] = int(fields[11])
    return found


def busy_workers(leader):
    return [pid for pid, ticks in session(leader).items() if pid != leader and ticks > 120]


@pytest.mark.parametrize("use, code", [("from tfredit.cli.main import main; main()", 2), ("tfredit.edit", 1)])
def test_windows_is_pointed_to_wsl(use, code):
    program = f"import sys; sys.platform = 'win32'; sys.modules['fcntl'] = None; import tfredit; {use}"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == code and "WSL" in result.stderr.splitlines()[-1]
    assert code == 1 or len(result.stderr.splitlines()) == 1
