import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support import run_in_process

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.pop("FORCE_COLOR", None)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val, argname):
    # Bytes make unreadable names, and gzip's differ between the processes that collect the tests.
    return argname if isinstance(val, bytes) else None


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty current folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cli(here, capfdbinary):
    """Runs a command line in this process and in an empty folder: `cli("count a.tfrecord", code=0).out`."""
    return lambda line, code=0: run_in_process(line, code, capfdbinary)


@pytest.fixture(scope="session")
def corpus():
    if not os.environ.get("TFREDIT_CORPUS"):
        pytest.skip("TFREDIT_CORPUS does not name the folder of public files")
    return Path(os.environ["TFREDIT_CORPUS"]).resolve()


@pytest.fixture(scope="session")
def tf():
    return pytest.importorskip("tensorflow")  # which scripts/test-lowest does not install


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr("tfredit.records.frames.reader.CHUNK_SIZE", 300)
    monkeypatch.setattr("tfredit.engine.paths.stream._BYTES_WORTH_THREADS", 0)
