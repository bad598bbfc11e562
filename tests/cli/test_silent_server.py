import signal
import threading

import pytest

from tests.servers.fixtures import *  # noqa: F403
from tests.servers.fixtures import on
from tests.servers.proxy import DROP
from tests.support import spawn, write


@on("moto")
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_signal_ends_an_upload_to_a_silent_server(here, bucket, proxy, jobs):
    old = {name: write(name, [{"label": 1, "image": bytes(9_000_000)}]).read_bytes() for name in "ab"}
    bucket.fill(old)
    is_silent, is_over = threading.Event(), threading.Event()

    def rule(request):
        if "partNumber" in request.path:
            is_silent.set()
        return DROP if is_silent.is_set() and is_over.wait() else None

    proxy.follow(rule)
    with spawn(f"set label=9 {bucket.url} -i -j{jobs}") as process:
        try:
            assert is_silent.wait(60)
            process.send_signal(signal.SIGTERM)
            errors = process.communicate(timeout=30)[1]
        finally:
            process.kill()
            is_over.set()
    assert process.returncode == 130
    assert b"tfredit recover" in errors
    assert b"Traceback" not in errors
    assert {name: bucket.get(name) for name in old} == old
