"""A server that stops answering does not keep a signal from ending the command."""

import signal
import threading

import pytest

from tests.servers.fixtures import on
from tests.servers.proxy import DROP
from tests.storage.helpers import replace_all
from tests.support import pets, read, spawn, write
from tfredit.storage.commit.recovery import recover

FOR_EVER = 100  # seconds, which is less than a request's own timeout

pytestmark = on("moto", "gcs")


@pytest.fixture
def fall_silent(proxy):
    """From the first request for which `is_last` holds, none is answered. Gives an event that is set then."""
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # A job in the background ignores it.
    is_silent, has_ended = threading.Event(), threading.Event()

    def fall_silent(is_last, then=lambda: None):
        def rule(request):
            if not is_silent.is_set() and is_last(request):
                is_silent.set()
                then()
            if not is_silent.is_set():
                return None
            has_ended.wait(FOR_EVER)
            return DROP

        proxy.follow(rule)
        return is_silent

    yield fall_silent
    has_ended.set()
    signal.signal(signal.SIGINT, usual)


def sends_a_part(request):
    return "partNumber" in request.path or "Content-Range" in request.headers


def deletes_a_backup(request):
    return request.method == "DELETE" and ".old" in request.path


@pytest.mark.parametrize(("is_last", "code", "labels"), [(sends_a_part, 130, {0, 1, 2}), (deletes_a_backup, 0, {9})])
def test_the_command_ends_and_names_recover(bucket, proxy, fall_silent, here, is_last, code, labels):
    bucket.fill(dict.fromkeys(["a.tfrecord", "b.tfrecord"], write("a", pets()).read_bytes()))
    is_silent = fall_silent(is_last)
    with spawn(f"set label=9 {bucket.url} -i") as process:
        assert is_silent.wait(FOR_EVER)
        process.terminate()
        complaint = process.communicate(timeout=FOR_EVER / 2)[1].decode()
    assert (process.returncode, "tfredit recover" in complaint, "Traceback" in complaint) == (code, True, False)
    proxy.follow()
    recover(bucket.url)
    assert {record["label"][0] for record in read(bucket.url)} == labels
    assert (bucket.names(), bucket.unfinished_uploads()) == (["a.tfrecord", "b.tfrecord"], [])


def test_one_ctrl_c_is_enough_in_python(bucket, fall_silent, monkeypatch):
    monkeypatch.setattr("tfredit.storage.commit.cleanup.GRACE_SECONDS", 0)
    bucket.put("a", b"old")
    fall_silent(sends_a_part, then=lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT))
    with pytest.warns(UserWarning, match="tfredit recover"), pytest.raises(KeyboardInterrupt):
        replace_all(f"{bucket.url}/a", b"new")
    assert bucket.get("a") == b"old"
