"""The servers as fixtures. A conftest.py imports those that its tests use."""

import shutil

import pytest

from tests.servers import FaultProxy, gcs_emulator, moto, seaweedfs

__all__ = ["bucket", "gcs_server", "moto_server", "proxy", "seaweedfs_server"]


@pytest.fixture(scope="session")
def moto_server():
    with moto() as server:
        yield server


@pytest.fixture(scope="session")
def seaweedfs_server():
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS's `weed` is not on the PATH")
    with seaweedfs() as server:
        yield server


@pytest.fixture(scope="session")
def gcs_server():
    with gcs_emulator() as server:
        yield server


@pytest.fixture(params=["moto", "seaweedfs", "gcs"])
def bucket(request):
    """An empty bucket on each server in turn, with this process and its children pointed at that server."""
    server = request.getfixturevalue(f"{request.param}_server")
    with server.in_environment():
        yield server.new_bucket()


@pytest.fixture
def proxy(bucket, monkeypatch):
    """Puts a FaultProxy between tfredit and `bucket`, and takes the pauses out of retries."""
    monkeypatch.setattr("tfredit.storage.remote.faults.FIRST_PAUSE", 0)
    with FaultProxy(bucket.server.port) as proxy, bucket.server.in_environment(proxy.port):
        yield proxy


def on(*servers):
    """Run a test that takes `bucket` on these servers only."""
    return pytest.mark.parametrize("bucket", servers, indirect=True)
